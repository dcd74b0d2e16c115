"""The ranking loss of linear scores, when the features and the response are jointly Gaussian.

With X = mean + Z · root for a standard normal Z, a score and the response are each a direction in
the space of Z. The differences of a pair have opposite signs with probability angle/π (Sheppard).
"""

import math

import numpy as np

from uproc._checks import Floats
from uproc.core.family import Family
from uproc.core.rule import RuleList
from uproc.kernels.kernel import Kernel
from uproc.ranking import LinearScores, Score
from uproc.truth.solver import Moments, Optimum, Solver, not_exact


class GaussianScoreSolver(Solver):
    """`root` is a matrix R with RᵀR the covariance, or its diagonal."""

    def __init__(self, mean: Floats, root: Floats) -> None:
        if len(mean) < 2:
            raise not_exact("a Gaussian on the line has no features to rank by, nor exact kernels")
        self._mean, self._root = mean, root
        self._response = _unit(self._along(np.eye(1, len(mean), len(mean) - 1)[0]))
        if not self._response.any():
            raise ValueError("the response, the last coordinate, has no variance: nothing to rank")

    def risks(self, rules: RuleList[Kernel]) -> Floats:
        """arccos(ρ)/π, with ρ the correlation of the score and the response."""
        return np.array([_angle(self._direction(rule), self._response) / math.pi for rule in rules])

    def conditional_risks(self, rules: RuleList[Kernel], points: Floats) -> Floats:
        """The mass of the two quadrants around the point in which the orders disagree."""
        centred, last = points - self._mean, np.eye(1, len(self._mean), len(self._mean) - 1)[0]
        response, out = centred[:, -1] / np.linalg.norm(self._along(last)), []
        for rule, risk in zip(rules, self.risks(rules), strict=True):
            weights = self._weights(rule)
            if deviation := np.linalg.norm(self._along(weights)):
                out.append(_discordance(centred @ weights / deviation, response, math.pi * risk))
            else:
                out.append(np.full(len(points), 0.5))
        return np.array(out)

    def moments(self, rule: Kernel, reference: Kernel | None) -> Moments:
        """Two scores differ by 1 on a pair that they order differently."""
        own, y = self._direction(rule), self._response
        zeta1 = _shared_point_covariance(own, own, y)
        if reference is None:
            risk = _angle(own, y) / math.pi
            return risk, zeta1, risk if own.any() else 0.25
        other = self._direction(reference)
        zeta1 += _shared_point_covariance(other, other, y)
        zeta1 -= 2 * _shared_point_covariance(own, other, y)
        square = 0.25 if own.any() != other.any() else _angle(own, other) / math.pi * own.any()
        return self.difference(rule, reference), zeta1, float(square)

    def difference(self, rule: Kernel, reference: Kernel) -> float:
        """A difference of two angles, each good to 10⁻¹⁶."""
        own, other = self.risks(RuleList([rule, reference], many=True))
        return float(own - other)

    def search(self, family: Family, seed: int) -> Optimum:
        """The weights of the regression."""
        if type(family) is not LinearScores:
            raise not_exact(f"under a Gaussian the optimum is known for LinearScores, not {family}")
        root = self._root if self._root.ndim == 2 else np.diag(self._root)
        sizes = np.linalg.norm(root[:, :-1], axis=0)
        units = np.where(sizes > 0, sizes, 1)
        weights = np.linalg.lstsq(root[:, :-1] / units, root[:, -1])[0] / units
        return self.with_risk(
            Score(_unit(weights) if weights.any() else sizes == sizes.max()), True
        )

    def _weights(self, rule: Kernel) -> Floats:
        if not isinstance(rule, Score) or rule.weights is None:
            raise not_exact(f"under a Gaussian the only exact kernel is a linear Score, not {rule}")
        if len(rule.weights) != len(self._mean) - 1:
            raise ValueError(
                f"this Score has {len(rule.weights)} weights, but the distribution has "
                f"{len(self._mean) - 1} features and, as its last coordinate, the response"
            )
        return np.append(rule.weights, 0.0)

    def _along(self, weights: Floats) -> Floats:
        return np.asarray(self._root @ weights if self._root.ndim == 2 else self._root * weights)

    def _direction(self, rule: Kernel) -> Floats:
        """Of length 1, or zero for a constant score."""
        return _unit(self._along(self._weights(rule)))


def _unit(vector: Floats) -> Floats:
    return vector / (math.hypot(*vector) or 1.0)


def _angle(a: Floats, b: Floats) -> float:
    """Kahan's formula, which keeps its digits near 0 and π. A zero vector gives a right angle."""
    return 2 * math.atan2(math.hypot(*(a - b)), math.hypot(*(a + b)))


def _discordance(u: Floats, v: Floats, angle: float) -> Floats:
    """P((U − u)(V − v) < 0) for standard normals of correlation cos(angle), by Owen's T."""
    from scipy.special import owens_t

    u, v = (np.where(abs(x) < 1e-100, 1e-100, x) for x in (u, v))  # It is continuous at 0.
    rho, sine = math.cos(angle), max(math.sin(angle), 1e-100)
    halves = owens_t(u, (v - rho * u) / (u * sine)) + owens_t(v, (u - rho * v) / (v * sine))
    return np.asarray(2 * halves + (u * v < 0))


def _shared_point_covariance(s: Floats, t: Floats, y: Floats) -> float:
    """The covariance of the losses of the scores s and t, on two pairs that share a point.

    A loss is (1 − sign · sign)/2, so this is a moment of four signs. The differences of the two
    pairs have correlation ½: Plackett's identity gives the moment's derivative in that correlation,
    which is integrated from 0.
    """
    from scipy.integrate import fixed_quad

    if min(1 - abs(s @ y), 1 - abs(t @ y)) < 1e-14 or not (s.any() and t.any()):
        return 0.0  # One of the losses is constant.
    first, second = np.array([s, y]), np.array([t, y])
    cross = first @ second.T

    def derivative(link: float) -> float:
        matrix = np.block([[first @ first.T, link * cross], [link * cross.T, second @ second.T]])
        precision, total = np.linalg.inv(matrix), 0.0
        for i, j in np.ndindex(2, 2):
            k, m = 1 - i, 3 - j  # The partial correlation of the other two, given these.
            partial = -precision[k, m] / math.sqrt(precision[k, k] * precision[m, m])
            rho = float(cross[i, j])
            total += rho / math.sqrt(1 - (link * rho) ** 2) * math.asin(partial)
        return total

    return float(fixed_quad(np.vectorize(derivative), 0, 0.5, n=24)[0]) / math.pi**2
