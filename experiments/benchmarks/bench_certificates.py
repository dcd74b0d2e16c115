"""The time and memory of `optimality_gap` and `certify`, and the tables of docs/certificates.md."""

import sys
from functools import partial

import numpy as np
from measure import best_time, in_new_process, print_limit

import uproc
from uproc.distributions import Gaussian, Mixture, Uniform
from uproc.families import AllPartitions, HalfSpaces, Trees, Voronoi
from uproc.partitions import Cuts

MIXTURE = Mixture([Gaussian(mean, 1) for mean in ([0, 0], [3, 0], [1, 2.5])], [0.4, 0.35, 0.25])
LARGE = """
import uproc
from uproc.distributions import Gaussian, Mixture
truth = Mixture([Gaussian(mean, 1) for mean in ([0, 0], [3, 0], [1, 2.5])], [0.4, 0.35, 0.25])
uproc.certify(truth.sample(10_000, rng=0), uproc.partitions.Nearest([[0, 0], [3, 0], [1, 2.5]]),
              diameter=20, rng=1)
"""


def speed():
    for n, seconds in [(200, 1), (1_000, 10)]:
        X = MIXTURE.sample(n, rng=0)
        for cells in (2, 3, 5):
            fit = uproc.minimize_scatter(X, Voronoi(cells), rng=0)
            taken = best_time(partial(uproc.optimality_gap, X, fit), repeats=1)[1]
            print_limit(f"optimality_gap, n = {n:,}, K = {cells}", taken, seconds, "s")
    seconds, gigabytes = in_new_process("-c", LARGE)
    print_limit("certify, n = 10,000, the whole process", seconds, 15, "s")
    print_limit("the same", gigabytes, 0.5, "GB")


def relative_gaps(X, families):
    """The gap of each family's fit, in per cent. One lower bound serves them all."""
    fits = [uproc.minimize_scatter(X, family, rng=0) for family in families]
    lower = uproc.optimality_gap(X, min(fits, key=lambda fit: fit.value)).lower
    return [100 * (1 - lower / fit.value) for fit in fits]


def gaps():
    settings = [("mixture", MIXTURE, 200, 20), ("mixture", MIXTURE, 1_000, 3)]
    settings.append(("normal in 10 dimensions", Gaussian(np.zeros(10), 1), 1_000, 3))
    for name, truth, n, samples in settings:
        for cells in (2, 3, 5):
            families = [AllPartitions(cells), Voronoi(cells), Trees(cells)]
            families += [HalfSpaces()] if cells == 2 else []
            found = [relative_gaps(truth.sample(n, rng=seed), families) for seed in range(samples)]
            means = zip(families, np.mean(found, axis=0), strict=True)
            print(f"{name}, n = {n:,}:", *(f"{each} {gap:.2f}%" for each, gap in means), flush=True)


def certificates():
    rng = np.random.default_rng(0)
    fit = uproc.minimize_scatter(MIXTURE.sample(2_000, rng=rng), Voronoi(3), rng=rng)
    for name, truth, rule, n, diameters, samples in [
        ("uniform, best cut", Uniform(), Cuts([0.5]), 1_000, [None, 1], 30),
        ("uniform, best cut", Uniform(), Cuts([0.5]), 10_000, [None, 1], 5),
        ("mixture, a Voronoi(3) fit", MIXTURE, fit, 2_000, [None], 20),
    ]:
        for diameter in diameters:
            certify = partial(uproc.certify, rule=rule, diameter=diameter, rng=rng)
            found = [certify(truth.sample(n, rng=rng)).excess for _ in range(samples)]
            mean, error = np.mean(found), np.std(found, ddof=1) / np.sqrt(samples)
            print(f"{name}, n = {n:,}, diameter {diameter}: {mean:.3g} ± {error:.1g}", flush=True)


if __name__ == "__main__":
    for part in [certificates, gaps] if "--tables" in sys.argv else [speed]:
        part()
