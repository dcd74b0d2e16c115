"""Fixed tuples of the quadrature's points, on which rules are compared."""

from typing import Any

import numpy as np

from uproc._checks import Floats, Ints
from uproc.arguments import as_rules
from uproc.laws.quadrature import REPLICATES, Nodes, Quadrature
from uproc.pairs.metrics import Metric
from uproc.pairs.sample import Sample
from uproc.ranking import Score


class Tuples:
    """Each point of one scramble, with two independent sets of partners: the two *rounds*.

    Arrays over the tuples have the shape (replicate, round, first point). Degree 1 has one round.
    """

    def __init__(self, quadrature: Quadrature, size: int, degree: int, metric: Metric) -> None:
        rounds = min(degree, 2)
        rng, places = quadrature.generator("tuples", size), 1 + rounds * (degree - 1)
        laid = [quadrature.tuples(size, places, rng) for _ in range(REPLICATES)]
        points, masses = map(np.array, zip(*laid, strict=True))
        self._laid, index = Nodes(points, masses), np.arange(masses.size).reshape(masses.shape)
        self.sample = Sample(points.reshape(masses.size, -1), metric)
        self.first = Nodes(points[:, 0], masses[:, 0])
        partners = index[:, 1:].reshape(REPLICATES, degree - 1, rounds, size).swapaxes(0, 1)
        #: The rows of the sample, with a first axis over the arguments of the kernel.
        self.rows = np.stack([np.repeat(index[:, :1], rounds, axis=1), *partners])
        #: The weight of the partners, which has mean 1.
        self.partner_weights = (masses.ravel()[partners] * size).prod(axis=0)
        #: These sum to about 1 in each replicate.
        self.weights = self.partner_weights * masses[:, :1] / rounds

    def values(self, kernel: Any) -> Floats:
        """The kernel on each tuple."""
        return values_on(kernel, self.sample, self.rows)

    def mean(self, values: Floats) -> float:
        """The mean of an array over all the tuples."""
        return float(np.vdot(self.weights, values)) / REPLICATES

    def projections(self, kernel: Any) -> Floats:
        """For each round, an unbiased estimate of the kernel's mean given the first point."""
        if not isinstance(kernel, Score):
            return np.asarray(self.values(kernel) * self.partner_weights)
        # Sorting gives a score's mean over a whole scramble, with far less noise than one partner.
        found = np.empty(self.weights.shape)
        for replicate, turn in np.ndindex(found.shape[:2]):
            points, masses = (each[replicate] for each in self._laid)
            loss = kernel.on(Sample(np.vstack([points[0], points[1 + turn]]), self.sample.metric))
            own = np.arange(found.shape[2])
            others = np.concatenate([np.zeros(len(own)), masses[1 + turn]])
            found[replicate, turn] = loss.conditional_expectations(own, others)
        return found


def values_on(rule: Any, sample: Sample, rows: Ints) -> Floats:
    """A rule's kernel on tuples of rows. The first axis of `rows` runs over its arguments."""
    flat = tuple(rows.reshape(len(rows), -1))
    return np.reshape(next(as_rules(rule).on(sample).values(flat)), rows.shape[1:])
