"""Under `Power(α)`, the excess risk is of order n^(−1/(2−α))."""

import math
from fractions import Fraction

from uproc.distributions import Power
from uproc.paper.claims.common import Outputs, Rng, fitted_excess, sizes
from uproc.paper.findings import Findings
from uproc.paper.lab import Lab

ALPHAS = [0.25, 0.5, 0.75, 1.0]


def excess(rng: Rng, n: int, alpha: float) -> Outputs:
    """The excess risk of the minimiser."""
    truth = Power(alpha)
    return {"excess": fitted_excess(truth, truth.sample(n, rng=rng))}


def constant(alpha: float) -> float:
    """A cut at t costs (p − 1)/p · |t|^p, and the minimiser cuts at the sample mean."""
    p = 2 / (2 - alpha)
    variance = (p - 1) / (p + 1)
    normal_moment = 2 ** (p / 2) * math.gamma((p + 1) / 2) / math.sqrt(math.pi)
    return float((p - 1) / p * variance ** (p / 2) * normal_moment)


def run(lab: Lab) -> Findings:
    """Judge the exponent and the constant of each α."""
    found = Findings()
    results = lab.run(excess, {"n": sizes(), "alpha": ALPHAS}, reps=2000, quick=100)
    for alpha in ALPHAS:
        subject, exponent = f"E excess at alpha = {alpha:g}", -1 / (2 - Fraction(alpha))
        found.rate(results, "excess", subject, exponent, constant(alpha), alpha=alpha)
    return found
