"""The variance of the incomplete scatter, and the rate of its minimiser."""

import uproc
from uproc.paper.claims.common import CUBE_ROOT, FAST, UNIFORM, Outputs, Rng, fitted_excess
from uproc.paper.claims.hoeffding import MIDDLE, variance
from uproc.paper.findings import Findings, select
from uproc.paper.lab import Lab

POINTS = 100
# For each power, the sizes and their replicates.
REPS = {
    1: {2**10: 8000, 2**12: 1000, 2**14: 400, 2**16: 2500},
    1.5: {2**6: 6000, 2**7: 3000, 2**8: 1000, 2**9: 400, 2**10: 400, 2**11: 2500},
}


def squared_error(rng: Rng, n: int, pairs: int) -> Outputs:
    """The incomplete scatter is unbiased, so the mean of this is its variance."""
    found = uproc.incomplete_scatter(UNIFORM.sample(n, rng=rng), MIDDLE, pairs=pairs, rng=rng)
    return {"square": (found.value - UNIFORM.risk(MIDDLE)) ** 2}


def excess(rng: Rng, n: int, power: float) -> Outputs:
    """The excess risk of the minimiser over n^power random pairs."""
    X = UNIFORM.sample(n, rng=rng)
    return {"excess": fitted_excess(UNIFORM, X, pairs=round(n**power), rng=rng)}


def run(lab: Lab) -> Findings:
    """Judge the variance where each of its two terms leads, and both exponents."""
    found = Findings()
    grid = {"n": [POINTS], "pairs": [10, 100, 1000, 10_000]}
    results = lab.run(squared_error, grid, reps=6000, quick=400)
    points = results.summary()
    pairs = points["pairs"].to_numpy()
    formula = (1 - 1 / pairs) * variance(POINTS) + variance(2) / pairs  # Var W_2 is Var h.
    for count, value in zip(pairs, formula, strict=True):
        squares = select(results.frame, pairs=count)["square"]
        found.matches(f"the variance over its formula is 1 with {count} pairs", squares, value)
    found.add_estimates(
        "variance", "variance", points, pairs=pairs, theory=formula, first_term=variance(POINTS)
    )
    grids = [{"n": list(counts), "power": [power]} for power, counts in REPS.items()]
    results = lab.run(excess, grids, reps=lambda n, power: REPS[power][n], quick=30)
    found.rate(results, "excess", "E excess on n pairs", CUBE_ROOT, power=1)
    found.rate(results, "excess", "E excess on n^1.5 pairs", FAST, power=1.5)
    return found
