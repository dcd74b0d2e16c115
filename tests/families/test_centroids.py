import pickle
import tracemalloc
import warnings
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris

import uproc
from uproc.distributions import Atoms
from uproc.families import Centroids, Distortion, Objective
from uproc.families.centroids import search
from uproc.pairs.sample import as_sample

from shapes import ten_shapes

IRIS = load_iris().data
METRICS = ["sqeuclidean", "euclidean", "cityblock", "hamming"]


def divided_scatter(D, labels, weights=None):
    """The definition, for one labelling or for a row of labels each."""
    weights = np.ones(len(D)) if weights is None else weights
    total = 0
    for cell in range(np.max(labels) + 1):
        inside = (np.asarray(labels) == cell) * weights
        total += ((inside @ D) * inside).sum(-1) / 2 / np.maximum(inside.sum(-1), 1e-300)
    return total / weights.sum()


def least_by_brute_force(D, cells, weights=None):
    every = np.array([(0, *rest) for rest in product(range(cells), repeat=len(D) - 1)])
    return divided_scatter(D, every, weights).min()


def loss_to(D, group):
    return D[:, group].mean(axis=1) - D[np.ix_(group, group)].mean() / 2


@pytest.mark.parametrize(
    ("cells", "least"), [(2, 152.348), (3, 78.8514), (4, 57.2285), (5, 46.4462)]
)
def test_the_proven_optima_of_iris(cells, least):
    for seed in range(5):
        fit = uproc.minimize_risk(IRIS, Centroids(cells), rng=seed)
        assert 150 * fit.value == pytest.approx(least, rel=2e-6)
    assert (fit.metric, fit.exact, fit.scatter) == ("sqeuclidean", False, None)


def test_it_is_no_worse_than_ten_starts_of_scikit_learn():
    ratios = []
    for X, cells in ten_shapes(300, seed=0).values():
        theirs = [KMeans(cells, n_init=10, random_state=seed).fit(X).inertia_ for seed in range(3)]
        ratios.append(
            300 * uproc.minimize_risk(X, Centroids(cells), rng=0).value / np.median(theirs)
        )
    assert max(ratios) <= 1.001
    assert np.mean(ratios) < 1


def test_energy_k_groups_on_iris_points_and_matrix():
    D = cdist(IRIS, IRIS)
    for X, metric in [(IRIS, "euclidean"), (D, "precomputed")]:
        fit = uproc.minimize_risk(X, Centroids(3), metric=metric, rng=0)
        assert sorted(np.bincount(fit.labels)) == [38, 50, 62]
        assert 150 * fit.value == pytest.approx(17.07201 + 18.92376 + 31.53301, rel=1e-6)
        assert fit.partition(X[::7]).tolist() == fit.labels[::7].tolist()
        assert uproc.u_statistic(X, pickle.loads(pickle.dumps(fit))) == fit.value
        assert fit.rule(X).mean() == pytest.approx(fit.value)


@pytest.mark.uncompiled
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("d", [1, 3])
def test_brute_force_agrees_with_repeats_and_spare_cells(metric, d):
    rng = np.random.default_rng(d)
    for cells in [1, 2, 3, 4] * 3:
        X = rng.normal(size=(rng.integers(2, 9), d)).round(rng.integers(2))
        X = X[rng.integers(len(X), size=8)] if rng.random() < 0.5 else X
        D, fit = cdist(X, X, metric), uproc.minimize_risk(X, Centroids(cells), metric=metric, rng=0)
        assert fit.value == pytest.approx(least_by_brute_force(D, cells), abs=1e-13)
        assert fit.value == pytest.approx(divided_scatter(D, fit.labels), abs=1e-13)
        trivial = cells == 1 or cells >= len(np.unique(X, axis=0))
        assert fit.exact == (trivial or (d == 1 and metric == "sqeuclidean"))


@pytest.mark.parametrize("metric", ["sqeuclidean", "euclidean"])
@pytest.mark.parametrize("d", [1, 2])
def test_masses_are_weights(metric, d):
    rng = np.random.default_rng(0)
    for _ in range(10):
        X, masses = rng.normal(size=(8, d)), rng.dirichlet(np.full(8, 0.3)) * (np.arange(8) > 0)
        objective = Objective(as_sample(X, metric), masses / masses.sum())
        rule, _ = Centroids(3).search(objective, rng)
        least = least_by_brute_force(cdist(X, X, metric), 3, masses)
        assert objective.total(rule) == pytest.approx(least)


def test_the_line_is_exact_however_far_apart_the_groups_lie():
    rng = np.random.default_rng(0)
    near = np.sort(rng.integers(1000, size=40)) / 64
    least = min(
        sum(len(run) * run.var() for run in np.split(near, ends))
        for ends in combinations(range(1, 40), 2)
    )
    fit = uproc.minimize_risk(np.r_[near + 2.0**33, -(2.0**33), 0], Centroids(5))
    assert fit.exact
    assert 42 * fit.value == pytest.approx(least, rel=1e-9)
    assert np.all(np.diff(fit.rule.centers[:, 0]) > 0)


@pytest.mark.parametrize("metric", ["sqeuclidean", "euclidean"])
def test_a_subsample_keeps_a_rare_far_group_and_ends_at_a_local_minimum(metric, monkeypatch):
    monkeypatch.setattr(search, "_SUBSAMPLE_POINTS", 60)
    monkeypatch.setattr(search, "_MATRIX_POINTS", 60)
    rng = np.random.default_rng(0)
    X = np.r_[rng.normal(size=(400, 2)), rng.normal(500, 1, (2, 2))]
    fit, D = uproc.minimize_risk(X, Centroids(4), metric=metric, rng=0), cdist(X, X, metric)
    assert np.flatnonzero(fit.labels == fit.labels[-1]).tolist() == [400, 401]
    assert fit.value == pytest.approx(divided_scatter(D, fit.labels), rel=1e-12)
    for cell in range(4):
        moved = np.where(np.eye(402, dtype=bool), cell, fit.labels)
        assert divided_scatter(D, moved).min() >= fit.value * (1 - 1e-12)


@pytest.mark.parametrize("metric", ["sqeuclidean", "euclidean"])
def test_threads_change_nothing(metric, monkeypatch):
    X, labels = np.random.default_rng(0).random((700, 2)), []
    for threads in "13":
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        labels.append(uproc.minimize_risk(X, Centroids(7), metric=metric, rng=0).labels.tolist())
    assert labels[0] == labels[1]


@pytest.mark.uncompiled
@pytest.mark.parametrize("metric", ["sqeuclidean", "euclidean"])
def test_signed_weights_do_as_well_as_any_two_groups(metric):
    rng = np.random.default_rng(0)
    groups = [list(group) for size in range(1, 7) for group in combinations(range(6), size)]
    for _ in range(4):
        X, signs = rng.normal(size=(6, 2)), rng.permutation([-1.0, -1, -1, 1, 1, 1])
        losses = np.array([loss_to(cdist(X, X, metric), group) for group in groups])
        objective = Objective(as_sample(X, metric), listed=((np.arange(6),), signs))
        rule, exact = Centroids(2).search(objective, rng)
        least = (np.minimum(losses[:, None], losses) @ signs).min()
        assert objective.total(rule) <= least + 1e-3 * abs(least)
        assert rule(X).max() <= cdist(X, X, metric).max() * (1 + 1e-12)
        assert not exact


@pytest.mark.parametrize("metric", [*METRICS, "cosine", lambda a, b: abs(a - b).sum() ** 0.5])
def test_from_labels_is_the_definition(metric):
    X, labels = IRIS[::10], np.array(list("cab") * 5)
    D = cdist(X, X, metric)
    losses = np.array([loss_to(D, np.flatnonzero(labels == name)) for name in "abc"])
    for data, given in [(X, metric), (D, "precomputed")]:
        rule = Distortion.from_labels(data, labels, metric=given)
        assert rule(data) == pytest.approx(losses.min(axis=0))
        assert uproc.u_statistic(data, rule) == pytest.approx(losses.min(axis=0).mean())


def test_a_fitted_k_means_brings_its_centres_and_columns():
    frame = pd.DataFrame(IRIS, columns=list("abcd"))
    model = KMeans(3, random_state=0).fit(frame)
    rule = Distortion(model)
    assert 150 * uproc.u_statistic(frame, rule) == pytest.approx(model.inertia_)
    assert rule.partition(frame).tolist() == model.labels_.tolist()
    assert rule == Distortion(model.cluster_centers_)
    for call in [rule, rule.partition, lambda X: uproc.u_statistic(X, rule)]:
        with pytest.raises(ValueError, match="column 0"):
            call(frame[list("bacd")])


def test_a_fit_stands_for_its_cells_in_the_scatter_and_for_its_loss_elsewhere():
    fit = uproc.minimize_risk(IRIS, Centroids(3), rng=0)
    for metric in [None, "euclidean"]:
        expected = uproc.within_scatter(IRIS, fit.labels, metric=metric or "sqeuclidean")
        assert uproc.within_scatter(IRIS, fit, metric=metric) == expected
    assert uproc.u_statistic(IRIS, fit) == fit.value
    with pytest.raises(ValueError, match="has the metric 'sqeuclidean', not 'euclidean'"):
        uproc.u_statistic(IRIS, fit, metric="euclidean")


def test_each_rule_of_a_list_keeps_its_own_metric():
    rules = [
        Distortion.from_labels(IRIS, IRIS[:, 0] > 6, metric=metric)
        for metric in ["sqeuclidean", "seuclidean", "seuclidean"]
    ]
    assert uproc.u_statistic(IRIS, rules) == pytest.approx([rule(IRIS).mean() for rule in rules])
    with pytest.raises(ValueError, match="has the metric"):
        uproc.u_statistic(IRIS, rules, metric="sqeuclidean")


@pytest.mark.parametrize("metric", ["sqeuclidean", "euclidean"])
def test_the_optimum_of_a_data_set_is_its_minimiser(metric):
    truth, fit = Atoms(IRIS), uproc.minimize_risk(IRIS, Centroids(3), metric=metric, rng=0)
    best = truth.optimum(Centroids(3), metric=metric)
    assert best.risk == pytest.approx(fit.value, rel=1e-12)
    with warnings.catch_warnings(action="error"):
        assert truth.excess_risk(fit, best) == pytest.approx(0, abs=1e-14)


@pytest.mark.slow
def test_k_groups_holds_no_matrix_of_a_large_sample():
    X = np.random.default_rng(0).normal(size=(5001, 3))
    uproc.minimize_risk(X[:2600], Centroids(3), metric="euclidean", rng=0)  # This compiles.
    tracemalloc.start()
    uproc.minimize_risk(X, Centroids(3), metric="euclidean", rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 5001**2 / 2


def test_chosen_rows_alone_are_minimised():
    fit = uproc.minimize_risk([0, 1, 50, 7, 9], Centroids(2), pairs=[[0], [1], [1], [3], [4]])
    assert fit.rule.centers.ravel() == pytest.approx([2 / 3, 8])


def test_a_dissimilarity_that_is_not_of_negative_type_is_refused():
    x = np.linspace(0, 1, 30)
    with pytest.raises(ValueError, match="this matrix is not of negative type"):
        uproc.minimize_risk(abs(x[:, None] - x) ** 3, Centroids(2), metric="precomputed", rng=0)
    with pytest.raises(ValueError, match="from itself"):
        uproc.minimize_risk(np.eye(4), Centroids(2), metric="russellrao", rng=0)
    rule = Distortion.from_labels([0, 2, 9], [0, 0, 1], metric=lambda a, b: abs(a - b)[0] ** 3)
    with pytest.raises(ValueError, match="the loss between a point and a group is -1"):
        rule([1])


def test_rounding_in_a_matrix_is_not_mistaken_for_that():
    x = np.repeat([0.1, 0.2, 0.3, 7.1, 7.2, 7.3], 3)
    D = ((x[:, None] - x) ** 2).astype(np.float32)
    fit = uproc.minimize_risk(D, Centroids(2), metric="precomputed", rng=0)
    assert fit.value == pytest.approx(0.02 / 3, rel=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Centroids(0), "at least 1"),
        (lambda: Distortion(KMeans(2)), "pass a fitted KMeans"),
        (lambda: Distortion([[0, 0]])([1, 2, 3]), "dimension 2, but X has dimension 1"),
        (lambda: Distortion.from_labels([0, 1, 2], [0, 1]), "2 labels for 3 points"),
        (lambda: uproc.minimize_risk(np.arange(300), Centroids(257)), "above the limit of 256"),
        (
            lambda: uproc.minimize_risk(np.arange(200_001), Centroids(2), metric="euclidean"),
            "above the limit of 200,000",
        ),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
