"""Searches and sums on the line, beside numpy."""

import numpy as np
from measure import best_time, in_new_process, print_limit, print_ratio

import uproc
from uproc.families import Intervals

BOUND = """
import numpy as np, uproc
from uproc.families import Intervals
grid, x = Intervals(2).on_grid(np.arange(1, 200) / 200), np.random.default_rng(0).random(100_000)
uproc.excess_risk_bound(x, grid, method={!r}, diameter=1, rng=0)
"""


def quadratic_programme(x, cells):
    """Each column of interval costs is built once from prefix sums, and serves every K."""
    x, n = np.sort(x), len(x)
    ranks = np.arange(n + 1.0)
    sums, ranked = np.r_[0, x.cumsum()], np.r_[0, (x * (2 * ranks[:n] + 1)).cumsum()]
    best = np.full((cells + 1, n + 1), np.inf)
    best[0, 0] = 0
    for b in range(1, n + 1):
        cost = ranked[b] - ranked[:b] - (ranks[:b] + b) * (sums[b] - sums[:b])
        best[1:, b] = (best[:-1, :b] + cost).min(axis=1)
    return best[cells, n] / (n * (n - 1) / 2)


def cumsum_complexity(x, signs):
    """The total, less the least weight that a cut crosses."""
    m, order = len(x) // 2, np.argsort(x)
    gaps = x[m:] - x[:m]
    crossing = (signs[:, order % m] * np.r_[gaps, -gaps][order]).cumsum(axis=1)
    return (signs @ np.abs(gaps) - np.minimum(crossing.min(axis=1), 0)) / m


def minimiser(rng):
    x = rng.random(4000)
    scatter, ours = best_time(lambda: uproc.minimize_scatter(x, Intervals(4)).scatter, 50)
    answer, peer = best_time(lambda: quadratic_programme(x, 4))
    np.testing.assert_allclose(scatter, answer, rtol=1e-9)
    print_ratio("minimiser on the line, n = 4,000, K = 4", ours, "quadratic programme", peer, 400)


def complexity(rng):
    x, signs = rng.random(10_000), rng.choice([-1, 1], size=(200, 5000))
    found = uproc.rademacher_complexity(x, Intervals(2), over="partitions", signs=signs)
    np.testing.assert_allclose(found.values, cumsum_complexity(x, signs), atol=1e-12)
    _, ours = best_time(
        lambda: uproc.rademacher_complexity(x, Intervals(2), over="partitions", rng=rng), 50
    )
    _, peer = best_time(
        lambda: cumsum_complexity(x, rng.integers(2, size=(200, 5000), dtype=np.int8) * 2 - 1), 10
    )
    print_ratio("200 draws of R over Intervals(2), n = 10,000", ours, "numpy", peer, 10)
    signs = signs.astype(np.int8)
    _, ours = best_time(
        lambda: uproc.rademacher_complexity(x, Intervals(2), over="partitions", signs=signs), 50
    )
    _, peer = best_time(lambda: cumsum_complexity(x, signs), 10)
    print_ratio("the same, with signs= given as int8", ours, "numpy", peer, 10)


def beside_a_sort(rng):
    x, grid = rng.random(10**6), Intervals(2).on_grid(np.arange(1, 200) / 200)
    _, sort = best_time(lambda: np.sort(x), 10)
    for metric in ("euclidean", "sqeuclidean"):
        _, ours = best_time(
            lambda D=metric: uproc.minimize_scatter(x, Intervals(4), metric=D).value
        )
        print_limit(f"minimiser, n = 10^6, K = 4, {metric}", ours / sort, 40, "times np.sort")
        _, many = best_time(lambda D=metric: uproc.within_scatter(x, grid, metric=D), 5)
        _, one = best_time(lambda D=metric: uproc.within_scatter(x, grid[99], metric=D), 5)
        print_limit(f"199 Cuts, n = 10^6, {metric}", many / one, 2, "times one Cuts")


def bounds():
    for method in ("paper", "rademacher", "bernstein", "bootstrap"):
        in_new_process("-c", BOUND.format(method))  # Fills the cache of compiled code.
        seconds, gigabytes = in_new_process("-c", BOUND.format(method))
        work = f"{method} bound over 199 cuts, n = 100,000, in a new process"
        print_limit(work, seconds, 10, "s")
        print_limit(work, gigabytes, 1, "GB")


def main():
    rng = np.random.default_rng(0)
    minimiser(rng)
    complexity(rng)
    beside_a_sort(rng)
    bounds()


if __name__ == "__main__":
    main()
