"""The quadrature of partitions: a U-statistic whose units are the scrambles.

Each scramble is an unbiased copy of the distribution, so the pairs between two of them give an
unbiased risk. Pairs within one would not: its points repel each other, and meet themselves.
"""

import math

import numpy as np

from uproc._checks import Floats
from uproc.core.rule import RuleList
from uproc.distributions.population import PopulationSolver
from uproc.partitions import Partition


class CellQuadrature(PopulationSolver):
    """The groups of points are the scrambles."""

    def risks(self, rules: RuleList[Partition]) -> Floats:
        """The mean over the pairs of scrambles."""
        return np.array([value for value, _ in self.estimates(rules, None)])

    def difference(self, rule: Partition, reference: Partition) -> float:
        """From the points that changed cell."""
        return _jackknife(self._changes(rule, reference))[0]

    def estimates(
        self, rules: RuleList[Partition], reference: Partition | None
    ) -> list[tuple[float, float]]:
        """Each risk, or its difference from the reference's, with its standard error."""
        if reference is None:
            return [_jackknife(self._totals(rule)) for rule in rules]
        return [_jackknife(self._changes(rule, reference)) for rule in rules]


def _jackknife(sums: Floats) -> tuple[float, float]:
    """The estimate and its standard error, from each scramble's sum over its pairs with others."""
    count, total = len(sums), sums.sum()
    without = (total - 2 * sums) * count**2 / ((count - 1) * (count - 2))
    return float(total * count / (count - 1)), math.sqrt((count - 1) * without.var())
