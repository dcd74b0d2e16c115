"""Voronoi cells learn a mixture of Gaussians at 1/n, under the Euclidean distance."""

import math

import uproc
from uproc.distributions import Gaussian, Mixture, Numerical
from uproc.families import Voronoi
from uproc.paper.claims.common import CUBE_ROOT, FAST, Outputs, Rng, sizes
from uproc.paper.findings import Findings
from uproc.paper.lab import Lab
from uproc.partitions import Nearest

MEANS = [[0.0, 0.0], [3.0, 0.0], [1.5, 1.5 * math.sqrt(3)]]
MIXTURE = Mixture([Gaussian(mean, 1) for mean in MEANS])
BEST = Nearest(MEANS)  # By symmetry.
SHOWN = 512


def excess(rng: Rng, n: int, truth: Numerical) -> Outputs:
    """The excess risk of the minimiser, as `Numerical.excess_risk` gives it.

    A few fits come within the quadrature's error of the optimum. That does not bias their mean,
    so they need no warning.
    """
    fit = uproc.minimize_scatter(truth.sample(n, rng=rng), Voronoi(3), rng=rng)
    return {"excess": float(truth.estimate_risk(fit, reference=BEST).value)}


def run(lab: Lab) -> Findings:
    """Judge the exponent, refute the slower one, and keep one fit to draw."""
    found = Findings()
    truth = Numerical(MIXTURE, points=2**12 if lab.quick else 2**16, rng=lab.seed)
    grid = {"n": sizes(7, 9 if lab.quick else 11), "truth": {"triangle": truth}}
    results = lab.run(excess, grid, reps=600, quick=12)
    found.rate(results, "excess", "E excess", FAST, tolerance=0.1)
    found.exponent(results, "excess", "E excess", CUBE_ROOT, tolerance=0.1, control=True)
    X = MIXTURE.sample(SHOWN, rng=lab.seed)
    labels = uproc.minimize_scatter(X, Voronoi(3), rng=lab.seed).labels
    found.add("sample", "sample", x=X[:, 0], y=X[:, 1], cell=labels)
    return found
