"""`Voronoi` on Gaussian mixtures, on one thread as in a study, beside release 0.1.0."""

import os

import numpy as np
from measure import print_limit, print_ratio, printed_by, released_source

CASES = [(K, n, d) for K in (3, 4, 5) for n in (256, 1024, 4096) for d in (2, 10)]
FITS = f"""
import time, numpy as np, uproc
from uproc.distributions import Gaussian, Mixture
uproc.minimize_scatter(np.random.default_rng(0).normal(size=(256, 2)), uproc.families.Voronoi(3))
for K, n, d in {CASES}:
    means = np.pad([[0, 0], [3, 0], [1, 2.5], [4, 3], [-2, 2]][:K], [(0, 0), (0, d - 2)])
    mixture, family = Mixture([Gaussian(mean, 1) for mean in means]), uproc.families.Voronoi(K)
    samples = [mixture.sample(n, rng=k) for k in range(4 if n > 2000 else 16)]
    start = time.perf_counter()
    scatters = [uproc.minimize_scatter(X, family, rng=0).scatter for X in samples]
    print((time.perf_counter() - start) / len(samples), np.mean(scatters))
"""

if __name__ == "__main__":
    os.environ["NUMBA_NUM_THREADS"] = "1"
    with released_source() as release:
        ours, released = (np.reshape(printed_by(FITS, each), (-1, 2)) for each in (None, release))
    for (K, n, d), new, old in zip(CASES, ours, released, strict=True):
        work = f"Voronoi({K}), n = {n:,}, d = {d}, W_n {new[1] / old[1] - 1:+.1e}"
        print_ratio(work, new[0], "0.1.0", old[0], 3)
    print_limit("the largest rise of a mean W_n", (ours / released)[:, 1].max() - 1, 2e-5, "")
