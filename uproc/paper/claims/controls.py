"""Negative controls: two plausible rates that are false, and must be refuted."""

import numpy as np

import uproc
from uproc.paper.claims.common import GRID, SLOW, UNIFORM, Outputs, Rng, fitted_excess, sizes
from uproc.paper.findings import Findings
from uproc.paper.lab import Lab


def fast_quantities(rng: Rng, n: int) -> Outputs:
    """Two quantities that are of order 1/n."""
    X = UNIFORM.sample(n, rng=rng)
    return {
        "excess": fitted_excess(UNIFORM, X),
        "remainder": np.abs(
            np.asarray(uproc.hoeffding_decomposition(X, GRID, UNIFORM).remainder)
        ).max(),
    }


def run(lab: Lab) -> Findings:
    """Judge the exponent −1/2 for both."""
    found = Findings()
    results = lab.run(fast_quantities, {"n": sizes(7, 11)}, reps=200, quick=40)
    found.rate(results, "excess", "E excess", SLOW, control=True)
    found.rate(results, "remainder", "E sup |remainder|", SLOW, control=True)
    return found
