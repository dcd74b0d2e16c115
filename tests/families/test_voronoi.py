import math
from itertools import permutations

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

import uproc
from uproc.families import Voronoi
from uproc.partitions import Nearest


@pytest.mark.parametrize(
    "metric", ["cityblock", "cosine", "jensenshannon", "mahalanobis", math.dist]
)
def test_cells_are_those_of_the_nearest_centre_under_the_dissimilarity(metric):
    X = np.random.default_rng(0).random((16, 3))
    fit = uproc.minimize_scatter(X, Voronoi(2), metric=metric, rng=0)
    fitted = {"VI": np.linalg.inv(np.cov(X.T))} if metric == "mahalanobis" else {}
    distances = cdist(X, fit.partition.centers, metric, **fitted)
    assert fit.labels.tolist() == distances.argmin(axis=1).tolist()
    assert set(fit.labels) == {0, 1}


def test_the_centres_of_a_matrix_are_rows_of_the_sample():
    X = np.random.default_rng(0).normal(size=(50, 2))
    X[:20] = X[20:40]
    fit = uproc.minimize_scatter(cdist(X, X), Voronoi(4), metric="precomputed", rng=0)
    centres, new = X[fit.partition.centers], X[:9] + 0.3
    assert fit.labels.tolist() == cdist(X, centres).argmin(axis=1).tolist()
    assert fit.partition(cdist(new, X)).tolist() == cdist(new, centres).argmin(axis=1).tolist()


@pytest.mark.parametrize("factor", [1e-7, 1000 / 3])
def test_scaling_a_matrix_changes_no_centre(factor):
    X = np.random.default_rng(0).normal(size=(80, 3))
    fit, scaled = (
        uproc.minimize_scatter(unit * cdist(X, X), Voronoi(4), metric="precomputed", rng=0)
        for unit in (1, factor)
    )
    assert scaled.partition == fit.partition


def test_more_points_than_a_matrix_holds_still_beat_k_means():
    X = np.random.default_rng(0).exponential(size=(6_000, 3))
    means = uproc.within_scatter(X, KMeans(4, n_init=10, random_state=0).fit(X))
    assert uproc.minimize_scatter(X, Voronoi(4), rng=0).scatter < means


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "hamming"])
@pytest.mark.parametrize("pairs", [None, "half"])
def test_sample_centres_are_the_best_points_of_the_sample(metric, pairs):
    X = np.random.default_rng(5).normal(size=(16, 12))
    X = (X > 0) * 1.0 if metric == "hamming" else X[:, :3]
    fit = uproc.minimize_scatter(X, Voronoi(3, centers="sample"), metric=metric, pairs=pairs, rng=0)
    assert all((centre == X).all(axis=1).any() for centre in fit.rule.centers)
    D = cdist(X, X, metric)
    first, second = np.triu_indices(16, 1) if pairs is None else np.arange(16).reshape(2, 8)
    every = np.array([D[list(rows)].argmin(axis=0) for rows in permutations(range(16), 3)])
    scatters = (D[first, second] * (every[:, first] == every[:, second])).mean(axis=1)
    assert scatters.min() - 1e-12 <= fit.scatter <= 1.05 * scatters.min() + 1e-12


def test_sample_centres_stay_on_the_sphere(monkeypatch):
    X = np.random.default_rng(0).normal(size=(400, 3))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    free, kept = (
        uproc.minimize_scatter(X, Voronoi(4, centers=centers), rng=0)
        for centers in ["anywhere", "sample"]
    )
    assert np.linalg.norm(kept.rule.centers, axis=1) == pytest.approx(1)
    assert np.linalg.norm(free.rule.centers, axis=1) != pytest.approx(1)
    assert kept.scatter < 1.02 * free.scatter
    monkeypatch.setattr("uproc.families.shared.weights.MATRIX_POINTS", 100)
    from_subsamples = uproc.minimize_scatter(X, Voronoi(4, centers="sample"), rng=0).rule
    assert cdist(from_subsamples.centers, X).min(axis=1).tolist() == [0, 0, 0, 0]


def test_the_complexity_over_sample_centres_is_that_of_brute_force():
    X, signs = np.random.default_rng(1).normal(size=(12, 2)), np.array([[1, -1, 1, 1, -1, 1]])
    D = cdist(X, X)
    inside = np.array([D[i] < D[j] for i, j in permutations(range(12), 2)])
    sums = (inside[:, :6] & inside[:, 6:]) @ (signs[0] * D.diagonal(6))
    found = uproc.rademacher_complexity(X, Voronoi(2, centers="sample"), signs=signs, rng=0)
    assert found.value == pytest.approx(abs(sums).max() / 6)


def test_the_choice_of_centres_is_checked_and_shown():
    assert repr(Voronoi(2, centers="sample")) == "Voronoi(n_cells=2, centers='sample')"
    assert Voronoi(2, centers="sample") != Voronoi(2) == Voronoi(2, centers="anywhere")
    assert Voronoi(2, centers="sample").chart(Nearest(np.eye(2))) is None
    with pytest.raises(ValueError, match="'anywhere' or 'sample'"):
        Voronoi(2, centers=np.eye(2))
