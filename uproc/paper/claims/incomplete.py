"""The variance of the incomplete scatter, and the rate of its minimiser."""

import uproc
from uproc.paper.claims.common import CUBE_ROOT, FAST, UNIFORM, Outputs, Rng, fitted_excess, sizes
from uproc.paper.claims.hoeffding import MIDDLE, variance
from uproc.paper.findings import Findings, select
from uproc.paper.lab import Lab

POINTS = 100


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
    results = lab.run(squared_error, grid, reps=12_000, quick=400)
    points = results.summary()
    pairs = points["pairs"].to_numpy()
    formula = (1 - 1 / pairs) * variance(POINTS) + variance(2) / pairs  # Var W_2 is Var h.
    for count, value in zip(pairs, formula, strict=True):
        squares = select(results.frame, pairs=count)["square"]
        found.matches(f"the variance over its formula is 1 with {count} pairs", squares, value)
    found.add_estimates(
        "variance", "variance", points, pairs=pairs, theory=formula, first_term=variance(POINTS)
    )
    grids = [{"n": sizes(9, 16), "power": [1]}, {"n": sizes(6, 11), "power": [1.5]}]
    results = lab.run(excess, grids, reps=4000, quick=30)
    found.rate(results, "excess", "E excess on n pairs", CUBE_ROOT, power=1)
    found.rate(results, "excess", "E excess on n^1.5 pairs", FAST, power=1.5)
    return found
