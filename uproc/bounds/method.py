"""What every way of bounding the minimiser's risk has in common."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from uproc._checks import Floats
from uproc.arguments import of_partitions
from uproc.bounds.diagnostics import evidently_ordered
from uproc.bounds.ranges import ValueRange, kernel_range
from uproc.core.family import Family, FiniteFamily
from uproc.core.fit import Fit
from uproc.core.kernel_class import KernelClass
from uproc.core.problem import Problem
from uproc.families import Candidates
from uproc.pairs.sample import Sample
from uproc.partitions.base import Partition

Terms = dict[str, float]


class Method(ABC):
    """One family on one sample, with bounds that each hold with probability 1 − δ.

    `diameter` is the range that partitions have on this sample. Kernels bring their own.
    """

    name: ClassVar[str]
    #: What it gives when `reasons` is empty.
    guarantee: ClassVar[str] = "finite-sample"
    needs_range: ClassVar[bool] = True
    needs_list: ClassVar[bool] = False
    #: Whether it takes row i and row i + m for independent, which needs a random order.
    pairs_by_position: ClassVar[bool] = True
    #: The formula needs this many disjoint tuples, and this many points more.
    least_tuples, spare_points = 1, 0
    #: The Monte Carlo error of the complexity, once it has been drawn.
    complexity_stderr = 0.0
    #: The corrections to a normal approximation that the sample needed.
    corrections: frozenset[str] = frozenset()

    def __init__(
        self,
        problem: Problem,
        diameter: ValueRange | None,
        delta: float,
        draws: int | None,
        rng: np.random.Generator,
    ) -> None:
        self.problem = problem
        self.n, self.m, self.degree = len(problem.sample), problem.m, problem.degree
        self.delta, self.draws, self.rng = delta, draws, rng
        self.fit = problem.fit(rng)
        self.range = diameter or kernel_range(
            problem.kernels or self.fit.rule.on(problem.sample), needed=self.needs_range
        )
        self.reasons = [*self.range.reasons, *fit_reasons(problem.family, self.fit)]
        if self.pairs_by_position and evidently_ordered(problem.sample):
            self.reasons.append(
                "the rows are evidently in some order, but this bound pairs them by position: "
                "shuffle them, as X[rng.permutation(len(X))] does"
            )

    @classmethod
    def check(cls, problem: Problem, delta: float, draws: int | None) -> None:
        """Refuse what this method cannot bound, before any work is done."""
        if cls.needs_list and problem.kernels is None:
            kind, example = "Kernels", "Kernels([fit, ...], independent=True) of fits on other rows"
            if of_partitions(problem.family):
                kind, example = "Candidates", "Intervals(K).on_grid(points)"
            raise TypeError(
                f"{cls.name!r} needs a finite list of {kind}, not "
                f"{family_name(problem.family)}: try {example}, or 'rademacher'"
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


def fit_reasons(family: Family, fit: Fit) -> list[str]:
    """Why the family or its search gives only an estimate."""
    reasons = []
    if isinstance(family, FiniteFamily) and not family.independent:
        reasons.append("the candidates were not declared independent of the sample")
    if not fit.exact:
        reasons.append("the minimiser comes from a local search, and may not be the best")
    return reasons


def count_cells(problem: Problem) -> int:
    """K, the most cells of any rule in the family. A kernel counts as one cell."""
    family, sample = problem.family, problem.sample
    if isinstance(family, Candidates) and family.n_cells is None:
        return max(cells_of(rule, sample) for rule in family)
    return family.n_cells if of_partitions(family) else 1


def cells_of(rule: Partition, sample: Sample) -> int:
    """A rule's number of cells. A function does not say, so its cells are counted on the sample."""
    return rule.n_cells or len(np.unique(rule.label_sample(sample)))


def family_name(family: Family) -> str:
    """How a family reads in a table: its repr, unless that is only an address."""
    plain = type(family).__repr__ is object.__repr__
    return type(family).__name__ if plain else repr(family)
