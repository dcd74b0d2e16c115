"""One split of a rectangle is learnt at 1/n."""

import uproc
from uproc.distributions import Uniform
from uproc.families import Trees
from uproc.paper.claims.common import FAST, Outputs, Rng, sizes
from uproc.paper.findings import Findings
from uproc.paper.lab import Lab
from uproc.partitions import Tree

RECTANGLE = Uniform([0, 0], [2, 1])
BEST = Tree(0, 1.0)


def excess(rng: Rng, n: int) -> Outputs:
    """The excess risk of the minimiser."""
    fit = uproc.minimize_scatter(RECTANGLE.sample(n, rng=rng), Trees(2), metric="sqeuclidean")
    return {"excess": RECTANGLE.excess_risk(fit, BEST, metric="sqeuclidean")}


def run(lab: Lab) -> Findings:
    """Judge the exponent and the constant."""
    found = Findings()
    results = lab.run(excess, {"n": sizes()}, reps=1500, quick=100)
    found.rate(results, "excess", "E excess", FAST, 31 / 210)
    return found
