"""The weights of a search in other forms: merged pairs, a subsample, a matrix, sums by cell."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from uproc._checks import Floats, Ints
from uproc._compile import vector_jit
from uproc._threads import map_threads
from uproc.families.weighted import WeightedPairs
from uproc.pairs.sample import slices
from uproc.pairs.sums import cross_sums

#: Listed pairs: their first points, their second points, and their weights.
Edges: TypeAlias = tuple[Ints, Ints, Floats]
Matrix: TypeAlias = NDArray[np.float32]
#: The most points whose weights a search holds as a matrix: 100 MB.
MATRIX_POINTS = 5_000


def merged(pairs: WeightedPairs) -> WeightedPairs:
    """The same problem, with each listed pair once, in order, and with first ≤ second."""
    if pairs.listed is None:
        return pairs
    first, second, weight = pairs.listed
    keys, slots = np.unique(pair_keys(first, second, len(pairs)), return_inverse=True)
    summed = np.asarray(np.bincount(slots, weight), np.float64)
    return pairs.with_listed(keys // len(pairs), keys % len(pairs), summed)


def pair_keys(first: Ints, second: Ints, n: int) -> Ints:
    """One number for each unordered pair of `n` points."""
    return np.asarray(np.minimum(first, second) * n + np.maximum(first, second))


def subsample(
    pairs: WeightedPairs, size: int, rng: np.random.Generator
) -> tuple[Ints, WeightedPairs]:
    """At most `size` points and their pairs, by systematic sampling in proportion to mass."""
    order = rng.permutation(len(pairs))
    cumulative = np.cumsum(pairs.masses[order])
    marks = (np.arange(size) + 0.5) * (cumulative[-1] / size)
    chosen, counts = np.unique(order[cumulative.searchsorted(marks)], return_counts=True)
    return chosen, pairs.subset(chosen, counts.astype(np.float64))


def float32_matrix(pairs: WeightedPairs) -> tuple[Matrix, float]:
    """The weights of all pairs in single precision, and the unit in which they are given.

    The rounding also makes a search take the same steps whatever the unit of D.
    """
    sample, mass, n = pairs.sample, pairs.masses, len(pairs)
    unit = float(sample[:: -(-n // 16)].block(sample).max() or 1.0) * float(mass.max()) ** 2
    out = np.empty((n, n), np.float32)

    def fill(part: slice) -> None:
        _weigh(sample[part].block(sample), mass[part], mass, 1 / unit, out[part])

    map_threads(fill, slices(n, 64), parallel=sample.metric.threaded and n > 700)
    np.fill_diagonal(out, 0)
    return out, unit


@vector_jit
def _weigh(block: Floats, row_mass: Floats, mass: Floats, factor: float, out: Matrix) -> None:
    for i in range(len(block)):
        for j in range(len(mass)):
            out[i, j] = block[i, j] * mass[j] * (row_mass[i] * factor)


@vector_jit
def relabel(matrix: Matrix, sums: Floats, labels: Ints, new: Ints) -> None:
    """Change `labels` to `new`, and update sums[k, i], the weight from point i to cell k.

    A label of −1 marks a point that is in no cell yet.
    """
    for i in range(len(labels)):
        if labels[i] != new[i]:
            row, joined = matrix[i], sums[new[i]]
            for j in range(len(row)):
                joined[j] += row[j]
            if labels[i] >= 0:
                left = sums[labels[i]]
                for j in range(len(row)):
                    left[j] -= row[j]
            labels[i] = new[i]


def cell_sums(new: WeightedPairs, old: WeightedPairs, labels: Ints, cells: int) -> Floats:
    """The summed weight from each point of `new` to each cell of `old`, of shape (K, n)."""
    out = np.zeros((cells, len(new)))
    everyone = np.zeros(len(new), np.intp)
    for cell in np.unique(labels):
        members = old.subset(np.flatnonzero(labels == cell))
        alike = np.zeros(len(members), np.intp)
        out[cell] = cross_sums(new.sample, everyone, members.sample, alike, members.masses)
    return out * new.masses
