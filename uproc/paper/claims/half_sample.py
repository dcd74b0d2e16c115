"""Minimising over the independent pairs alone gives n^(−2/3), where all pairs give 1/n."""

from uproc.distributions import Power
from uproc.paper.claims.common import (
    CUBE_ROOT,
    FAST,
    Outputs,
    Rng,
    fitted_excess,
    rough_constant,
    sizes,
)
from uproc.paper.findings import Findings
from uproc.paper.lab import Lab

TRUTH = Power(1)
# A cut at u costs u²/2, the jumps have variance 1/3 a unit of u, and there are n/2 pairs.
CONSTANT = rough_constant(1 / 2, 1 / 3) * 2 ** (2 / 3)


def excess(rng: Rng, n: int) -> Outputs:
    """The excess risk of both minimisers, on one sample."""
    X = TRUTH.sample(n, rng=rng)
    return {"half": fitted_excess(TRUTH, X, pairs="half"), "all": fitted_excess(TRUTH, X)}


def run(lab: Lab) -> Findings:
    """Judge both exponents, and the constant of the slower."""
    found = Findings()
    results = lab.run(excess, {"n": sizes()}, reps=2000, quick=100)
    found.rate(results, "half", "E excess on the half-sample pairs", CUBE_ROOT, CONSTANT)
    found.rate(results, "all", "E excess on all pairs", FAST)
    return found
