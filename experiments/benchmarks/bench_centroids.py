"""`Centroids` beside scikit-learn's ``KMeans(n_init=10)``: its sums of squares, and its time."""

import numpy as np
from measure import best_time, print_limit, print_ratio
from sklearn import datasets
from sklearn.cluster import KMeans

import uproc
from uproc.families import Centroids


def blobs(n, d, groups, spread, rng):
    return spread * rng.normal(size=(groups, d))[rng.integers(groups, size=n)] + rng.normal(
        size=(n, d)
    )


def data_sets(rng):
    """Twenty samples of different shapes, each with its number of cells."""
    lattice = 4.0 * np.argwhere(np.ones((5, 4)))
    sizes = 2 ** np.arange(3, 11)
    return {
        "iris": (datasets.load_iris().data, 10),
        "wine": (datasets.load_wine().data, 7),
        "breast cancer": (datasets.load_breast_cancer().data, 20),
        "digits": (datasets.load_digits().data, 10),
        "diabetes": (datasets.load_diabetes().data, 15),
        "moons": (datasets.make_moons(2_000, noise=0.08, random_state=0)[0], 12),
        "rings": (datasets.make_circles(1_500, noise=0.05, random_state=0)[0], 9),
        "Swiss roll": (datasets.make_swiss_roll(3_000, random_state=0)[0], 20),
        "square": (rng.random((1_000, 2)), 20),
        "large square": (rng.random((40_000, 2)), 13),
        "normal, d = 50": (rng.normal(size=(1_000, 50)), 5),
        "large normal, d = 5": (rng.normal(size=(20_000, 5)), 8),
        "lattice of groups": (
            lattice[rng.integers(20, size=3_000)] + rng.normal(size=(3_000, 2)),
            20,
        ),
        "unequal groups": (
            np.repeat(6 * rng.normal(size=(8, 3)), sizes, 0) + rng.normal(size=(sizes.sum(), 3)),
            8,
        ),
        "more groups than cells": (blobs(12_000, 20, 30, 2, rng), 12),
        "Student's t, 2 degrees": (rng.standard_t(2, (30_000, 3)), 10),
        "lognormal": (rng.lognormal(size=(2_000, 4)), 3),
        "binary": ((rng.random((800, 12)) < 0.3).astype(float), 6),
        "stretched": (rng.normal(size=(500, 3)) * [3, 2.9, 0.1], 2),
        "line": (rng.exponential(size=(5_000, 1)), 16),
    }


def ours(X, cells, metric=None):
    return len(X) * uproc.minimize_risk(X, Centroids(cells), metric=metric, rng=0).value


def theirs(X, cells, seed=0):
    return KMeans(cells, n_init=10, random_state=seed).fit(X).inertia_


def main():
    rng, above = np.random.default_rng(0), []
    for name, (X, cells) in data_sets(rng).items():
        median = np.median([theirs(X, cells, seed) for seed in range(5)])
        above.append(100 * (ours(X, cells) / median - 1))
        print_limit(f"{name}, K = {cells}, above the median of KMeans", above[-1], 0.1, "%")
    print_limit("on average", np.mean(above), 0, "%")
    for n, d, spread in [(n, d, s) for n in (1_000, 100_000) for d in (2, 30) for s in (0.5, 10)]:
        X = blobs(n, d, 8, spread, rng)
        times = [best_time(lambda fit=fit, X=X: fit(X, 8))[1] for fit in (ours, theirs)]
        work = f"k-means, n = {n:,}, d = {d}, {'separate' if spread > 1 else 'overlapping'} groups"
        print_ratio(work, times[0], "KMeans", times[1], 1)
    X = blobs(5_000, 10, 5, 1, rng)
    seconds = best_time(lambda: ours(X, 5, "euclidean"))[1]
    print_limit("k-groups, n = 5,000, d = 10, K = 5", seconds, 3, "s")


if __name__ == "__main__":
    main()
