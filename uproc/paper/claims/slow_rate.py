"""Against a distribution that changes with n, the excess risk is of order 1/√n."""

import math
from statistics import NormalDist

from uproc.paper.claims.common import SLOW, TILT, Outputs, Rng, fitted_excess, sizes, three_atoms
from uproc.paper.findings import Findings
from uproc.paper.lab import Lab

# The wrong cut costs 4η/3. It wins when the sample mean, of mean 2η and variance 2/3n, is negative.
CONSTANT = 4 * TILT / 3 * NormalDist().cdf(-2 * TILT / math.sqrt(2 / 3))


def excess(rng: Rng, n: int) -> Outputs:
    """The excess risk of the minimiser."""
    truth = three_atoms(n)
    return {"excess": fitted_excess(truth, truth.sample(n, rng=rng))}


def run(lab: Lab) -> Findings:
    """Judge the exponent and the constant."""
    found = Findings()
    results = lab.run(excess, {"n": sizes()}, reps=4000, quick=200)
    found.rate(results, "excess", "E excess", SLOW, CONSTANT)
    return found
