"""Moves of one centre: the places that it tries, and the total weight at each.

A point's *rival* is its nearest centre other than the one that moves. Its *gain* is how much less
the total is with the point in the moving cell than in its rival's. A trial centre *captures* the
points that are nearer to it than to their rivals.

The two classes are used alike: `remove_centre` gives the gains, `totals` scores the trial centres
by the points that they capture, and `accept` makes one of those moves.
"""

import numpy as np

from uproc._checks import Bools, Floats, Ints
from uproc._compile import jit, vector_jit
from uproc.families.shared.rounding import RECOMPUTE_RATIO, TIE
from uproc.families.shared.weights import Edges, Matrix, relabel

_JUMPS = 4  # How many trial centres are sample points.


@jit
def nearest_rivals(distances: Floats, cell: int) -> tuple[Floats, Ints]:
    """For each point, the distance to its rival, and that rival, while `cell` moves."""
    reach = np.full(distances.shape[1], np.inf)
    rival = np.full(distances.shape[1], 1 if cell == 0 else 0)
    for other in range(len(distances)):
        if other != cell:
            row = distances[other]
            for i in range(len(reach)):
                rival[i] += (other - rival[i]) * (row[i] < reach[i])
                reach[i] = min(row[i], reach[i])
    bits = reach.view(np.int64)
    for i in range(len(reach)):
        bits[i] += cell < rival[i]  # The next larger float, so that the first centre wins a tie.
    return reach, rival


@vector_jit
def trial_centres(
    columns: Floats, spread: float, centre: Floats, gains: Floats, margins: Floats, draws: Floats
) -> Floats:
    """One trial centre for each row of uniform `draws`, at distances that span three decades.

    Half of them follow a smoothed gradient, at three bandwidths. It points towards the points near
    the boundary (those of small `margins`) whose `gains` are positive. The others move parallel to
    the line through two random points, except the last few, which jump to a sample point.
    """
    dimension, n = columns.shape
    typical, share = 0.0, 1 / n
    for i in range(n):
        typical += abs(margins[i]) * share
    directions, weights = np.zeros((len(draws), dimension)), np.empty(n)
    for row in range(3):
        by_width = 1 / (typical * 4.0 ** (draws[row, 1] - row - 0.5) + 1e-300)
        for i in range(n):
            weights[i] = gains[i] / (1 + (margins[i] * by_width) ** 2) ** 2
        for k in range(dimension):
            total = 0.0
            for i in range(n):
                total += weights[i] * (columns[k, i] - centre[k])
            directions[row, k] = total
    trials = np.empty((len(draws), dimension))
    for row in range(len(draws)):
        i, j = int(draws[row, 1] * n), int(draws[row, 2] * n)
        guided, length = 2 * row < len(draws), 1e-300
        for k in range(dimension):
            trials[row, k] = directions[row % 3, k] if guided else columns[k, i] - columns[k, j]
            length += trials[row, k] ** 2
        step = spread / np.sqrt(length) * 2.0 ** (1 - 11 * draws[row, 0])
        for k in range(dimension):
            jumps = row >= len(draws) - _JUMPS
            trials[row, k] = columns[k, i] if jumps else centre[k] + step * trials[row, k]
    return trials


class ListedTotal:
    """The total of weights on listed pairs. With `one_cell`, only those in cell 0 count."""

    def __init__(self, edges: Edges, one_cell: bool, labels: Ints) -> None:
        first, second, weight = self._edges = edges
        self.labels, self._one_cell = labels, one_cell
        counted = (labels[first] == labels[second]) & ((labels[first] == 0) | (not one_cell))
        self.scale, self.total = float(np.abs(weight).sum()), float((weight * counted).sum())

    def remove_centre(self, cell: int, rival: Ints) -> Floats:
        """Each point's gain from being in this cell."""
        gains, self._inside, self._outside = _listed_gains(
            self.labels, cell, rival, self._edges, self._one_cell
        )
        return gains

    def totals(self, captured: Bools) -> Floats:
        """The total for each row of captured points."""
        return _listed_totals(captured, *self._edges[:2], self._inside, self._outside)

    def accept(self, labels: Ints, total: float) -> None:
        """Take the outcome of a trial."""
        self.labels, self.total = labels, total


class MatrixTotal:
    """The total of a matrix of weights. `outside` adds weights to points that never move."""

    def __init__(self, matrix: Matrix, outside: Floats, most_moved: int, labels: Ints) -> None:
        self._matrix, self._outside, self._most_moved = matrix, outside, most_moved
        self._points = np.arange(len(labels))
        self._add_up(labels)

    def _add_up(self, labels: Ints) -> None:
        self._sums, self.labels = self._outside.copy(), np.full(len(labels), -1)
        relabel(self._matrix, self._sums, self.labels, labels)
        self.total = float((self._sums + self._outside)[labels, self._points].sum() / 2)
        self.scale = self.total

    def remove_centre(self, cell: int, rival: Ints) -> Floats:
        """Each point's gain from being in this cell."""
        self._cell, self._rival = cell, rival
        return np.asarray(self._sums[rival, self._points] - self._sums[cell])

    def totals(self, captured: Bools) -> Floats:
        """The total for each row of captured points."""
        state = self._rival, self.labels, self._cell, self._matrix, self._sums
        return self.total + _complete_changes(captured, *state, self._most_moved)

    def accept(self, labels: Ints, total: float) -> None:
        """Take the outcome of a trial."""
        if total * RECOMPUTE_RATIO < self.scale:
            self._add_up(labels)
        else:
            relabel(self._matrix, self._sums, self.labels, labels)
            self.total = total


@vector_jit
def _listed_totals(
    captured: Bools, first: Ints, second: Ints, inside: Floats, outside: Floats
) -> Floats:
    """A pair weighs `inside` if both its points are captured, and `outside` if neither is."""
    totals, bits = np.zeros(len(captured)), np.empty(captured.shape[1], np.uint32)
    both, either = np.empty(len(first), np.uint32), np.empty(len(first), np.uint32)
    for top in range(0, len(captured), 32):  # Pack 32 trials into the bits of one integer.
        rows = captured[top : top + 32]
        bits[:] = 0
        for row in range(len(rows)):
            flags, bit = rows[row], np.uint32(1 << row)
            for i in range(len(bits)):
                bits[i] |= bit if flags[i] else np.uint32(0)
        for pair in range(len(first)):
            one, other = bits[first[pair]], bits[second[pair]]
            both[pair], either[pair] = one & other, one | other
        for row in range(len(rows)):
            total, bit = 0.0, np.uint32(1 << row)
            for pair in range(len(first)):
                joined, parted = inside[pair], outside[pair]
                total += (joined if both[pair] & bit else 0) + (0 if either[pair] & bit else parted)
            totals[top + row] = total
    return totals


@jit
def _listed_gains(
    labels: Ints, cell: int, rival: Ints, edges: Edges, one_cell: bool
) -> tuple[Floats, Floats, Floats]:
    """The gains; and each pair's weight inside `cell`, and with both points at their rivals."""
    first, second, weight = edges
    gains, inside, outside = np.zeros(len(labels)), weight.copy(), weight.copy()
    for pair in range(len(first)):
        i, j = np.uintp(first[pair]), np.uintp(second[pair])
        inside[pair] *= cell == 0 or not one_cell
        outside[pair] *= (rival[i] == rival[j]) & ((rival[i] == 0) | (not one_cell))
        gain, loss = -inside[pair], outside[pair]
        gains[i] += gain if labels[j] == cell else loss
        gains[j] += gain if labels[i] == cell else loss
    return gains, inside, outside


@jit
def _complete_changes(
    captured: Bools, rival: Ints, labels: Ints, cell: int, matrix: Matrix, sums: Floats, most: int
) -> Floats:
    """For each trial centre, the change in the total; infinite if it moves over `most` points."""
    changes, inside = np.full(len(captured), np.inf), labels == cell
    moved, new = np.empty(len(labels) + 1, np.intp), np.empty(len(labels), np.intp)
    for trial in range(len(captured)):
        flags, count = captured[trial], 0
        for i in range(len(labels)):
            count += int(flags[i] != inside[i])
        if count > most:
            continue
        count = 0
        for i in range(len(labels)):
            if flags[i] != inside[i]:
                moved[count] = i
                count += 1
        change = 0.0
        for step in range(count):
            i = moved[step]
            old = labels[i]
            new[i] = rival[i] if old == cell else cell
            # Huge sums cancel in a jump between far clusters. Do not count rounding as a gain.
            change += sums[new[i], i] * (1 + TIE) - sums[old, i]
            for j in moved[:step]:  # Correct the sums, which have j in its old cell.
                after = int(new[j] == new[i]) - int(new[j] == old)
                change += matrix[i, j] * (after - int(labels[j] == new[i]) + int(labels[j] == old))
        changes[trial] = change
    return changes
