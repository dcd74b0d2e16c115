"""A family on a sample: all that the minimiser, the complexities and the bounds see of a family."""

from functools import cached_property
from typing import Any

import numpy as np

from uproc._checks import Floats, Signs
from uproc._threads import map_threads
from uproc.core.family import Family, FiniteFamily
from uproc.core.fit import Fit
from uproc.core.kernel_class import KernelClass, first_least
from uproc.core.objective import Objective
from uproc.core.rule import Rule
from uproc.pairs.chosen import Tuples, half_sample
from uproc.pairs.sample import Sample


class Problem:
    """A family on a checked sample, with the degree and the declared range of its kernels."""

    def __init__(
        self, family: Family, sample: Sample, degree: int, range: tuple[float, float] | None = None
    ) -> None:
        self.family, self.sample, self.degree, self.range = family, sample, degree, range

    @property
    def m(self) -> int:
        """The number of half-sample tuples, ⌊n/k⌋ for the degree k."""
        return len(self.sample) // self.degree

    @cached_property
    def kernels(self) -> KernelClass | None:
        """The family's kernels if it is a finite list, else None."""
        family = self.family
        return family.rule_list.on(self.sample) if isinstance(family, FiniteFamily) else None

    def search(self, objective: Objective, rng: np.random.Generator) -> tuple[Any, bool]:
        """The best rule that the family finds, and whether none of its rules does better."""
        rule, exact = self._unpack(self.family.search(objective, rng), "search", "rule")
        if not isinstance(rule, Rule) or rule.degree != self.degree:
            raise TypeError(
                f"{type(self.family).__name__}.search must return a uproc.Kernel of degree "
                f"{self.degree}, not {rule!r}"
            )
        return rule, exact

    def fit(self, rng: np.random.Generator, tuples: Tuples | None = None) -> Fit:
        """The rule whose kernel has the least mean over all tuples, or over these."""
        if (fit := self.family._fit(self.sample, rng, tuples)) is not None:
            return fit
        if isinstance(self.family, FiniteFamily) and self.kernels is not None:
            means = self.kernels.means(tuples)
            best = first_least(means)
            return self.result(self.family.rule_list.rules[best], float(means[best]), True)
        listed = None if tuples is None else (tuples, np.full(len(tuples[0]), 1 / len(tuples[0])))
        return self._measured(*self.search(Objective(self.sample, listed=listed), rng), tuples)

    def result(self, rule: Any, value: float, exact: bool) -> Fit:
        """The `Fit` of a rule that was found on this sample."""
        sample, cells = self.sample, rule.partition
        labels = None if cells is None else cells.label_sample(sample)
        metric = None if rule.default_metric is None else sample.metric.spec
        named = rule.with_columns(sample.columns)
        return Fit(named, exact, metric, sample.columns, value, labels, sample.digest)

    def _measured(self, rule: Rule, exact: bool, tuples: Tuples | None) -> Fit:
        return self.result(rule, float(rule.on(self.sample).means(tuples)[0]), exact)

    def suprema(self, signs: Signs, over: str, rng: np.random.Generator) -> tuple[Floats, bool]:
        """For each draw, the supremum of `KernelClass.suprema`; and whether all are exact."""
        if self.kernels is not None:
            return self.kernels.suprema(signs, over), True
        known = self.family._suprema(self.sample, signs, over, rng)
        return known or self.search_suprema(signs, over, rng)

    def search_suprema(
        self, signs: Signs, over: str, rng: np.random.Generator
    ) -> tuple[Floats, bool]:
        """`suprema`, by one search for each draw. An absolute value takes two."""
        seeds = rng.integers(2**63, size=(signs.shape[1],))

        def supremum(draw: int) -> tuple[float, bool]:
            stream, weights = np.random.default_rng(seeds[draw]), signs[:, draw].astype(np.float64)
            least, exact = self._least_total(-weights, over, stream)
            if over == "partitions":
                return 0.0 - least, exact
            other, also_exact = self._least_total(weights, over, stream)
            return max(abs(least), abs(other)), exact and also_exact

        parallel = self.family._threaded and self.sample.metric.threaded and len(self.sample) > 200
        found = map_threads(supremum, range(len(seeds)), parallel=parallel)
        values, exact = zip(*found, strict=True)
        return np.array(values), all(exact)

    def _least_total(
        self, weights: Floats, over: str, rng: np.random.Generator
    ) -> tuple[float, bool]:
        """The least Σ weight · h on the half-sample tuples. A kernel counts as one cell."""
        tuples = half_sample(len(self.sample), self.degree)
        objective = Objective(self.sample, listed=(tuples, weights))
        rule, exact = self.search(objective, rng)
        return float(objective.total(rule)), exact

    def _unpack(self, answer: object, method: str, first: str) -> tuple[object, bool]:
        """Check what a method of a user's family returned."""
        if not (
            isinstance(answer, tuple)
            and len(answer) == 2
            and isinstance(answer[1], bool | np.bool_)
        ):
            raise TypeError(f"{type(self.family).__name__}.{method} must return ({first}, exact)")
        return answer[0], bool(answer[1])
