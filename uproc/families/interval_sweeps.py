"""Sweeps along the line, for weights that have no shortcut.

Points are numbered in rising order. Weights are only ever added, so large ones cannot drown the
small ones by cancelling.
"""

import numpy as np

from uproc._checks import Floats, Ints
from uproc._compile import inline_jit, jit
from uproc.families.base import Signs

# Values this close, relative to their size, differ by rounding alone: the leftmost wins.
_TIE = 1e-13


@jit
def _beats(value: float, least: float) -> bool:
    return value + _TIE * abs(value) < least


@jit
def extend_programme(weights: Floats, first: int, cost: Floats, best: Floats, starts: Ints) -> None:
    """Take in points from `first` on, given their rows of weights to the earlier points."""
    for point in range(first, first + len(weights)):
        added = 0.0
        for start in range(point - 1, -1, -1):
            added += weights[point - first, start]
            cost[start] += added
        for cell in range(1, len(best)):
            least = np.inf
            for start in range(point + 1):
                if _beats(best[cell - 1, start] + cost[start], least):
                    least = best[cell - 1, start] + cost[start]
                    starts[cell, point + 1] = start
            best[cell, point + 1] = least


@jit
def _half_lines(n: int, first: Ints, second: Ints, weight: Floats) -> tuple[Floats, Floats]:
    """The weight inside points[:k] and inside points[k:], for each k."""
    before, after = np.zeros(n + 1), np.zeros(n + 1)
    for pair in range(len(weight)):
        before[max(first[pair], second[pair]) + 1] += weight[pair]
        after[min(first[pair], second[pair])] += weight[pair]
    for k in range(n):
        before[k + 1] += before[k]
        after[n - 1 - k] += after[n - k]
    return before, after


@jit
def _by_right_end(n: int, first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """Linked lists: the first pair that ends at each point, and the next after each pair."""
    head, following = np.full(n, -1), np.empty(len(first), np.intp)
    for pair in range(len(first)):
        right = max(first[pair], second[pair])
        following[pair], head[right] = head[right], pair
    return head, following


@inline_jit
def _mend(weight: Floats, least: Floats, where: Ints, node: int) -> None:
    left, right = 2 * node, 2 * node + 1
    through = least[left] + weight[right]
    take_right = _beats(least[right], through)
    weight[node] = weight[left] + weight[right]
    least[node] = least[right] if take_right else through
    where[node] = where[right] if take_right else where[left]


@jit
def _add_cell(
    before: Floats, first: Ints, second: Ints, weights: Floats, head: Ints, following: Ints
) -> tuple[Floats, Ints]:
    """For each stop, the least before[start] + weight inside points[start:stop], and its start.

    A node of the segment tree holds the weight of the pairs whose left end it covers, and its best
    start with the weight from there to its own right edge.
    """
    n, leaves = len(head), 1
    while leaves < n:
        leaves *= 2
    weight, least = np.zeros(2 * leaves), np.full(2 * leaves, np.inf)
    where = np.arange(-leaves, leaves)
    best, starts = np.full(n + 1, np.inf), np.zeros(n + 1, np.intp)
    for point in range(n):
        node = leaves + point
        least[node] = before[point]
        pair = head[point]
        while pair >= 0:
            other = leaves + min(first[pair], second[pair])
            weight[other] += weights[pair]
            least[other] += weights[pair]
            while other > 1:
                other //= 2
                _mend(weight, least, where, other)
            pair = following[pair]
        while node > 1:
            node //= 2
            _mend(weight, least, where, node)
        best[point + 1], starts[point + 1] = least[1], where[1]
    return best, starts


def best_ends(n: int, first: Ints, second: Ints, weight: Floats, cells: int) -> Ints:
    """The inner ends of the best partition into at most `cells`; a tie goes to more cells."""
    best, after = _half_lines(n, first, second, weight)
    best[0] = np.inf
    least, ends = best[n], []
    layers: list[Ints] = []
    lists = _by_right_end(n, first, second) if cells > 2 else None
    for count in range(2, cells + 1):
        if lists and count > 2:
            best, starts = _add_cell(best, first, second, weight, *lists)
            layers.append(starts)
        values = best[:n] + after[:n]
        value = values.min()
        if value <= least + _TIE * abs(least):
            least, ends = value, [int(np.argmax(values <= value + _TIE * abs(value)))]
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
    best, starts = _add_cell(np.zeros(n), first, second, weight, *_by_right_end(n, first, second))
    best[0] = 0
    return int(starts[best.argmin()]), int(best.argmin())


@jit
def one_cut_suprema(x: Floats, order: Ints, distances: Floats, signs: Signs) -> Floats:
    """For every draw at once, the largest Σ ε·D over the half-sample pairs on one side of a cut.

    `uncut` counts a pair at its right end. `cut` is the best value with a cut behind it, so it
    counts a pair at its left end.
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
