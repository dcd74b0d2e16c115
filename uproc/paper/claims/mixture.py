"""Voronoi cells learn a symmetric mixture of Gaussians at 1/n, with the predicted constant."""

import math

import uproc
from uproc.distributions import Gaussian, Mixture
from uproc.families import Voronoi
from uproc.paper.claims.common import CUBE_ROOT, FAST, predict_and_simulate
from uproc.paper.findings import Findings, select
from uproc.paper.lab import Lab

MEANS = [[0.0, 0.0], [3.0, 0.0], [1.5, 1.5 * math.sqrt(3)]]
MIXTURE = Mixture([Gaussian(mean, 1) for mean in MEANS])
REPS = {128: 120, 256: 300, 512: 120, 1024: 150, 2048: 130}
JUDGED = [1024, 2048]
SHOWN = 512


def run(lab: Lab) -> Findings:
    """Judge the exponent and the law, refute the slower exponent, and keep one fit to draw."""
    found = Findings()
    law, results = predict_and_simulate(lab, MIXTURE, Voronoi(3), REPS)
    results = results.controlled("excess", by="control")
    found.rate(results, "excess", "E excess", FAST, tolerance=0.1)
    found.exponent(results, "excess", "E excess", CUBE_ROOT, tolerance=0.1, control=True)
    for n in JUDGED:
        values = select(results.frame, n=n)["excess"]
        found.matches(f"E excess over its predicted law is 1 at n = {n}", values, law(n))
    found.add_law("law", "E excess", select(results.summary(), output="excess"), law)
    X = MIXTURE.sample(SHOWN, rng=lab.seed)
    labels = uproc.minimize_scatter(X, Voronoi(3), rng=lab.seed).labels
    found.add("sample", "sample", x=X[:, 0], y=X[:, 1], cell=labels)
    return found
