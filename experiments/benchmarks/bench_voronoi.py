"""The time of one `Voronoi` fit to a Gaussian mixture, on one thread as in a study."""

import os
import time
from itertools import product

os.environ["NUMBA_NUM_THREADS"] = "1"  # Before numba is imported.

import numpy as np

import uproc
from uproc.distributions import Gaussian, Mixture
from uproc.families import Voronoi

MEANS = [[0, 0], [3, 0], [1, 2.5], [4, 3], [-2, 2]]

if __name__ == "__main__":
    uproc.minimize_scatter(np.random.default_rng(0).normal(size=(256, 2)), Voronoi(3))  # Compiles.
    for K, n, d in product([3, 5], [256, 1024, 4096], [2, 10]):
        mixture = Mixture([Gaussian(mean, 1) for mean in np.pad(MEANS[:K], [(0, 0), (0, d - 2)])])
        samples = [mixture.sample(n, rng=seed) for seed in range(4 if n > 2000 else 16)]
        start = time.perf_counter()
        for X in samples:
            uproc.minimize_scatter(X, Voronoi(K), rng=0)
        each = (time.perf_counter() - start) / len(samples)
        print(f"Voronoi({K}), n = {n:,}, d = {d}: {1e3 * each:.3g} ms")
