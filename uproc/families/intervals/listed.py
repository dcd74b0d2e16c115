"""The best intervals when only listed pairs have a weight, of either sign.

A dynamic programme adds one cell at a time. For each right end, a segment tree over the left ends
holds the best earlier total plus the weight inside the last cell. Points are numbered in rising
order. Weights are only ever added, so large ones never cancel and hide the small ones.
"""

import numpy as np

from uproc._checks import Floats, Ints, Signs
from uproc._compile import inline_jit, jit
from uproc.families.shared.rounding import TIE


def _half_lines(n: int, first: Ints, second: Ints, weight: Floats) -> tuple[Floats, Floats]:
    """The weight inside points[:k] and inside points[k:], for each k."""
    ending = np.bincount(np.maximum(first, second) + 1, weight, n + 1)
    starting = np.bincount(np.minimum(first, second), weight, n + 1)
    return ending.cumsum(dtype=float), starting[::-1].cumsum(dtype=float)[::-1]


def _by_right_end(first: Ints, second: Ints, weight: Floats) -> tuple[Ints, Ints, Floats]:
    order = np.maximum(first, second).argsort()
    return np.minimum(first, second)[order], np.maximum(first, second)[order], weight[order]


@inline_jit
def _merge_children(weight: Floats, least: Floats, where: Ints, node: int) -> None:
    left, right = 2 * node, 2 * node + 1
    through = least[left] + weight[right]
    take_right = least[right] + TIE * abs(least[right]) < through  # The leftmost wins a tie.
    weight[node] = weight[left] + weight[right]
    least[node] = least[right] if take_right else through
    where[node] = where[right] if take_right else where[left]


@jit
def _add_cell(before: Floats, lefts: Ints, rights: Ints, weights: Floats) -> tuple[Floats, Ints]:
    """For each stop, the least before[start] + weight inside points[start:stop], and its start.

    A node of the segment tree holds the weight of the pairs whose left end it covers, and its best
    start with the weight from there to its own right edge.
    """
    n, leaves, pair = len(before) - 1, 1, 0
    while leaves < n:
        leaves *= 2
    weight, least = np.zeros(2 * leaves), np.full(2 * leaves, np.inf)
    where = np.arange(-leaves, leaves)
    best, starts = np.full(n + 1, np.inf), np.zeros(n + 1, np.intp)
    for point in range(n):
        node = leaves + point
        least[node] = before[point]
        while pair < len(rights) and rights[pair] == point:
            other = leaves + lefts[pair]
            weight[other] += weights[pair]
            least[other] += weights[pair]
            while other > 1:
                other //= 2
                _merge_children(weight, least, where, other)
            pair += 1
        while node > 1:
            node //= 2
            _merge_children(weight, least, where, node)
        best[point + 1], starts[point + 1] = least[1], where[1]
    return best, starts


def best_ends(n: int, first: Ints, second: Ints, weight: Floats, cells: int) -> Ints:
    """The inner ends of the best partition into at most `cells`; a tie goes to more cells."""
    best, after = _half_lines(n, first, second, weight)
    best[0] = np.inf
    least, ends = best[n], []
    layers: list[Ints] = []
    pairs = _by_right_end(first, second, weight) if cells > 2 else None
    for count in range(2, cells + 1):
        if pairs and count > 2:
            best, starts = _add_cell(best, *pairs)
            layers.append(starts)
        values = best[:n] + after[:n]
        value = values.min()
        if value <= least + TIE * abs(least):
            least, ends = value, [int(np.argmax(values <= value + TIE * abs(value)))]
            for starts in reversed(layers):
                ends.append(starts[ends[-1]])
    return np.array(ends[::-1], np.intp)


def best_interval(
    n: int, first: Ints, second: Ints, weight: Floats, half_line: bool
) -> tuple[int, int]:
    """The start and stop of the interval, or of the half-line, with the least weight inside."""
    if half_line:
        before, after = _half_lines(n, first, second, weight)
        return (
            (0, int(before.argmin())) if before.min() <= after.min() else (int(after.argmin()), n)
        )
    best, starts = _add_cell(np.zeros(n + 1), *_by_right_end(first, second, weight))
    best[0] = 0
    return int(starts[best.argmin()]), int(best.argmin())


@jit
def one_cut_suprema(x: Floats, order: Ints, distances: Floats, signs: Signs) -> Floats:
    """For every draw at once, the largest Σ ε·D over the half-sample pairs on one side of a cut.

    The points are visited from the left. `uncut` is the sum over the pairs that have ended, and
    `cut` is the best sum with a cut already made. A pair that begins after that cut cannot be
    parted, so it is added to `cut` at its first point.
    """
    m, draws = signs.shape
    uncut, cut, seen = np.zeros(draws), np.zeros(draws), np.zeros(m, np.bool_)
    for rank in range(2 * m):
        point = order[rank]
        pair = point - m if point >= m else point
        sums, row, distance = uncut if seen[pair] else cut, signs[pair], distances[pair]
        seen[pair] = True
        for draw in range(draws):
            sums[draw] += row[draw] * distance
        if rank == 2 * m - 1 or x[order[rank + 1]] > x[point]:
            for draw in range(draws):
                cut[draw] = uncut[draw] if uncut[draw] > cut[draw] else cut[draw]
    return cut


@jit
def half_line_suprema(x: Floats, order: Ints, distances: Floats, signs: Signs) -> Floats:
    """For every draw at once, the largest |Σ ε·D| over the half-sample pairs in a half-line."""
    m, draws = signs.shape
    largest = np.zeros(draws)
    for step in (1, -1):
        sweep = order[::step]
        sums, seen, grown = np.zeros(draws), np.zeros(m, np.bool_), False
        for rank in range(2 * m):
            point = sweep[rank]
            pair = point - m if point >= m else point
            if seen[pair]:
                row, distance, grown = signs[pair], distances[pair], True
                for draw in range(draws):
                    sums[draw] += row[draw] * distance
            seen[pair] = True
            if grown and (rank == 2 * m - 1 or x[sweep[rank + 1]] != x[point]):
                grown = False
                for draw in range(draws):
                    size = abs(sums[draw])
                    largest[draw] = size if size > largest[draw] else largest[draw]
    return largest
