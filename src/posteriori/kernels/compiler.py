"""Compile a kernel's Python source with Numba, to LLVM code that stands alone.

No other file imports Numba. This one uses its internals, so a new release of Numba needs the kernels' tests
before `pyproject.toml` may allow it.
"""

import functools
import inspect
import operator
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_jitable, register_model, type_callable

from posteriori.kernels import lanes

Arguments = Sequence[tuple[np.dtype, int, bool]]  # each one's dtype, ndim, and whether it is contiguous

# Kernels neither allocate nor raise, so their code needs nothing from Numba when it runs:
# at most the C library's sqrt and log.
OPTIONS: dict[str, Any] = {"forceinline": True, "error_model": "numpy", "_nrt": False}

BYTE, INT, SIZE = ir.IntType(8), ir.IntType(32), ir.IntType(8 * np.dtype(np.intp).itemsize)
# The start of NumPy's public PyArrayObject: the object's header, its data, ndim, shape and strides.
NDARRAY = ir.LiteralStructType(
    [ir.ArrayType(BYTE, object.__basicsize__), BYTE.as_pointer(), INT, SIZE.as_pointer(), SIZE.as_pointer()]
)


def to_llvm(kernel: Callable[..., None], arguments: Arguments) -> str:
    """The code of `void kernel(PyArrayObject **arguments)`, the same however the user has set Numba up.

    Numba's settings hold for the whole process, and belong to the user's own code. Where they would stop the
    compiler or change what it emits, a new process compiles without them.
    """
    if _has_default_settings():
        return _compile(kernel, arguments)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
    script = f"import pickle, sys, {__name__} as c; print(c._compile(*pickle.load(sys.stdin.buffer)))"
    command = [sys.executable, "-P", "-c", script]
    job = pickle.dumps((kernel, arguments))
    # The user's folder may hold a .numba_config.yaml.
    return subprocess.check_output(command, input=job, env=environment, cwd=Path(__file__).parent).decode()


def _has_default_settings() -> bool:
    numba.config.reload_config()
    off = "DISABLE_JIT", "BOUNDSCHECK", "CPU_NAME", "DEBUGINFO_DEFAULT", "DEBUG_JIT", "SLP_VECTORIZE"
    defaults = {"OPT": 3, "CPU_FEATURES": None, "ENABLE_AVX": True, "LOOP_VECTORIZE": True}
    config = vars(numba.config)
    changed = any(config[name] for name in off) or any(config[name] != defaults[name] for name in defaults)
    return not changed and not config["OPT"].is_opt_max


@functools.cache
def _inline(function: Callable[..., Any]) -> None:
    """Teach Numba a plain function, and those that it calls. The primitives have instructions of their own."""
    register_jitable(**OPTIONS)(function)
    for callee in map(function.__globals__.get, function.__code__.co_names):
        if inspect.isfunction(callee) and callee.__module__ != lanes.__name__:
            _inline(callee)


def _view(context: Any, builder: ir.IRBuilder, ndarray: ir.Value, kind: Any) -> ir.Value:
    """A NumPy array as Numba holds it; one without axes becomes a number."""
    fields = builder.load(builder.bitcast(ndarray, NDARRAY.as_pointer()))
    data, shape, strides = (builder.extract_value(fields, field) for field in (1, 3, 4))
    if not isinstance(kind, types.Array):
        return builder.load(builder.bitcast(data, context.get_data_type(kind).as_pointer()))
    element = context.get_data_type(kind.dtype)
    view = context.make_array(kind)(context, builder)
    context.populate_array(
        view,
        data=builder.bitcast(data, element.as_pointer()),
        shape=[builder.load(builder.gep(shape, [SIZE(axis)])) for axis in range(kind.ndim)],
        strides=[builder.load(builder.gep(strides, [SIZE(axis)])) for axis in range(kind.ndim)],
        itemsize=context.get_abi_sizeof(element),
        meminfo=None,
    )
    return view._getvalue()


def _compile(kernel: Callable[..., None], arguments: Arguments) -> str:
    _inline(kernel)
    kinds = []
    for dtype, ndim, contiguous in arguments:
        element = numba.from_dtype(dtype)
        kinds.append(types.Array(element, ndim, "C" if contiguous else "A") if ndim else element)
    options: dict[str, Any] = {**OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(tuple(kinds), **options)(kernel)
    (compiled,) = dispatcher.overloads.values()

    @intrinsic
    def call(typing_context: Any, pointers: Any) -> Any:
        def lower(context: Any, builder: ir.IRBuilder, _: Any, values: Sequence[ir.Value]) -> None:
            arrays = [builder.load(builder.gep(values[0], [SIZE(i)])) for i in range(len(kinds))]
            views = [_view(context, builder, *pair) for pair in zip(arrays, kinds, strict=True)]
            context.add_linking_libs([compiled.library])
            context.call_internal_no_propagate(builder, compiled.fndesc, compiled.signature, views)

        return types.none(pointers), lower

    @numba.cfunc(types.void(types.CPointer(types.voidptr)))
    def entry(pointers: Any) -> None:
        call(pointers)  # type: ignore[call-arg]

    code = entry.inspect_llvm()
    if outside := re.findall(r'^declare [^@]*@(?!"?llvm\.|sqrt\(|log\()([^(]+)', code, re.MULTILINE):
        raise RuntimeError(f"The kernel {kernel.__name__} must not raise or allocate, but calls {outside}.")
    return code.replace(entry.native_name, "kernel")


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager[kind.dtype].get_value_type(), kind.count))


class Emitter:
    """Writes the instructions of one call of a primitive."""

    def __init__(self, context: Any, builder: ir.IRBuilder, call: Any, values: Sequence[ir.Value]) -> None:
        self.context, self.builder, self.values = context, builder, values
        self.types, self.result = call.args, call.return_type

    def lanes(self, position: int, like: Lanes) -> ir.Value:
        """An argument as lanes. A plain number is repeated."""
        value, kind = self.values[position], self.types[position]
        if isinstance(kind, Lanes):
            return value
        value = self.context.cast(self.builder, value, kind, like.dtype)
        single = self.builder.insert_element(ir.VectorType(value.type, 1)(None), value, INT(0))
        return self.shuffle(single, single, [0] * like.count)

    def shuffle(self, first: ir.Value, second: ir.Value, order: Sequence[int]) -> ir.Value:
        return self.builder.shuffle_vector(first, second, ir.VectorType(INT, len(order))(list(order)))

    def address(self, count: int, down: int = 0) -> ir.Value:
        """Where `count` numbers start, for a call that begins with an array and an index into it."""
        kind = self.types[0]
        array = self.context.make_array(kind)(self.context, self.builder, self.values[0])
        index = cgutils.unpack_tuple(self.builder, self.values[1]) if kind.ndim > 1 else [self.values[1]]
        index[0] = self.builder.add(index[0], index[0].type(down))
        pointer = cgutils.get_item_pointer(self.context, self.builder, kind, array, index)
        vector = ir.VectorType(self.context.get_data_type(kind.dtype), count)
        return self.builder.bitcast(pointer, vector.as_pointer())

    def load(self, count: int, down: int = 0) -> ir.Value:
        return self.builder.load(self.address(count, down), align=1)

    def rows(self, columns: int) -> ir.Value:
        """Some columns of each row, end to end."""
        parts = [self.load(columns, down=row) for row in range(lanes.ROWS)]
        while len(parts) > 1:
            order = range(2 * parts[0].type.count)
            parts = [self.shuffle(a, b, order) for a, b in zip(parts[::2], parts[1::2], strict=True)]
        return parts[0]

    def convert(self, value: ir.Value, old: int, new: int) -> ir.Value:
        """Lanes, from the dtype of the argument at one position to that of another."""
        source, target = self.types[old].dtype, self.types[new].dtype
        vector = ir.VectorType(self.context.get_data_type(target), value.type.count)
        if vector == value.type:
            return value
        if isinstance(source, types.Float):
            resize = self.builder.fptrunc if target.bitwidth < source.bitwidth else self.builder.fpext
            return resize(value, vector)
        if source == types.boolean:
            return self.builder.zext(value, vector)
        return (self.builder.sitofp if source.signed else self.builder.uitofp)(value, vector)

    def integers(self, constant: int) -> ir.Value:
        """A constant in integer lanes as wide as the result's floats."""
        return ir.VectorType(ir.IntType(self.result.dtype.bitwidth), self.result.count)(constant)

    def float_layout(self) -> tuple[int, int]:
        """The bits of the result's fraction, and the bias of its exponent."""
        return (52, 1023) if self.result.dtype == types.float64 else (23, 127)

    def call(self, name: str, result: ir.Type, *values: ir.Value) -> ir.Value:
        kind = ir.FunctionType(result, [value.type for value in values])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, kind, name), values)


def _store(e: Emitter) -> None:
    builder, count, room = e.builder, e.types[2].count, e.values[3]
    value, target = e.convert(e.values[2], 2, 0), e.address(count)
    with builder.if_else(builder.icmp_signed(">=", room, room.type(count)), likely=True) as (whole, partial):
        with whole:
            builder.store(value, target, align=1)
        with partial, builder.if_then(builder.icmp_signed(">", room, room.type(0))):
            spare = cgutils.alloca_once_value(builder, value)
            cgutils.raw_memcpy(builder, target, spare, room, e.context.get_abi_sizeof(value.type.element))


def _put(e: Emitter) -> None:
    e.builder.store(e.convert(e.values[2], 2, 0), e.address(e.types[2].count), align=1)


def _where(e: Emitter) -> ir.Value:
    return e.builder.select(e.values[0], e.lanes(1, e.result), e.lanes(2, e.result))


def _some(e: Emitter) -> ir.Value:
    bits = ir.IntType(e.types[0].count)
    return e.builder.icmp_unsigned("!=", e.builder.bitcast(e.values[0], bits), bits(0))


def _sqrt(e: Emitter) -> ir.Value:
    return e.call(f"llvm.sqrt.v{e.result.count}f{e.result.dtype.bitwidth}", e.values[0].type, e.values[0])


def _power_of_two(e: Emitter) -> ir.Value:
    """Adding 1.5 × 2^fraction rounds to a whole number and leaves it in the lowest bits."""
    fraction, bias = e.float_layout()
    shifted = e.builder.fadd(e.values[0], e.values[0].type(1.5 * 2**fraction + bias))
    bits = e.builder.bitcast(shifted, e.integers(0).type)
    return e.builder.bitcast(e.builder.shl(bits, e.integers(fraction)), shifted.type)


def _exponent(e: Emitter) -> ir.Value:
    fraction, bias = e.float_layout()
    biased = e.builder.lshr(e.builder.bitcast(e.values[0], e.integers(0).type), e.integers(fraction))
    floats = e.builder.sitofp(e.builder.trunc(biased, ir.VectorType(INT, e.result.count)), e.values[0].type)
    return e.builder.fsub(floats, floats.type(float(bias)))


def _nearest(e: Emitter) -> ir.Value:
    shift = e.values[0].type(1.5 * 2 ** e.float_layout()[0])
    return e.builder.fsub(e.builder.fadd(e.values[0], shift), shift)


def _read_columns(e: Emitter) -> ir.Value:
    rows = e.rows(4)
    columns = [e.shuffle(rows, rows, range(column, 4 * lanes.ROWS, 4)) for column in range(4)]
    return e.context.make_tuple(e.builder, e.result, [e.convert(column, 0, 2) for column in columns])


def _prefetch(e: Emitter) -> None:
    """To be read, as data, from the second-level cache."""
    pointer = e.builder.bitcast(e.address(1), cgutils.voidptr_t)
    e.call("llvm.prefetch.p0", ir.VoidType(), pointer, INT(0), INT(2), INT(1))


def _width(tile: Any) -> int:
    return lanes.STEP * 8 // tile.dtype.bitwidth


def _column_type(X: Any, index: Any, frame: Any) -> Lanes:
    return Lanes(frame.dtype, lanes.ROWS)


def _lanes_type(a: Any, b: Any) -> Lanes | None:
    return next((kind for kind in (a, b) if isinstance(kind, Lanes)), None)


def _truth_type(a: Any, b: Any) -> Lanes | None:
    kind = _lanes_type(a, b)
    return None if kind is None else Lanes(types.boolean, kind.count)


def _define(function: Any, typer: Any, emit: Callable[[Emitter], Any], *patterns: tuple[Any, ...]) -> None:
    """Teach Numba a primitive: `typer` maps its argument types to the result's, and `emit` writes it."""
    type_callable(function)(lambda context: typer)
    for pattern in patterns or [(types.VarArg(types.Any),)]:
        lower_builtin(function, *pattern)(lambda *call: emit(Emitter(*call)))


def _define_operator(name: str, typer: Any, instruction: str, *predicate: str, **options: Any) -> None:
    def emit(e: Emitter) -> ir.Value:
        like = next(kind for kind in e.types if isinstance(kind, Lanes))
        return getattr(e.builder, instruction)(*predicate, e.lanes(0, like), e.lanes(1, like), **options)

    patterns = (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)
    _define(getattr(operator, name), typer, emit, *patterns)


# "contract" lets a product and a sum fuse. No other liberty is taken, so NaN and inf keep their meaning.
for name, instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(name, _lanes_type, instruction, flags=["contract"])
    _define_operator("i" + name, _lanes_type, instruction, flags=["contract"])
for name, sign in {"gt": ">", "ge": ">=", "lt": "<", "le": "<=", "eq": "=="}.items():
    _define_operator(name, _truth_type, "fcmp_ordered", sign)
_define_operator("and_", _truth_type, "and_")

_define(lanes.width, lambda tile: types.intp, lambda e: SIZE(_width(e.types[0])))
_define(lanes.fetch, lambda tile, index: Lanes(tile.dtype, _width(tile)), lambda e: e.load(e.result.count))
_define(lanes.full, lambda tile, value: Lanes(tile.dtype, _width(tile)), lambda e: e.lanes(1, e.result))
_define(lanes.repeat, lambda tile, code: Lanes(code, _width(tile)), lambda e: e.lanes(1, e.result))
_define(lanes.store, lambda array, index, values, room: types.none, _store)
_define(lanes.put, lambda tile, index, values: types.none, _put)
_define(lanes.where, lambda condition, yes, no: _lanes_type(yes, no), _where)
_define(lanes.some, lambda condition: types.boolean, _some)
_define(lanes.sqrt, lambda value: value, _sqrt)
_define(lanes.power_of_two, lambda whole: whole, _power_of_two)
_define(lanes.exponent, lambda positive: positive, _exponent)
_define(lanes.nearest, lambda value: value, _nearest)
_define(lanes.read_column, _column_type, lambda e: e.convert(e.load(lanes.ROWS), 0, 2))
_define(lanes.gather_column, _column_type, lambda e: e.convert(e.rows(1), 0, 2))
_define(lanes.read_columns, lambda X, i, frame: types.UniTuple(_column_type(X, i, frame), 4), _read_columns)
_define(lanes.prefetch, lambda X, index: types.none, _prefetch)
