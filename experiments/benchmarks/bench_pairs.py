"""Sums over pairs, beside the fastest peers and beside the machine's own limits."""

import time
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import simsimd
from joblib import cpu_count
from measure import best_time, print_limit, print_ratio
from scipy.spatial.distance import pdist
from sklearn.metrics import euclidean_distances, pairwise_distances_chunked
from threadpoolctl import threadpool_limits

import uproc

CORES = cpu_count()


def by_pdist(cell):
    return pdist(cell).sum()


def by_sklearn(cell):
    # Small chunks stay in the cache, and beat the default of 1 GB.
    chunks = pairwise_distances_chunked(cell, working_memory=8)
    return sum(chunk.sum() for chunk in chunks) / 2


def by_simsimd(cell):
    """Strips of the upper triangle: its own `cdist` computes both."""
    total = 0.0
    for top in range(0, len(cell), 128):
        strip = np.asarray(simsimd.cdist(cell[top : top + 128], cell[top:], metric="euclidean"))
        total += strip.sum() - strip[:, :128].sum() / 2
    return total


def peer_scatter(cell_sum, X, labels, threads):
    """`threads` cells at once, sharing the cores with BLAS."""
    with ThreadPoolExecutor(threads) as pool, threadpool_limits(CORES // threads):
        total = sum(pool.map(cell_sum, [X[labels == k] for k in np.unique(labels)]))
    return total / (len(X) * (len(X) - 1) / 2)


@numba.njit(nogil=True, fastmath=True)
def sum_roots(values, rounds):
    total = 0.0
    for shift in range(rounds):
        for j in range(len(values)):
            total += np.sqrt(values[j] + shift)
    return total


def roots_a_second():
    values, rounds = np.arange(2048.0), 100_000
    sum_roots(values, 1)
    with ThreadPoolExecutor(CORES) as pool:
        _, seconds = best_time(
            lambda: list(pool.map(sum_roots, [values] * CORES, [rounds] * CORES))
        )
    return CORES * len(values) * rounds / seconds


def blas_flops():
    A = np.random.default_rng(0).random((3000, 3000))
    B = A.copy()
    return 2 * 3000**3 / best_time(lambda: A @ B)[1]


def one_labelling(roots, flops):
    rng = np.random.default_rng(0)
    for d, target in [(2, 5), (16, 5), (100, 3.5)]:
        X, labels = rng.normal(size=(20_000, d)), rng.integers(4, size=20_000)
        time.sleep(0.5)  # BLAS threads spin for a while after their last call.
        value, ours = best_time(lambda X=X, labels=labels: uproc.within_scatter(X, labels), 10)
        times = {}
        for cell_sum in (by_pdist, by_simsimd, by_sklearn):
            for threads in (1, CORES):
                call = (cell_sum, X, labels, threads)
                answer, seconds = best_time(lambda call=call: peer_scatter(*call), 2)
                np.testing.assert_allclose(answer, value, rtol=1e-7)
                times[f"{cell_sum.__name__[3:]} on {threads} threads"] = seconds
        work, fastest = f"within_scatter, n = 20,000, K = 4, d = {d}", min(times, key=times.get)
        print_ratio(work, ours, fastest, times[fastest], target)
        if d < 100:
            print_ratio(work, ours, "pdist on each cell", times["pdist on 1 threads"], 3)
        pairs = sum(size * (size - 1) / 2 for size in np.bincount(labels))
        print_limit(work, ours / (pairs * max(1 / roots, 2 * d / flops)), 1.5, "times the limit")


def many_labellings(flops):
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(5000, 8)), rng.integers(4, size=(200, 5000))

    def by_blas():
        one_hot = (labels.T[:, :, None] == np.arange(4)).reshape(5000, -1).astype(float)
        sums = np.einsum("ic,ic->c", euclidean_distances(X) @ one_hot, one_hot)
        return sums.reshape(200, 4).sum(axis=1) / (5000 * 4999)

    time.sleep(0.5)
    values, ours = best_time(lambda: uproc.within_scatter(X, labels), 10)
    answer, peer = best_time(by_blas)
    np.testing.assert_allclose(answer, values, rtol=1e-9)
    work = "200 labellings, n = 5,000, d = 8, K = 4"
    print_ratio(work, ours, "the matrix times one-hot labels", peer, 3)
    # A pair takes one multiply-add, which is two flops, for each coordinate and each labelling.
    print_limit(work, ours / (5000 * 4999 * (200 + 8) / flops), 1.5, "times the limit")


def main():
    roots, flops = roots_a_second(), blas_flops()
    print(f"limits on {CORES} cores: {roots:.3g} square roots a second, {flops / 1e9:.0f} GFLOP/s")
    one_labelling(roots, flops)
    many_labellings(flops)


if __name__ == "__main__":
    main()
