"""Minimising over the independent pairs alone gives n^(−2/3), where all pairs give 1/n."""

from uproc.distributions import Power
from uproc.paper.claims.common import CUBE_ROOT, FAST, Outputs, Rng, fitted_excess, sizes
from uproc.paper.findings import Findings
from uproc.paper.lab import Lab

TRUTH = Power(1)


def excess(rng: Rng, n: int) -> Outputs:
    """The excess risk of both minimisers, on one sample."""
    X = TRUTH.sample(n, rng=rng)
    return {"half": fitted_excess(TRUTH, X, pairs="half"), "all": fitted_excess(TRUTH, X)}


def run(lab: Lab) -> Findings:
    """Judge both exponents."""
    found = Findings()
    results = lab.run(excess, {"n": sizes()}, reps=2000, quick=100)
    found.rate(results, "half", "E excess on the half-sample pairs", CUBE_ROOT)
    found.rate(results, "all", "E excess on all pairs", FAST)
    return found
