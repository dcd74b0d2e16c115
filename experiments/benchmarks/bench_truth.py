"""`Numerical` on the reference mixture: its set-up, and the cost and the error of an excess."""

import os
import tempfile
import time

import numpy as np
from measure import best_time, in_new_process, print_limit

import uproc
from uproc.distributions import Atoms, Gaussian, Mixture, Numerical
from uproc.families import Voronoi

MIXTURE = """
import numpy as np, uproc
from uproc.distributions import *
means = np.pad([[0, 0], [3, 0], [1, 2.5]], [(0, 0), (0, {d} - 2)])
mixture = Mixture([Gaussian(mean, 1) for mean in means], [0.4, 0.35, 0.25])
"""
LARGE = """
truth, family = Numerical(mixture, points=2**18), uproc.families.Voronoi(3)
truth.excess_risk(uproc.minimize_scatter(truth.sample(4096, rng=0), family), family)
"""
FAMILY = Voronoi(3)


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def reference(d, most_error):
    means = np.pad([[0, 0], [3, 0], [1, 2.5]], [(0, 0), (0, d - 2)])
    mixture = Mixture([Gaussian(mean, 1) for mean in means], [0.4, 0.35, 0.25])
    fits = [uproc.minimize_scatter(mixture.sample(4096, rng=k), FAMILY, rng=k) for k in range(10)]
    Numerical(mixture, points=2**13).excess_risk(fits[0], FAMILY)  # This compiles.
    X, truth = mixture.sample(2**16, rng=0), Numerical(mixture)
    full_sum = best_time(lambda: uproc.within_scatter(X, np.zeros(len(X))), 1)[1]
    set_up = seconds(lambda: truth.excess_risk(fits[0], FAMILY))
    print_limit(f"d = {d}: the set-up, {set_up:.2g} s", set_up / full_sum, 10, "full sums")
    errors = truth.estimate_risk(fits, reference=FAMILY).stderr
    print_limit(f"d = {d}: the largest error of ten fits", errors.max(), most_error, "")
    ours = best_time(lambda: [truth.excess_risk(fit, FAMILY) for fit in fits])[1] / len(fits)
    print(f"d = {d}: an excess takes {1e3 * ours:.2g} ms")
    return mixture, fits


def population(mixture, fits):
    atoms = Atoms(mixture.sample(250_000, rng=0))
    set_up, best = seconds(lambda: atoms.optimum(FAMILY)), atoms.optimum(FAMILY)
    each = best_time(lambda: atoms.excess_risk(fits, best), 1)[1] / len(fits)
    print(f"Atoms of 250,000 rows, d = 2: the set-up {set_up:.3g} s, an excess {each:.2g} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["UPROC_CACHE"] = cache
        population(*reference(2, 3e-5))
        reference(10, 1e-4)
        total, peak = in_new_process("-c", MIXTURE.format(d=2) + LARGE)
        print_limit(f"2^18 points, in a new process of {total:.3g} s", peak, 1, "GB")
