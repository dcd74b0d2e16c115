"""k-means learns its own criterion at the fast rate too."""

import math

import uproc
from uproc.distributions import Gaussian
from uproc.families import Centroids
from uproc.paper.claims.common import FAST, Outputs, Rng, sizes
from uproc.paper.findings import Findings
from uproc.paper.lab import Lab

NORMAL, TWO_MEANS = Gaussian([0], 1), Centroids(2)


def excess(rng: Rng, n: int) -> Outputs:
    """The excess risk of the two best centres for the sample."""
    fit = uproc.minimize_risk(NORMAL.sample(n, rng=rng), TWO_MEANS)
    return {"excess": float(NORMAL.excess_risk(fit, TWO_MEANS))}


def run(lab: Lab) -> Findings:
    """Judge the optimum, the exponent and the constant."""
    found = Findings()
    least, theory = NORMAL.optimum(TWO_MEANS).risk, round(1 - 2 / math.pi, 9)
    found.equals("The least risk is 1 - 2/pi", least, theory, decimals=9)
    results = lab.run(excess, {"n": sizes(7, 13)[::2]}, reps=1600, quick=40)
    found.rate(results, "excess", "E excess", FAST, 2 - 2 / math.pi)
    return found
