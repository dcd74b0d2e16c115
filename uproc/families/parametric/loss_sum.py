"""The weighted sum of a loss over tuples of rows, as a function of a flat θ."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from uproc._checks import Floats, Ints
from uproc.core.objective import Objective
from uproc.families.parametric.loss import Loss
from uproc.pairs.chosen import Tuples, all_draws, all_tuples, as_pairs
from uproc.pairs.sample import slices


@dataclass(frozen=True)
class Frame:
    """Coordinates for a search, in which a unit step changes the loss by a fair part of its size.

    A step z moves θ by ``scales * (directions @ z)``, or by ``scales * z`` without `directions`.
    """

    scales: Floats
    directions: Floats | None = None
    #: The length of a finite difference, in these coordinates.
    increment: float = 1e-6

    def move(self, step: Floats) -> Floats:
        """The change of θ for a step in these coordinates."""
        return self.scales * (step if self.directions is None else self.directions @ step)

    def axes(self) -> Iterator[Floats]:
        """The change of θ for a unit step in each coordinate."""
        size = len(self.scales)
        return (self.move(np.eye(1, size, axis)[0]) for axis in range(size))


class LossSum:
    """Σ weight · loss(θ) over the tuples of `terms`."""

    def __init__(self, loss: Loss, shape: tuple[int, ...], terms: Objective) -> None:
        self.loss, self.shape, self.terms = loss, shape, terms
        listed = terms.listed
        self.count = len(listed[1]) if listed else math.comb(len(terms.sample), loss.degree)
        self.batch = max(256, min(2**14, 2**20 // math.prod(shape)))
        self._stored = list(self._generate_batches()) if self.count <= 10**6 else None

    def batches(self) -> Iterator[tuple[Tuples, Floats]]:
        """The tuples and their weights, a batch at a time."""
        return iter(self._stored) if self._stored else self._generate_batches()

    def _generate_batches(self) -> Iterator[tuple[Tuples, Floats]]:
        if self.terms.listed is not None:
            tuples, weights = self.terms.listed
            for part in slices(len(weights), self.batch):
                yield select(tuples, part), weights[part]
        elif self.terms.masses is not None:
            yield from all_draws(self.terms.masses, self.loss.degree, self.batch)
        else:
            for tuples in all_tuples(len(self.terms.sample), self.loss.degree, self.batch):
                yield tuples, np.full(len(tuples[0]), 1 / self.count)

    def subsample(self, count: int, rng: np.random.Generator) -> "LossSum":
        """An unbiased estimate of the objective on `count` tuples, or itself if it has no more."""
        if self.count <= count:
            return self
        sample, degree, weights = self.terms.sample, self.loss.degree, np.full(count, 1 / count)
        if self.terms.listed is not None:
            chosen = rng.integers(self.count, size=count)
            tuples = select(self.terms.listed[0], chosen)
            weights *= self.count * self.terms.listed[1][chosen]
        elif self.terms.masses is not None:
            tuples = tuple(rng.choice(len(sample), (degree, count), p=self.terms.masses))
        else:
            tuples = as_pairs(count, len(sample), rng, degree)
        return LossSum(self.loss, self.shape, Objective(sample, listed=(tuples, weights)))

    def check(self, theta: Floats) -> None:
        """Refuse a loss that is no valid kernel at this θ."""
        for tuples, _ in self.batches():
            self.loss.check(theta.reshape(self.shape), self.terms.sample, tuples)

    def losses(self, theta: Floats, tuples: Tuples) -> Floats:
        """The loss of each of these tuples."""
        return self.loss.values(theta.reshape(self.shape), self.terms.sample, tuples)

    def value(self, theta: Floats) -> float:
        """The objective, or infinity where the loss is not defined."""
        total = sum(float((w * self.losses(theta, rows)).sum()) for rows, w in self.batches())
        return math.inf if math.isnan(total) else total

    def size(self, theta: Floats) -> float:
        """Σ |weight · loss|, against which changes of the objective are measured."""
        return sum(float(np.abs(w * self.losses(theta, rows)).sum()) for rows, w in self.batches())

    def slopes(self, theta: Floats, frame: Frame, tuples: Tuples) -> Floats:
        """The gradient of each tuple's loss in the coordinates of the frame, one row for each."""
        if self.loss.gradient is None:
            step = frame.increment
            return np.stack([self.difference(theta, axis, tuples, step) for axis in frame.axes()]).T
        rows = self.loss.gradients(theta.reshape(self.shape), self.terms.sample, tuples)
        rows *= frame.scales
        return rows if frame.directions is None else rows @ frame.directions

    def slope(self, theta: Floats, frame: Frame) -> Floats:
        """The gradient of the objective in the coordinates of the frame."""
        parts = (np.einsum("t,tk->k", w, self.slopes(theta, frame, t)) for t, w in self.batches())
        return sum(parts, np.zeros(theta.size))

    def difference(self, theta: Floats, axis: Floats, tuples: Tuples, step: float) -> Floats:
        """The derivative of each tuple's loss along `axis`, by a central difference."""
        # The step must stay well above the rounding of the parameters that it moves.
        step = max(step, 1e-12 * float(np.abs(theta[axis != 0] / axis[axis != 0]).min()))
        above, below = (self.losses(theta + side * axis, tuples) for side in (step, -step))
        return (above - below) / (2 * step)


def select(tuples: Tuples, which: slice | Ints) -> Tuples:
    """Some of the tuples."""
    return tuple(rows[which] for rows in tuples)
