"""What every way of bounding the minimiser's risk has in common."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from uproc._checks import Floats, Ints
from uproc.bounds.diagnostics import evidently_ordered
from uproc.bounds.ranges import diameter_range, value_range
from uproc.core.family import Family, FiniteFamily
from uproc.core.kernel_class import KernelClass
from uproc.core.problem import Problem
from uproc.pairs.sample import Sample
from uproc.partitions.base import Partition

Terms = dict[str, float]

#: Ends each reason that blames a local search.
USE_CERTIFY = "for a partition, uproc.certify gives a bound that needs no exact search"


class Method(ABC):
    """Minimises over a family, and gives two bounds that each hold with probability 1 − δ."""

    name: ClassVar[str]
    #: The guarantee of its bounds when `reasons` is empty.
    guarantee: ClassVar[str] = "finite-sample"
    needs_range: ClassVar[bool] = True
    needs_list: ClassVar[bool] = False
    #: The formula needs this many disjoint tuples, and this many points more.
    least_tuples, spare_points = 1, 0
    #: The Monte Carlo error of the complexity, once it has been drawn.
    complexity_stderr = 0.0

    def __init__(
        self,
        problem: Problem,
        diameter: float | None,
        delta: float,
        draws: int | None,
        rng: np.random.Generator,
    ) -> None:
        self.problem, family = problem, problem.family
        self.n, self.m, self.degree = len(problem.sample), problem.m, problem.degree
        self.delta, self.draws, self.rng = delta, draws, rng
        self.fit = problem.fit(rng)
        #: The kernels of the family if it is a list, and else that of the minimiser alone.
        self.kernels: KernelClass = problem.kernels or self.fit.rule.on(problem.sample)
        self.range = value_range(self.kernels, problem.range, diameter, needed=self.needs_range)
        if problem.kernels is None and self.kernels.uses_metric:
            # The family's other rules reach larger losses than its minimiser does.
            self.range = diameter_range(problem.sample, diameter, needed=self.needs_range)
        #: What this sample needed beyond the plain method, as `Bound.method` reports it.
        self.corrections: set[str] = set()
        self.reasons = list(self.range.reasons)
        if isinstance(family, FiniteFamily) and not family.independent:
            self.reasons.append("the candidates were not declared independent of the sample")
        if not self.fit.exact:
            self.reasons.append(
                f"the minimiser comes from a local search, and may not be the best: {USE_CERTIFY}"
            )

    @classmethod
    def check(cls, problem: Problem, delta: float, draws: int | None) -> None:
        """Refuse what this method cannot bound, before any work is done."""
        if cls.needs_list and problem.kernels is None:
            raise TypeError(
                f"{cls.name!r} needs a finite list of Candidates or Kernels, not "
                f"{family_name(problem.family)}: list fits to other rows, take a grid as "
                "Intervals(K).on_grid(points) does, or use 'rademacher'"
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

    def shuffled_rows(self) -> Ints | None:
        """A random order of the rows if they are evidently in some other order, else None.

        The half-sample tuples join rows by position, so in a sorted table they are not independent.
        """
        if self.degree == 1 or not evidently_ordered(self.problem.sample):
            return None
        self.corrections.add("shuffled")
        return self.rng.permutation(self.n)


def method_name(base: str, *corrections: set[str]) -> str:
    """The name of a method with its corrections, such as "jackknife+remainder"."""
    return "+".join([base, *sorted(set().union(*corrections))])


def largest_sum(terms: dict[str, Floats]) -> Terms:
    """The terms of the candidate whose terms have the largest sum."""
    worst = np.sum(list(terms.values()), axis=0).argmax()
    return {name: float(values[worst]) for name, values in terms.items()}


def count_cells(problem: Problem) -> int:
    """K, the most cells of any rule in the family. A family without cells counts as one."""
    family = problem.family
    if isinstance(family, FiniteFamily) and lacks_n_cells(family):
        return max(cells_of(rule, problem.sample) for rule in family.rule_list)
    return getattr(family, "n_cells", 1)


def lacks_n_cells(family: Family) -> bool:
    """Whether this is a list of functions, whose number of cells was not declared."""
    return getattr(family, "n_cells", 1) is None


def cells_of(rule: Partition, sample: Sample) -> int:
    """A rule's number of cells. A function does not say, so its cells are counted on the sample."""
    return rule.n_cells or len(np.unique(rule.label_sample(sample)))


def family_name(family: Family) -> str:
    """How a family reads in a table: its repr, unless that is only an address."""
    plain = type(family).__repr__ is object.__repr__
    return type(family).__name__ if plain else repr(family)
