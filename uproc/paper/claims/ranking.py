"""Ranking has a two-term law too: all pairs give 1/n, and independent pairs give n^(−2/3)."""

import math

import uproc
from uproc.distributions import Gaussian
from uproc.paper.claims.common import Outputs, Rng, rough_constant, sizes
from uproc.paper.findings import Findings, first_term, select
from uproc.paper.lab import Lab
from uproc.ranking import LinearScores

# Two standard features, and the response X₁ plus standard noise.
TRUTH = Gaussian([0, 0, 0], [[1, 0, 1], [0, 1, 0], [1, 0, 2]])
SCORES = LinearScores()
# The jumps are the pairs: about n²/2 of them, or n/2.
ROUGH = rough_constant(1 / (2 * math.pi), 1 / math.pi) * 2 ** (2 / 3)
LAWS = {
    "all": uproc.Law({-1: 1 / (3 * math.sqrt(3)), -4 / 3: ROUGH}),
    "half": uproc.Law({-2 / 3: ROUGH}),
}
SIZES = {"all": sizes(6, 8), "half": [2**10, 2**13]}


def excess(rng: Rng, n: int, pairs: str) -> Outputs:
    """The excess risk of the minimiser."""
    X = TRUTH.sample(n, rng=rng)
    fit = uproc.minimize_risk(X, SCORES, pairs="half" if pairs == "half" else None)
    return {"excess": float(TRUTH.excess_risk(fit, SCORES))}


def run(lab: Lab) -> Findings:
    """Judge each formula, and refute the 1/n term alone."""
    found = Findings()
    grids = [{"n": ns, "pairs": [pairs]} for pairs, ns in SIZES.items()]
    results = lab.run(excess, grids, reps=6000, quick=100)
    for pairs, name in [("all", "all pairs"), ("half", "the half-sample pairs")]:
        for n in SIZES[pairs]:
            values = select(results.frame, n=n, pairs=pairs)["excess"]
            text = f"E excess over its formula is 1 on {name}, n = {n}"
            found.matches(text, values, LAWS[pairs](n))
        found.add_law("law", name, select(results.summary(), pairs=pairs), LAWS[pairs])
    n = SIZES["all"][-1]
    text = f"E excess over the 1/n term alone is 1 on all pairs, n = {n}"
    values = select(results.frame, n=n, pairs="all")["excess"]
    found.matches(text, values, first_term(LAWS["all"]) / n, control=True)
    return found
