"""The law where one coordinate moves the rule, and the risk need not be quadratic.

With no jump, and ζ₁(h − h*) = b · excess^α near the optimum, the minimiser minimises
excess − |Z| k √(ζ₁/n) for the degree k. So the excess is about (α² k² b Z²/4n)^(1/(2 − α)).
"""

import math
from typing import Any

import numpy as np

from uproc._checks import Floats
from uproc.distributions import Distribution
from uproc.laws.expansion import LocalRisk
from uproc.laws.law import Limit, Term
from uproc.laws.quadrature import NoLaw
from uproc.laws.terms import Terms

# The distances from the optimum at which the truth is asked, as shares of the rule's scale.
_EXACT_STEPS, _NUMERICAL_STEPS = (1e-2, 1e-3, 1e-4), (0.4, 0.2, 0.1)


def is_quadratic(truth: Distribution, risk: LocalRisk, options: dict[str, Any]) -> bool:
    """Whether an exact truth has an excess that goes as t². It is taken to where none is known."""
    try:
        far, near = (_excess(truth, risk, step, options) for step in _EXACT_STEPS[1:])
    except NotImplementedError:
        return True
    return near > 0 and abs(math.log10(far / near) - 2) < 0.003


def power_law(truth: Distribution, risk: LocalRisk, exact: bool, options: dict[str, Any]) -> Terms:
    """The one term, from the two nearest steps. Its error is the change from the two farthest."""
    steps, best = _EXACT_STEPS if exact else _NUMERICAL_STEPS, risk.rule(np.zeros(1))
    excesses = np.array([_excess(truth, risk, step, options) for step in steps])
    variances = [
        truth.variances(_sides(risk, step), reference=best, **options)[0] for step in steps
    ]
    # Each side counts half, and the minimiser is linear in √ζ₁.
    zetas = np.sqrt(np.array(variances)).mean(axis=1) ** 2
    with np.errstate(all="ignore"):
        alphas = np.diff(np.log(zetas)) / np.diff(np.log(excesses))
    # From 4/3 on, the gaps between the points near the boundary are wider than its noise.
    if not (0 < alphas[1] < 1.3 and 0 < alphas[0] < 2):
        raise NoLaw(
            "the risk is too flat at its optimum: the boundary passes through almost no mass, so "
            "the excess falls faster than any law of this theory"
        )
    powers = 1 / (2 - alphas)
    spreads = np.sqrt(zetas[1:] / excesses[1:] ** alphas / 2) * alphas * risk.degree
    # E (Z²/2)^p = Γ(p + ½)/√π.
    rough, constant = spreads ** (2 * powers) * [math.gamma(p + 0.5) for p in powers] / np.pi**0.5
    cause = f"from a risk that is not quadratic: the variance condition has α = {alphas[1]:.3g}"
    term = Term("smooth", -float(powers[1]), float(constant), float(abs(constant - rough)), cause)

    def basin(excess: float) -> Floats:
        distance = steps[2] * risk.scale * (excess / excesses[2]) ** (1 / (2 * powers[1]))
        return np.array([[distance], [-distance]])

    return Terms([term], Limit(spreads[1:], np.zeros((1, 1)), power=float(powers[1])), 0.0, basin)


def _sides(risk: LocalRisk, step: float) -> list[Any]:
    return [risk.rule(np.array([side * step * risk.scale])) for side in (1, -1)]


def _excess(truth: Distribution, risk: LocalRisk, step: float, options: dict[str, Any]) -> float:
    both: Floats | float = truth.excess_risk(_sides(risk, step), risk.rule(np.zeros(1)), **options)
    return float(np.mean(both))
