"""Iterated tabu search (Glover's method) on a matrix of weights.

It keeps sums[k, i], the weight from point i to cell k, so a move is judged in O(1) and made in
O(n). Each start descends to a local minimum, and a tabu search then goes on among the points that
are cheapest to move. Later starts perturb the best labels so far. Moves of single points cannot
shift a whole cell from one cluster to another, so the search also dissolves and splits cells.
"""

import math
from copy import copy

import numpy as np

from uproc._checks import Floats, Ints
from uproc._compile import jit, vector_jit
from uproc._threads import map_threads
from uproc.core.kernel_class import first_least
from uproc.families.shared.rounding import RECOMPUTE_RATIO, TIE
from uproc.families.shared.weights import Matrix, relabel

_TABU_POINTS = 256
_MOST_SWEEPS = 1_000
_REGROUPING_TRIES = 12
_WORTH_REGROUPING = 1e-6  # The least relative gain for which a regrouping is kept.
# For two large cells: the number of starts, and the size of each later turn of their boundary.
_DESCENTS, _TILTS = 16, [0.3, 1.0] * 3


def good_labels(matrix: Matrix, cells: int, rng: np.random.Generator) -> Ints:
    """Labels that no move of one point improves."""
    n = len(matrix)
    if cells == 2 and n > 4 * _TABU_POINTS:
        return _good_cut(matrix, rng)
    starts = int(np.clip(12_000 * cells // n, 6, 40))
    best = None
    for start in range(starts):
        if best is None or 2 * start < starts:
            state = _Labelling(matrix, _seeded(matrix, cells, rng), cells)
        else:
            state = best.regrouped(rng) if start == -(-starts // 2) else best.reseeded(rng)
        state.improve(rng)
        best = state if best is None or state.beats(best) else best
    assert best is not None
    return best.labels


def _good_cut(matrix: Matrix, rng: np.random.Generator) -> Ints:
    """Two large cells. Tabu search changes them little, so only the best descent gets one."""
    starts = [_seeded(matrix, 2, rng) for _ in range(_DESCENTS)]
    states = map_threads(lambda labels: _Labelling(matrix, labels, 2).descend(), starts)
    totals = np.array([state.total() for state in states])
    best = states[first_least(totals, TIE * abs(totals.min()))]
    best.improve(rng)
    for size in _TILTS:
        state = best.tilted(size, rng)
        state.improve(rng)
        best = state if state.beats(best) else best
    return best.labels


def move_costs(sums: Floats, labels: Ints) -> Floats:
    """What the best move of each point would add to the total."""
    return np.asarray(_other_cells(sums, labels).min(axis=0) - sums[labels, np.arange(len(labels))])


def _other_cells(sums: Floats, labels: Ints | np.integer) -> Floats:
    """The sums, with infinity in each point's own cell."""
    return np.where(np.arange(len(sums))[:, None] == labels, np.inf, sums)


def _seeded(matrix: Matrix, cells: int, rng: np.random.Generator) -> Ints:
    """Each point joins the nearest of some random points; ties, as in a graph, go at random."""
    rows = matrix[rng.choice(len(matrix), cells, replace=False)]
    return np.asarray(np.where(rows == rows.min(axis=0), rng.random(rows.shape), 1).argmin(axis=0))


def _drawn(odds: Floats | Matrix, rng: np.random.Generator) -> int:
    """An index, with a chance in proportion to the positive part of its odds."""
    return int(np.argmax(odds / rng.exponential(size=len(odds))))


class _Labelling:
    """Labels, with the weight from each point to each cell."""

    def __init__(self, matrix: Matrix, labels: Ints, cells: int) -> None:
        self._matrix, self.sums = matrix, np.zeros((cells, len(matrix)))
        self.labels = np.full(len(matrix), -1)
        relabel(matrix, self.sums, self.labels, labels)

    def total(self) -> float:
        return float(self.sums[self.labels, np.arange(len(self.labels))].sum() / 2)

    def beats(self, other: "_Labelling", by: float = TIE) -> bool:
        return self.total() < other.total() - by * abs(other.total())

    def reseeded(self, rng: np.random.Generator) -> "_Labelling":
        """Dissolve a random cell, and form it again around a random point."""
        cells, n = self.sums.shape
        cell = rng.integers(cells)
        labels = _other_cells(self.sums, cell).argmin(axis=0)
        labels[np.lexsort([rng.random(n), self._matrix[rng.integers(n)]])[: n // cells]] = cell
        return self._moved_to(labels)

    def tilted(self, size: float, rng: np.random.Generator) -> "_Labelling":
        """Turn the boundary of two cells towards the bisector of two random points."""
        one, other = self._matrix[rng.choice(len(self.labels), 2, replace=False)].astype(float)
        side, push = self.sums[0] - self.sums[1], one - other - np.median(one - other)
        return self._moved_to((side * push.std() + size * push * side.std() > 0).astype(np.intp))

    def regrouped(self, rng: np.random.Generator) -> "_Labelling":
        """Dissolve a cell that is cheap to lose and split a heavy one, while that helps."""
        (cells, n), best, failures = self.sums.shape, self._moved_to(self.labels), 0
        while cells > 2 and failures < _REGROUPING_TRIES:
            others, labels = _other_cells(best.sums, best.labels), best.labels.copy()
            loss = np.bincount(labels, others.min(axis=0), cells)
            spare = np.argsort(loss, kind="stable")[(rng.geometric(0.4) - 1) % cells]
            dissolved = labels == spare
            labels[dissolved] = others[:, dissolved].argmin(axis=0)
            seed = _drawn(best.sums[best.labels, np.arange(n)] * ~dissolved, rng)
            members = np.flatnonzero(labels == labels[seed])
            near = self._matrix[seed, members]
            far = self._matrix[members[_drawn(near, rng)], members]
            labels[members[np.argsort(near - far, kind="stable")[: len(members) // 2]]] = spare
            state = best._moved_to(labels).descend()
            if state.beats(best, _WORTH_REGROUPING):
                best, failures = state, 0
            else:
                failures += 1
        return best

    def descend(self) -> "_Labelling":
        """Move points while that helps. If huge terms have spoilt the sums, recompute and go on."""
        descend(self._matrix, self.sums, self.labels)
        if self.sums.max() > RECOMPUTE_RATIO * abs(self.total()):
            self.sums = _Labelling(self._matrix, self.labels, len(self.sums)).sums
            descend(self._matrix, self.sums, self.labels)
        return self

    def _moved_to(self, labels: Ints) -> "_Labelling":
        state = copy(self)
        state.sums, state.labels = self.sums.copy(), self.labels.copy()
        relabel(self._matrix, state.sums, state.labels, labels)
        return state

    def improve(self, rng: np.random.Generator) -> None:
        """Descend, run a tabu search on the points that are cheapest to move, and descend again."""
        self.descend()
        free = np.sort(np.argsort(move_costs(self.sums, self.labels), kind="stable")[:_TABU_POINTS])
        moves = min(50 * len(free), 3_000)
        tenures = 2 + rng.integers(len(free) // 4 + 2, size=moves)
        labels, sums = self.labels.copy(), np.ascontiguousarray(self.sums[:, free])
        labels[free] = _tabu(self._matrix[np.ix_(free, free)], sums, labels[free], tenures)
        relabel(self._matrix, self.sums, self.labels, labels)
        self.descend()


@vector_jit
def _move(row: Matrix, left: Floats, joined: Floats) -> None:
    for j in range(len(row)):
        left[j] -= row[j]
        joined[j] += row[j]


@jit
def descend(matrix: Matrix, sums: Floats, labels: Ints) -> None:
    """Move each point in turn to its best cell, until none moves."""
    # The points come sorted, and a sweep in that order would favour cuts of one direction.
    n = len(labels)
    stride = int(0.618 * n) + 1
    while math.gcd(stride, n) > 1:
        stride += 1
    for _ in range(_MOST_SWEEPS):
        moved = False
        for step in range(n):
            i = step * stride % n
            best, lowest = labels[i], sums[labels[i], i] - TIE * abs(sums[labels[i], i])
            for cell in range(len(sums)):
                if sums[cell, i] < lowest:
                    best, lowest = cell, sums[cell, i]
            if best != labels[i]:
                _move(matrix[i], sums[labels[i]], sums[best])
                labels[i], moved = best, True
        if not moved:
            break


@jit
def _tabu(matrix: Matrix, sums: Floats, labels: Ints, tenures: Ints) -> Ints:
    """Always make the best move. Its point is then tabu, unless moving it gives a new best."""
    n = len(labels)
    best, tabu_until, own = labels.copy(), np.zeros(n, np.intp), np.empty(n)
    above_best = 0.0
    for move in range(len(tenures)):
        for i in range(n):
            own[i] = sums[labels[i], i]
            sums[labels[i], i] = np.inf
        point, cell, lowest = -1, 0, np.inf
        for k in range(len(sums)):
            for i in range(n):
                change = sums[k, i] - own[i]
                if change < lowest and (tabu_until[i] <= move or above_best + change < 0):
                    point, cell, lowest = i, k, change
        for i in range(n):
            sums[labels[i], i] = own[i]
        if point < 0:
            continue
        _move(matrix[point], sums[labels[point]], sums[cell])
        labels[point], tabu_until[point] = cell, move + tenures[move]
        above_best += lowest
        if above_best < 0:
            above_best = 0.0
            for i in range(n):
                best[i] = labels[i]
    return best
