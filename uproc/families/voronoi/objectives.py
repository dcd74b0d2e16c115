"""The total weight of a labelling, and what it would be if one centre moved.

Both objectives are used alike. `remove_centre` hands a cell's points to their `rival` centres, and
gives each point's gain: how much less the total is with it in that cell than in its rival's.
`totals` then scores rows of the points that trial centres would capture, and `accept` takes one.
"""

import numpy as np

from uproc._checks import Bools, Floats, Ints
from uproc._compile import jit, vector_jit
from uproc.families.shared.rounding import STALE, TIE
from uproc.families.shared.weights import Edges, Matrix, relabel


class ListedObjective:
    """For weights on listed pairs. With `one_cell`, only those in cell 0 count."""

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


class MatrixObjective:
    """For a matrix of weights. `outside` weighs each point against cells of points held fixed."""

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
        if total * STALE < self.scale:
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
    for top in range(0, len(captured), 32):  # One look at a pair then serves 32 trials.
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
            # In a jump between far clusters huge sums cancel: their rounding is no gain.
            change += sums[new[i], i] * (1 + TIE) - sums[old, i]
            for j in moved[:step]:  # The sums took j to be where it was.
                after = int(new[j] == new[i]) - int(new[j] == old)
                change += matrix[i, j] * (after - int(labels[j] == new[i]) + int(labels[j] == old))
        changes[trial] = change
    return changes
