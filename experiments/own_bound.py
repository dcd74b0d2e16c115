"""A bound of one's own beside the built-in ones: coverage, tightness and the true rate."""

import matplotlib.pyplot as plt
import numpy as np
from common import QUICK, powers_of_two, replicates, save

import uproc
from uproc.distributions import Uniform
from uproc.families import Intervals

TRUTH, GRID, DELTA = Uniform(), Intervals(2).on_grid(np.arange(1, 100) / 100), 0.05
BUILT_IN = ["paper", "rademacher", "bernstein", "bootstrap"]
LABELS = {
    "n": "sample size $n$",
    "paper": "the paper's",
    "rademacher": "Rademacher",
    "bernstein": "Bernstein",
    "own": "our own",
    "excess": "true quantile",
}
SIZES = powers_of_two(7, 12)


def own_bound(x, fit):
    """Empirical Bernstein on the independent half-sample pairs, for h_fit − h_P in [−1, 1]."""
    gaps = uproc.pair_values(x, fit) - uproc.pair_values(x, GRID)
    m, log = gaps.shape[1], np.log(2 * len(GRID) / DELTA)
    spread = np.sqrt(2 * gaps.var(axis=1, ddof=1) * log / m)
    return (gaps.mean(axis=1) + spread).max() + 14 * log / (3 * (m - 1))


def trial(rng, n):
    x = TRUTH.sample(n, rng=rng)
    fit, options = uproc.minimize_scatter(x, GRID), {"delta": DELTA, "diameter": 1, "rng": rng}
    bounds = {way: uproc.excess_risk_bound(x, GRID, method=way, **options) for way in BUILT_IN}
    values = {way: bound.excess for way, bound in bounds.items()} | {"own": own_bound(x, fit)}
    excess = TRUTH.excess_risk(fit, GRID)
    return values | {f"{way} covers": excess <= value for way, value in values.items()}


def any_cut(rng, n):
    """On the grid the excess takes few values, so its quantile falls in steps and has no rate."""
    fit = uproc.minimize_scatter(TRUTH.sample(n, rng=rng), Intervals(2))
    return {"excess": TRUTH.excess_risk(fit, Intervals(2))}


study = uproc.Study(trial, {"n": SIZES}, reps=replicates(200))
floor = uproc.Study(any_cut, {"n": SIZES}, reps=200 if QUICK else 10_000, expected={"excess": -1})

if __name__ == "__main__":
    results, excess = study.run("runs/own_bound"), floor.run("runs/own_bound_floor")
    table = results.summary().pivot(index="output", columns="n", values="estimate")
    print(table.to_string(float_format="{:.3g}".format))
    print(excess.rates("excess", quantile=1 - DELTA, constant=3.841 / 12).to_string())
    with uproc.style("neurips"):
        figure, ax = plt.subplots(figsize=(5.5, 3.3))
        results.plot([*BUILT_IN, "own"], ax=ax, labels=LABELS)
        excess.plot("excess", quantile=1 - DELTA, constant=3.841 / 12, ax=ax, labels=LABELS)
        ax.set_ylabel("mean bound, and 95% quantile of the excess")
    save(figure, "own_bound")
