"""A user's own kernel, compiled and in numpy, beside the same kernel in release 0.1.0."""

import tracemalloc

import numba
import numpy as np
from measure import best_time, print_limit, print_ratio, printed_by, released_source

import uproc

N = 5_000
RELEASED = f"""
import timeit, numpy as np, uproc
X = np.random.default_rng(0).normal(size=({N}, 2))
kernels = uproc.Kernels([lambda A, B: np.sqrt(((A - B) ** 2).sum(axis=1))])
work = lambda: uproc.within_scatter(X, kernels)[0]
print(work(), min(timeit.repeat(work, number=1, repeat=2)))
"""


def in_numpy(A, B):
    return np.sqrt(((A - B) ** 2).sum(axis=1))


@numba.njit
def compiled(u, v):
    return np.sqrt((u[0] - v[0]) ** 2 + (u[1] - v[1]) ** 2)


def main():
    with released_source() as folder:
        answer, released = printed_by(RELEASED, folder)
    X = np.random.default_rng(0).normal(size=(N, 2))
    for function, target in [(compiled, 5), (in_numpy, 1)]:
        value, ours = best_time(lambda h=function: uproc.u_statistic(X, uproc.Kernel(h)), 2)
        np.testing.assert_allclose(value, answer, rtol=1e-12)
        print_ratio(f"{function.__name__} kernel, n = {N:,}", ours, "0.1.0", released, target)
    tracemalloc.start()
    uproc.u_statistic(X, uproc.Kernel(compiled))
    print_limit("its memory, compiled", tracemalloc.get_traced_memory()[1] / 1e6, 5, "MB")


if __name__ == "__main__":
    main()
