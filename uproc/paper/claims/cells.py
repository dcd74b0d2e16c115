"""On the uniform, the excess risk of K intervals does not grow with K."""

import uproc
from uproc.families import Intervals
from uproc.paper.claims.common import UNIFORM, Outputs, Rng
from uproc.paper.findings import Findings, select
from uproc.paper.lab import Lab

N, REPS = 2**14, {2: 5000, 3: 3000, 4: 2500, 8: 2500}
CELLS = list(REPS)


def scaled_excess(rng: Rng, n: int, K: int) -> Outputs:
    """The excess risk of the minimiser, times n."""
    fit = uproc.minimize_scatter(UNIFORM.sample(n, rng=rng), Intervals(K))
    return {"excess": n * float(UNIFORM.excess_risk(fit, Intervals(K)))}


def limit(K: int) -> float:
    """The limit of n · E excess, which the manual derives."""
    return (K - 1) * (K + 4) / (18 * K**2)


def run(lab: Lab) -> Findings:
    """Judge the constant of each K."""
    found = Findings()
    results = lab.run(scaled_excess, {"n": [N], "K": CELLS}, reps=lambda K: REPS[K], quick=40)
    for K in CELLS:
        text = f"n E excess over (K - 1)(K + 4)/(18 K^2) is 1 at K = {K}"
        found.matches(text, select(results.frame, K=K)["excess"], limit(K))
    found.add_estimates("cells", "simulation", results.summary(), cells=CELLS)
    every = range(2, CELLS[-1] + 3)
    found.add("cells", "theory", cells=every, estimate=[limit(K) for K in every])
    return found
