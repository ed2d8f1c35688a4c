"""Lanes: one number for each of several pixels, held in vector registers.

A kernel written with lanes reads like the formula for one pixel and runs on many. Lanes are LLVM's
portable vectors, so no instruction set is assumed. Each primitive is defined twice over, side by side: its
Python body says in NumPy what it means, and runs when the compiler is off; `lower` emits its instructions.
Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable


def _bytes_a_step() -> int:
    """As wide as lets five lanes of sums and their operands stay in this processor's registers."""
    features = binding.get_host_cpu_features()
    if features.get("avx512f"):
        return 256
    return 32 if features.get("sse2") and not features.get("avx") else 64


STEP = _bytes_a_step()
INT = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager[lanes.dtype].get_value_type(), lanes.count))


class Emitter:
    """Writes the instructions of one call of a primitive."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.result = context, builder, signature.return_type
        self.types, self.values = signature.args, values

    def lanes(self, position: int, like: Lanes) -> Any:
        """An argument as lanes. A plain number is repeated."""
        value, kind = self.values[position], self.types[position]
        if isinstance(kind, Lanes):
            return value
        value = self.context.cast(self.builder, value, kind, like.dtype)
        single = self.builder.insert_element(ir.VectorType(value.type, 1)(None), value, INT(0))
        return self.shuffle(single, single, [0] * like.count)

    def shuffle(self, first: Any, second: Any, order: Any) -> Any:
        return self.builder.shuffle_vector(first, second, ir.VectorType(INT, len(order))(list(order)))

    def address(self, count: int, down: int = 0) -> Any:
        """Where `count` numbers start, for a call that begins with an array and an index into it."""
        kind, index = self.types[0], self.values[1]
        array = self.context.make_array(kind)(self.context, self.builder, self.values[0])
        index = cgutils.unpack_tuple(self.builder, index) if kind.ndim > 1 else [index]
        index[0] = self.builder.add(index[0], index[0].type(down))
        pointer = cgutils.get_item_pointer(self.context, self.builder, kind, array, index)
        vector = ir.VectorType(self.context.get_data_type(kind.dtype), count)
        return self.builder.bitcast(pointer, vector.as_pointer())

    def load(self, count: int, down: int = 0) -> Any:
        return self.builder.load(self.address(count, down), align=1)

    def convert(self, value: Any, source: Any, target: Any) -> Any:
        vector = ir.VectorType(self.context.get_data_type(target), value.type.count)
        if vector == value.type:
            return value
        if isinstance(source, types.Float):
            narrow = target.bitwidth < source.bitwidth
            return (self.builder.fptrunc if narrow else self.builder.fpext)(value, vector)
        if source == types.boolean:
            return self.builder.zext(value, vector)
        return (self.builder.sitofp if source.signed else self.builder.uitofp)(value, vector)

    def integers(self, constant: int) -> Any:
        """A constant in integer lanes as wide as the result's floats."""
        return ir.VectorType(ir.IntType(self.result.dtype.bitwidth), self.result.count)(constant)


def primitive(typer: Callable[..., Any], lower: Callable[[Emitter], Any]) -> Callable[[Any], Any]:
    """Teach Numba a function: `typer` maps its argument types to the result's, and `lower` emits it."""

    def register(function: Any, *patterns: tuple[Any, ...]) -> Any:
        type_callable(function)(lambda context: typer)
        for pattern in patterns or [(types.VarArg(types.Any),)]:
            lower_builtin(function, *pattern)(lambda *call: lower(Emitter(*call)))
        return function

    return register


def _count(array: Any) -> int:
    return STEP * 8 // array.dtype.bitwidth


def _among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Lanes)), None)


def _truth(first: Any, second: Any) -> Any:
    lanes = _among(first, second)
    return lanes and Lanes(types.boolean, lanes.count)


def _define(function: Any, typer: Any, emit: Callable[..., Any]) -> None:
    def lower(e: Emitter) -> Any:
        like = _among(*e.types)
        return emit(e.builder, e.lanes(0, like), e.lanes(1, like))

    register: Any = primitive(typer, lower)
    register(function, (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes))


def _define_operators() -> None:
    # "contract" lets a product and a sum fuse. No other liberty is taken, so NaN and inf keep their meaning.
    arithmetic = {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}
    for name, code in arithmetic.items():
        for function in getattr(operator, name), getattr(operator, "i" + name):
            _define(
                function,
                lambda a, b: _among(a, b),
                lambda builder, a, b, code=code: getattr(builder, code)(a, b, flags=["contract"]),
            )
    for name, sign in {"gt": ">", "ge": ">=", "lt": "<", "le": "<=", "eq": "=="}.items():
        _define(getattr(operator, name), _truth, lambda builder, a, b, s=sign: builder.fcmp_ordered(s, a, b))
    _define(operator.or_, _truth, lambda builder, a, b: builder.or_(a, b))
    _define(operator.and_, _truth, lambda builder, a, b: builder.and_(a, b))


_define_operators()


@primitive(lambda tile: types.intp, lambda e: e.context.get_constant(types.intp, _count(e.types[0])))
def width(tile: Any) -> int:
    """How many pixels of this tile one step covers."""
    return STEP // tile.itemsize


@primitive(lambda tile, index: Lanes(tile.dtype, _count(tile)), lambda e: e.load(e.result.count))
def fetch(tile: Any, index: Any) -> Any:
    """The lanes that start at an index and run along the last axis."""
    *outer, start = np.atleast_1d(index)
    return tile[(*outer, slice(start, start + width(tile)))].copy()


@primitive(lambda tile, value: Lanes(tile.dtype, _count(tile)), lambda e: e.lanes(1, e.result))
def full(tile: Any, value: Any) -> Any:
    """One value in every lane, in the tile's precision."""
    return np.full(width(tile), value, tile.dtype)


@primitive(lambda tile, code: Lanes(code, _count(tile)), lambda e: e.lanes(1, e.result))
def repeat(tile: Any, code: Any) -> Any:
    """One value in every lane, in the value's own type."""
    return np.full(width(tile), code)


def _lower_store(e: Emitter) -> Any:
    builder, array, lanes = e.builder, e.types[0], e.types[2]
    value = e.convert(e.values[2], lanes.dtype, array.dtype)
    target, room = e.address(lanes.count), e.values[3]
    with builder.if_else(builder.icmp_signed(">=", room, room.type(lanes.count)), likely=True) as (
        all_,
        some,
    ):
        with all_:
            builder.store(value, target, align=1)
        with some, builder.if_then(builder.icmp_signed(">", room, room.type(0))):
            spare = cgutils.alloca_once_value(builder, value)
            cgutils.raw_memcpy(builder, target, spare, room, e.context.get_abi_sizeof(value.type.element))
    return e.context.get_dummy_value()


@primitive(lambda array, index, lanes, room: types.none, _lower_store)
def store(array: Any, index: Any, lanes: Any, room: int) -> None:
    """Write at most `room` lanes, as the array's dtype."""
    *outer, start = np.atleast_1d(index)
    lanes = lanes[: max(room, 0)]
    array[(*outer, slice(start, start + len(lanes)))] = lanes


def _lower_put(e: Emitter) -> Any:
    lanes = e.types[2]
    e.builder.store(e.convert(e.values[2], lanes.dtype, e.types[0].dtype), e.address(lanes.count), align=1)
    return e.context.get_dummy_value()


@primitive(lambda tile, index, lanes: types.none, _lower_put)
def put(tile: Any, index: Any, lanes: Any) -> None:
    """Write all the lanes, as the tile's dtype."""
    store(tile, index, lanes, len(lanes))


@primitive(
    lambda condition, yes, no: _among(yes, no),
    lambda e: e.builder.select(e.values[0], e.lanes(1, e.result), e.lanes(2, e.result)),
)
def where(condition: Any, yes: Any, no: Any) -> Any:
    return np.where(condition, yes, no).astype(np.result_type(yes if np.ndim(yes) else no))


def _lower_some(e: Emitter) -> Any:
    bits = ir.IntType(e.types[0].count)
    return e.builder.icmp_unsigned("!=", e.builder.bitcast(e.values[0], bits), bits(0))


@primitive(lambda condition: types.boolean, _lower_some)
def some(condition: Any) -> bool:
    return bool(condition.any())


def _lower_sqrt(e: Emitter) -> Any:
    floats, name = e.values[0].type, f"llvm.sqrt.v{e.result.count}f{e.result.dtype.bitwidth}"
    function = cgutils.get_or_insert_function(e.builder.module, ir.FunctionType(floats, [floats]), name)
    return e.builder.call(function, e.values)


@primitive(lambda value: value, _lower_sqrt)
def sqrt(value: Any) -> Any:
    return np.sqrt(value)


def _layout(e: Emitter) -> tuple[int, int]:
    """The bits of a float's fraction, and the bias of its exponent."""
    return (52, 1023) if e.result.dtype == types.float64 else (23, 127)


def _lower_power(e: Emitter) -> Any:
    # Adding 1.5 × 2^fraction rounds to a whole number and leaves it in the lowest bits.
    builder, (fraction, bias), floats = e.builder, _layout(e), e.values[0].type
    bits = builder.bitcast(builder.fadd(e.values[0], floats(1.5 * 2**fraction + bias)), e.integers(0).type)
    return builder.bitcast(builder.shl(bits, e.integers(fraction)), floats)


@primitive(lambda whole: whole, _lower_power)
def power_of_two(whole: Any) -> Any:
    """2 to a whole power within the range of normal floats."""
    return np.exp2(whole)


def _lower_exponent(e: Emitter) -> Any:
    builder, (fraction, bias), floats = e.builder, _layout(e), e.values[0].type
    biased = builder.lshr(builder.bitcast(e.values[0], e.integers(0).type), e.integers(fraction))
    narrow = builder.trunc(biased, ir.VectorType(INT, e.result.count))
    return builder.fsub(builder.sitofp(narrow, floats), floats(float(bias)))


@primitive(lambda positive: positive, _lower_exponent)
def exponent(positive: Any) -> Any:
    """The floor of the logarithm to base 2."""
    return (np.frexp(positive)[1] - 1).astype(positive.dtype)


def _lower_nearest(e: Emitter) -> Any:
    shift = e.values[0].type(1.5 * 2 ** _layout(e)[0])
    return e.builder.fsub(e.builder.fadd(e.values[0], shift), shift)


@primitive(lambda value: value, _lower_nearest)
def nearest(value: Any) -> Any:
    """The nearest whole number, for values of up to a million."""
    return np.rint(value)


# Users' arrays come in any dtype and layout. They are read a fixed number of rows at a time, in the dtype of
# the frame that will be taken from them.
ROWS = 16


@primitive(
    lambda X, index, frame: Lanes(frame.dtype, ROWS),
    lambda e: e.convert(e.load(ROWS), e.types[0].dtype, e.result.dtype),
)
def read_column(X: Any, index: Any, frame: Any) -> Any:
    """Some rows of one column, which lie side by side in memory."""
    row, column = index
    return X[row : row + ROWS, column].astype(frame.dtype)


def _rows(e: Emitter, columns: int) -> Any:
    """Some columns of each row, end to end."""
    parts = [e.load(columns, down=row) for row in range(ROWS)]
    while len(parts) > 1:
        order = range(2 * parts[0].type.count)
        parts = [e.shuffle(a, b, order) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


@primitive(
    lambda X, index, frame: Lanes(frame.dtype, ROWS),
    lambda e: e.convert(_rows(e, 1), e.types[0].dtype, e.result.dtype),
)
def gather_column(X: Any, index: Any, frame: Any) -> Any:
    """Some rows of one column, wherever they lie."""
    return read_column(X, index, frame)


def _lower_read_columns(e: Emitter) -> Any:
    rows = _rows(e, 4)
    columns = [e.shuffle(rows, rows, range(column, 4 * ROWS, 4)) for column in range(4)]
    converted = [e.convert(column, e.types[0].dtype, e.types[2].dtype) for column in columns]
    return e.context.make_tuple(e.builder, e.result, converted)


@primitive(lambda X, index, frame: types.UniTuple(Lanes(frame.dtype, ROWS), 4), _lower_read_columns)
def read_columns(X: Any, index: Any, frame: Any) -> Any:
    """Some rows of four columns that lie side by side in memory, transposed in registers."""
    row, column = index
    return tuple(read_column(X, (row, column + offset), frame) for offset in range(4))


def _lower_prefetch(e: Emitter) -> Any:
    pointer = e.builder.bitcast(e.address(1), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [pointer.type, INT, INT, INT])
    function = cgutils.get_or_insert_function(e.builder.module, kind, "llvm.prefetch.p0")
    e.builder.call(function, [pointer, INT(0), INT(2), INT(1)])  # to be read, as data, from the second level
    return e.context.get_dummy_value()


@primitive(lambda X, index: types.none, _lower_prefetch)
def prefetch(X: Any, index: Any) -> None:
    """Start to bring an element into the cache. One beyond the array does no harm."""
