"""The interface between a distribution and the formulas for its risks under one metric."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from uproc._checks import Floats
from uproc.families.base import Family
from uproc.partitions import Partition
from uproc.partitions.rules import Rules

# The mean of a kernel, the variance ζ₁ of its projection, and its mean square.
KernelMoments: TypeAlias = tuple[float, float, float]
# A mixture: the weight and the distribution of each part.
Parts: TypeAlias = Sequence[tuple[float, Any]]


class Solver(ABC):
    """Exact answers for one distribution and one metric."""

    #: The families whose optimum is known, in the words of the refusal.
    searchable: str

    @abstractmethod
    def risks(self, rules: Rules) -> Floats:
        """W of each rule."""

    @abstractmethod
    def conditional_risks(self, rules: Rules, points: Floats) -> Floats:
        """E h(x, X'), with a row for each rule and a column for each point."""

    @abstractmethod
    def moments(self, rule: Partition, reference: Partition | None) -> KernelMoments:
        """The moments of h_rule, or of h_rule − h_reference."""

    @abstractmethod
    def difference(self, rule: Partition, reference: Partition) -> float:
        """W(rule) − W(reference), from the pairs on which the two disagree."""

    def search(self, family: Family, rng: np.random.Generator) -> tuple[Partition, bool]:
        """The best partition of a family other than `Candidates`, and whether that is proved."""
        raise NotImplementedError(
            f"the optimum over {family!r} is not known for this distribution, only over "
            f"{self.searchable}: list some partitions as Candidates, or compare them with "
            "estimate_risk; Numerical(distribution) searches any family"
        )


def not_exact(what: str) -> NotImplementedError:
    """The refusal of every exact method."""
    return NotImplementedError(
        f"{what}: use estimate_risk, which simulates, or Numerical(distribution)"
    )


def pair_signs(labels: np.ndarray, reference: np.ndarray | None = None) -> Floats:
    """For each two pieces, 1{they share a cell} less the same under the reference."""
    signs: Floats = (labels[:, None] == labels).astype(np.float64)
    return signs if reference is None else signs - (reference[:, None] == reference)
