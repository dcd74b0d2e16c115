"""Time and peak memory of each public function, at a usual size and at ten times that size."""

import os
import tempfile
import time
import tracemalloc
from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from measure import best_time

import uproc
from uproc.distributions import Atoms, Gaussian, Numerical, Uniform
from uproc.estimators import MinSumClustering
from uproc.families import SGD, AllPartitions, HalfSpaces, Intervals, Parametric, Trees, Voronoi
from uproc.partitions import Extension, HalfSpace
from uproc.ranking import LinearScores, Score

GRID = Intervals(2).on_grid(np.arange(1, 200) / 200)
SPLIT = HalfSpace(np.ones(4), 2)
KERNELS = uproc.Kernels([lambda a, b: np.abs(a - b)])


@cache
def points(n, d=None):
    return np.random.default_rng(0).random(n if d is None else (n, d))


def minimiser(family, d=None):
    return lambda n: uproc.minimize_risk(points(n, d), family, rng=0)


def complexity(family, d=None):
    return lambda n: uproc.rademacher_complexity(
        points(n, d), family, over="partitions", draws=20, rng=0
    )


def bound(method):
    return lambda n: uproc.excess_risk_bound(points(n), GRID, method=method, diameter=1, rng=0)


def selection(n):
    families = [Intervals(k) for k in range(1, 5)]
    return uproc.select_model(points(n), families, penalty=lambda f: f.n_cells)


def study(n):
    design = uproc.Study(lambda rng, n: {"u": rng.random()}, {"n": [1, 2, 4, 8]}, reps=n // 4)
    return design.run(n_jobs=1, progress=False).summary()


def parametric(solver=None):
    def gradient(theta, a, b):
        return theta - abs(a - b)

    family = Parametric(
        lambda *given: gradient(*given) ** 2 / 2, 0.0, gradient=gradient, solver=solver
    )
    return lambda n: uproc.minimize_risk(points(n), family, rng=0)


def numerical(n):
    """A new seed each time, so that nothing is cached."""
    return Numerical(Gaussian([0, 0], [2, 1]), points=n, rng=None).optimum(Voronoi(2))


@cache
def frame(n):
    rows = np.arange(n)
    return pd.DataFrame({"n": 2 ** (rows % 8), "K": 1 + rows // 8 % 4, "x": points(n)})


@cache
def results(n):
    return uproc.Results.from_frame(frame(n), ["n", "K"])


FIVE = {index: GRID[index] for index in range(59, 140, 20)}
BETTING = {"method": "betting", "diameter": 1, "rng": 1}
# The work, its usual size, the power of n that its job needs (up to logarithms), and the call.
JOBS = [
    ("within_scatter, d = 4", 10_000, 2, lambda n: uproc.within_scatter(points(n, 4), SPLIT)),
    ("within_scatter, 199 Cuts", 10**5, 1, lambda n: uproc.within_scatter(points(n), GRID)),
    ("within_scatter, Kernels", 1000, 2, lambda n: uproc.within_scatter(points(n), KERNELS)),
    ("pair_values", 10**5, 1, lambda n: uproc.pair_values(points(n, 4), SPLIT)),
    (
        "incomplete_scatter",
        10**5,
        1,
        lambda n: uproc.incomplete_scatter(points(n, 4), SPLIT, pairs=n),
    ),
    ("u_process, 199 Cuts", 10**5, 1, lambda n: uproc.u_process(points(n), GRID, Uniform())),
    (
        "hoeffding_decomposition, 199 Cuts",
        10_000,
        1,
        lambda n: uproc.hoeffding_decomposition(points(n), GRID, Uniform()),
    ),
    ("minimize_scatter, Intervals(4)", 10**5, 1, minimiser(Intervals(4))),
    ("minimize_scatter, HalfSpaces(), d = 2", 300, 2, minimiser(HalfSpaces(), 2)),
    ("minimize_scatter, Trees(4), d = 4", 1000, 2, minimiser(Trees(4), 4)),
    ("minimize_scatter, Voronoi(4), d = 4", 1000, 2, minimiser(Voronoi(4), 4)),
    ("minimize_scatter, AllPartitions(4), d = 4", 1000, 2, minimiser(AllPartitions(4), 4)),
    ("rademacher_complexity, Intervals(4)", 10_000, 1, complexity(Intervals(4))),
    ("rademacher_complexity, Voronoi(4), d = 4", 1000, 1, complexity(Voronoi(4), 4)),
    *[
        (f"excess_risk_bound, {name}", 10_000, 1, bound(name))
        for name in ["rademacher", "bernstein", "bootstrap"]
    ],
    ("select_model, Intervals(1..4)", 10**5, 1, selection),
    (
        "MinSumClustering(4), d = 4",
        1000,
        2,
        lambda n: MinSumClustering(4, random_state=0).fit(points(n, 4)),
    ),
    ("Atoms.risk, d = 4", 3000, 2, lambda n: Atoms(points(n, 4) + time.time() % 1e-3).risk(SPLIT)),
    ("estimate_risk", 10**5, 1, lambda n: Uniform().estimate_risk(GRID[99], pairs=n, rng=0)),
    ("fit_rate", 10**5, 1, lambda n: uproc.fit_rate(2 ** (np.arange(n) % 8), points(n))),
    ("u_statistic, Score", 10**5, 1, lambda n: uproc.u_statistic(points(n, 4), Score([1, 2, 3]))),
    ("minimize_risk, LinearScores(), 2 features", 500, 2, minimiser(LinearScores(), 3)),
    ("the same, 4 features", 1000, 1, minimiser(LinearScores(), 5)),
    ("minimize_risk, Parametric", 200, 2, parametric()),
    ("the same, by SGD", 10**5, 1, parametric(SGD(200, 100, 0.1))),
    ("Numerical, the set-up of Voronoi(2)", 6_500, 2, numerical),
    (
        "Extension of n rows, on n more",
        10_000,
        1,
        lambda n: Extension(points(n, 2), points(n) > 0.5)(1 - points(n, 2)),
    ),
    (
        "variance_condition, Numerical on the line",
        4_000,
        2,
        lambda n: uproc.variance_condition(Numerical(Uniform(), points=n), Intervals(3), rng=0),
    ),
    ("risk_interval, jackknife", 10**5, 1, lambda n: uproc.risk_interval(points(n), GRID[99])),
    (
        "risk_interval, betting",
        2000,
        1,
        lambda n: uproc.risk_interval(points(n), GRID[99], **BETTING),
    ),
    ("compare, five rules, bootstrap", 2000, 1, lambda n: uproc.compare(points(n), FIVE, rng=1)),
    ("compare, five rules, betting", 2000, 1, lambda n: uproc.compare(points(n), FIVE, **BETTING)),
    (
        "stable_cells, Intervals",
        10_000,
        1,
        lambda n: uproc.stable_cells(points(n), Intervals, rng=0),
    ),
    ("Results.from_frame", 10**5, 1, lambda n: uproc.Results.from_frame(frame(n), ["n", "K"])),
    ("rates, joint", 10**5, 1, lambda n: results(n).rates("x", x=["n", "K"])),
    ("rates, two terms", 10**5, 1, lambda n: results(n).rates("x", correction=-1)),
    ("worst", 10**5, 1, lambda n: results(n).worst("x", over="K")),
    ("performance", 10**5, 1, lambda n: results(n).performance("x", 0.5, stderr="x")),
    ("figure", 10**5, 1, lambda n: plt.close(results(n).figure("x", col="K"))),
    ("to_latex", 100, 1, lambda n: uproc.to_latex(frame(n))),
    ("Study.run and summary", 10_000, 1, study),
]


def cost(call, n):
    seconds = best_time(lambda: call(n), 2)[1]
    tracemalloc.start()
    call(n)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e6


def main():
    os.environ["UPROC_CACHE"] = (folder := tempfile.TemporaryDirectory()).name
    print("| work | n | job | ms at n | ms at 10n | MB at n | MB at 10n |\n" + "| --- " * 7 + "|")
    for work, n, power, call in JOBS:
        (small, little), (large, much) = cost(call, n), cost(call, 10 * n)
        figures = " | ".join(
            f"{float(f'{x:.2g}'):,g}" for x in (1e3 * small, 1e3 * large, little, much)
        )
        print(f"| {work} | {n:,} | {'n' if power == 1 else 'n²'} | {figures} |", flush=True)
    folder.cleanup()


if __name__ == "__main__":
    main()
