"""Partitions as a class of kernels, with the fast sums of `uproc.pairs`."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from uproc._checks import Floats, Ints, Signs
from uproc._compile import jit
from uproc.kernels.kernel_class import KernelClass
from uproc.pairs.chosen import Tuples, half_sample
from uproc.pairs.sample import Sample
from uproc.pairs.sums import LabelRows
from uproc.partitions.rules import Rules

_VALUES_AT_ONCE = 2**18


class PartitionKernels(KernelClass):
    """The kernels h_P = D · 1{the pair shares a cell of P}, for each of the `rules`."""

    def __init__(self, rules: Rules, sample: Sample) -> None:
        self.rules, self.sample, self.threaded = rules, sample, sample.metric.threaded

    def __len__(self) -> int:
        return len(self.rules)

    def subset(self, members: Sequence[int] | Ints) -> KernelClass:
        chosen = Rules([self.rules.rules[index] for index in members], many=True)
        return PartitionKernels(chosen, self.sample)

    def values(self, tuples: Tuples) -> Iterator[Floats]:
        first, second = tuples
        distances = self.sample.paired(first, second)
        for labels in self.rules.labels(self.sample, _VALUES_AT_ONCE // max(self.n, len(first))):
            yield distances * (labels.take(first, axis=1) == labels.take(second, axis=1))

    def blocks(self, rows: Ints, columns: Ints) -> Iterator[Floats]:
        distances = self.sample[rows].block(self.sample[columns])
        for labels in self._labels:
            yield _within_cells(distances, labels[rows], labels[columns])

    @cached_property
    def _labels(self) -> list[LabelRows]:
        """Kept, or every block would label the whole sample again."""
        return [labels for batch in self.rules.labels(self.sample) for labels in batch]

    def totals(self) -> Floats:
        return self.rules.totals(self.sample)

    def row_sums(self) -> Floats:
        return self.rules.row_sums(self.sample)

    def suprema(self, signs: Signs, over: str) -> Floats:
        largest = np.full(signs.shape[1], -np.inf)
        distances = self.sample.paired(*half_sample(self.n))
        for labels in self.rules.labels(self.sample, _VALUES_AT_ONCE // self.n):
            _raise_suprema(distances, labels, signs, over == "cells", largest)
        return largest


@jit
def _within_cells(distances: Floats, row_labels: LabelRows, column_labels: LabelRows) -> Floats:
    """The distances, with zeros where the row and the column have different labels."""
    out = np.empty(distances.shape)
    for i, label in enumerate(row_labels):
        for j in range(len(column_labels)):
            out[i, j] = distances[i, j] * (label == column_labels[j])
    return out


@jit
def _raise_suprema(
    distances: Floats, labels: LabelRows, signs: Signs, by_cell: bool, largest: Floats
) -> None:
    """Raise `largest` to each labelling's Σ ε·h, or to the |Σ ε·h| of each of its cells."""
    m, draws = signs.shape
    for cells in labels:
        sums = np.zeros((np.intp(cells.max()) + 1 if by_cell else 1, draws))
        for pair in range(m):
            if cells[pair] == cells[pair + m]:
                out = sums[cells[pair] if by_cell else 0]
                row, distance = signs[pair], distances[pair]
                for draw in range(draws):
                    out[draw] += row[draw] * distance
        for out in sums:
            for draw in range(draws):
                largest[draw] = max(largest[draw], abs(out[draw]) if by_cell else out[draw])
