"""The quadrature of kernels that are given as functions."""

from dataclasses import replace
from typing import Any

import numpy as np

from uproc._checks import Floats
from uproc.arguments import problem_on
from uproc.core.family import Family
from uproc.core.objective import Objective
from uproc.core.rule import RuleList
from uproc.kernels.function import FunctionKernel
from uproc.kernels.kernel import Kernel, each_on
from uproc.pairs.chosen import Tuples
from uproc.pairs.metrics import Metric
from uproc.pairs.sample import Sample, slices
from uproc.truth.cache import metric_key, remembered
from uproc.truth.finite import FiniteKernelSolver
from uproc.truth.nodes import check_tail, lay_tuples
from uproc.truth.quadrature import EVALUATED, SCRAMBLES, Quadrature
from uproc.truth.solver import Described, Moments, Reference

_MOST_COORDINATES = 2**25
# The number of tuples that share a first point, in the estimate of ζ₁.
_SHARING = 4


class TupleQuadrature(Quadrature):
    """Each scramble has its own tuples, as many as `points` where memory allows.

    Arrays of rows and of masses have the shape (argument, scramble, tuple).
    """

    rules_may_change = True

    def __init__(self, numerical: Described, metric: Metric, degree: int) -> None:
        super().__init__(numerical, metric)
        self._degree, self._dimension, self.linear_error = degree, numerical._dimension, degree
        self.key = metric_key(metric) and (self._nodes_key, metric_key(metric), type(self), degree)

    def replicates(self, rules: RuleList[Kernel], reference: Reference | None) -> Floats:
        """The weighted mean of each kernel in each scramble."""
        if reference is None:
            return self._means(rules)
        other = replace(rules, rules=[reference.rule])
        baseline = remembered((self.key, "replicates", other.key), lambda: self._means(other))
        return np.asarray(self._means(rules) - baseline)

    def conditional_risks(self, rules: RuleList[Kernel], points: Floats) -> Floats:
        """Each point takes the first place in `points` of the tuples."""
        sample, masses = self._nodes()
        first = slice(self.points // SCRAMBLES)
        weights = masses[1:, :, first].prod(axis=0).ravel()
        others = sample.points[_rows(masses)[1:, :, first].ravel()]
        joint = Sample(np.concatenate([others, points]), self._metric)
        rows = np.arange(len(others)).reshape(self._degree - 1, -1)
        out = np.zeros((len(rules), len(points)))
        for row, kernel in zip(out, each_on(rules, joint), strict=True):
            for index in range(len(points)):
                for part in slices(len(weights), kernel.batch):
                    own = np.full(part.stop - part.start, len(others) + index)
                    row[index] += (kernel.checked((own, *rows[:, part])) * weights[part]).sum()
        return np.asarray(out / weights.sum())

    def moments(self, rule: Kernel, reference: Kernel | None) -> Moments:
        """The mean and the mean square on the tuples."""
        masses = self._nodes()[1]
        values, weights = self._differences(rule, reference, _rows(masses)), _weights(masses)
        mean, square = (float((weights * each).sum()) / SCRAMBLES for each in (values, values**2))
        return mean, self.projection_variance(rule, reference), square

    def projection_variance(self, rule: Kernel, reference: Kernel | None) -> float:
        """ζ₁ is the covariance of two tuples that share their first point and no other."""
        masses = self._nodes()[1]
        rows, rng = _rows(masses), self.stream(0, 1)
        values, weights = [], []
        for _ in range(_SHARING):
            values.append(self._differences(rule, reference, rows))
            others = masses.ravel()[rows[1:]].prod(axis=0)
            weights.append(others / others.mean())
            rows = np.concatenate([rows[:1], rng.permuted(rows[1:], axis=-1)])
        mean = (_weights(masses) * values[0]).sum() / SCRAMBLES
        centred = (np.array(values) - mean) * weights
        products = centred.sum(axis=0) ** 2 - (centred**2).sum(axis=0)
        return float((masses[0] * products).sum()) / (SCRAMBLES * _SHARING * (_SHARING - 1))

    def search_nodes(
        self, family: Family, scrambles: range, points: int, rng: np.random.Generator
    ) -> Any:
        """The family's own search, on the tuples."""
        sample, masses = self._make_tuples(
            scrambles, self._tuples_per_scramble(points // len(scrambles))
        )
        return problem_on(family, sample).search(self._objective(sample, masses), rng)[0]

    def _objective(self, sample: Sample, masses: Floats) -> Objective:
        listed = _tuples(_rows(masses)), _weights(masses).ravel() / masses.shape[1]
        return Objective(sample, listed=listed, is_reference=True)

    def _tuples_per_scramble(self, points: int) -> int:
        """A scramble of this many points gets up to 8 times as many tuples, if memory allows."""
        room = _MOST_COORDINATES // (self.points * self._dimension * self._degree)
        return int(points * min(SCRAMBLES, 2 ** max(room.bit_length() - 1, 0)))

    def _make_tuples(self, scrambles: range, count: int) -> tuple[Sample, Floats]:
        law, degree = self._distribution, self._degree
        made = [lay_tuples(law, count, self.stream(each), degree) for each in scrambles]
        points, masses = (np.stack(arrays, axis=1) for arrays in zip(*made, strict=True))
        return Sample(points.reshape(masses.size, -1), self._metric), masses

    def _nodes(self) -> tuple[Sample, Floats]:
        def make() -> tuple[Floats, Floats]:
            sample, masses = self._make_tuples(EVALUATED, count)
            return sample.points, masses

        count = self._tuples_per_scramble(self.points // SCRAMBLES)
        points, masses = remembered((self._nodes_key, "tuples", self._degree, count), make)
        return Sample(points, self._metric), masses

    def _values(self, kernel: FunctionKernel, rows: Any) -> Floats:
        values = np.ravel(next(kernel.values(_tuples(rows))))
        if kernel.range is None:
            check_tail(values[:: max(len(values) // self.points, 1) | 1], kernel.name)
        return values.reshape(rows.shape[1:])

    def _differences(self, rule: Kernel, reference: Kernel | None, rows: Any) -> Floats:
        sample = self._nodes()[0]
        values = self._values(rule.on(sample), rows)
        return values if reference is None else values - self._values(reference.on(sample), rows)

    def _means(self, rules: RuleList[Kernel]) -> Floats:
        sample, masses = self._nodes()
        rows, weights = _rows(masses), _weights(masses)
        kernels = each_on(rules, sample)
        return np.array([(self._values(kernel, rows) * weights).sum(axis=1) for kernel in kernels])


class CompleteQuadrature(TupleQuadrature):
    """For kernels of one row, and those of pairs with fast sums: all pairs of a scramble count."""

    def conditional_risks(self, rules: RuleList[Kernel], points: Floats) -> Floats:
        """Each point meets all the nodes."""
        return self._pooled().conditional_risks(rules, points)

    def projection_variance(self, rule: Kernel, reference: Kernel | None) -> float:
        """The variance of the conditional risks of the nodes."""
        return self._pooled().projection_variance(rule, reference)

    def _pooled(self) -> FiniteKernelSolver:
        sample, masses = self._nodes()
        return FiniteKernelSolver(sample, masses.ravel() / masses.sum())

    def _objective(self, sample: Sample, masses: Floats) -> Objective:
        return Objective(sample, masses.ravel() / masses.sum(), is_reference=True)

    def _tuples_per_scramble(self, points: int) -> int:
        return points

    def _means(self, rules: RuleList[Kernel]) -> Floats:
        if self._degree == 1:
            return super()._means(rules)
        (sample, masses), means = self._nodes(), np.empty((len(rules), SCRAMBLES))
        first = np.arange(masses.shape[2])
        for scramble, rows in enumerate(_rows(masses).swapaxes(0, 1)):
            own, other = masses[:, scramble]
            drawn = np.concatenate([np.zeros(len(own)), other])
            kernels = each_on(rules, Sample(sample.points[rows.ravel()], self._metric))
            given = np.array([each.conditional_expectations(first, drawn) for each in kernels])
            means[:, scramble] = (given * own).sum(axis=1)
        return means


def _rows(masses: Floats) -> Any:
    """The row of the sample that holds each of these masses."""
    return np.arange(masses.size).reshape(masses.shape)


def _tuples(rows: Any) -> Tuples:
    return tuple(rows.reshape(len(rows), -1))


def _weights(masses: Floats) -> Floats:
    """The weight of each tuple. Those of a scramble sum to 1."""
    products = masses.prod(axis=0)
    return np.asarray(products / products.sum(axis=1, keepdims=True))
