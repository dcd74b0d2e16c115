"""The risk of a family of kernels near its optimum, by differences on fixed tuples.

A second difference over a step smooths the kinks and the jumps of the kernel, so the step is the
width. The coordinates are scaled so that a step of 1 is short, but moves many tuples past a kink.
"""

from typing import Any

import numpy as np

from uproc._checks import Floats
from uproc.core.objective import Objective
from uproc.geometry import KernelChart
from uproc.geometry.differences import first_differences, second_differences
from uproc.laws.expansion import Crossings, LocalRisk, Moments
from uproc.laws.quadrature import REPLICATES, NoLaw, Quadrature
from uproc.laws.tuples import Tuples, values_on
from uproc.pairs.metrics import Metric
from uproc.pairs.sample import Sample
from uproc.ranking import Score

# At a step of 1, the mean second difference is this share of a typical tuple's first difference.
_BEND = 0.05
# The step of a derivative, where the kernel has no jumps.
_TINY = 1e-6
_CROSSINGS = 2_048


class KernelRisk(LocalRisk):
    """The risk, in those coordinates of a `KernelChart` that change the kernel."""

    width, scale, searches = 1.0, 5.0, 4

    def __init__(
        self, chart: KernelChart, metric: Metric, quadrature: Quadrature, largest: int, half: bool
    ) -> None:
        self._chart, self.metric, self._quadrature = chart, metric, quadrature
        self.origin, self._basis = np.zeros(chart.dimension), np.eye(chart.dimension)
        self.dimension, self.degree = chart.dimension, chart.rule(self.origin).degree
        self._independent = half or self.degree == 1
        self._pilot = Tuples(quadrature, 2**11 // min(self.degree, 2), self.degree, self.metric)
        self._scale_axes(1e-12)
        if not self.dimension:
            return
        self._jumps = self._has_jumps()
        self._decorrelate()
        self._scale_axes(1 / 8)
        # A Hessian takes dimension² evaluations, and a score's projections take a sort.
        cost = max(self.dimension**2, 16) * (4 if isinstance(chart.rule(self.origin), Score) else 1)
        top = max(2**10, 2 ** int(np.log2(64 * largest / cost)))
        self.sizes = sorted({max(top // 16, 2**9), max(top // 4, 2**9), top})

    def rule(self, t: Floats) -> Any:
        """See `LocalRisk`."""
        return self._chart.rule(self.origin + self._basis @ t)

    def move(self, step: Floats) -> None:
        """See `LocalRisk`."""
        self.origin = self.origin + self._basis @ step

    def moments(self, width: float, size: int) -> Moments:
        """See `LocalRisk`."""
        tuples, zero = (
            Tuples(self._quadrature, size, self.degree, self.metric),
            np.zeros(self.dimension),
        )
        masses = tuples.first.masses

        def projections(t: Floats) -> Floats:
            return tuples.projections(self.rule(t))

        def risks(t: Floats) -> Floats:
            return np.asarray((projections(t).mean(axis=1) * masses).sum(axis=1))

        slopes = first_differences(projections, zero, width if self._jumps else _TINY)
        gradient = np.einsum("rx,rxj->rj", masses, slopes.mean(axis=1))
        slopes -= gradient[:, None, None] * tuples.partner_weights[..., None]
        if self._independent:  # The gradient is a mean over n/degree independent tuples.
            own = slopes[:, 0] / tuples.partner_weights[:, 0, :, None]
            first, second = self.degree * own, slopes[:, 0]
        else:
            first, second = self.degree**2 * slopes[:, 0], slopes[:, 1]
        covariance = (first * masses[..., None]).swapaxes(1, 2) @ second
        covariance = (covariance + covariance.swapaxes(1, 2)) / 2
        if self._jumps and self._independent:  # Σ has no limit, and the law has no term for it.
            covariance[:] = np.eye(self.dimension)
        hessian, psi = second_differences(risks, zero, width), self.degree * slopes.mean(axis=1)
        points = tuples.first.points.reshape(masses.size, -1)
        return Moments(
            gradient, hessian, covariance, points, masses.ravel(), psi.reshape(masses.size, -1)
        )

    def crossings(self, minima: Floats) -> Crossings | None:
        """Tuples that jump near t = 0, drawn in proportion to their squared jumps."""
        if not self._jumps:
            return None
        if not self._independent:
            self._check_projection()
            if self.degree > 2:
                self.reasons += ("the kernel jumps, which adds a term below 1/n that is left out",)
                return None
        rng = self._quadrature.generator("crossings")
        tuples, step = Tuples(self._quadrature, 2**13, self.degree, self.metric), self.width / 8
        moves = step * self._directions(16, rng)
        energies = tuples.weights * self._squared_bends(tuples, moves) / REPLICATES
        chosen = rng.choice(energies.size, _CROSSINGS, p=energies.ravel() / energies.sum())
        rows = tuples.rows.reshape(self.degree, -1)[:, chosen]
        normals = self._normals(Sample(tuples.sample.points[rows.ravel()], self.metric), step)
        # A tuple is met by a move in proportion to the distance across its hyperplane.
        variances = energies.sum() / _CROSSINGS / (2 * abs(normals @ moves.T).sum(axis=1))
        others = chosen // energies[0].size != np.arange(REPLICATES)[:, None]
        totals = energies.sum(axis=(1, 2))
        shares = (1 - totals / totals.sum()) / others.mean(axis=1) * REPLICATES / (REPLICATES - 1)
        # There are n/degree independent tuples, or n²/2 pairs.
        variances = self.degree * variances * others * shares[:, None]
        cause = "as the loss of a tuple jumps when the rule moves"
        return Crossings(normals, variances, 1 if self._independent else 2, cause)

    def coarse_objective(self, rng: np.random.Generator) -> Objective:
        """See `LocalRisk`. It lists a few of the tuples."""
        weights = self._pilot.weights.ravel()
        chosen = rng.choice(len(weights), max(512, 32 * self.dimension), p=weights / weights.sum())
        rows = self._pilot.rows.reshape(self.degree, -1)[:, chosen]
        listed = (
            tuple(np.arange(rows.size).reshape(rows.shape)),
            np.full(len(chosen), 1 / len(chosen)),
        )
        sample = Sample(self._pilot.sample.points[rows.ravel()], self.metric)
        return Objective(sample, listed=listed, is_reference=True)

    def _normals(self, points: Sample, step: float) -> Floats:
        """The unit normal of each tuple's hyperplane: the mean of the moves that cross it."""
        rows, rng = np.arange(len(points)).reshape(self.degree, -1), self._quadrature.generator("V")
        centre = values_on(self.rule(np.zeros(self.dimension)), points, rows)
        normals = 1e-12 * rng.standard_normal((len(centre), self.dimension))
        for move in self._directions(32 * self.dimension, rng):
            far = 2 * step * np.sqrt(self.dimension) * move
            ahead, behind = (
                abs(values_on(self.rule(t), points, rows) - centre) for t in (far, -far)
            )
            normals += np.sign(ahead - behind)[:, None] * _crossed(ahead, behind)[:, None] * move
        return np.asarray(normals / np.linalg.norm(normals, axis=1, keepdims=True))

    def _directions(self, count: int, rng: np.random.Generator) -> Floats:
        """Unit vectors, in random orthonormal frames."""
        shape = -(-count // self.dimension), self.dimension, self.dimension
        frames = np.linalg.qr(rng.standard_normal(shape)).Q
        return np.asarray(frames.reshape(-1, self.dimension)[:count])

    def _squared_bends(self, tuples: Tuples, moves: Floats) -> Floats:
        """Each tuple's squared second differences, summed over these moves."""
        centre = tuples.values(self.rule(np.zeros(self.dimension)))
        bends = (sum(tuples.values(self.rule(t)) - centre for t in (m, -m)) for m in moves)
        return np.asarray(sum(bend**2 for bend in bends))

    def _has_jumps(self) -> bool:
        """The mean squared second difference goes as step¹ with jumps, and as step³ with kinks."""
        moves = self._directions(4, self._quadrature.generator("jumps"))
        long, short = (self._squared_bends(self._pilot, moves / by) for by in (16, 128))
        return self._pilot.mean(short) > self._pilot.mean(long) / 64

    def _check_projection(self) -> None:
        """Refuse jumps that one point makes with most of its partners at once."""
        moves = self._directions(1, self._quadrature.generator("jumps")) * self.width / 16
        first, second = np.sqrt(self._squared_bends(self._pilot, moves)).swapaxes(0, 1)
        if (first * second).sum() > 0.1 * (first**2).sum():
            raise NoLaw(
                "the kernel jumps with many partners at once when one point crosses a boundary, "
                "and only a family of partitions gets that law: give it a CellChart"
            )

    def _scale_axes(self, start: float) -> None:
        """Give each axis its unit step, and drop those that change nothing."""
        centre = self._pilot.values(self.rule(np.zeros(self.dimension)))
        steps = np.array([self._unit_step(axis, start, centre) for axis in np.eye(self.dimension)])
        self._basis = (self._basis * steps)[:, steps > 0]
        self.dimension = self._basis.shape[1]

    def _unit_step(self, axis: Floats, step: float, centre: Floats) -> float:
        tuples, changes = self._pilot, False
        for _ in range(40):
            ahead, behind = (tuples.values(self.rule(s * axis)) - centre for s in (step, -step))
            size = np.sqrt(tuples.mean(ahead**2 + behind**2) * 2)
            clear = size > 1e-9 * np.sqrt(tuples.mean(centre**2))
            bend = tuples.mean(ahead + behind) / size if clear else 0.0
            if 0.7 * _BEND < bend < 1.5 * _BEND:
                return step
            changes |= clear
            step *= np.clip((_BEND / max(bend, 1e-9)) ** 0.7, 1 / 4, 8)
        if not changes:
            return 0.0
        if bend < _BEND:
            raise NoLaw(
                "the risk is flat in some direction at its optimum, or still falls there, and the "
                "theory needs it to curve: fix that coordinate, or add a penalty"
            )
        raise NoLaw(
            "the risk has a corner at its optimum, or the loss has no noise there, as when the "
            "best rule fits every tuple. The excess then falls faster than any law of this theory"
        )

    def _decorrelate(self) -> None:
        """Turn the axes so that the tuples' slopes are uncorrelated, and drop idle directions."""
        zero, step = np.zeros(self.dimension), 1.0 if self._jumps else _TINY
        slopes = first_differences(lambda t: self._pilot.values(self.rule(t)), zero, step)
        slopes = slopes.reshape(-1, self.dimension)
        sizes = np.linalg.norm(slopes, axis=0)
        _, singular, directions = np.linalg.svd(slopes / sizes, full_matrices=False)
        kept = singular > 1e-5 * singular[0]
        self._basis = self._basis @ (
            directions[kept].T / singular[kept] * (sizes.min() / sizes)[:, None]
        )
        self.dimension = self._basis.shape[1]


def _crossed(ahead: Floats, behind: Floats) -> Floats:
    """Whether one change is a jump and the other is not."""
    return np.asarray(abs(ahead - behind) > (ahead + behind) / 2, float)
