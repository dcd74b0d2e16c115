"""The truth of any distribution by randomised quasi-Monte Carlo.

Each answer is the mean of eight unbiased estimates, one from each independent scramble of the
nodes, and their spread gives its standard error.
"""

import math
import warnings
from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np

from uproc._checks import Floats, first_caller_outside
from uproc.core.family import Family, FiniteFamily
from uproc.core.kernel_class import KernelClass
from uproc.core.rule import RuleList
from uproc.pairs.chosen import half_sample
from uproc.pairs.metrics import Metric
from uproc.truth.cache import remembered
from uproc.truth.solver import Described, Optimum, Reference, Solver

#: Two standard errors from this many cover a normal error 91% of the time.
SCRAMBLES = 8
#: The scrambles that give every answer, and those on which an optimum is sought. An optimum looks
#: too good on its own nodes, and as much too bad on others. With half of each, the two cancel.
EVALUATED, SEARCHED = range(SCRAMBLES), range(SCRAMBLES // 2, 3 * SCRAMBLES // 2)
# The scrambles of the small searches that show how much an optimum suffers from noise.
_TRIALS = range(100, 105)
_FITS_TO_JUDGE = 10


class Quadrature(Solver):
    """The solver of a `Numerical` distribution. Its optimum is never exact."""

    #: The error of the linear part of Hoeffding's decomposition, as a multiple of a risk's.
    linear_error = 1

    def __init__(self, numerical: Described, metric: Metric) -> None:
        self._distribution, self.points = numerical.distribution, numerical.points
        self._metric, self._seed, self._nodes_key = metric, numerical._seed, numerical._key

    @abstractmethod
    def replicates(self, rules: RuleList[Any], reference: Reference | None) -> Floats:
        """Each risk less the reference's: a row for each rule, and a column for each scramble."""

    @abstractmethod
    def search_nodes(
        self, family: Family, scrambles: range, points: int, rng: np.random.Generator
    ) -> Any:
        """The family's own search on these scrambles, which together stand for `points` nodes."""

    def stream(self, *path: int) -> np.random.Generator:
        """The random numbers of one set of nodes, which no user's sample of that seed shares."""
        return np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=(2**31, *path)))

    def estimates(self, rules: RuleList[Any], reference: Reference | None) -> tuple[Floats, Floats]:
        """Each risk, or its difference from the reference's, and the standard error."""
        key = self.key, "replicates", None if reference else rules.key
        replicates = remembered(key, lambda: self.replicates(rules, reference))
        errors = replicates.std(axis=1, ddof=1) / math.sqrt(SCRAMBLES)
        if reference is not None:
            differ = np.array([rule != reference.rule for rule in rules])
            # Where no node tells two rules apart, allow for the share of one that might have.
            if (unseen := differ & ~replicates.any(axis=1)).any():
                risk = self.risks(replace(rules, rules=[reference.rule]))[0]
                errors[unseen] = rules.degree * abs(risk) / self.points
            if reference.optimum:
                errors[differ] = np.hypot(errors[differ], reference.optimum._own_excess)
        return replicates.mean(axis=1), errors

    def risks(self, rules: RuleList[Any]) -> Floats:
        """The mean over the scrambles."""
        return self.estimates(rules, None)[0]

    def risks_to_subtract(self, rules: RuleList[Any], kernels: KernelClass) -> Floats:
        """The risks, with a warning if three errors exceed a tenth of a U-statistic's deviation."""
        risks, errors = self.estimates(rules, None)
        n, degree, needed = kernels.n, kernels.degree, 30 * self.linear_error * errors
        if n <= degree or (errors <= 1e-12 * abs(risks)).all():
            return risks
        # Var U_n ≥ Var h / C(n, k). This bound is cheap, and nearly tight for a degenerate kernel,
        # where the jackknife's estimate is noisy.
        spreads = np.concatenate([h.std(axis=1) for h in kernels.values(half_sample(n, degree))])
        if (doubtful := needed > spreads / math.sqrt(math.comb(n, degree))).any():
            doubtful &= needed > degree * kernels.jackknife()[1].std(axis=1) / math.sqrt(n)
        if doubtful.any():
            warnings.warn(
                "points is too few for a sample this large: the quadrature's error may reach a "
                "tenth of the standard deviation of the U-statistic. Raise the points of "
                "Numerical, or give a subclass its from_cube",
                stacklevel=first_caller_outside(),
            )
        return risks

    def difference(self, rule: Any, reference: Any) -> float:
        """On the same nodes, so that most of the error cancels."""
        return float(self.replicates(RuleList([rule]), Reference(reference)).mean())

    def best_listed(self, rules: RuleList[Any]) -> Optimum:
        """The first rule of least estimated risk."""
        return replace(super().best_listed(rules), exact=False)

    def search(self, family: Family, seed: int) -> Optimum:
        """The family's own search, and then `refined`."""
        rng = np.random.default_rng(seed)
        rule = self.search_nodes(family, SEARCHED, self.points, rng)
        rule, own_excess = self.refined(family, rule, rng)
        return replace(self.with_risk(rule, False), _own_excess=own_excess)

    def refined(self, family: Family, rule: Any, rng: np.random.Generator) -> tuple[Any, float]:
        """The best rule that is known, and roughly how far it lies above the family's least risk.

        The excess of an optimum falls as 1/points, or more slowly, so searches on few nodes give
        its size. Their median ignores one that ends in another local minimum, and the factor 2
        allows for a slower fall, and for a median that lies below the mean.
        """
        few = max(self.points // 64, 32)
        trials = [self.search_nodes(family, range(each, each + 1), few, rng) for each in _TRIALS]
        excesses = self.replicates(RuleList(trials, many=True), Reference(rule)).mean(axis=1)
        return rule, 2 * max(float(np.median(excesses)), 0.0) * few / self.points

    def excesses(self, rules: RuleList[Any], reference: Reference, n: int | None = None) -> Floats:
        """The differences, with a warning if they are not accurate. The rules fitted `n` rows."""
        values, errors = self.estimates(rules, reference)
        # The messages hold no number of one rule, so that a study shows each of them once.
        if (values < -4 * errors).any():
            warnings.warn(
                "an excess is negative by more than the quadrature's error: this rule beats the "
                "reference. If that is the optimum of the rule's own family, the search missed the "
                "best one: pass optimum(family, rng=...) of another seed. For a signed difference, "
                "use estimate_risk(rule, reference=...)",
                stacklevel=first_caller_outside(),
            )
        elif self._too_few_points(values, errors * (values != 0), reference, n):
            warnings.warn(
                f"points={self.points:,} is too few for an excess this small: the quadrature's "
                "error is a large part of it, and may make it negative. Raise points, or give a "
                "subclass its from_cube; estimate_risk(rule, reference=...) gives the error",
                stacklevel=first_caller_outside(),
            )
        return values

    def _too_few_points(
        self, values: Floats, errors: Floats, reference: Reference, n: int | None
    ) -> bool:
        """Whether the errors spoil these excesses or, in a study, their mean.

        Now and then a fit lands so near the optimum that its excess is below any error, and that
        does a study no harm. So fits of one sample size are judged by their running totals.
        """
        if n is not None and reference.optimum and not isinstance(reference.family, FiniteFamily):
            totals = remembered((self.key, "totals", reference.rule, n), lambda: np.zeros(3))
            totals += len(values), values.sum(), errors.sum()
            if totals[0] >= _FITS_TO_JUDGE:
                return bool(totals[2] > totals[1] / 10)
            if n <= self.points // 16:
                return False
        return bool((values < 2 * errors).any())
