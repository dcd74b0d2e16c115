"""The change in a within-cell sum when a few points change cell.

The *potential* φ_c(x) is Σ_j mass_j · D(x, x_j) over the points j of cell c of a reference. If the
points i of Δ move from the cells b_i to the cells a_i, the sum over all ordered pairs changes by

    2 Σ_{i∈Δ} mass_i (φ_{a_i} − φ_{b_i})(x_i)  +  the within-cell sum of the signed moves,

where each moved point stands once in its new cell with its mass, and once in its old cell with the
opposite mass. So a difference costs |Δ|² where two sums cost n².
"""

from typing import NamedTuple

import numpy as np

from uproc._checks import Floats, Ints
from uproc._compile import jit
from uproc._threads import map_threads
from uproc.pairs import tiles
from uproc.pairs.sample import Sample, slices


class Moves(NamedTuple):
    """Each moved point twice: its row, a cell, and its mass, negative in the cell that it left."""

    rows: Ints
    cells: Ints
    masses: Floats


def potentials(points: Sample, sample: Sample, mass: Floats, labels: Ints, cells: int) -> Floats:
    """φ of each cell of the sample at each of the `points`, of shape (len(points), cells).

    A point's values do not depend on the other points, even in rounding, so they can be cached.
    """
    order = np.argsort(labels, kind="stable")
    ends = labels[order].searchsorted(np.arange(cells + 1))
    columns, mass, code = sample[order], mass[order], sample.metric.code
    out = np.zeros((len(points), cells))

    def strip(part: slice) -> None:
        rows = points[part]
        for cell in range(cells):
            own = slice(ends[cell], ends[cell + 1])
            if code is not None:
                sums = tiles.weighted_sums(code, rows.points, columns.points[own], mass[own])
                out[part, cell] = sums
                continue
            for left in range(own.start, own.stop, 1024):
                some = slice(left, min(left + 1024, own.stop))
                out[part, cell] += (rows.block(columns[some]) * mass[some]).sum(axis=1)

    parallel = sample.metric.threaded and len(points) * len(sample) > 2 * 10**6
    map_threads(strip, slices(len(points), 128 if code is None else 512), parallel=parallel)
    return out


def matched(labels: Ints, reference: Ints) -> Ints:
    """The same cells, renumbered so that as many points as can keep their reference's label."""
    from scipy.optimize import linear_sum_assignment

    cells, old_cells = int(labels.max()) + 1, int(reference.max()) + 1
    own, old = linear_sum_assignment(_shared(labels, reference, cells, old_cells), maximize=True)
    numbers = np.full(cells, -1)
    numbers[own] = old
    numbers[numbers < 0] = old_cells + np.arange(cells - len(own))
    return labels if (numbers == np.arange(cells)).all() else numbers.take(labels)


@jit
def _shared(labels: Ints, reference: Ints, cells: int, old_cells: int) -> Ints:
    counts = np.zeros((cells, old_cells), np.intp)
    for i in range(len(labels)):
        counts[np.uintp(labels[i]), np.uintp(reference[i])] += 1
    return counts


def signed_moves(labels: Ints, reference: Ints, mass: Floats) -> Moves:
    """The moves that turn the reference into these labels."""
    moved = np.flatnonzero(labels != reference)
    return Moves(
        np.concatenate([moved, moved]),
        np.concatenate([labels[moved], reference[moved]]),
        np.concatenate([mass[moved], -mass[moved]]),
    )
