"""The cost of `predict_law` and of its control, and how much sooner the control gives a verdict."""

import os
import sys
import tempfile
import time
from math import sqrt

import numpy as np
import pandas as pd
from measure import in_new_process, print_limit, print_ratio

import uproc
from uproc.distributions import Gaussian, Mixture, Numerical, Uniform
from uproc.families import Intervals, Voronoi


def triangle(d):
    corners = np.pad([[0, 0], [3, 0], [1.5, 1.5 * sqrt(3)]], [(0, 0), (0, d - 2)])
    return Numerical(Mixture([Gaussian(at, 1) for at in corners]))


def timed_law(truth, family):
    """The law and its seconds, once the optimum is known."""
    truth.optimum(family)
    start = time.perf_counter()
    return uproc.predict_law(truth, family), time.perf_counter() - start


def verdict(name, truth, family, n, error, reps, limit, share):
    """Seconds to a relative standard error, from the cost and the variance of a replicate."""
    law, seconds = timed_law(truth, family)
    print_limit(f"the law of {name}", seconds, limit, "s")
    rng, costs, rows = np.random.default_rng(0), np.zeros(4), []
    for rep in range(reps + 1):
        clock = [time.perf_counter()]
        X = truth.sample(n, rng=rng)
        clock.append(time.perf_counter())
        fit = uproc.minimize_scatter(X, family, rng=rng)
        clock.append(time.perf_counter())
        excess = truth.excess_risk(fit, family)
        clock.append(time.perf_counter())
        control = law.control(X)
        if rep:  # The first one warms up.
            costs += np.diff([*clock, time.perf_counter()]) / reps
            rows.append({"n": n, "excess": excess, "control": control})
    print_limit(f"its control at n = {n:,}, over the fit", costs[3] / costs[1], share, "times")
    results = uproc.Results.from_frame(pd.DataFrame(rows), ["n"])
    plain, controlled = (
        each.frame["excess"].var() / (error * law(n)) ** 2
        for each in (results, results.controlled("excess", by="control"))
    )
    print(f"the control divides the variance by {plain / controlled:.3g}")
    ours = seconds + max(controlled, 30) * costs.sum()
    print_ratio(f"a standard error of {error:.2%}", ours, "no control", plain * costs[:3].sum(), 5)


def main():
    uproc.predict_law(Gaussian(0, 1), Intervals(2))  # Loads the libraries.
    verdict("Intervals(2) on the uniform", Uniform(), Intervals(2), 16_384, 0.0025, 10_000, 2, 1)
    verdict("Voronoi(3) in the plane", triangle(2), Voronoi(3), 4_096, 0.005, 300, 20, 0.5)
    print_limit("the law of Voronoi(3), d = 10", timed_law(triangle(10), Voronoi(3))[1], 60, "s")
    script = "import bench_laws as b; b.uproc.predict_law(b.triangle(10), b.Voronoi(3), rng=1)"
    path = os.pathsep.join(sys.path)
    peak = in_new_process("-c", script, env=os.environ | {"PYTHONPATH": path})[1]
    print_limit("its memory", peak, 1, "GB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["UPROC_CACHE"]:
        main()
