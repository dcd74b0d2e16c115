"""Partitions as a class of kernels, with the fast sums of `uproc.pairs`."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from uproc._checks import Floats, Ints, Signs
from uproc._compile import jit
from uproc.core.kernel_class import KernelClass
from uproc.core.rule import RuleList
from uproc.pairs import sums
from uproc.pairs.chosen import Tuples, half_sample
from uproc.pairs.diameter import largest_dissimilarity
from uproc.pairs.sample import Sample, check_columns, slices
from uproc.pairs.sums import LabelRows

_VALUES_AT_ONCE = 2**18
_LABELS_AT_ONCE = 2**22


class PartitionKernels(KernelClass):
    """The kernels h_P = D · 1{the pair shares a cell of P}, for each of the `rules`."""

    uses_metric = True

    def __init__(self, rules: RuleList[Any], sample: Sample) -> None:
        for fitted in rules.columns:
            check_columns(fitted, sample.columns)
        self.rules, self.sample, self.threaded = rules, sample, sample.metric.threaded

    def __len__(self) -> int:
        return len(self.rules)

    def subset(self, members: Sequence[int] | Ints) -> KernelClass:
        chosen = RuleList([self.rules.rules[index] for index in members], many=True)
        return PartitionKernels(chosen, self.sample)

    def values(self, tuples: Tuples) -> Iterator[Floats]:
        first, second = tuples
        distances = self.sample.paired(first, second)
        for labels in self.labels(_VALUES_AT_ONCE // max(self.n, len(first))):
            yield distances * (labels.take(first, axis=1) == labels.take(second, axis=1))

    def extremes(self) -> tuple[float, float]:
        return 0.0, largest_dissimilarity(self.sample)

    def blocks(self, rows: Ints, columns: Ints) -> Iterator[Floats]:
        distances = self.sample[rows].block(self.sample[columns])
        for labels in self._labels:
            yield _within_cells(distances, labels[rows], labels[columns])

    @cached_property
    def _labels(self) -> list[LabelRows]:
        """Kept, or every block would label the whole sample again."""
        return [labels for batch in self.labels() for labels in batch]

    def labels(self, batch: int | None = None) -> Iterator[LabelRows]:
        """The labels of the sample, a row for each rule, `batch` rules at a time."""
        sample = self.sample
        if batch is None:  # Without a sort along each axis, each batch pays for all pairs anew.
            batch = max(_LABELS_AT_ONCE // len(sample), 0 if sample.axis_power else 256)
        on_the_line = sample.points.shape[1] == 1 and not sample.precomputed
        cuts = self.rules.cuts if on_the_line else None
        for part in slices(len(self), max(batch, 1)):
            if cuts is not None and cuts.shape[1] < 9:
                labels = np.zeros((part.stop - part.start, len(sample)), np.int8)
                for column in cuts[part].T:
                    labels += sample.points[:, 0] > column[:, None]
                yield labels
            else:
                rows = (rule.label_sample(sample) for rule in self.rules.rules[part])
                yield np.array(
                    [row.astype(np.int8 if row.max() < 128 else np.int32) for row in rows]
                )

    def totals(self, masses: Floats | None = None) -> Floats:
        """For each rule, Σ_{i<j} mass_i · mass_j · D_ij over the pairs that share a cell."""
        if self.sample.line_power and self.rules.cuts is not None:
            return sums.cut_totals(self.sample, self.rules.cuts, masses)
        return np.concatenate([sums.totals(self.sample, batch, masses) for batch in self.labels()])

    def row_sums(self, masses: Floats | None = None) -> Floats:
        """For each rule and point i, Σ_{j≠i} mass_j · D_ij over the points of its cell."""
        out, done = np.empty((len(self), self.n)), 0
        for batch in self.labels():
            out[done : done + len(batch)] = sums.row_sums(self.sample, batch, masses)
            done += len(batch)
        return out

    def expectations(self, masses: Floats) -> Floats:
        rows = np.arange(self.n)  # Two draws may be the same point, so D(x, x) counts.
        return np.asarray(2 * self.totals(masses) + masses**2 @ self.sample.paired(rows, rows))

    def suprema(self, signs: Signs, over: str) -> Floats:
        largest = np.full(signs.shape[1], -np.inf)
        distances = self.sample.paired(*half_sample(self.n))
        for labels in self.labels(_VALUES_AT_ONCE // self.n):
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
        totals = np.zeros((np.intp(cells.max()) + 1 if by_cell else 1, draws))
        for pair in range(m):
            if cells[pair] == cells[pair + m]:
                out = totals[cells[pair] if by_cell else 0]
                row, distance = signs[pair], distances[pair]
                for draw in range(draws):
                    out[draw] += row[draw] * distance
        for out in totals:
            for draw in range(draws):
                largest[draw] = max(largest[draw], abs(out[draw]) if by_cell else out[draw])
