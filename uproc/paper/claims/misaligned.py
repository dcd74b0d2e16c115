"""Cells of the wrong geometry cost a rate: one split along an axis, of a tilted Gaussian."""

import math

import uproc
from uproc.distributions import Gaussian
from uproc.families import Trees
from uproc.paper.claims.common import Outputs, Rng, rough_constant, sizes
from uproc.paper.findings import Findings, select
from uproc.paper.lab import Lab

# For each covariance r, the constant of the 1/n term.
SMOOTH = {0: 13 / 12, 0.5: 35 / 32}
TRUTHS = {r: Gaussian([0, 0], [[1, r], [r, 0.5]]) for r in SMOOTH}
JUDGED = [2**10, 2**12]


def excess(rng: Rng, n: int, r: float) -> Outputs:
    """The excess risk of the minimiser."""
    truth = TRUTHS[r]
    fit = uproc.minimize_scatter(truth.sample(n, rng=rng), Trees(2), metric="sqeuclidean")
    return {"excess": float(truth.excess_risk(fit, Trees(2)))}


def law(r: float) -> uproc.Law:
    """The projection jumps at the best split unless r is 0, and each of the n points is a jump."""
    jumps = 32 * r**2 * (0.5 - r**2) / (math.pi * math.sqrt(2 * math.pi))
    rough = {-2 / 3: rough_constant(3 / math.pi, jumps)} if jumps else {}
    return uproc.Law({-1: SMOOTH[r]} | rough)


def run(lab: Lab) -> Findings:
    """Judge both formulas, and refute the 1/n term alone. The figure goes further, with fewer."""
    found = Findings()
    results = lab.run(excess, {"n": JUDGED, "r": list(SMOOTH)}, reps=8000, quick=100)
    for r in SMOOTH:
        for n in JUDGED:
            values = select(results.frame, n=n, r=r)["excess"]
            found.matches(f"E excess over its formula is 1 at r = {r}, n = {n}", values, law(r)(n))
    text = f"E excess over the 1/n term alone is 1 at r = {r}, n = {n}"
    found.matches(text, values, SMOOTH[r] / n, control=True)
    grid = {"n": sizes(8, 12 if lab.quick else 16)[::2], "r": list(SMOOTH)}
    drawn = lab.run(
        excess, grid, reps=lambda n: 400 if n <= 2**12 else 100, quick=20, name="figure"
    ).summary()
    for r in SMOOTH:
        found.add_law("law", f"r = {r}", select(drawn, r=r), law(r))
    return found
