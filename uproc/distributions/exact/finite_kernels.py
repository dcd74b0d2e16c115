"""The truth of kernels on finitely many points."""

import numpy as np

from uproc._checks import Floats
from uproc.arguments import problem_on
from uproc.core.family import Family
from uproc.core.objective import Objective
from uproc.core.rule import RuleList
from uproc.distributions.exact.solver import KernelMoments, KernelSolver
from uproc.kernels.kernel import Kernel, each_on
from uproc.pairs.chosen import all_draws
from uproc.pairs.metrics import as_metric
from uproc.pairs.sample import Sample


class FiniteKernelSolver(KernelSolver):
    """Sums over all tuples of the points, in which a point may repeat."""

    def __init__(self, points: Floats, mass: Floats) -> None:
        self._atoms, self._mass = Sample(points, as_metric(None)), mass

    def risks(self, rules: RuleList[Kernel]) -> Floats:
        """The weighted sum over all tuples."""
        return rules.on(self._atoms).expectations(self._mass)

    def conditional_risks(self, rules: RuleList[Kernel], points: Floats) -> Floats:
        """The points join the atoms, with no mass."""
        joint = Sample(np.concatenate([points, self._atoms.points]), self._atoms.metric)
        mass, rows = np.concatenate([np.zeros(len(points)), self._mass]), np.arange(len(points))
        return np.array(
            [each.conditional_expectations(rows, mass) for each in each_on(rules, joint)]
        )

    def moments(self, rule: Kernel, reference: Kernel | None) -> KernelMoments:
        """The mean square takes a sum over all tuples, even for a score."""
        given, square = self._given(rule, reference), 0.0
        own = rule.on(self._atoms)
        other = reference.on(self._atoms) if reference else None
        own.check_draws(self._mass)
        for tuples, chance in all_draws(self._mass, rule.degree, own.batch):
            values = own.checked(tuples) - (other.checked(tuples) if other else 0.0)
            square += float((chance * values**2).sum())
        mean = float(self._mass @ given)
        return mean, float(self._mass @ (given - mean) ** 2), square

    def projection_variance(self, rule: Kernel, reference: Kernel | None) -> float:
        """For scores this needs only sorting."""
        given = self._given(rule, reference)
        return float(self._mass @ (given - self._mass @ given) ** 2)

    def difference(self, rule: Kernel, reference: Kernel) -> float:
        """The mean of the difference of the conditional risks."""
        return float(self._mass @ self._given(rule, reference))

    def optimum(self, family: Family, seed: int) -> tuple[Kernel, float, bool]:
        """The family's own search."""
        objective = Objective(self._atoms, self._mass, is_reference=True)
        rule, exact = problem_on(family, self._atoms).search(objective, np.random.default_rng(seed))
        return rule, float(objective.total(rule)), exact

    def _given(self, rule: Kernel, reference: Kernel | None) -> Floats:
        """E[h − h_reference | X] at each atom."""
        rows = np.arange(len(self._mass))
        given = rule.on(self._atoms).conditional_expectations(rows, self._mass)
        return given if reference is None else given - self._given(reference, None)
