"""Compiled code for the Euclidean, squared Euclidean and city-block distances.

Columns come in transposed tiles, cut into strips a few vectors wide. Four rows meet one strip at a
time, and their sums stay in registers over all coordinates. Differences are taken directly, so
nothing cancels far from the origin. Only `range_sums`, in many dimensions, uses inner products,
which take half the operations; it recomputes directly each pair whose distance they would blur.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, codegen, config, types
from numba.extending import intrinsic

from uproc._checks import Bools, Floats, Ints
from uproc._compile import jit, vector_jit

EUCLIDEAN, SQEUCLIDEAN, CITYBLOCK, _PRODUCT = range(4)
_WITH_ROOT = EUCLIDEAN, _PRODUCT
WIDTH = 256
# Those of numba's target, not of this host: compiled code is cached under them, LANES included.
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
# Four rows of this many sums fill half of the vector registers.
LANES = 32 if "+avx512f" in _FEATURES.split(",") else 8
# Inner products pay in these dimensions. Above them, most pairs would have to be recomputed.
_LEAST_FOR_PRODUCTS, _MOST_FOR_PRODUCTS = 32, 2000
# Rounding moves |a|² + |b|² − 2a·b by at most (2d + 4) · 2⁻⁵³ · (|a|² + |b|²). So the distance has
# a relative error below 5e-13 if its square is at least (d + 2) · (|a|² + |b|²) times this.
_SAFE_SHARE = 2.0**-53 / 5e-13


def _plain_strip(code: int, A: Floats, top: int, strip: Floats, out: Floats, left: int) -> None:
    """Write out[r, left:][:LANES] for the rows A[top + r], r < 4; the last row of A repeats."""
    rows = A[np.minimum(top + np.arange(4), len(A) - 1), :, None]
    terms = rows * strip if code == _PRODUCT else np.abs(rows - strip)
    sums = (terms if code in (CITYBLOCK, _PRODUCT) else terms**2).sum(axis=1)
    with np.errstate(invalid="ignore"):  # Rounding can make a sum of products negative.
        out[:, left : left + LANES] = np.sqrt(sums) if code in _WITH_ROOT else sums


def _emit_strip(context: Any, builder: Any, signature: Any, arguments: list[Any]) -> None:
    """`_plain_strip` in LLVM's vectors. Left to itself, LLVM keeps the sums in memory."""
    code, _, top, _, _, left = arguments
    A, strip, out = (
        context.make_array(signature.args[k])(context, builder, arguments[k]) for k in (1, 3, 4)
    )
    height, dimension = cgutils.unpack_tuple(builder, A.shape)
    vector, index = ir.VectorType(ir.DoubleType(), LANES), top.type

    def at(array: Any, row: Any, stride: Any, column: Any) -> Any:
        return builder.gep(array.data, [builder.add(builder.mul(row, stride), column)])

    def apply(name: str, value: Any) -> Any:
        kind, symbol = ir.FunctionType(vector, [vector]), f"llvm.{name}.v{LANES}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), [value])

    def broadcast(value: Any) -> Any:
        first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    last = builder.sub(height, index(1))
    rows = [builder.add(top, index(r)) for r in range(4)]
    rows = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in rows]
    for metric in (EUCLIDEAN, SQEUCLIDEAN, CITYBLOCK, _PRODUCT):
        with builder.if_then(builder.icmp_signed("==", code, code.type(metric))):
            sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in rows]
            with cgutils.for_range(builder, dimension) as k:
                place = builder.bitcast(
                    at(strip, k.index, index(LANES), index(0)), vector.as_pointer()
                )
                columns = builder.load(place, align=8)
                for row, total in zip(rows, sums, strict=True):
                    value = broadcast(builder.load(at(A, row, dimension, k.index)))
                    gap = builder.fsub(value, columns)
                    factors = (value, columns) if metric == _PRODUCT else (gap, gap)
                    product = builder.fmul(*factors, flags=["contract"])
                    term = apply("fabs", gap) if metric == CITYBLOCK else product
                    builder.store(
                        builder.fadd(builder.load(total), term, flags=["contract"]), total
                    )
            for r, total in enumerate(map(builder.load, sums)):
                place = builder.bitcast(at(out, index(r), index(WIDTH), left), vector.as_pointer())
                builder.store(
                    apply("sqrt", total) if metric in _WITH_ROOT else total, place, align=8
                )


def _typed_strip(_: Any, code: Any, A: Any, top: Any, strip: Any, out: Any, left: Any) -> Any:
    matrix = types.float64[:, ::1]
    return types.void(types.intp, matrix, types.intp, matrix, matrix, types.intp), _emit_strip


_strip = _plain_strip if config.DISABLE_JIT else intrinsic(_typed_strip)


@jit
def aligned_zeros(size: int) -> Floats:
    """A vector load that straddles two cache lines costs double."""
    spare = np.zeros(size + 8)
    skip = (8 - np.intp(spare.ctypes.data) // 8 % 8) % 8
    return spare[skip : skip + size]


@jit
def _load_tile(points: Floats, start: int, count: int, tile: Floats) -> None:
    for j in range(count):
        for k in range(points.shape[1]):
            tile[j // LANES, k, j % LANES] = points[start + j, k]


@jit
def fill_block(code: int, A: Floats, B: Floats, out: Floats) -> None:
    """Write the distance from each row of `A` to each row of `B`."""
    tile = aligned_zeros(WIDTH * A.shape[1]).reshape(WIDTH // LANES, A.shape[1], LANES)
    values = aligned_zeros(4 * WIDTH).reshape(4, WIDTH)
    for left in range(0, len(B), WIDTH):
        count = min(WIDTH, len(B) - left)
        _load_tile(B, left, count, tile)
        for top in range(0, len(A), 4):
            for strip in range((count + LANES - 1) // LANES):
                _strip(code, A, top, tile[strip], values, strip * LANES)
            for row in range(min(4, len(A) - top)):
                source, target = values[row], out[top + row, left:]
                for j in range(count):
                    target[j] = source[j]


@jit
def nearest_rows(code: int, A: Floats, B: Floats) -> Ints:
    """For each row of `B`, the nearest row of `A`, and the first of them in a tie."""
    tile = aligned_zeros(WIDTH * A.shape[1]).reshape(WIDTH // LANES, A.shape[1], LANES)
    values, least = aligned_zeros(4 * WIDTH).reshape(4, WIDTH), aligned_zeros(WIDTH)
    out = np.zeros(len(B), np.intp)
    for left in range(0, len(B), WIDTH):
        count, nearest = min(WIDTH, len(B) - left), out[left:]
        _load_tile(B, left, count, tile)
        least[:] = np.inf
        for top in range(0, len(A), 4):
            for strip in range((count + LANES - 1) // LANES):
                _strip(code, A, top, tile[strip], values, strip * LANES)
            for row in range(top, min(top + 4, len(A))):
                source = values[row - top]
                for j in range(count):
                    value, so_far, best = source[j], least[j], nearest[j]
                    nearest[j], least[j] = (row, value) if value < so_far else (best, so_far)
    return out


@jit
def as_strips(points: Floats) -> Floats:
    """All the points as one long tile, for a search that meets them again and again."""
    count, dimension = (len(points) + LANES - 1) // LANES, points.shape[1]
    strips = aligned_zeros(count * dimension * LANES).reshape(count, dimension, LANES)
    _load_tile(points, 0, len(points), strips)
    return strips


@jit
def within_reach(code: int, A: Floats, strips: Floats, reach: Floats) -> Bools:
    """Whether each row of `A` is nearer to each point in `strips` than that point's `reach`."""
    out = np.empty((len(A), len(reach)), np.bool_)
    values = aligned_zeros(4 * WIDTH).reshape(4, WIDTH)
    for left in range(0, len(reach), WIDTH):
        limits = reach[left : left + WIDTH]
        for top in range(0, len(A), 4):
            for strip in range((len(limits) + LANES - 1) // LANES):
                _strip(code, A, top, strips[left // LANES + strip], values, strip * LANES)
            for row in range(min(4, len(A) - top)):
                source, target = values[row], out[top + row, left:]
                for j in range(len(limits)):
                    target[j] = source[j] < limits[j]
    return out


@vector_jit
def _lift_rows(A: Floats, centre: Floats) -> Floats:
    """Turn each row a, less the `centre`, into (−2a, |a|², 1)."""
    dimension = len(centre)
    lifted = np.ones((len(A), dimension + 2))
    for i in range(len(A)):
        square = 0.0
        for k in range(dimension):
            lifted[i, k] = -2 * (A[i, k] - centre[k])
            square += (A[i, k] - centre[k]) ** 2
        lifted[i, dimension] = square
    return lifted


@vector_jit
def _lift_tile(tile: Floats, centre: Floats, lifted: Floats, squares: Floats) -> None:
    """Turn each point b, less the `centre`, into (b, 1, |b|²), and write each |b|² in `squares`.

    Its inner product with a row of `_lift_rows` is |a − b|².
    """
    squares[:] = 0.0
    for strip in range(len(tile)):
        own = squares[strip * LANES :]
        for k in range(len(centre)):
            for lane in range(LANES):
                value = lifted[strip, k, lane] = tile[strip, k, lane] - centre[k]
                own[lane] += value * value
        for lane in range(LANES):
            lifted[strip, -2, lane], lifted[strip, -1, lane] = 1.0, own[lane]


@vector_jit
def _any_blurred(values: Floats, rows: Floats, squares: Floats, start: int, stop: int) -> bool:
    """Whether rounding may have blurred a distance of these lifted rows, in these columns."""
    share, blurred, lengths = rows.shape[1] * _SAFE_SHARE, 0, squares[start:stop]
    for i in range(len(rows)):
        distances, square = values[i, start:stop], rows[i, -2]
        for j in range(len(lengths)):
            blurred += not distances[j] ** 2 > share * (square + lengths[j])  # Also if it is NaN.
    return blurred > 0


@vector_jit
def range_sums(code: int, A: Floats, B: Floats, mass: Floats, low: Ints, high: Ints) -> Floats:
    """For each i, the sum of mass[j] · D(A[i], B[j]) over low[i] ≤ j < high[i]; both ends rise."""
    tile = aligned_zeros(WIDTH * A.shape[1]).reshape(WIDTH // LANES, A.shape[1], LANES)
    values, weights = aligned_zeros(4 * WIDTH).reshape(4, WIDTH), aligned_zeros(WIDTH)
    out, dimension = np.zeros(len(A)), A.shape[1]
    by_products = code == EUCLIDEAN and _LEAST_FOR_PRODUCTS <= dimension <= _MOST_FOR_PRODUCTS
    centre, squares = np.zeros(dimension), aligned_zeros(WIDTH)
    for i in range(len(A) if by_products else 0):
        for k in range(dimension):
            centre[k] += A[i, k]
    centre /= len(A)
    lifted = _lift_rows(A if by_products else A[:0], centre)
    size = WIDTH * (dimension + 2) if by_products else 0
    lifted_tile = aligned_zeros(size).reshape(-1, dimension + 2, LANES)
    for left in range(low[0], high[-1], WIDTH):
        count = min(WIDTH, high[-1] - left)
        _load_tile(B, left, count, tile)
        for j in range(count):
            weights[j] = mass[left + j]
        if by_products:
            _lift_tile(tile, centre, lifted_tile, squares)
        tried = redone = 0  # Strips. In tight clusters most are redone, and products do not pay.
        for top in range(0, len(A), 4):
            bottom = min(top + 4, len(A))
            start, stop = max(low[top] - left, 0), min(high[bottom - 1] - left, count)
            if start >= stop:
                continue
            first_strip, end_strip = start // LANES, (stop + LANES - 1) // LANES
            if by_products and 3 * redone <= tried + WIDTH // LANES:
                rows, tried = lifted[top:bottom], tried + end_strip - first_strip
                for strip in range(first_strip, end_strip):
                    _strip(_PRODUCT, lifted, top, lifted_tile[strip], values, strip * LANES)
                if _any_blurred(values, rows, squares, first_strip * LANES, end_strip * LANES):
                    for strip in range(first_strip, end_strip):
                        if _any_blurred(values, rows, squares, strip * LANES, (strip + 1) * LANES):
                            _strip(code, A, top, tile[strip], values, strip * LANES)
                            redone += 1
            else:
                for strip in range(first_strip, end_strip):
                    _strip(code, A, top, tile[strip], values, strip * LANES)
            if bottom == top + 4 and low[top + 3] <= left and left + WIDTH <= high[top]:
                a = b = c = d = 0.0
                for j in range(WIDTH):
                    a, b = a + values[0, j] * weights[j], b + values[1, j] * weights[j]
                    c, d = c + values[2, j] * weights[j], d + values[3, j] * weights[j]
                out[top], out[top + 1] = out[top] + a, out[top + 1] + b
                out[top + 2], out[top + 3] = out[top + 2] + c, out[top + 3] + d
                continue
            for i in range(top, bottom):
                row, first, end, total = values[i - top], low[i] - left, high[i] - left, 0.0
                for j in range(WIDTH):
                    total += row[j] * weights[j] if (first <= j) & (j < end) else 0.0
                out[i] += total
    return out


@vector_jit
def weighted_sums(code: int, A: Floats, B: Floats, mass: Floats) -> Floats:
    """For each i, Σ_j mass[j] · D(A[i], B[j]), with bits that do not depend on the other rows."""
    tile = aligned_zeros(WIDTH * A.shape[1]).reshape(WIDTH // LANES, A.shape[1], LANES)
    values, weights = aligned_zeros(4 * WIDTH).reshape(4, WIDTH), aligned_zeros(WIDTH)
    out = np.zeros(len(A))
    for left in range(0, len(B), WIDTH):
        count = min(WIDTH, len(B) - left)
        _load_tile(B, left, count, tile)
        for j in range(WIDTH):
            weights[j] = mass[left + j] if j < count else 0.0
        for top in range(0, len(A), 4):
            for strip in range((count + LANES - 1) // LANES):
                _strip(code, A, top, tile[strip], values, strip * LANES)
            for i in range(top, min(top + 4, len(A))):
                row, total = values[i - top], 0.0
                for j in range(WIDTH):
                    total += row[j] * weights[j]
                out[i] += total
    return out


@jit
def paired(code: int, points: Floats, first: Ints, second: Ints) -> Floats:
    """The distance between points[first[k]] and points[second[k]], for each k."""
    out = np.empty(len(first))
    for pair in range(len(first)):
        total = 0.0
        for k in range(points.shape[1]):
            gap = points[first[pair], k] - points[second[pair], k]
            total += abs(gap) if code == CITYBLOCK else gap * gap
        out[pair] = np.sqrt(total) if code == EUCLIDEAN else total
    return out
