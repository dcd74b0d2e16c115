"""A user's function on one sample: its checked values, and their sums over all tuples."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from uproc._checks import Floats, Ints
from uproc.kernels.kernel_class import KernelClass
from uproc.pairs.chosen import Tuples, all_draws, all_tuples
from uproc.pairs.sample import Sample, slices


class FunctionKernel(KernelClass):
    """One kernel, given as a function of arrays of rows. Messages call it `name`."""

    def __init__(self, function: Callable[..., Any], sample: Sample, name: str) -> None:
        self.function, self.sample, self.name = function, sample, name
        self.batch = max(256, 2**16 // sample.points.shape[1])

    def __len__(self) -> int:
        return 1

    def subset(self, members: Sequence[int] | Ints) -> KernelClass:
        return self

    def values(self, tuples: Tuples) -> Iterator[Floats]:
        out = np.empty(len(tuples[0]))
        for part in slices(len(out), self.batch):
            out[part] = self._checked(tuple(rows[part] for rows in tuples))
        yield out[None]

    def totals(self) -> Floats:
        batches = all_tuples(self.n, self.degree, self.batch)
        return np.array([sum(self._checked(tuples).sum() for tuples in batches)])

    def row_sums(self) -> Floats:
        sums = np.zeros(self.n)
        for tuples in all_tuples(self.n, self.degree, self.batch):
            values = self._checked(tuples)
            for rows in tuples:
                sums += np.bincount(rows, values, self.n)
        return sums[None]

    def expectation(self, masses: Floats) -> float:
        """E h(X, X', …), for independent draws of the rows with these probabilities."""
        draws = all_draws(masses, self.degree, self.batch)
        return float(sum((self._checked(tuples) * chance).sum() for tuples, chance in draws))

    def conditional_expectations(self, rows: Ints, masses: Floats) -> Floats:
        """E h(x, X', …) for the point x of each of these rows, with draws as in `expectation`."""
        out = np.zeros(len(rows))
        for others, chance in all_draws(masses, self.degree - 1, self.batch):
            for part in slices(len(rows), self.batch // len(chance)):
                own, count = rows[part], part.stop - part.start
                tuples = np.repeat(own, len(chance)), *(np.tile(each, count) for each in others)
                out[part] += (self._checked(tuples).reshape(count, -1) * chance).sum(axis=1)
        return out

    def _checked(self, tuples: Tuples) -> Floats:
        forth, back = self._evaluate(tuples), self._evaluate(tuples[::-1])
        if not np.isfinite(forth).all():
            at = np.isfinite(forth).argmin()
            i, j = (self.sample.rows[rows[at]] for rows in tuples)
            raise ValueError(
                f"{self.name} gives {forth[at]} for rows {i} and {j}: it must be finite"
            )
        uneven = ~(np.abs(forth - back) <= 1e-9 * np.abs(forth).max() + 1e-14)
        if uneven.any():
            at = uneven.argmax()
            a, b = (self.sample.arguments[rows[at]] for rows in tuples)
            raise ValueError(
                f"{self.name} is not symmetric: h({a}, {b}) is {forth[at]:.9g}, "
                f"but {back[at]:.9g} the other way round; use (h(A, B) + h(B, A)) / 2"
            )
        return forth

    def _evaluate(self, tuples: Tuples) -> Floats:
        count, points = len(tuples[0]), self.sample.arguments
        answer = self.function(*(points.take(rows, axis=0) for rows in tuples))
        values = np.asarray(answer, dtype=np.float64)
        if values.shape not in [(count,), (count, 1)]:
            raise ValueError(
                f"{self.name} must give one value for each pair of rows, but gave "
                f"shape {values.shape} for {count} pairs"
            )
        return values.ravel()
