"""What every way of bounding the minimiser's risk has in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from uproc._checks import Floats, as_number
from uproc._results import Fit
from uproc.families import Candidates, Family
from uproc.minimize import fit_sample
from uproc.pairs.diameter import largest_dissimilarity
from uproc.pairs.sample import Sample
from uproc.partitions.base import label_sample
from uproc.partitions.kernel_class import KernelClass
from uproc.partitions.rules import as_rules

Terms = dict[str, float]


@dataclass(frozen=True)
class Setting:
    """A sample, the bound B on its dissimilarity, and why these two can give only an estimate."""

    sample: Sample
    diameter: float
    reasons: list[str]


def as_setting(sample: Sample, diameter: float | None, *, needs_diameter: bool) -> Setting:
    """Check `diameter` against the sample, or let the largest dissimilarity stand in for it."""
    reasons = []
    if sample.metric.fitted:
        reasons.append(f"the metric {sample.metric.spec!r} was fitted to the same sample")
    if not needs_diameter and diameter in (None, np.inf):
        return Setting(sample, np.inf, reasons)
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
    return Setting(sample, largest if given is None else given, reasons)


class Method(ABC):
    """One family on one sample, with bounds that each hold with probability 1 − δ."""

    name: ClassVar[str]
    #: What it gives when `reasons` is empty.
    guarantee: ClassVar[str] = "finite-sample"
    needs_diameter: ClassVar[bool] = True
    needs_candidates: ClassVar[bool] = False
    least_points: ClassVar[int] = 2

    def __init__(
        self,
        setting: Setting,
        family: Family,
        delta: float,
        draws: int | None,
        rng: np.random.Generator,
    ) -> None:
        self.sample, self.diameter, self.n = setting.sample, setting.diameter, len(setting.sample)
        self.family, self.delta, self.draws, self.rng = family, delta, draws, rng
        self.fit: Fit = fit_sample(self.sample, family, rng)
        self.reasons = fit_reasons(family, self.fit)

    @classmethod
    def check(cls, sample: Sample, family: Family) -> None:
        """Refuse what this method cannot bound, before any work is done."""
        if cls.needs_candidates and not isinstance(family, Candidates):
            raise TypeError(
                f"{cls.name!r} needs a finite list of Candidates, not {family_name(family)}: "
                "try Intervals(K).on_grid(points), or 'rademacher'"
            )
        if len(sample) < cls.least_points:
            raise ValueError(
                f"{cls.name!r} needs at least {cls.least_points} points, but X has {len(sample)}"
            )

    @abstractmethod
    def margin(self) -> float:
        """What to add to W_n(P̂) to bound W(P̂)."""

    @abstractmethod
    def excess(self) -> Terms:
        """The parts of the bound on the excess risk."""

    def penalty(self) -> float:
        """What model selection adds to W_n(P̂)."""
        return self.margin()

    def kernels(self) -> KernelClass:
        """The kernels of the family, for a method that `needs_candidates`."""
        return KernelClass([(self.sample, as_rules(self.family))], many=True)


def largest_sum(terms: dict[str, Floats]) -> Terms:
    """The terms of the candidate whose terms have the largest sum."""
    worst = np.sum(list(terms.values()), axis=0).argmax()
    return {name: float(values[worst]) for name, values in terms.items()}


def fit_reasons(family: Family, fit: Fit) -> list[str]:
    """Why the family or its search gives only an estimate."""
    reasons = []
    if isinstance(family, Candidates) and not family.independent:
        reasons.append("the candidates were not declared independent of the sample")
    if not fit.exact:
        reasons.append("the minimiser comes from a local search, and may not be the best")
    return reasons


def count_cells(family: Family, sample: Sample) -> int:
    """K. Candidates that are functions do not say, so their cells are counted on the sample."""
    if family.n_cells is None and isinstance(family, Candidates):
        return max(rule.n_cells or len(np.unique(label_sample(rule, sample))) for rule in family)
    return family.n_cells


def family_name(family: Family) -> str:
    """How a family reads in a table: its repr, unless that is only an address."""
    plain = type(family).__repr__ is object.__repr__
    return type(family).__name__ if plain else repr(family)
