"""The quadratic expansion of the empirical risk about the optimum.

    W_n(t) − W_n(0) ≈ ½ tᵀHt + tᵀψ̄ + the jumps,

where ψ̄ is the sample mean of ψ, whose covariance is Σ. A `LocalRisk` measures H and Σ after
smoothing over a width. Two widths remove the error of order width².
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from uproc._checks import Floats
from uproc.core.objective import Objective
from uproc.laws.quadrature import REPLICATES, NoLaw, jackknife
from uproc.pairs.metrics import Metric

# The quadrature is refined until the constant of 1/n has this relative error.
_PRECISION = 0.004
_MOST_STEPS, _MOST_HALVINGS = 12, 4
# The relative change in the curvature, between two widths, that is worth a narrower pair.
_SETTLED = 0.03


class NotQuadratic(NoLaw):
    """The curvature of the risk has no limit as the width falls."""


class Moments(NamedTuple):
    """The gradient of the risk, H and Σ, with a first axis over the replicates."""

    gradient: Floats
    hessian: Floats
    covariance: Floats
    #: Points of the distribution, and a noisy estimate of ψ at each.
    points: Floats
    psi: Floats


class Crossings(NamedTuple):
    """The jumps of the empirical risk, as the coordinates t pass hyperplanes.

    Between t and t′ their variance is Σ_x variances[x] · |normals[x] · (t − t′)|/n^order.
    """

    normals: Floats
    #: A row for each replicate, which is estimated without it. Noise can make an entry negative.
    variances: Floats
    order: int
    cause: str


class LocalRisk(ABC):
    """The risk as a function of the coordinates t of a chart, near t = 0."""

    dimension: int
    degree: int
    #: Of the smoothing, in the units of t.
    width: float
    #: A distance in t at which the rule is quite another.
    scale: float
    #: The sizes of a scramble to try in turn.
    sizes: list[int]
    #: Where t = 0 now lies, in the coordinates that the family gave.
    origin: Floats
    metric: Metric
    #: How many coarse objectives are searched for rivals.
    searches: int
    #: The causes for doubt that were met.
    reasons: tuple[str, ...] = ()

    @abstractmethod
    def rule(self, t: Floats) -> Any:
        """The rule at these coordinates."""

    @abstractmethod
    def move(self, step: Floats) -> None:
        """Make the rule at `step` the new t = 0."""

    @abstractmethod
    def moments(self, width: float, size: int) -> Moments:
        """Those of the risk smoothed over this width, from scrambles of this size."""

    @abstractmethod
    def crossings(self, minima: Floats) -> Crossings | None:
        """The jumps, or None if there are none. Each replicate has its own minimum, in a row."""

    @abstractmethod
    def coarse_objective(self, rng: np.random.Generator) -> Objective:
        """A risk so noisy that its best rule may be a rival of the optimum."""


class Expansion(NamedTuple):
    """The moments at width zero, and what the extrapolation added to those of the narrow width."""

    moments: Moments
    added: Moments

    @property
    def hessian(self) -> Floats:
        """H."""
        return np.asarray(self.moments.hessian.mean(axis=0))

    def minima(self) -> Floats:
        """Newton's step from each replicate's gradient. It goes downhill even at a saddle."""
        values, vectors = np.linalg.eigh(self.hessian)
        values = np.maximum(abs(values), 1e-6 * abs(values).max())
        return np.asarray(-(self.moments.gradient @ vectors / values) @ vectors.T)

    def axes(self) -> tuple[Floats, Floats]:
        """Columns of t along which H is the identity and Σ is diagonal; and that diagonal."""
        from scipy.linalg import eigh

        variances, axes = eigh(self.moments.covariance.mean(axis=0), self.hessian)
        return axes, np.maximum(variances, 0)

    def constant(self) -> tuple[float, float]:
        """tr(H⁻¹Σ)/2. Its error is the jackknife's and a quarter of what extrapolation added."""
        hessian, covariance = self.moments.hessian, self.moments.covariance
        value, noise = jackknife(_half_trace, hessian, covariance)
        narrow = hessian - self.added.hessian, covariance - self.added.covariance
        return value, float(np.hypot(noise, (value - jackknife(_half_trace, *narrow)[0]) / 4))

    def least_curvature(self) -> tuple[float, float]:
        """The least eigenvalue of H and its error, as shares of the largest."""
        values, vectors = np.linalg.eigh(self.hessian)
        _, noise = _along(vectors[:, :1], self.moments.hessian)
        added, _ = _along(vectors[:, :1], self.added.hessian)
        largest = abs(values).max()
        return values[0] / largest, np.hypot(noise, added / 4).item() / largest

    def unsettled(self) -> tuple[float, float]:
        """The clearest relative change in the curvature between the two widths, and its error."""
        narrow = (self.moments.hessian - self.added.hessian).mean(axis=0)
        values, vectors = np.linalg.eigh(narrow)
        change, noise = _along(vectors / np.sqrt(abs(values)), 3 * self.added.hessian)
        clearest = (abs(change) - 3 * noise).argmax()
        return abs(change[clearest]), noise[clearest]


def extrapolated(risk: LocalRisk, size: int) -> Expansion:
    """Richardson's extrapolation, from the risk's width and twice that."""
    narrow, wide = risk.moments(risk.width, size), risk.moments(2 * risk.width, size)
    added = Moments(*((own - other) / 3 for own, other in zip(narrow, wide, strict=True)))
    return Expansion(Moments(*map(np.add, narrow, added)), added)


def expand(risk: LocalRisk, exact: bool, advance: Callable[[str], None]) -> Expansion:
    """Refine the quadrature, the width and, unless it is `exact`, the optimum."""
    halvings = 0
    for size in risk.sizes:
        advance(f"the curvature, on {size:,} points a scramble")
        for _ in range(_MOST_STEPS):
            found = extrapolated(risk, size)
            _check_tail(found.moments.psi, risk, final=False)
            change, noise = found.unsettled()
            least, error = found.least_curvature()
            if not exact and (step := significant_step(found, risk.width)) is not None:
                risk.move(step)
            elif abs(least) < 3 * error < 0.02:
                raise NoLaw(_FLAT)
            elif change > max(_SETTLED, 8 * noise) and halvings < _MOST_HALVINGS:
                risk.width, halvings = risk.width / 2, halvings + 1
            else:
                break
        else:
            raise NoLaw(f"Newton's method found no minimum near the best rule, so {_FLAT}")
        if least > 3 * error:
            value, stderr = found.constant()
            if stderr < _PRECISION * value and size > risk.sizes[0]:
                break
    _check_curvature(found, risk, narrowest=halvings == _MOST_HALVINGS)
    _check_tail(found.moments.psi, risk, final=True)
    return found


_FLAT = (
    "the risk is flat in some direction at its optimum, as far as the quadrature can tell, and "
    "the theory needs it to curve. The best rule may not be unique, as for half-spaces of a round "
    "Gaussian: break the symmetry, or fix that coordinate"
)


def _check_curvature(found: Expansion, risk: LocalRisk, narrowest: bool) -> None:
    (least, error), (change, noise) = found.least_curvature(), found.unsettled()
    if least <= max(3 * error, 1e-7):
        raise NoLaw(_FLAT)
    if change > max(3 * noise, _SETTLED if narrowest else 0.3):
        raise NotQuadratic(
            "the risk is not quadratic at its optimum, as where the density on a boundary is zero "
            "or infinite. Such a law is known only where one coordinate moves the rule"
        )
    if change > max(3 * noise, 0.15):
        risk.reasons += (
            f"the curvature of the risk changes by {change:.0%} between two widths of smoothing, "
            "so the risk may not be quadratic",
        )


def significant_step(found: Expansion, width: float) -> Floats | None:
    """Newton's step, if it stands out from the noise and is long enough to matter."""
    minima = found.minima()
    step, gradients = minima.mean(axis=0), found.moments.gradient
    gain = -step @ gradients.mean(axis=0)
    noise = -np.vdot(minima - step, gradients) / (REPLICATES * (REPLICATES - 1))
    length = np.linalg.norm(step) / width
    if gain < 4 * noise or length < 0.01:
        return None
    return np.asarray(step * min(1, 3 / length))


def _check_tail(psi: Floats, risk: LocalRisk, final: bool) -> None:
    """Refuse a ψ with no variance.

    In a tail of index a, |ψ| grows 4^(1/a)-fold each time its rank from the top falls by four. The
    least growth of three such steps tells a heavy tail from one far cluster.
    """
    top = np.sort(np.linalg.norm(psi, axis=1))[-np.array([8, 32, 128, 512])]
    growth = (top[:-1] / top[1:]).min() if top[-1] > 0 else 1.0
    if growth > 4 ** (1 / 2.1) and (final or growth > 4 ** (1 / 1.7)):
        raise NoLaw(
            "the tail is too heavy: the gradient of the empirical risk has a tail of index about "
            f"{np.log(4) / np.log(growth):.1f}, and a variance needs more than 2. Truncate the "
            "distribution, or bound the loss"
        )
    if final and growth > 4 ** (1 / 3.3):
        risk.reasons += (
            "the gradient has a heavy tail, so the constants are probably too small, and the "
            "excess approaches its law slowly",
        )


def _half_trace(hessian: Floats, covariance: Floats) -> float:
    return float(np.linalg.solve(hessian, covariance).trace() / 2)


def _along(directions: Floats, matrices: Floats) -> tuple[Floats, Floats]:
    """The mean of vᵀMv over the replicates, and its standard error, for each column v."""
    values = np.einsum("jv,rjk,kv->rv", directions, matrices, directions, optimize=True)
    return values.mean(axis=0), values.std(axis=0, ddof=1) / np.sqrt(len(values))
