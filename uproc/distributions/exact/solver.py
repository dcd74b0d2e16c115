"""The interface between a distribution and the formulas for its risks."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from uproc._checks import Floats
from uproc.core.family import Family
from uproc.core.rule import RuleList
from uproc.kernels.kernel import Kernel
from uproc.partitions import Partition

# The mean of a kernel, the variance ζ₁ of its projection, and its mean square.
KernelMoments: TypeAlias = tuple[float, float, float]
# A mixture: the weight and the distribution of each part.
Parts: TypeAlias = Sequence[tuple[float, Any]]
Many = TypeVar("Many")
One = TypeVar("One")


class RuleSolver(ABC, Generic[Many, One]):
    """The answers of one distribution, for partitions under one metric or for kernels."""

    #: The families whose optimum is known, in the words of the refusal.
    searchable: str
    #: Whether a `difference` costs less than a risk.
    cheap_differences = False

    @abstractmethod
    def risks(self, rules: Many) -> Floats:
        """W of each rule."""

    @abstractmethod
    def conditional_risks(self, rules: Many, points: Floats) -> Floats:
        """E h(x, X'), with a row for each rule and a column for each point."""

    @abstractmethod
    def moments(self, rule: One, reference: One | None) -> KernelMoments:
        """The moments of h_rule, or of h_rule − h_reference."""

    @abstractmethod
    def difference(self, rule: One, reference: One) -> float:
        """W(rule) − W(reference), from the pairs on which the two disagree."""

    @abstractmethod
    def optimum(self, family: Any, seed: int) -> tuple[One, float, bool]:
        """The best rule of a family that is no list, its risk, and whether it is proved best."""

    def projection_variance(self, rule: One, reference: One) -> float:
        """ζ₁ of h_rule − h_reference, which may cost less than all the `moments`."""
        return self.moments(rule, reference)[1]

    def unknown_optimum(self, family: object) -> NotImplementedError:
        """The refusal of a family that is not `searchable`."""
        return NotImplementedError(
            f"the optimum over {family!r} is not known for this distribution, only over "
            f"{self.searchable}: list some partitions as Candidates, or compare them with "
            "estimate_risk; Numerical(distribution) searches any family"
        )


class Solver(RuleSolver[RuleList[Partition], Partition]):
    """The answers for partitions."""

    def optimum(self, family: Family, seed: int) -> tuple[Partition, float, bool]:
        """The result of `search`, with its risk."""
        rule, exact = self.search(family, np.random.default_rng(seed))
        return rule, float(self.risks(RuleList([rule], many=False))[0]), exact

    def search(self, family: Family, rng: np.random.Generator) -> tuple[Partition, bool]:
        """The best partition of a family other than `Candidates`, and whether that is proved."""
        raise self.unknown_optimum(family)


KernelSolver: TypeAlias = RuleSolver[RuleList[Kernel], Kernel]


def not_exact(what: str) -> NotImplementedError:
    """The refusal of every exact method."""
    return NotImplementedError(
        f"{what}: use estimate_risk, which simulates, or Numerical(distribution)"
    )


def pair_signs(labels: np.ndarray, reference: np.ndarray | None = None) -> Floats:
    """For each two pieces, 1{they share a cell} less the same under the reference."""
    signs: Floats = (labels[:, None] == labels).astype(np.float64)
    return signs if reference is None else signs - (reference[:, None] == reference)
