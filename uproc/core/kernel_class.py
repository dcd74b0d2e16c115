"""A finite class of kernels on one sample: all that the statistics and the bounds see of a rule."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from uproc._checks import Floats, Ints, Signs
from uproc.pairs.chosen import Tuples, all_tuples, half_sample
from uproc.pairs.sample import Sample


class KernelClass(ABC):
    """M symmetric kernels h of one degree, on a sample of n points."""

    sample: Sample
    degree = 2
    #: Declared bounds on every h.
    range: tuple[float, float] | None = None
    #: Whether h is made of the sample's dissimilarity, and so lies between 0 and its diameter.
    uses_metric = False
    #: Whether `blocks`, once it has been called, may run on several threads at once.
    threaded = False

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def subset(self, members: Sequence[int] | Ints) -> "KernelClass":
        """Some of the kernels, on the same sample."""

    @abstractmethod
    def values(self, tuples: Tuples) -> Iterator[Floats]:
        """The values on these tuples, with a row for each kernel, a few rows at a time."""

    @abstractmethod
    def row_sums(self) -> Floats:
        """For each kernel and point, the sum of h over the tuples that hold the point."""

    @abstractmethod
    def expectations(self, masses: Floats) -> Floats:
        """E h(X, X', …) of each kernel, for independent draws of the rows with these masses."""

    def totals(self) -> Floats:
        """For each kernel, the sum of h over all tuples of different rows."""
        return np.asarray(self.row_sums().sum(axis=1) / self.degree)

    @property
    def n(self) -> int:
        """The size of the sample."""
        return len(self.sample)

    def means(self, tuples: Tuples | None = None) -> Floats:
        """The U-statistic of each kernel, or its mean over some tuples."""
        if tuples is None:
            return self.totals() / float(math.comb(self.n, self.degree))
        return np.concatenate([rows.mean(axis=1) for rows in self.values(tuples)])

    def jackknife(self) -> tuple[Floats, Floats]:
        """The U-statistic of each kernel, and the estimate ĝ of its projection at each point."""
        projection = self.row_sums()
        projection /= float(math.comb(self.n - 1, self.degree - 1))
        means = projection.mean(axis=1)
        projection -= means[:, None]
        return means, projection

    def extremes(self) -> tuple[float, float]:
        """The least and the largest value that a kernel can take on the sample."""
        low, high = np.inf, -np.inf
        for tuples in all_tuples(self.n, self.degree, 2**16):
            for values in self.values(tuples):
                low, high = min(low, float(values.min())), max(high, float(values.max()))
        return low, high

    def blocks(self, rows: Ints, columns: Ints) -> Iterator[Floats]:
        """For each kernel of degree 2 in turn, its matrix between two disjoint sets of rows."""
        for batch in self.values((np.repeat(rows, len(columns)), np.tile(columns, len(rows)))):
            yield from batch.reshape(-1, len(rows), len(columns))

    def suprema(self, signs: Signs, over: str) -> Floats:
        """For each draw of the signs, the largest Σ ε·h on the half-sample tuples.

        Over ``"cells"`` it is the largest |Σ ε·h|, as a kernel counts as one cell.
        """
        batches = self.values(half_sample(self.n, self.degree))
        sums = np.concatenate([np.einsum("ki,is->ks", rows, signs) for rows in batches])
        return np.asarray((np.abs(sums) if over == "cells" else sums).max(axis=0))


class Joined(KernelClass):
    """Single kernels of one degree, on one sample, as one class."""

    def __init__(self, members: Sequence[KernelClass]) -> None:
        self.members, self.sample, self.degree = members, members[0].sample, members[0].degree
        self.range = hull([member.range for member in members])
        self.uses_metric = all(member.uses_metric for member in members)

    def __len__(self) -> int:
        return len(self.members)

    def subset(self, members: Sequence[int] | Ints) -> KernelClass:
        return Joined([self.members[index] for index in members])

    def values(self, tuples: Tuples) -> Iterator[Floats]:
        for member in self.members:
            yield from member.values(tuples)

    def row_sums(self) -> Floats:
        return np.concatenate([member.row_sums() for member in self.members])

    def totals(self) -> Floats:
        return np.concatenate([member.totals() for member in self.members])

    def expectations(self, masses: Floats) -> Floats:
        return np.concatenate([member.expectations(masses) for member in self.members])


def hull(ranges: Sequence[tuple[float, float] | None]) -> tuple[float, float] | None:
    """The least interval that holds all these; None if one is not known."""
    ends = [end for each in ranges if each for end in each]
    return None if None in ranges else (min(ends), max(ends))


def first_least(totals: Floats, tie: float | None = None) -> int:
    """The index of the first total within `tie` of the least; by default, within its rounding."""
    least = totals[totals.argmin()]
    return int((totals <= least + (1e-14 * abs(least) if tie is None else tie)).argmax())
