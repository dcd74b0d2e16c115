"""What every way of bounding the minimiser's risk has in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from uproc._checks import Floats, as_number
from uproc._results import Fit
from uproc.families import Candidates, Family
from uproc.kernels.family import Problem, RuleFamily
from uproc.kernels.kernel_class import KernelClass
from uproc.pairs.diameter import largest_dissimilarity
from uproc.pairs.sample import Sample
from uproc.partitions.base import label_sample

Terms = dict[str, float]


@dataclass(frozen=True)
class ValueRange:
    """Bounds on the values of the kernels, and why a bound that uses them is only an estimate."""

    low: float
    high: float
    reasons: list[str]

    @property
    def span(self) -> float:
        """The length of the range: B, for partitions."""
        return self.high - self.low


def diameter_range(sample: Sample, diameter: float | None, *, needed: bool) -> ValueRange:
    """Check `diameter` against the sample, or let the largest dissimilarity stand in for it."""
    reasons = []
    if sample.metric.fitted:
        reasons.append(f"the metric {sample.metric.spec!r} was fitted to the same sample")
    if not needed and diameter in (None, np.inf):
        return ValueRange(0.0, np.inf, reasons)
    if diameter == np.inf:
        raise ValueError("diameter is infinite, but this method needs a bounded D: use 'bootstrap'")
    given = None if diameter is None else as_number(diameter, "diameter")
    largest = largest_dissimilarity(sample)
    if given is None:
        reasons.append("no diameter was given, so the sample's largest dissimilarity stands in")
    elif given < largest * (1 - 1e-12):
        raise ValueError(
            f"diameter is {given:.12g}, below a dissimilarity of {largest:.12g} in the sample: "
            "it must bound D over the whole space"
        )
    return ValueRange(0.0, largest if given is None else given, reasons)


class Method(ABC):
    """One family on one sample, with bounds that each hold with probability 1 − δ."""

    name: ClassVar[str]
    #: What it gives when `reasons` is empty.
    guarantee: ClassVar[str] = "finite-sample"
    needs_range: ClassVar[bool] = True
    needs_list: ClassVar[bool] = False
    #: The formula needs this many disjoint tuples, and this many points more.
    least_tuples, spare_points = 1, 0

    def __init__(
        self,
        problem: Problem,
        value_range: ValueRange,
        delta: float,
        draws: int | None,
        rng: np.random.Generator,
    ) -> None:
        self.problem, self.range = problem, value_range
        self.n, self.m, self.degree = len(problem.sample), problem.m, problem.degree
        self.delta, self.draws, self.rng = delta, draws, rng
        self.fit = problem.fit(rng)
        self.reasons = [*value_range.reasons, *fit_reasons(problem.family, self.fit)]

    @classmethod
    def check(cls, problem: Problem) -> None:
        """Refuse what this method cannot bound, before any work is done."""
        if cls.needs_list and problem.kernels is None:
            raise TypeError(
                f"{cls.name!r} needs a finite list of Candidates, not "
                f"{family_name(problem.family)}: try Intervals(K).on_grid(points), or 'rademacher'"
            )
        n, least = len(problem.sample), cls.least_tuples * problem.degree + cls.spare_points
        if n < least:
            raise ValueError(f"{cls.name!r} needs at least {least} points, but X has {n}")

    @abstractmethod
    def margin(self) -> float:
        """What to add to W_n(P̂) to bound W(P̂)."""

    @abstractmethod
    def excess(self) -> Terms:
        """The parts of the bound on the excess risk."""

    def penalty(self) -> float:
        """What model selection adds to W_n(P̂)."""
        return self.margin()

    @property
    def kernels(self) -> KernelClass:
        """The kernels of the family, for a method that `needs_list`."""
        assert self.problem.kernels is not None
        return self.problem.kernels


def largest_sum(terms: dict[str, Floats]) -> Terms:
    """The terms of the candidate whose terms have the largest sum."""
    worst = np.sum(list(terms.values()), axis=0).argmax()
    return {name: float(values[worst]) for name, values in terms.items()}


def fit_reasons(family: RuleFamily, fit: Fit) -> list[str]:
    """Why the family or its search gives only an estimate."""
    reasons = []
    if isinstance(family, Candidates) and not family.independent:
        reasons.append("the candidates were not declared independent of the sample")
    if not fit.exact:
        reasons.append("the minimiser comes from a local search, and may not be the best")
    return reasons


def count_cells(problem: Problem) -> int:
    """K. Candidates that are functions do not say, so their cells are counted on the sample."""
    family, sample = problem.family, problem.sample
    if isinstance(family, Candidates) and family.n_cells is None:
        return max(rule.n_cells or len(np.unique(label_sample(rule, sample))) for rule in family)
    return family.n_cells if isinstance(family, Family) else 1


def family_name(family: RuleFamily) -> str:
    """How a family reads in a table: its repr, unless that is only an address."""
    plain = type(family).__repr__ is object.__repr__
    return type(family).__name__ if plain else repr(family)
