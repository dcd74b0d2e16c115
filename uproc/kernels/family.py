"""What the minimiser, the complexities and the bounds ask of any family of rules."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from uproc._checks import Floats, Signs
from uproc._results import Fit, MetricLike
from uproc.kernels.kernel_class import KernelClass
from uproc.pairs.chosen import Tuples
from uproc.pairs.sample import Sample


class RuleFamily(ABC):
    """A family of partitions or of kernels. Other modules reach its hooks through `Problem`."""

    # Whether a search may draw random numbers.
    _random = True

    @property
    def _kernel_degree(self) -> int:
        return 2

    @property
    def _kernel_range(self) -> tuple[float, float] | None:
        return None

    def _check_family(self) -> None:
        """Refuse a user's subclass that lacks something."""
        return None

    @abstractmethod
    def _metric(self, given: MetricLike | None) -> MetricLike | None:
        """The metric to use, where the caller gave this one; None for kernels."""

    @abstractmethod
    def _fit_sample(self, sample: Sample, rng: np.random.Generator, tuples: Tuples | None) -> Fit:
        """The rule whose kernel has the least mean over all tuples, or over these."""

    def _fit_quickly(self, X: object, metric: MetricLike | None) -> Fit | None:
        """The fit on all pairs of an unchecked X, where a family has a shortcut that checks it."""
        return None

    @abstractmethod
    def _fitted_kernel(self, fit: Fit, sample: Sample) -> KernelClass:
        """The kernel of a fit that was made on this sample."""

    def _suprema(
        self, sample: Sample, signs: Signs, over: str, rng: np.random.Generator
    ) -> tuple[Floats, bool]:
        """`Problem.suprema`, for a family that is no finite list."""
        raise NotImplementedError

    def _kernel_class(self, sample: Sample) -> KernelClass | None:
        """The kernels of a finite list."""
        return None

    @property
    def _key(self) -> Hashable | None:
        by_value = type(self).__hash__ not in (None, object.__hash__)
        try:
            return self if by_value and hash(self) is not None else None
        except TypeError:  # A frozen dataclass with a list or an array in it.
            return None


@dataclass(frozen=True)
class Problem:
    """A family on a checked sample."""

    family: RuleFamily
    sample: Sample

    def __post_init__(self) -> None:
        check_size(len(self.sample), self.degree)

    @property
    def range(self) -> tuple[float, float] | None:
        """The declared bounds on the family's kernels. Partitions declare none."""
        return self.family._kernel_range

    @property
    def degree(self) -> int:
        """The degree k of the family's kernels."""
        return self.family._kernel_degree

    @property
    def m(self) -> int:
        """The number of half-sample tuples, ⌊n/k⌋."""
        return len(self.sample) // self.degree

    @cached_property
    def kernels(self) -> KernelClass | None:
        """The family's kernels if it is a finite list, else None."""
        return self.family._kernel_class(self.sample)

    def fit(self, rng: np.random.Generator, tuples: Tuples | None = None) -> Fit:
        """The minimiser over all tuples, or over these."""
        return self.family._fit_sample(self.sample, rng, tuples)

    def kernel_of(self, fit: Fit) -> KernelClass:
        """The kernel of the minimiser, as a class of one."""
        return self.family._fitted_kernel(fit, self.sample)

    def suprema(self, signs: Signs, over: str, rng: np.random.Generator) -> tuple[Floats, bool]:
        """For each draw, the supremum of `KernelClass.suprema`; and whether all are exact."""
        if self.kernels is not None:
            return self.kernels.suprema(signs, over), True
        return self.family._suprema(self.sample, signs, over, rng)


def as_rule_family(family: object, name: str = "family") -> RuleFamily:
    """Check an argument that must be a family, of partitions or of kernels."""
    if not isinstance(family, RuleFamily):
        given = family.__name__ + " itself" if isinstance(family, type) else type(family).__name__
        raise TypeError(
            f"{name} must be a family, such as Intervals(2), Candidates([...]) or Kernels([...]), "
            f"not {given}"
        )
    family._check_family()
    return family


def check_size(n: int, degree: int) -> None:
    """Refuse a sample that holds no tuple."""
    if n < degree:
        raise ValueError(
            f"a kernel of degree {degree} needs at least {degree} points, but X has {n}"
        )


def family_degree(family: RuleFamily) -> int:
    """The degree of the family's kernels."""
    return family._kernel_degree


def family_key(family: RuleFamily) -> Hashable | None:
    """A cache key, equal for families that always hold the same rules; None where not known."""
    return family._key


def family_metric(family: RuleFamily, given: MetricLike | None) -> MetricLike | None:
    """The metric that was given, else the family's default. Kernels have none."""
    return family._metric(given)


def fit_quickly(family: object, X: object, metric: MetricLike | None) -> Fit | None:
    """The same fit as `Problem.fit` gives, if the family has a shortcut for this X; else None."""
    return family._fit_quickly(X, metric) if isinstance(family, RuleFamily) else None


def searches_at_random(family: RuleFamily) -> bool:
    """Whether the family's search may draw random numbers."""
    return family._random
