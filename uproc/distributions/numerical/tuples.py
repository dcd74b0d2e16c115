"""The quadrature of kernels, on a fixed set of tuples.

Each argument of the kernel has its own nodes. Scramble r of each is matched with scramble r of the
others by random permutations, so every node is used equally often, and the scrambles give
independent estimates. A score needs no matching: sorting gives its sum over all those pairs.
"""

import math

import numpy as np

from uproc._checks import Floats
from uproc.arguments import problem_on
from uproc.core.family import Family
from uproc.core.objective import Objective
from uproc.core.rule import RuleList
from uproc.distributions.exact.finite_kernels import FiniteKernelSolver
from uproc.distributions.exact.solver import KernelMoments, KernelSolver
from uproc.distributions.numerical.nodes import SCRAMBLES, Nodes, check_tail
from uproc.kernels.function import FunctionKernel
from uproc.kernels.kernel import Kernel, each_on
from uproc.pairs.metrics import as_metric
from uproc.pairs.sample import Sample, slices
from uproc.ranking import LinearScores, Score
from uproc.ranking.discordance import row_losses
from uproc.ranking.score import RankingLoss

#: The number of tuples that begin with each node.
ROUNDS = 8


class TupleQuadrature(KernelSolver):
    """Arrays over the tuples have the shape (scramble, round, first node)."""

    def __init__(self, places: list[Nodes], seed: int) -> None:
        points, self._masses = map(np.concatenate, zip(*places, strict=True))
        self._sample, self._size = Sample(points, as_metric(None)), len(places[0].masses)
        self._rows = np.arange(len(points)).reshape(len(places), SCRAMBLES, -1)
        tuples = np.repeat(self._rows[:, :, None], ROUNDS, axis=2)
        tuples[1:] = np.random.default_rng(seed).permuted(tuples[1:], axis=-1)
        weights = self._masses[tuples].prod(axis=0)
        self._tuples = tuple(rows.ravel() for rows in tuples)
        self._weights = weights / weights.sum(axis=(1, 2), keepdims=True)
        # The scores' projections, and their optimum, need only one set of weighted points.
        self._atoms = FiniteKernelSolver(points, self._masses / len(places))

    def estimates(
        self, rules: RuleList[Kernel], reference: Kernel | None
    ) -> list[tuple[float, float]]:
        """Each risk, or its difference from the reference's, with its standard error."""
        base = 0.0 if reference is None else self._means(reference.on(self._sample))
        means = [self._means(kernel) - base for kernel in each_on(rules, self._sample)]
        return [(each.mean(), each.std(ddof=1) / math.sqrt(SCRAMBLES)) for each in means]

    def risks(self, rules: RuleList[Kernel]) -> Floats:
        """The mean over the scrambles."""
        return np.array([value for value, _ in self.estimates(rules, None)])

    def difference(self, rule: Kernel, reference: Kernel) -> float:
        """On the same tuples."""
        return self.estimates(RuleList([rule], many=False), reference)[0][0]

    def conditional_risks(self, rules: RuleList[Kernel], points: Floats) -> Floats:
        """Each point takes the first place in one round of the tuples."""
        if all(isinstance(rule, Score) for rule in rules):
            return self._atoms.conditional_risks(rules, points)
        joint = Sample(np.concatenate([self._sample.points, points]), self._sample.metric)
        others = [rows.reshape(self._weights.shape)[:, 0].ravel() for rows in self._tuples[1:]]
        weights = self._masses[others].prod(axis=0)
        weights, out = weights / weights.sum(), np.zeros((len(rules), len(points)))
        for row, kernel in zip(out, each_on(rules, joint), strict=True):
            for index in range(len(points)):
                for part in slices(self._size, kernel.batch):
                    own = np.full(part.stop - part.start, len(self._sample) + index)
                    values = kernel.checked((own, *(rows[part] for rows in others)))
                    row[index] += (values * weights[part]).sum()
        return out

    def moments(self, rule: Kernel, reference: Kernel | None) -> KernelMoments:
        """ζ₁ is the covariance of two tuples that begin with the same node."""
        values = self._values(rule.on(self._sample))
        if reference is not None:
            values -= self._values(reference.on(self._sample))
        mean, square = (float((self._weights * x).sum()) / SCRAMBLES for x in (values, values**2))
        if isinstance(rule, Score) and isinstance(reference, Score | None):
            return mean, self._atoms.projection_variance(rule, reference), square
        first = self._masses[self._rows[0]]
        centred = (values - mean) * self._weights * (ROUNDS / SCRAMBLES) / first[:, None]
        products = centred.sum(axis=1) ** 2 - (centred**2).sum(axis=1)
        return mean, float((first * products).sum()) / (ROUNDS * (ROUNDS - 1)), square

    def optimum(self, family: Family, seed: int) -> tuple[Kernel, float, bool]:
        """The family's own search, on the tuples; for scores, on all pairs."""
        if isinstance(family, LinearScores):
            rule = self._atoms.optimum(family, seed)[0]
        else:
            listed = self._tuples, self._weights.ravel() / SCRAMBLES
            objective = Objective(self._sample, listed=listed, is_reference=True)
            rule = problem_on(family, self._sample).search(objective, np.random.default_rng(seed))[
                0
            ]
        return rule, float(self.risks(RuleList([rule], many=False))[0]), False

    def _values(self, kernel: FunctionKernel) -> Floats:
        values = np.ravel(next(kernel.values(self._tuples)))
        if kernel.range is None:
            check_tail(values[:: ROUNDS + 1], kernel.name)
        return values.reshape(self._weights.shape)

    def _means(self, kernel: FunctionKernel) -> Floats:
        """The estimate of each scramble."""
        if not isinstance(kernel, RankingLoss):
            return np.asarray((self._values(kernel) * self._weights).sum(axis=(1, 2)))
        means = []
        for first, second in zip(*self._rows, strict=True):
            rows, masses = np.concatenate([first, second]), self._masses * SCRAMBLES
            drawn = np.concatenate([np.zeros(len(first)), masses[second]])
            losses = row_losses(kernel.scores[rows], kernel.responses[rows], drawn)
            means.append((masses[first] * losses[: len(first)]).sum())
        return np.array(means)
