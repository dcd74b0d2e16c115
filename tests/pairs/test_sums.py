import tracemalloc

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist, squareform

import uproc
from uproc.pairs import sums
from uproc.pairs.diameter import largest_dissimilarity
from uproc.pairs.sample import as_sample
from uproc.partitions import Cuts

import naive
from strategies import clouds, compiled_metrics, coordinates, lines, seeds


def by_scipy(X, labels, metric="euclidean"):
    same = pdist(np.asarray(labels)[:, None], "hamming") == 0
    return np.mean(pdist(X.reshape(len(X), -1), metric) * same)


@pytest.mark.uncompiled
@given(clouds(), compiled_metrics, st.integers(1, 5), st.sampled_from([1, 3, 6]), seeds)
def test_scatter_equals_the_double_loop(X, metric, cells, count, seed):
    labels = np.random.default_rng(seed).integers(cells, size=(count, len(X)))
    expected = [naive.scatter(naive.matrix(X, metric), row) for row in labels]
    assert uproc.within_scatter(X, labels, metric=metric) == pytest.approx(expected, rel=1e-12)


@pytest.mark.uncompiled
@given(
    lines(), st.lists(st.sets(coordinates, max_size=4), min_size=1, max_size=5), compiled_metrics
)
def test_cuts_equal_the_double_loop(x, cuts, metric):
    D = naive.matrix(x, metric)
    expected = [naive.scatter(D, [sum(p > c for c in row) for p in x]) for row in cuts]
    rules = [Cuts(list(row)) for row in cuts]
    assert uproc.within_scatter(x, rules, metric=metric) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "sqeuclidean", "chebyshev", "cosine"])
@pytest.mark.parametrize("count", [1, 40])
def test_weighted_sums_across_tile_edges(metric, count):
    rng = np.random.default_rng(0)
    X, mass = rng.normal(size=(1101, 7)), rng.random(1101)
    labels = rng.choice(3, size=(count, 1101), p=[0.7, 0.29, 0.01])
    labels[1:2] = rng.integers(300, size=1101)
    D, sample = squareform(pdist(X, metric)), as_sample(X, metric)
    expected = np.array([(D * (row[:, None] == row)) @ mass for row in labels])
    np.testing.assert_allclose(sums.row_sums(sample, labels, mass), expected, rtol=1e-11)
    np.testing.assert_allclose(sums.totals(sample, labels, mass), expected @ mass / 2, rtol=1e-11)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "sqeuclidean", "canberra"])
def test_sums_from_new_points(metric):
    rng = np.random.default_rng(1)
    new, X, mass = rng.normal(size=(700, 3)), rng.normal(size=(900, 3)), rng.random(900)
    new_labels, labels = rng.integers(5, size=700), rng.choice([1, 3], size=900)
    expected = (cdist(new, X, metric) * (new_labels[:, None] == labels)) @ mass
    found = sums.cross_sums(as_sample(new, metric), new_labels, as_sample(X, metric), labels, mass)
    np.testing.assert_allclose(found, expected, rtol=1e-11)


def test_every_form_of_a_metric_agrees():
    rng = np.random.default_rng(2)
    X, labels = rng.normal(size=(150, 3)), rng.integers(3, size=(6, 150))

    def largest_gap(u, v):
        return np.abs(u - v).max()

    condensed = pdist(X, "chebyshev")
    expected = [by_scipy(X, row, "chebyshev") for row in labels]
    halves = condensed[[149 * i - i * (i - 1) // 2 + 74 for i in range(75)]]
    for data, metric in [
        (X, "chebyshev"),
        (X, largest_gap),
        (X, numba.njit(largest_gap)),
        (condensed, "precomputed"),
        (squareform(condensed), "precomputed"),
    ]:
        assert uproc.within_scatter(data, labels, metric=metric) == pytest.approx(expected)
        assert uproc.within_scatter(data, labels[0], metric=metric) == pytest.approx(expected[0])
        assert uproc.pair_values(data, np.zeros(150), metric=metric) == pytest.approx(halves)


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_a_fitted_metric_is_fitted_once_on_all_rows(metric):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(700, 3)) @ rng.normal(size=(3, 3))
    labels = X[:, 0] > 0
    assert uproc.within_scatter(X, labels, metric=metric) == pytest.approx(
        by_scipy(X, labels, metric), rel=1e-11
    )


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock"])
@pytest.mark.parametrize("dimension", [1, 2, 130])
@pytest.mark.parametrize("centres", [[1e8, 1e8, 1e8], [-1e8, 0, 1e8]])
def test_far_from_the_origin_and_far_apart(metric, dimension, centres):
    rng = np.random.default_rng(4)
    labels = np.repeat([0, 1, 2], 100)
    X = np.array(centres)[labels, None] + rng.normal(size=(300, dimension)) * 1e-2 + labels[:, None]
    expected = by_scipy(X, labels, metric)
    assert uproc.within_scatter(X, labels, metric=metric) == pytest.approx(expected, rel=1e-11)
    many = uproc.within_scatter(X, [labels] * 6, metric=metric)
    assert many == pytest.approx([expected] * 6, rel=1e-11)
    if dimension == 1:
        cuts = Cuts([X[:100].max(), X[100:200].max()])
        assert uproc.within_scatter(X, cuts, metric=metric) == pytest.approx(expected, rel=1e-11)


@pytest.mark.uncompiled
@pytest.mark.parametrize("spread", [0, 1e-9, 1e-4, 0.1, 0.2, 1])
@pytest.mark.parametrize("cell_size", [2, 7, 301])
def test_inner_products_keep_twelve_digits_of_every_points_sum(spread, cell_size):
    """Small cells make each sum one of near pairs alone, where inner products would cancel."""
    rng = np.random.default_rng(5)
    labels = np.arange(602) // cell_size
    X = 1e3 + rng.normal(size=(602, 100))[labels] + spread * rng.normal(size=(602, 100))
    expected = (squareform(pdist(X)) * (labels[:, None] == labels)).sum(axis=1)
    (found,) = sums.row_sums(as_sample(X, None), labels[None])
    np.testing.assert_allclose(found, expected, rtol=1e-12)


@given(clouds(), st.sampled_from(["euclidean", "sqeuclidean", "cityblock", "chebyshev"]))
def test_largest_dissimilarity(X, metric):
    assert largest_dissimilarity(as_sample(X, metric)) == pytest.approx(pdist(X, metric).max())


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock"])
def test_largest_dissimilarity_survives_pruning(metric):
    X = np.random.default_rng(5).exponential(size=(2500, 4))
    assert largest_dissimilarity(as_sample(X, metric)) == pytest.approx(pdist(X, metric).max())


@pytest.mark.parametrize(("metric", "count"), [("euclidean", 1), ("euclidean", 8), ("cosine", 1)])
def test_no_square_array_is_held(metric, count):
    rng = np.random.default_rng(6)
    X, labels = rng.normal(size=(6000, 2)), rng.integers(2, size=(count, 6000))
    uproc.within_scatter(X[:9], labels[:, :9], metric=metric)
    tracemalloc.start()
    uproc.within_scatter(X, labels, metric=metric)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2
