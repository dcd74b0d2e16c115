"""The interface of every solver, and the answers that follow from it."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakSet

import numpy as np

from uproc._checks import Floats, first_caller_outside
from uproc._migrations import public
from uproc._results import MetricLike, Printable
from uproc.core.family import Family, FiniteFamily
from uproc.core.kernel_class import KernelClass, first_least
from uproc.core.rule import Rule, RuleList
from uproc.truth.cache import remembered

#: A `Distribution`. That class calls this package, so it cannot be named here.
Described: TypeAlias = Any
#: A mixture: the weight and the distribution of each part.
Parts: TypeAlias = Sequence[tuple[float, Described]]
#: The mean of a kernel, the variance ζ₁ of its projection, and its mean square.
Moments: TypeAlias = tuple[float, float, float]

#: The relative gap between two bounds at which an optimum counts as proved.
PROVED = 1e-12
# The difference of two risks that are relatively closer than this has too few digits.
_CLOSE = 1e-4
_MOST_RISKS_KEPT = 10**4
# The results of local searches, so that a rule which beats one is reported.
_BEST_FOUND: WeakSet[Rule] = WeakSet()


@public("uproc.distributions")
@dataclass(frozen=True, repr=False, eq=False)
class Optimum(Printable):
    """The rule that `Distribution.optimum` found.

    Attributes
    ----------
    rule : Partition or Kernel
        The rule.
    partition : Partition
        The same, in the words of clustering.
    risk : float
        Its risk W.
    exact : bool
        Whether the search proves that no rule of the family does better.
    metric : str or callable or None
        The dissimilarity, which is the default wherever this optimum stands for its rule.

    Examples
    --------
    >>> from uproc.distributions import Uniform
    >>> from uproc.families import Intervals
    >>> Uniform().optimum(Intervals(4)).rule
    Cuts([0.25, 0.5, 0.75])
    """

    partition: Any
    risk: float
    exact: bool
    metric: MetricLike | None = field(default=None, repr=False)
    # How far a quadrature's noise is expected to leave the rule above the family's least risk.
    _own_excess: float = field(default=0.0, repr=False)

    @property
    def rule(self) -> Any:
        """The partition or the kernel."""
        return self.partition

    def __repr__(self) -> str:
        has_cells = getattr(self.rule, "partition", None) is self.rule
        return super().__repr__().replace("partition=", "partition=" if has_cells else "rule=", 1)


class Reference(NamedTuple):
    """The rule whose risk is subtracted, and the optimum and the family that it stands for."""

    rule: Any
    optimum: Optimum | None = None
    family: Family | None = None


class Solver(ABC):
    """The answers of one distribution under one metric, for the rules that the solver knows."""

    #: Equal for solvers that give the same answers. With None, nothing is cached.
    key: Hashable | None = None
    #: The families whose optimum is known, as text for the error that refuses any other.
    searchable: str
    #: Whether a `difference` costs less than a risk.
    cheap_differences = False
    #: Whether the rules call a user's function, which may read variables that change.
    rules_may_change = False

    @abstractmethod
    def risks(self, rules: RuleList[Any]) -> Floats:
        """W of each rule."""

    @abstractmethod
    def conditional_risks(self, rules: RuleList[Any], points: Floats) -> Floats:
        """E h(x, X', …), with a row for each rule and a column for each point."""

    @abstractmethod
    def moments(self, rule: Any, reference: Any) -> Moments:
        """The moments of h_rule − h_reference, or of h_rule if the reference is None."""

    @abstractmethod
    def difference(self, rule: Any, reference: Any) -> float:
        """W(rule) − W(reference), from the pairs on which the two disagree."""

    def search(self, family: Family, seed: int) -> Optimum:
        """The best rule of a family that is no finite list."""
        raise NotImplementedError(
            f"the optimum over {family!r} is not known for this distribution, only over "
            f"{self.searchable}: list some partitions as Candidates, or compare them with "
            "estimate_risk; Numerical(distribution) searches any family"
        )

    def projection_variance(self, rule: Any, reference: Any) -> float:
        """ζ₁ of h_rule − h_reference, which may cost less than all the `moments`."""
        return self.moments(rule, reference)[1]

    def with_risk(self, rule: Rule, exact: bool) -> Optimum:
        """The `Optimum` of a rule that a search found."""
        return Optimum(rule, float(self.cached_risks(RuleList([rule]))[0]), exact)

    def cached_risks(self, rules: RuleList[Any]) -> Floats:
        """W of each rule, in an array that is shared with later callers."""
        key = rules.key if len(rules) <= _MOST_RISKS_KEPT else None
        return remembered((self.key, "risks", key), lambda: self.risks(rules))

    def risks_to_subtract(self, rules: RuleList[Any], kernels: KernelClass) -> Floats:
        """W of each rule, to be subtracted from the U-statistics of their `kernels` on a sample."""
        return self.cached_risks(rules).copy()

    def best_listed(self, rules: RuleList[Any]) -> Optimum:
        """The first rule of least risk."""
        risks = self.cached_risks(rules)
        return Optimum(rules.rules[best := first_least(risks)], float(risks[best]), True)

    def optimum(self, family: Family, seed: int, metric: MetricLike | None) -> Optimum:
        """The best rule of any family. An exact result is cached for every seed."""
        found: dict[int | None, Optimum] = remembered((self.key, "optima", family._key), dict)
        best = found.get(None) or found.get(seed)
        if best and not (self.rules_may_change and self._is_stale(best)):
            return best
        listed = isinstance(family, FiniteFamily)
        best = self.best_listed(family.rule_list) if listed else self.search(family, seed)  # type: ignore[attr-defined]
        best = replace(best, metric=metric)
        if not best.exact:
            _BEST_FOUND.add(best.rule)
        found.clear()
        found[None if best.exact else seed] = best
        return best

    def _is_stale(self, best: Optimum) -> bool:
        return bool(self.cached_risks(RuleList([best.rule]))[0] != best.risk)

    def excesses(self, rules: RuleList[Any], reference: Reference) -> Floats:
        """W(rule) − W(reference) of each rule, which keeps its digits when the two are close."""
        other = reference.rule
        if self.cheap_differences:
            values, rounding = np.array([self.difference(rule, other) for rule in rules]), 1e-15
        else:
            least = self.cached_risks(replace(rules, rules=[other]))[0]
            values, rounding = self.cached_risks(rules) - least, PROVED * abs(least)
            for index, rule in enumerate(rules):
                if abs(values[index]) < _CLOSE * abs(least):
                    values[index] = 0.0 if rule == other else self.difference(rule, other)
        if reference.family is not None:  # The rule may be another optimum, up to rounding.
            values[(-rounding < values) & (values < 0)] = 0.0
        elif values.min() < -rounding and other in _BEST_FOUND:
            warnings.warn(
                "an excess is negative: the reference came from a local search, and this rule does "
                "better. If it is of the same family, search again with another rng",
                stacklevel=first_caller_outside(),
            )
        return values


def not_exact(what: str) -> NotImplementedError:
    """The refusal of every exact method."""
    return NotImplementedError(
        f"{what}: use estimate_risk, which simulates, or Numerical(distribution)"
    )
