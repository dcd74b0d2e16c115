"""The linear part is of order 1/√n, the remainder of order 1/n, and the variance is exact."""

from typing import Any

import numpy as np

import uproc
from uproc.paper.claims.common import FAST, GRID, SLOW, UNIFORM, Outputs, Rng, sizes
from uproc.paper.findings import Findings, select
from uproc.paper.lab import Lab
from uproc.partitions import Cuts

MIDDLE = Cuts([0.5])


def parts(rng: Rng, n: int) -> Outputs:
    """The suprema of the linear part and the remainder over the grid."""
    found = uproc.hoeffding_decomposition(UNIFORM.sample(n, rng=rng), GRID, UNIFORM)
    return {
        "linear": np.abs(np.asarray(found.linear)).max(),
        "remainder": np.abs(np.asarray(found.remainder)).max(),
    }


def squared_error(rng: Rng, n: int) -> Outputs:
    """W_n is unbiased, so the mean of this is its variance."""
    return {"square": uproc.u_process(UNIFORM.sample(n, rng=rng), MIDDLE, UNIFORM) ** 2}


def variance(n: Any) -> Any:
    """Var W_n at the middle cut."""
    zeta1, zeta2 = UNIFORM.variances(MIDDLE)
    return 4 * zeta1 / n + 2 * zeta2 / (n * (n - 1))


def run(lab: Lab) -> Findings:
    """Judge both rates, and the variance at sizes where each of its two terms leads."""
    found = Findings()
    results = lab.run(parts, {"n": sizes(7, 12)}, reps=400, quick=20)
    found.rate(results, "linear", "E sup |linear|", SLOW)
    found.rate(results, "remainder", "E sup |remainder|", FAST)
    results = lab.run(squared_error, {"n": [8, 32, 128, 512]}, reps=20_000, quick=400)
    points = results.summary()
    for n in points["n"]:
        squares = select(results.frame, n=n)["square"]
        found.matches(f"Var Wn over its formula is 1 at n = {n}", squares, variance(n))
    n, zeta1 = points["n"].to_numpy(), UNIFORM.variances(MIDDLE)[0]
    found.add_estimates("variance", "Var Wn", points, theory=variance(n), first_term=4 * zeta1 / n)
    return found
