"""A user's own kernel, compiled and in numpy, beside SciPy's `pdist`."""

import tracemalloc

import numba
import numpy as np
from measure import best_time, print_limit
from scipy.spatial.distance import pdist

import uproc

N = 5_000


def in_numpy(A, B):
    return np.sqrt(((A - B) ** 2).sum(axis=1))


@numba.njit
def compiled(u, v):
    return np.sqrt((u[0] - v[0]) ** 2 + (u[1] - v[1]) ** 2)


def main():
    X = np.random.default_rng(0).normal(size=(N, 2))
    answer, peer = best_time(lambda: pdist(X).mean())
    for function in [compiled, in_numpy]:
        value, ours = best_time(lambda h=function: uproc.u_statistic(X, uproc.Kernel(h)), 2)
        np.testing.assert_allclose(value, answer, rtol=1e-12)
        print(f"{function.__name__} kernel, n = {N:,}: {peer / ours:.2g} times as fast as pdist")
    tracemalloc.start()
    uproc.u_statistic(X, uproc.Kernel(compiled))
    print_limit("its memory, compiled", tracemalloc.get_traced_memory()[1] / 1e6, 5, "MB")


if __name__ == "__main__":
    main()
