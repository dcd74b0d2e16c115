"""A finite class of kernels on one sample: what partitions and `Kernels` both come down to."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from uproc._checks import Floats, Ints
from uproc._compile import jit
from uproc.pairs.chosen import half_sample
from uproc.pairs.sample import Sample
from uproc.pairs.sums import LabelRows
from uproc.partitions.rules import Rules

_VALUES_AT_ONCE = 2**18


@dataclass(frozen=True)
class KernelClass:
    """Kernels h = D · 1{same cell}, in groups that share a D.

    Partitions make one group. Each function of a `Kernels` makes its own, as a D with one cell.
    """

    groups: list[tuple[Sample, Rules]]
    many: bool

    @property
    def n(self) -> int:
        """The size of the sample."""
        return len(self.groups[0][0])

    def means(self) -> Floats:
        """The U-statistic of each kernel."""
        totals = np.concatenate([rules.totals(sample) for sample, rules in self.groups])
        return totals / (self.n * (self.n - 1) / 2)

    def jackknife(self) -> tuple[Floats, Floats]:
        """The U-statistic of each kernel, and its estimated projection ĝ at each point."""
        parts = [rules.row_sums(sample) for sample, rules in self.groups]
        projection = parts[0] if len(parts) == 1 else np.concatenate(parts)
        projection /= self.n - 1
        means = projection.mean(axis=1)
        projection -= means[:, None]
        return means, projection

    def on_pairs(self, first: Ints, second: Ints) -> Iterator[Floats]:
        """The kernels on these pairs, a row for each, in batches of bounded size."""
        for sample, rules in self.groups:
            distances = sample.paired(first, second)
            for labels in rules.labels(sample, _VALUES_AT_ONCE // max(self.n, len(first))):
                yield distances * (labels.take(first, axis=1) == labels.take(second, axis=1))

    def suprema(self, signs: NDArray[np.int8], over: str) -> Floats:
        """For each column of signs, the largest Σ ε·h over kernels, or |Σ ε·h| over cells."""
        largest = np.full(signs.shape[1], -np.inf)
        for sample, rules in self.groups:
            distances = sample.paired(*half_sample(self.n))
            for labels in rules.labels(sample, _VALUES_AT_ONCE // self.n):
                _raise_suprema(distances, labels, signs, over == "cells", largest)
        return largest


@jit
def _raise_suprema(
    distances: Floats, labels: LabelRows, signs: NDArray[np.int8], by_cell: bool, largest: Floats
) -> None:
    m, draws = signs.shape
    for cells in labels:
        sums = np.zeros((np.intp(cells.max()) + 1 if by_cell else 1, draws))
        for pair in range(m):
            if cells[pair] == cells[pair + m]:
                out, row, distance = (
                    sums[cells[pair] if by_cell else 0],
                    signs[pair],
                    distances[pair],
                )
                for draw in range(draws):
                    out[draw] += row[draw] * distance
        for out in sums:
            for draw in range(draws):
                largest[draw] = max(largest[draw], abs(out[draw]) if by_cell else out[draw])
