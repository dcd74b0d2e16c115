"""Families of kernels: one search serves the minimiser, the complexities and the optimum."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from uproc._checks import Floats, Signs
from uproc._results import Fit, MetricLike, kernel_fit
from uproc.kernels.family import RuleFamily
from uproc.kernels.kernel import Kernel, kernel_on
from uproc.kernels.kernel_class import KernelClass
from uproc.pairs.chosen import Tuples, half_sample
from uproc.pairs.sample import Sample


@dataclass(frozen=True, eq=False)
class WeightedTuples:
    """The objective of a search over kernels: a weighted sum of h over tuples of rows.

    With neither `masses` nor `listed`, it is the U-statistic. Repeated points are not merged.
    """

    sample: Sample
    #: Probabilities of the rows. The objective is then E h on independent draws, which may repeat.
    masses: Floats | None = None
    #: Some tuples, and a weight of either sign for each. The objective is then Σ weight · h.
    listed: tuple[Tuples, Floats] | None = None
    #: Whether the result will be a reference, which the noise of a stochastic solver would spoil.
    is_reference: bool = False

    def total(self, kernel: Kernel) -> float:
        """The objective at this kernel."""
        on_sample = kernel_on(kernel, self.sample)
        if self.listed is not None:
            return float((next(on_sample.values(self.listed[0])) * self.listed[1]).sum())
        if self.masses is not None:
            return on_sample.expectation(self.masses)
        return float(on_sample.means()[0])


class KernelFamily(RuleFamily):
    """A subclass writes `_search`, and the properties `_kernel_degree` and `_kernel_range`."""

    @abstractmethod
    def _search(self, objective: WeightedTuples, rng: np.random.Generator) -> tuple[Kernel, bool]:
        """The kernel with the least objective found, and whether none does better."""

    def _metric(self, given: MetricLike | None) -> None:
        refuse_metric(given)

    def _fit_sample(self, sample: Sample, rng: np.random.Generator, tuples: Tuples | None) -> Fit:
        listed = tuples and (tuples, np.full(len(tuples[0]), 1 / len(tuples[0])))
        rule, exact = self._search(WeightedTuples(sample, listed=listed or None), rng)
        value = float(kernel_on(rule, sample).means(tuples)[0])
        return kernel_fit(rule, value, exact, sample.columns, sample.digest)

    def _fitted_kernel(self, fit: Fit, sample: Sample) -> KernelClass:
        assert isinstance(fit.rule, Kernel)
        return kernel_on(fit.rule, sample)

    def _suprema(
        self, sample: Sample, signs: Signs, over: str, rng: np.random.Generator
    ) -> tuple[Floats, bool]:
        tuples = half_sample(len(sample), self._kernel_degree)
        largest, all_exact = np.full(signs.shape[1], -np.inf), True
        for draw, seed in enumerate(rng.integers(2**63, size=len(largest))):
            for side in [-1.0, 1.0] if over == "cells" else [-1.0]:
                weights = np.multiply(side, signs[:, draw], dtype=np.float64)
                objective = WeightedTuples(sample, listed=(tuples, weights))
                rule, exact = self._search(objective, np.random.default_rng(seed))
                largest[draw] = max(largest[draw], 0.0 - objective.total(rule))
                all_exact &= exact
        return largest, all_exact


def search_kernels(
    family: KernelFamily, objective: WeightedTuples, rng: np.random.Generator
) -> tuple[Kernel, bool]:
    """The family's kernel with the least objective found, and whether none does better."""
    return family._search(objective, rng)


def refuse_metric(given: MetricLike | None) -> None:
    """Kernels have no use for ``metric=``."""
    if given is not None:
        raise ValueError("Kernels take no metric: each kernel is its own, so leave metric= out")
