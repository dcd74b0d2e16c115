"""A user's function on one sample: its checked values, and their sums over all tuples."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import permutations
from typing import Any

import numpy as np

from uproc._checks import Floats, Ints
from uproc.core.kernel_class import KernelClass
from uproc.pairs.chosen import Tuples, all_draws, all_tuples
from uproc.pairs.sample import Sample, slices

#: The relative gap between h(x, x') and h(x', x) that rounding can explain.
ASYMMETRY = 1e-9
MOST_PAIR_EVALUATIONS = 10**12
_SAMPLE = "use Numerical(atoms) or estimate_risk, which sample them, or fewer atoms"


class FunctionKernel(KernelClass):
    """One kernel, given as a function of arrays of rows. Messages call it `name`."""

    #: The limit of a complete sum above degree 2: some minutes of work.
    most_evaluations = 10**10

    def __init__(
        self,
        function: Callable[..., Any],
        degree: int,
        limits: tuple[float, float] | None,
        sample: Sample,
        name: str,
    ) -> None:
        self.function, self.degree, self.range = function, degree, limits
        self.sample, self.name = sample, name
        self.batch = max(256, 2**16 // sample.points.shape[1])
        low, high = limits or (-sys.float_info.max, sys.float_info.max)
        slack = 1e-12 * (high - low) if limits else 0.0
        #: What a value may be, with room for rounding.
        self.limits = low - slack, high + slack

    def __len__(self) -> int:
        return 1

    def subset(self, members: Sequence[int] | Ints) -> KernelClass:
        return self

    def values(self, tuples: Tuples) -> Iterator[Floats]:
        out = np.empty(len(tuples[0]))
        for part in slices(len(out), self.batch):
            out[part] = self.checked(tuple(rows[part] for rows in tuples))
        yield out[None]

    def totals(self) -> Floats:
        self.check_complete()
        batches = all_tuples(self.n, self.degree, self.batch)
        return np.array([sum(self.checked(tuples).sum() for tuples in batches)])

    def row_sums(self) -> Floats:
        self.check_complete()
        if self.degree == 1:
            return next(self.values((np.arange(self.n),)))
        sums = np.zeros(self.n)
        for tuples in all_tuples(self.n, self.degree, self.batch):
            values = self.checked(tuples)
            for rows in tuples:
                sums += np.bincount(rows, values, self.n)
        return sums[None]

    def expectations(self, masses: Floats) -> Floats:
        self.check_draws(masses)
        draws = all_draws(masses, self.degree, self.batch)
        return np.array([sum((self.checked(tuples) * chance).sum() for tuples, chance in draws)])

    def conditional_expectations(self, rows: Ints, masses: Floats) -> Floats:
        """E h(x, X', …) for the point x of each of these rows, with draws as in `expectations`."""
        if self.degree == 1:
            return np.ravel(next(self.values((rows,))))
        held = int(np.count_nonzero(masses))
        self._check_count(len(rows) * math.comb(held + self.degree - 2, self.degree - 1), _SAMPLE)
        out = np.zeros(len(rows))
        for others, chance in all_draws(masses, self.degree - 1, self.batch):
            for part in slices(len(rows), self.batch // len(chance)):
                own, count = rows[part], part.stop - part.start
                tuples = np.repeat(own, len(chance)), *(np.tile(each, count) for each in others)
                out[part] += (self.checked(tuples).reshape(count, -1) * chance).sum(axis=1)
        return out

    def check_complete(self) -> None:
        """Refuse a sum over all tuples that would not finish."""
        self._check_count(
            math.comb(self.n, self.degree),
            "pass pairs=10**6 to u_statistic, incomplete_scatter or minimize_risk, which then "
            "sample the tuples, or use fewer rows",
        )

    def check_draws(self, masses: Floats) -> None:
        """Refuse a sum over all draws of the rows that would not finish."""
        held = int(np.count_nonzero(masses))
        self._check_count(math.comb(held + self.degree - 1, self.degree), _SAMPLE)

    def _check_count(self, count: int, way_out: str) -> None:
        most = MOST_PAIR_EVALUATIONS if self.degree == 2 else self.most_evaluations
        if count > (limit := most // math.factorial(self.degree)):
            raise ValueError(
                f"a complete sum of {self.name} has {count:.2g} tuples of degree {self.degree}, "
                f"above the limit of {limit:.2g}: {way_out}"
            )

    def checked(self, tuples: Tuples) -> Floats:
        """The symmetric kernel on one batch of tuples, if it is finite and within its range."""
        orders = [self._evaluate(order) for order in permutations(tuples)]
        values = orders[0] if self.degree == 2 else np.mean(orders, axis=0)
        low, high = self.limits
        if not low <= values.min() <= values.max() <= high:
            at = ((low <= values) & (values <= high)).argmin()
            *others, last = (str(self.sample.rows[rows[at]]) for rows in tuples)
            where = f"rows {', '.join(others)} and {last}" if others else f"row {last}"
            cause = "it must be finite"
            if np.isfinite(values[at]):
                cause = f"that is outside its range {self.range}, so widen range= or clip the loss"
            raise ValueError(f"{self.name} gives {values[at]} for {where}: {cause}")
        if self.degree == 2:
            self._check_symmetry(tuples, *orders)
        return values

    def _check_symmetry(self, tuples: Tuples, forth: Floats, back: Floats) -> None:
        even = np.abs(forth - back) <= ASYMMETRY * np.abs(forth).max() + 1e-14
        if not even.all():
            at = even.argmin()
            a, b = (self.sample.arguments[rows[at]] for rows in tuples)
            raise ValueError(
                f"{self.name} is not symmetric: h({a}, {b}) is {forth[at]:.9g}, "
                f"but {back[at]:.9g} the other way round; use (h(A, B) + h(B, A)) / 2"
            )

    def _evaluate(self, tuples: Tuples) -> Floats:
        count, points = len(tuples[0]), self.sample.arguments
        answer = self.function(*(points.take(rows, axis=0) for rows in tuples))
        if np.ma.is_masked(answer) or np.iscomplexobj(answer):
            raise ValueError(f"{self.name} must give real numbers, not masked or complex ones")
        values = np.array(answer, dtype=np.float64)  # A copy: the function may reuse a buffer.
        if values.shape not in [(count,), (count, 1)]:
            what = {1: "row", 2: "pair of rows"}.get(self.degree, "tuple of rows")
            raise ValueError(
                f"{self.name} must give one value for each {what}, but gave shape "
                f"{values.shape} for {count} {what.split()[0]}s: it gets whole arrays of rows, "
                "unless it is compiled with numba.njit"
            )
        return values.ravel()
