"""`certify` bounds the excess over all partitions, where the paper's bound does not shrink."""

import uproc
from uproc.families import AllPartitions
from uproc.paper.claims.common import UNIFORM, Outputs, Rng
from uproc.paper.findings import Findings, select
from uproc.paper.lab import Lab
from uproc.partitions import Cuts

POOR, BEST = Cuts([0.3]), Cuts([0.5])
EXCESS = 0.04  # A cut at t has the excess risk (t − ½)².


def poor_cut(rng: Rng, n: int) -> Outputs:
    """The asymptotic certificate of the cut at 0.3."""
    return {"certificate": uproc.certify(UNIFORM.sample(n, rng=rng), POOR, rng=rng).excess}


def growth(rng: Rng, n: int) -> Outputs:
    """Four bounds on an excess over all partitions into two cells, on one sample."""
    X = UNIFORM.sample(n, rng=rng)
    paper = uproc.excess_risk_bound(
        X, AllPartitions(2), method="paper", diameter=1, draws=4, rng=rng
    )
    return {
        "the paper's bound": paper.excess,
        "cut at 0.3, asymptotic": uproc.certify(X, POOR, rng=rng).excess,
        "cut at 0.5, finite-sample": uproc.certify(X, BEST, diameter=1, rng=rng).excess,
        "cut at 0.5, asymptotic": uproc.certify(X, BEST, rng=rng).excess,
    }


def run(lab: Lab) -> Findings:
    """Judge the coverage and the size of the certificate at n = 1,000, and follow it as n grows."""
    found = Findings()
    bounds = lab.run(poor_cut, {"n": [1000]}, reps=400, quick=10).frame["certificate"]
    found.at_least("the certificate covers the excess 0.04 at least 90%", bounds >= EXCESS, 0.9)
    found.at_most("its mean is below 1.5 times that excess", bounds, 1.5 * EXCESS)
    found.at_most("its mean is below that excess", bounds, EXCESS, control=True)

    sizes = [125, 250] if lab.quick else [125, 250, 500, 1000, 2000]
    means = lab.run(growth, {"n": sizes}, reps=4, quick=2).summary()
    for name in means["output"].unique():
        found.add_estimates("growth", name, select(means, output=name), theory=EXCESS)
    return found
