"""Compile a kernel's Python source with Numba, to LLVM code that stands alone."""

import re
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable

Array = Any  # an array, or lanes
Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels neither allocate nor raise, so their code needs nothing from Numba when it runs:
# at most the C library's sqrt and log.
OPTIONS: dict[str, Any] = {"forceinline": True, "error_model": "numpy", "_nrt": False}

# The start of NumPy's public PyArrayObject: the object's header, its data, ndim, shape and strides.
_BYTE, _SIZE = ir.IntType(8), ir.IntType(8 * np.dtype(np.intp).itemsize)
_NDARRAY = ir.LiteralStructType(
    [ir.ArrayType(_BYTE, object.__basicsize__), _BYTE.as_pointer(), ir.IntType(32), *[_SIZE.as_pointer()] * 2]
)


def inline(function: Function) -> Function:
    """Let kernels call a function. It stays a plain function to Python."""
    return cast(Function, register_jitable(**OPTIONS)(function))


def _view(context: Any, builder: Any, ndarray: Any, kind: Any) -> Any:
    """A NumPy array as Numba holds it; one without axes becomes a number."""
    fields = builder.load(builder.bitcast(ndarray, _NDARRAY.as_pointer()))
    data, shape, strides = (builder.extract_value(fields, field) for field in (1, 3, 4))
    if not isinstance(kind, types.Array):
        return builder.load(builder.bitcast(data, context.get_data_type(kind).as_pointer()))
    element = context.get_data_type(kind.dtype)
    view = context.make_array(kind)(context, builder)
    context.populate_array(
        view,
        data=builder.bitcast(data, element.as_pointer()),
        shape=[builder.load(builder.gep(shape, [_SIZE(axis)])) for axis in range(kind.ndim)],
        strides=[builder.load(builder.gep(strides, [_SIZE(axis)])) for axis in range(kind.ndim)],
        itemsize=context.get_abi_sizeof(element),
        meminfo=None,
    )
    return view._getvalue()


def to_llvm(function: Callable[..., None], signature: tuple[tuple[np.dtype, int, bool], ...]) -> str:
    """The code of `void kernel(PyArrayObject **arguments)`, for arguments of given dtype, ndim and layout."""
    kinds = [
        types.Array(numba.from_dtype(dtype), ndim, "C" if contiguous else "A")
        if ndim
        else numba.from_dtype(dtype)
        for dtype, ndim, contiguous in signature
    ]
    unwrapped: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(tuple(kinds), **OPTIONS, **unwrapped)(function)
    (compiled,) = dispatcher.overloads.values()

    @intrinsic
    def call(typing_context: Any, pointers: Any) -> Any:
        def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
            arrays = [builder.load(builder.gep(values[0], [_SIZE(i)])) for i in range(len(kinds))]
            views = [_view(context, builder, *pair) for pair in zip(arrays, kinds, strict=True)]
            context.add_linking_libs([compiled.library])
            context.call_internal_no_propagate(builder, compiled.fndesc, compiled.signature, views)
            return context.get_dummy_value()

        return types.none(pointers), lower

    @numba.cfunc(types.void(types.CPointer(types.voidptr)))
    def entry(pointers: Any) -> None:
        call(pointers)  # type: ignore[call-arg]

    code = entry.inspect_llvm()
    if outside := re.findall(r'^declare [^@]*@(?!"?llvm\.|sqrt\(|log\()([^(]+)', code, re.MULTILINE):
        raise RuntimeError(f"The kernel {function.__name__} must not raise or allocate, but calls {outside}.")
    return code.replace(entry.native_name, "kernel")
