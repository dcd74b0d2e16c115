"""The orders of the linear part and the remainder, the variance, and the remainder's limit law."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np

import uproc
from uproc.paper.claims.common import FAST, GRID, SLOW, UNIFORM, Outputs, Rng
from uproc.paper.findings import Findings, select
from uproc.paper.lab import Lab
from uproc.partitions import Cuts

MIDDLE, ONE_CELL = Cuts([0.5]), Cuts([])
REPS = {128: 1500, 256: 800, 512: 150, 1024: 150, 2048: 150, 4096: 450}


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


def scaled_remainder(rng: Rng, n: int) -> Outputs:
    """The remainder of one cell, times n."""
    found = uproc.hoeffding_decomposition(UNIFORM.sample(n, rng=rng), ONE_CELL, UNIFORM)
    return {"remainder": n * np.asarray(found.remainder).item()}


def judge_limit_law(lab: Lab, found: Findings) -> None:
    """The limit of n times the remainder is Σ μ_j (Z_j² − 1), over the kernel's eigenvalues μ_j."""
    spectrum = np.asarray(UNIFORM.spectrum(ONE_CELL, count=40))
    stream = np.random.default_rng(lab.seed)
    limit = sum(value * (stream.standard_normal(2**17) ** 2 - 1) for value in spectrum)
    values = lab.run(scaled_remainder, {"n": [256]}, reps=2000, quick=400).frame["remainder"]
    text = "the 95% quantile of n times the remainder over {} is 1"
    found.matches(text.format("its limit"), values, float(np.quantile(limit, 0.95)), quantile=0.95)
    normal = NormalDist(0, math.sqrt(2 * spectrum @ spectrum)).inv_cdf(0.95)
    found.matches(text.format("a normal one"), values, normal, quantile=0.95, control=True)
    found.add_quantiles(values, lambda levels: np.quantile(limit, levels))


def run(lab: Lab) -> Findings:
    """Judge both rates, and the variance at sizes where each of its two terms leads."""
    found = Findings()
    results = lab.run(parts, {"n": list(REPS)}, reps=lambda n: REPS[n], quick=20)
    found.rate(results, "linear", "E sup |linear|", SLOW)
    found.rate(results, "remainder", "E sup |remainder|", FAST)
    results = lab.run(
        squared_error,
        {"n": [8, 32, 128, 512]},
        reps=lambda n: 10_000 if n == 8 else 7000,
        quick=400,
    )
    points = results.summary()
    for n in points["n"]:
        squares = select(results.frame, n=n)["square"]
        found.matches(f"Var Wn over its formula is 1 at n = {n}", squares, variance(n))
    n, zeta1 = points["n"].to_numpy(), UNIFORM.variances(MIDDLE)[0]
    found.add_estimates("variance", "Var Wn", points, theory=variance(n), first_term=4 * zeta1 / n)
    judge_limit_law(lab, found)
    return found
