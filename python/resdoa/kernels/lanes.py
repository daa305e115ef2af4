# SPDX-License-Identifier: GPL-3.0-or-later
"""Numba number types that hold eight windows' values at once.

A matrix of a few elements is too small to vectorise, but the same step on eight windows is one SIMD instruction.
Kernels are written as ordinary scalar code on these values and on arrays of them. Comparisons give 1.0 or 0.0 per
lane, for :func:`where` and :func:`total`. Lanes never mix, so a window's result does not depend on its neighbours.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .compiling import helper, short_routine

WIDTH = 8
CACHE_LINE = 64  # bytes; arrays of lanes start on one, since a value that straddles two takes twice as long to load

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_PAIR = ir.LiteralStructType([_VECTOR, _VECTOR])
_FUSED = ("contract",)


class _Real(types.Type):
    """Eight float64 values."""


class _Complex(types.Type):
    """Eight complex128 values, real parts apart from imaginary ones."""


REAL, COMPLEX = _Real("lanes"), _Complex("complex_lanes")
register_model(_Real)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
register_model(_Complex)(lambda manager, kind: models.PrimitiveModel(manager, kind, _PAIR))


def _vector(builder: Any, scalars: list[Any]) -> Any:
    vector = ir.Constant(_VECTOR, None)
    for lane, scalar in enumerate(scalars):
        vector = builder.insert_element(vector, scalar, cgutils.int32_t(lane))
    return vector


def _parts(context: Any, builder: Any, kind: Any, value: Any) -> list[Any]:
    """One vector for a real value or a plain number, two for a complex value."""
    if kind == COMPLEX:
        return [builder.extract_value(value, 0), builder.extract_value(value, 1)]
    return [value if kind == REAL else _vector(builder, [context.cast(builder, value, kind, types.float64)] * WIDTH)]


def _joined(builder: Any, parts: list[Any]) -> Any:
    return parts[0] if len(parts) == 1 else cgutils.make_anonymous_struct(builder, parts)


def _operation(emit: Callable[..., list[Any]], arity: int, result: Any = None, callee: Any = None) -> Any:
    """Teach Numba ``callee``, which ``emit`` builds from its arguments' parts. Without one, make a new function."""
    built_in = callee is not None
    callee = callee or (lambda *_: NotImplemented)

    def typed(*kinds: Any) -> Any:
        on_lanes = [kind in (REAL, COMPLEX) for kind in kinds]
        numeric = all(kind in (REAL, COMPLEX) or isinstance(kind, types.Float | types.Integer) for kind in kinds)
        if numeric and (any(on_lanes) or not built_in):
            return result or (COMPLEX if COMPLEX in kinds else REAL)
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = [_parts(context, builder, *pair) for pair in zip(signature.args, values, strict=True)]
        return _joined(builder, emit(builder, *parts))

    typer = [lambda a: typed(a), lambda a, b: typed(a, b), lambda a, b, c: typed(a, b, c)][arity - 1]
    type_callable(callee)(lambda context: typer)
    for index in np.ndindex(*[3] * arity):
        kinds = [(_Real, _Complex, types.Number)[choice] for choice in index]
        if not built_in or min(index) < 2:
            lower_builtin(callee, *kinds)(lower)
    return callee


def _add(builder: Any, a: list[Any], b: list[Any]) -> list[Any]:
    return [builder.fadd(x, y, flags=_FUSED) for x, y in zip(a, b, strict=False)] + a[len(b) :] + b[len(a) :]


def _negate(builder: Any, a: list[Any]) -> list[Any]:
    return [builder.fneg(x, flags=_FUSED) for x in a]


def _multiply(builder: Any, a: list[Any], b: list[Any]) -> list[Any]:
    products = [builder.fmul(x, y, flags=_FUSED) for x in a for y in b]
    if len(products) < 4:
        return products
    return [builder.fsub(products[0], products[3], flags=_FUSED), builder.fadd(*products[1:3], flags=_FUSED)]


def _multiply_add(builder: Any, a: list[Any], b: list[Any], c: list[Any]) -> list[Any]:
    """c + a b of complex values, as four fused steps. Written out, it takes six."""
    (real, imag), turned = c, [builder.fneg(a[1], flags=_FUSED), a[0]]
    for factor, parts in zip(b, (a, turned), strict=True):
        real, imag = _add(builder, [real, imag], _multiply(builder, parts, [factor]))
    return [real, imag]


def _divide(builder: Any, a: list[Any], b: list[Any]) -> list[Any]:
    (divisor,) = b
    return [builder.fdiv(x, divisor) for x in a]


def _inner(builder: Any, a: list[Any], b: list[Any]) -> list[Any]:
    return [builder.fadd(*(builder.fmul(x, y, flags=_FUSED) for x, y in zip(a, b, strict=True)), flags=_FUSED)]


def _where(builder: Any, condition: list[Any], a: list[Any], b: list[Any]) -> list[Any]:
    chosen = builder.fcmp_ordered("!=", condition[0], ir.Constant(_VECTOR, None))
    return [builder.select(chosen, x, y) for x, y in zip(a, b, strict=True)]


def _total(builder: Any, a: list[Any]) -> list[Any]:
    result = ir.DoubleType()(0)
    for lane in range(WIDTH):
        result = builder.fadd(result, builder.extract_element(a[0], cgutils.int32_t(lane)))
    return [result]


def _comparison(symbol: str) -> Any:
    return lambda builder, a, b: [builder.uitofp(builder.fcmp_ordered(symbol, a[0], b[0]), _VECTOR)]


def _extreme(symbol: str) -> Any:
    return lambda builder, a, b: [builder.select(builder.fcmp_ordered(symbol, a[0], b[0]), a[0], b[0])]


def _llvm(name: str) -> Any:
    shape = ir.FunctionType(_VECTOR, [_VECTOR])
    return lambda builder, a: [
        builder.call(cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.v{WIDTH}f64"), a)
    ]


def _rough_log2(builder: Any, a: list[Any]) -> list[Any]:
    """The whole number nearest log2(x), and x over two to that power, read from the bits of a positive x."""
    words = ir.VectorType(ir.IntType(64), WIDTH)
    one, root_half, magic = (int(np.float64(x).view(np.int64)) for x in (1.0, 0.5**0.5, 2.0**52))
    bits = builder.add(builder.bitcast(a[0], words), words(one - root_half))
    exponent = builder.bitcast(builder.or_(builder.lshr(bits, words(52)), words(magic)), _VECTOR)
    mantissa = builder.add(builder.and_(bits, words(2**52 - 1)), words(root_half))
    return [builder.fsub(exponent, _VECTOR(2.0**52 + 1023)), builder.bitcast(mantissa, _VECTOR)]


for _emit, _callees in (
    (_add, (operator.add, operator.iadd)),
    (lambda builder, a, b: _add(builder, a, _negate(builder, b)), (operator.sub, operator.isub)),
    (_multiply, (operator.mul, operator.imul)),
    (_divide, (operator.truediv, operator.itruediv)),
    (_comparison(">"), (operator.gt,)),
    (_comparison("<"), (operator.lt,)),
):
    for _callee in _callees:
        _operation(_emit, 2, callee=_callee)
_operation(_negate, 1, callee=operator.neg)

lanes = _operation(lambda builder, a: a, 1)
join = _operation(lambda builder, a, b: a + b, 2, COMPLEX)
real = _operation(lambda builder, a: a[:1], 1, REAL)
imag = _operation(lambda builder, a: a[1:], 1, REAL)
conj = _operation(lambda builder, a: a[:1] + _negate(builder, a[1:]), 1)
inner = _operation(_inner, 2, REAL)  # Re(conj(a) b)
power = _operation(lambda builder, a: _inner(builder, a, a), 1, REAL)  # |a|^2
multiply_add = _operation(_multiply_add, 3)  # a b + c, all complex
where = _operation(_where, 3)
total = _operation(_total, 1, types.float64)
larger = _operation(_extreme(">"), 2)  # the second argument where the first is NaN
smaller = _operation(_extreme("<"), 2)
sqrt = _operation(_llvm("sqrt"), 1)
magnitude = _operation(_llvm("fabs"), 1)
nearest = _operation(_llvm("rint"), 1)
_exponent_and_mantissa = _operation(_rough_log2, 1, COMPLEX)


@helper
def log(x: Any) -> Any:
    """Natural logarithm of a positive value, good to 1e-13."""
    split = _exponent_and_mantissa(x)
    s = (imag(split) - 1.0) / (imag(split) + 1.0)
    z = s * s
    series = 1.0 + z * (1 / 3 + z * (1 / 5 + z * (1 / 7 + z * (1 / 9 + z * (1 / 11 + z * (1 / 13 + z * (1 / 15)))))))
    return real(split) * 0.6931471805599453 + 2.0 * s * series


@helper
def phasor(turns: Any) -> Any:
    """exp(2j pi turns), good to 1e-10: a series for a quarter of the angle, squared twice."""
    x = (turns - nearest(turns)) * (np.pi / 2)
    z = x * x
    cosine = 1.0 - z * (
        1 / 2 - z * (1 / 24 - z * (1 / 720 - z * (1 / 40320 - z * (1 / 3628800 - z * (1 / 479001600)))))
    )
    sine = x * (1.0 - z * (1 / 6 - z * (1 / 120 - z * (1 / 5040 - z * (1 / 362880 - z * (1 / 39916800))))))
    half = join(cosine, sine) * join(cosine, sine)
    return half * half


def _allocator(element: Any, size: int) -> Any:
    @intrinsic
    def view(typing_context: Any, storage: Any, shape: Any) -> Any:
        kind = types.Array(element, len(shape), "C", aligned=False)

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            source, result = (
                context.make_array(storage)(context, builder, values[0]),
                context.make_array(kind)(context, builder),
            )
            extents, strides = cgutils.unpack_tuple(builder, values[1]), [cgutils.intp_t(8 * size)]
            for extent in extents[:0:-1]:
                strides.insert(0, builder.mul(strides[0], extent))
            last = builder.add(builder.ptrtoint(source.data, cgutils.intp_t), cgutils.intp_t(CACHE_LINE - 1))
            data = builder.inttoptr(builder.and_(last, cgutils.intp_t(-CACHE_LINE)), result.data.type)
            context.populate_array(
                result, data=data, shape=extents, strides=strides, itemsize=8 * size, meminfo=source.meminfo
            )
            context.nrt.incref(builder, kind, result._getvalue())
            return result._getvalue()

        return kind(storage, types.UniTuple(types.intp, len(shape))), lower

    @helper
    def allocate(*shape: int) -> Any:
        length = size
        for extent in shape:
            length *= extent
        return view(np.empty(length + CACHE_LINE // 8), shape)

    return allocate


reals, complexes = _allocator(REAL, WIDTH), _allocator(COMPLEX, 2 * WIDTH)


@helper
def lane_rows(start: int, count: int, rows: Any) -> None:
    """The WIDTH row numbers from ``start``. Spare lanes repeat the last of ``count`` rows."""
    for lane in range(WIDTH):
        rows[lane] = min(start + lane, count - 1)


@helper
def lane_windows(windows: Any, start: int, rows: Any, chosen: Any) -> None:
    """The same for a table whose rows belong to ``windows``, which go to ``chosen``."""
    lane_rows(start, len(windows), rows)
    for lane in range(WIDTH):
        chosen[lane] = windows[rows[lane]]


def _cells(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """Pointers to table[rows[lane], column]."""
    table, rows = (
        context.make_array(kind)(context, builder, v) for kind, v in zip(signature.args[:2], values, strict=False)
    )
    indices = [builder.load(builder.gep(rows.data, [cgutils.intp_t(lane)])) for lane in range(WIDTH)]
    return [cgutils.get_item_pointer(context, builder, signature.args[0], table, [row, values[2]]) for row in indices]


@intrinsic
def gather(typing_context: Any, table: Any, rows: Any, column: Any) -> Any:
    """table[rows, column] of a two-dimensional NumPy array, as lanes."""
    is_complex = isinstance(table.dtype, types.Complex)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cells = [builder.load(cell) for cell in _cells(context, builder, signature, values)]
        parts = [[builder.extract_value(cell, part) for cell in cells] for part in range(2)] if is_complex else [cells]
        scalar = table.dtype.underlying_float if is_complex else table.dtype
        return _joined(
            builder,
            [_vector(builder, [context.cast(builder, x, scalar, types.float64) for x in part]) for part in parts],
        )

    return (COMPLEX if is_complex else REAL)(table, rows, types.intp), lower


@intrinsic
def scatter(typing_context: Any, table: Any, rows: Any, column: Any, value: Any) -> Any:
    """table[rows, column] = value, for a real value."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        for lane, cell in enumerate(_cells(context, builder, signature, values)):
            scalar = builder.extract_element(values[3], cgutils.int32_t(lane))
            builder.store(context.cast(builder, scalar, types.float64, table.dtype), cell)

    return types.void(table, rows, types.intp, REAL), lower


def _transposed(builder: Any, vectors: list[Any]) -> list[Any]:
    """WIDTH vectors with rows and columns exchanged, by riffling the two halves together log2(WIDTH) times."""
    half, indices = WIDTH // 2, ir.VectorType(cgutils.int32_t, WIDTH)
    riffles = [indices([first + i // 2 + WIDTH * (i % 2) for i in range(WIDTH)]) for first in (0, half)]
    for _ in range(half.bit_length()):
        vectors = [builder.shuffle_vector(vectors[i], vectors[half + i], way) for i in range(half) for way in riffles]
    return vectors


@intrinsic
def _scatter_square(typing_context: Any, table: Any, rows: Any, column: Any, values: Any) -> Any:
    """table[rows, column : column + WIDTH] = the same stretch of ``values``, for a float32 table."""
    singles = ir.VectorType(ir.FloatType(), WIDTH)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = context.make_array(values)(context, builder, arguments[3]).data
        first = builder.gep(builder.bitcast(start, _VECTOR.as_pointer()), [arguments[2]])
        columns = [builder.load(builder.gep(first, [cgutils.intp_t(i)])) for i in range(WIDTH)]
        stretches = _transposed(builder, [builder.fptrunc(column, singles) for column in columns])
        for cell, stretch in zip(_cells(context, builder, signature, arguments), stretches, strict=True):
            builder.store(stretch, builder.bitcast(cell, singles.as_pointer()), align=4)

    return types.void(table, rows, types.intp, values) if table.dtype == types.float32 else None, lower


@short_routine
def scatter_rows(table: Any, rows: Any, values: Any) -> None:
    """Fill whole ``rows`` of a float32 ``table``, at least WIDTH wide, from contiguous real or complex ``values``."""
    for column in range(0, table.shape[1], WIDTH):
        _scatter_square(table, rows, min(column, table.shape[1] - WIDTH), values)
