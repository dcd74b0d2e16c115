"""The quadratic expansion of the empirical risk about the optimum.

    W_n(t) − W_n(0) ≈ ½ tᵀHt + tᵀψ̄ + the jumps,

where ψ̄ is the sample mean of ψ, whose covariance is Σ. A `LocalRisk` measures H and Σ after
smoothing over a width. Two widths remove the error of order width².
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from uproc._checks import Floats
from uproc.core.objective import Objective
from uproc.laws.quadrature import REPLICATES, NoLaw, jackknife
from uproc.pairs.metrics import Metric

# The quadrature is refined until the constant of 1/n has this relative error.
_PRECISION = 0.004
_MOST_STEPS, _MOST_HALVINGS = 8, 4
# A relative bias above this is a cause for doubt.
_UNSETTLED = 0.02
# The risk is flat if its least curvature is zero to within this share of the largest.
_FLATNESS = 0.01
# The bias goes as width³ or width⁴, so doubling the widths adds at least this multiple of it.
_GROWTH = 7


class NotQuadratic(NoLaw):
    """The curvature of the risk has no limit as the width falls."""


class Moments(NamedTuple):
    """The gradient of the risk, H and Σ, with a first axis over the replicates."""

    gradient: Floats
    hessian: Floats
    covariance: Floats
    #: Points of the distribution with their masses, and a noisy estimate of ψ at each.
    points: Floats
    masses: Floats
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


class Measured(NamedTuple):
    """A number, with the standard error of its noise, and the bias that the smoothing left."""

    value: float
    noise: float
    bias: float
    bias_noise: float

    @property
    def error(self) -> float:
        """Of both kinds."""
        return float(np.hypot(self.noise, self.bias))

    def is_biased(self, least: float) -> bool:
        """Whether the bias is clear, above `least`, and worth the noise of a narrower width."""
        return abs(self.bias) > max(least, 2 * self.noise, 3 * self.bias_noise)


class Expansion(NamedTuple):
    """The moments extrapolated to width zero; and H and Σ, extrapolated from twice the widths."""

    moments: Moments
    wider_hessian: Floats
    wider_covariance: Floats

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

    def constant(self) -> Measured:
        """tr(H⁻¹Σ)/2."""
        own = self.moments.hessian, self.moments.covariance
        wider = self.wider_hessian, self.wider_covariance

        def change(*means: Floats) -> float:
            return _half_trace(*means[2:]) - _half_trace(*means[:2])

        # A part of the way to the wider ones, which may be indefinite.
        partly = (
            first + (second - first) / _GROWTH for first, second in zip(own, wider, strict=True)
        )
        return Measured(*jackknife(_half_trace, *own), *jackknife(change, *own, *partly))

    def clear_constant(self) -> Measured | None:
        """The same, if H is clearly positive definite."""
        least = self.least_curvature()
        return self.constant() if least.value > 3 * least.error else None

    def has_variance(self) -> bool:
        """Whether Σ is clearly not zero."""
        size, error = jackknife(partial(_half_trace, self.hessian), self.moments.covariance)
        return size > 3 * error

    def least_curvature(self) -> Measured:
        """The least eigenvalue of H, as a share of the largest."""
        values, vectors = np.linalg.eigh(self.hessian)
        own, wider = (
            each @ vectors[:, 0] @ vectors[:, 0] / abs(values).max()
            for each in (self.moments.hessian, self.wider_hessian)
        )
        return Measured(*jackknife(float, own), *jackknife(float, (wider - own) / _GROWTH))


def extrapolated(risk: LocalRisk, size: int) -> Expansion:
    """Richardson's extrapolation from the risk's width and twice that, checked against the next."""
    narrow, middle = risk.moments(risk.width, size), risk.moments(2 * risk.width, size)
    wide = risk.moments(4 * risk.width, max(size // 4, 2**9))  # It has less noise.
    moments = Moments(*(own + (own - other) / 3 for own, other in zip(narrow, middle, strict=True)))
    wider = ((4 * middle[index] - wide[index]) / 3 for index in (1, 2))
    return Expansion(moments, *wider)


def expand(risk: LocalRisk, exact: bool, advance: Callable[[str], None]) -> Expansion:
    """Refine the quadrature, the width and, unless it is `exact`, the optimum."""
    narrowest = risk.width / 2**_MOST_HALVINGS
    for size in risk.sizes:
        advance(f"the curvature, on scrambles of {size:,} points")
        found = _settled(risk, exact, size, narrowest)
        constant = found and found.clear_constant()
        if constant and constant.error < _PRECISION * constant.value and size > risk.sizes[0]:
            break
    if found is None:
        raise NoLaw(f"Newton's method found no minimum near the best rule, so {_FLAT}")
    if constant is None:
        raise NoLaw(_FLAT)
    if abs(constant.bias) > max(_UNSETTLED * constant.value, 3 * constant.bias_noise):
        risk.reasons += (
            "the constants still change with the width of the smoothing: the quadrature is too "
            "coarse for a narrower one, or the risk is not quadratic at its optimum",
        )
    _check_tail(found.moments, risk, final=True)
    return found


def _settled(risk: LocalRisk, exact: bool, size: int, narrowest: float) -> Expansion | None:
    """Take Newton's steps and halve the width, until neither helps; None if the steps go on."""
    steps = 0
    while steps < _MOST_STEPS:
        found = extrapolated(risk, size)
        _check_tail(found.moments, risk, final=False)
        least, constant = found.least_curvature(), found.clear_constant()
        too_wide = (
            constant.is_biased(_PRECISION * constant.value) if constant else least.is_biased(0)
        )
        step = None if exact else significant_step(found, risk.width)
        # A risk that is smoothed too much may have no minimum, so the steps soon give way.
        if step is not None and not (too_wide and steps % 3 == 2 and risk.width > narrowest):
            risk.move(step)
        elif abs(least.value) < 3 * least.error < _FLATNESS:
            raise NoLaw(_FLAT)
        elif not too_wide:
            return found
        elif risk.width <= narrowest:
            raise NotQuadratic(
                "the risk is not quadratic at its optimum, as where the density on a boundary "
                "is zero or infinite. Such a law is known only for one coordinate, on all pairs"
            )
        else:
            risk.width /= 2
        steps += step is not None
    return None


_FLAT = (
    "the risk is flat in some direction at its optimum, as far as the quadrature can tell, and "
    "the theory needs it to curve. The best rule may not be unique, as for half-spaces of a round "
    "Gaussian: break the symmetry, or fix that coordinate. If it is only nearly flat, pass "
    "Numerical(truth, points=...) with more points"
)


def significant_step(found: Expansion, width: float) -> Floats | None:
    """Newton's step, if it stands out from the noise and is long enough to matter."""
    minima = found.minima()
    step, gradients = minima.mean(axis=0), found.moments.gradient
    gain = -step @ gradients.mean(axis=0)
    noise = -np.vdot(minima - step, gradients) / (REPLICATES * (REPLICATES - 1))
    length = np.linalg.norm(step) / width
    if gain < 4 * noise or length < 0.05:
        return None
    return np.asarray(step * min(1, 1.5 / length))


def _check_tail(moments: Moments, risk: LocalRisk, final: bool) -> None:
    """Refuse a ψ with no variance.

    In a tail of index a, |ψ| grows 4^(1/a)-fold each time the mass beyond it falls by four. The
    least growth of three such steps tells a heavy tail from one far cluster.
    """
    sizes = np.linalg.norm(moments.psi, axis=1)
    levels = 1 - np.array([8, 32, 128, 512]) / len(sizes)
    top = np.quantile(sizes, levels, weights=moments.masses, method="inverted_cdf")
    growth = (top[:-1] / top[1:]).min() if top[-1] > 0 else 1.0
    if growth > 4 ** (1 / 2.1) and (final or growth > 4 ** (1 / 1.7)):
        raise NoLaw(
            "the tail is too heavy: the gradient of the empirical risk has a tail of index about "
            f"{np.log(4) / np.log(growth):.1f}, and a variance needs more than 2. Truncate the "
            "distribution, or bound the loss"
        )
    if final and growth > 4 ** (1 / 3.3):
        risk.reasons += (
            "the gradient has a heavy tail, so the constants may be too small, and the "
            "excess approaches its law slowly",
        )


def _half_trace(hessian: Floats, covariance: Floats) -> float:
    return float(np.linalg.solve(hessian, covariance).trace() / 2)
