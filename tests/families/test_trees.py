from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import uproc
from uproc.families import Trees
from uproc.partitions import Tree

import naive
import naive_geometry as brute
from strategies import clouds, compiled_metrics, seeds, signs_for

cuts = st.lists(st.integers(-6, 6).map(lambda k: k / 2), max_size=3)


@pytest.mark.uncompiled
@settings(max_examples=40)
@given(clouds(max_size=9, max_dimension=3), st.integers(2, 5), compiled_metrics, seeds, st.data())
def test_any_grid_is_searched_exactly(X, cells, metric, seed, data):
    grid = [data.draw(cuts) for _ in X.T]
    family, labellings = Trees(cells, grid=grid), brute.trees(X, cells, grid)
    D, signs = naive.matrix(X, metric), signs_for(len(X), seed)
    fit = uproc.minimize_scatter(X, family, metric=metric)
    assert fit.scatter == pytest.approx(brute.least_total(brute.mean_weights(D), labellings))
    assert brute.is_among(fit.labels, labellings)
    for over in ("cells", "partitions"):
        found = uproc.rademacher_complexity(X, family, over=over, signs=signs, metric=metric)
        assert found.values == pytest.approx(brute.suprema(D, labellings, signs, over))


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock", "chebyshev"])
def test_one_split_of_many_points_beats_or_equals_every_other(metric):
    X = np.random.default_rng(0).exponential([1, 1.1], size=(1_500, 2)).round(1)
    X[:, 0] += np.random.default_rng(1).integers(4, size=1_500) / 40
    splits = [Tree(axis, at) for axis in (0, 1) for at in np.unique(X[:, axis])]
    fit = uproc.minimize_scatter(X, Trees(2), metric=metric)
    assert len(np.unique(X, axis=0)) > 1_000  # Or the weights are held as a matrix.
    assert fit.scatter == pytest.approx(uproc.within_scatter(X, splits, metric=metric).min())


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock"])
def test_local_search_on_many_points_beats_the_best_tree_on_a_grid(metric):
    X = np.random.default_rng(0).normal(size=(900, 2)) @ [[1, 0.5], [0, 1]]
    gridded = uproc.minimize_scatter(X, Trees(5, grid=[np.linspace(-2, 2, 11)] * 2), metric=metric)
    assert uproc.minimize_scatter(X, Trees(5), metric=metric, rng=0).scatter < gridded.scatter


def test_local_search_undoes_a_greedy_first_cut():
    X = np.array(list(product(range(9), range(2))), float)
    fit = uproc.minimize_scatter(X, Trees(3), rng=0)
    assert fit.labels.tolist() == np.repeat([0, 1, 2], 6).tolist()


@pytest.mark.parametrize("unit", [1, 0.1, 1000 / 3])
def test_a_tie_goes_to_the_first_axis_and_the_middle_of_its_leftmost_gap(unit):
    X = unit * np.array(list(product(range(3), repeat=2)))
    assert uproc.minimize_scatter(X, Trees(2)).partition == Tree(0, unit / 2)


def test_coordinates_that_differ_by_rounding_stay_together():
    def parted(x):
        X = [[0.3, 0], [x, 0], [9, 0], [-9, 0]]
        return uproc.minimize_scatter(X, Trees(2), pairs=[[0, 1]]).scatter == 0

    assert not parted(0.1 + 0.2)
    assert parted(0.3 + 1e-12)


def test_a_grid_is_sorted_and_compared_by_value():
    family = Trees(3, grid=[np.array([2, 1, 2]), []])
    assert family == Trees(3, grid=[[1, 2], []]) != Trees(3)
    assert repr(family) == "Trees(n_cells=3, grid=<2 × 0 cuts>)"


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Trees(3, grid=5), TypeError, "list of cut points"),
        (lambda: Trees(3, grid=[0.5, 1]), ValueError, "for each axis"),
        (lambda: Trees(3, grid=[[0, np.nan]]), ValueError, r"grid\[0\] holds NaN"),
        (lambda: Trees(8, grid=[range(99)] * 3), ValueError, r"10\^12.9 entries.*limit is 1e\+08"),
        (lambda: uproc.minimize_scatter(np.eye(3), Trees(2, grid=[[1]])), ValueError, "1 axes"),
    ],
)
def test_a_bad_grid_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("metric", ["sqeuclidean", "cityblock", "euclidean"])
def test_a_fit_does_not_follow_later_changes_to_the_sample(metric):
    X = np.random.default_rng(0).normal(size=(40, 2))
    given = X.copy()
    fit = uproc.minimize_scatter(given, Trees(2), metric=metric)
    given[:] = 0
    assert fit.labels.tolist() == fit.rule(X).tolist()
    assert fit.scatter == pytest.approx(uproc.within_scatter(X, fit.labels, metric=metric))
