"""Objects that are not vectors, known by their row numbers."""

import itertools
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import AgglomerativeClustering, KMeans

import uproc
from uproc.distributions import Atoms, Uniform
from uproc.families import AllPartitions, Centroids, HalfSpaces, Intervals, Trees, Voronoi
from uproc.partitions import Extension, Nearest

RNG = np.random.default_rng(0)
# The groups are shuffled, so that the row numbers say nothing about them.
GROUP = RNG.permutation(np.arange(45) % 3)
POINTS = RNG.normal(size=(45, 2)) + 12 * np.eye(3, 2)[GROUP]
D = squareform(pdist(POINTS))
LOOKUP = uproc.Lookup(D)
ROWS = RNG.integers(45, size=60)


def risk(labels, matrix=D):
    return (matrix * (labels[:, None] == labels)).mean()


@pytest.mark.parametrize(
    "statistic",
    [
        uproc.within_scatter,
        lambda X, labels, **options: uproc.hoeffding_decomposition(X, labels, **options).projection,
        lambda X, labels, **options: uproc.pair_values(X, labels, pairs=30, rng=0, **options),
        lambda X, labels, **options: uproc.risk_interval(X, labels, **options).high,
        lambda X, labels, **options: uproc.optimality_gap(X, labels, **options).value,
    ],
)
def test_statistics_are_those_of_the_points(statistic):
    labels = GROUP[ROWS] > 0
    expected = statistic(POINTS[ROWS], labels)
    assert statistic(ROWS, labels, metric=LOOKUP) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("family", [Voronoi(3), AllPartitions(3)], ids=repr)
def test_a_fit_labels_objects_that_it_never_saw(family):
    fit = pickle.loads(pickle.dumps(uproc.minimize_scatter(ROWS, family, metric=LOOKUP, rng=0)))
    labels = fit.rule(np.arange(45))
    assert len(set(ROWS)) < 45
    assert np.array_equal(labels[:, None] == labels, GROUP[:, None] == GROUP)
    assert uproc.within_scatter(ROWS, fit) == pytest.approx(fit.scatter)
    ax = uproc.plot_partition(ROWS, fit)
    assert "principal coordinate" in ax.get_xlabel()
    plt.close(ax.figure)


def test_k_groups_has_the_loss_that_it_has_on_the_points():
    fit = pickle.loads(pickle.dumps(uproc.minimize_risk(ROWS, Centroids(3), metric=LOOKUP, rng=0)))
    same = uproc.minimize_risk(POINTS[ROWS], Centroids(3), metric="euclidean", rng=0)
    assert fit.value == pytest.approx(same.value)
    assert Atoms(np.arange(45)).risk(fit) == pytest.approx(Atoms(POINTS).risk(same))


def test_centres_are_row_numbers_of_the_sample():
    centres = uproc.minimize_scatter(ROWS, Voronoi(3), metric=LOOKUP, rng=0).rule.centers
    assert sorted(GROUP[centres]) == [0, 1, 2]
    assert set(centres) <= set(ROWS)


def test_the_truth_of_a_population_is_that_of_brute_force():
    small, metric = D[:12, :12], uproc.Lookup(squareform(D[:12, :12]))
    truth, rule = Atoms(np.arange(12)), Nearest([0, 1, 2, 3], metric=metric)
    fours = itertools.combinations(range(12), 4)
    least = min(risk(small[list(centres)].argmin(axis=0), small) for centres in fours)
    excess = risk(small[:4].argmin(axis=0), small) - least
    best = truth.optimum(Voronoi(4), metric=metric)
    assert best.risk == pytest.approx(least)
    assert truth.excess_risk(rule, best) == pytest.approx(excess)
    assert truth.diameter(metric=metric) == small.max()


@pytest.mark.parametrize("family", [Voronoi(3), AllPartitions(3)], ids=repr)
def test_cached_truths_tell_matrices_apart(family, monkeypatch):
    monkeypatch.setattr("uproc.truth.population.FEW_POINTS", 10)
    monkeypatch.setattr("uproc.truth.choice.FEW_POINTS", 10)
    truth = Atoms(np.arange(45))
    i, j = np.flatnonzero(GROUP == 0)[[2, 4]]
    edited = D.copy()
    edited[i, j] = edited[j, i] = D[i, j] + 1
    for matrix in [D, edited, D]:
        best = truth.optimum(family, metric=uproc.Lookup(matrix))
        assert best.risk == pytest.approx(risk(GROUP, matrix), rel=1e-12)


def test_it_is_a_value_that_later_changes_to_the_matrix_leave_alone():
    matrix = D.copy()
    metric = uproc.Lookup(matrix)
    matrix *= 2
    assert metric(3, 7) == D[3, 7]
    assert {metric, uproc.Lookup(pdist(POINTS)), pickle.loads(pickle.dumps(metric))} == {LOOKUP}
    assert metric != uproc.Lookup(matrix)


def test_clusterers_get_dissimilarities_and_never_row_numbers():
    def linkage(k):
        return AgglomerativeClustering(k, metric="precomputed", linkage="average")

    X = np.tile(np.arange(45), 3)
    for model in [linkage, Voronoi]:
        assert uproc.stable_cells(X, model, cells=[1, 3, 4], metric=LOOKUP, rng=0).cells == 3
    with pytest.raises(ValueError, match="would not read the matrix"):
        uproc.compare(X, {"k-means": KMeans(3), "true": GROUP[X]}, metric=LOOKUP, rng=0)


def test_an_extension_takes_the_nearest_object():
    rule = Extension(np.arange(20), GROUP[:20], metric=LOOKUP)
    assert np.array_equal(rule(np.arange(45)), GROUP)


@pytest.mark.parametrize("family", [Intervals(2), Intervals(3), Trees(2), HalfSpaces()], ids=repr)
def test_families_that_need_coordinates_refuse_it(family):
    for call in [uproc.minimize_scatter, uproc.rademacher_complexity]:
        with pytest.raises(ValueError, match="needs coordinates"):
            call(ROWS, family, metric=LOOKUP)
    with pytest.raises(ValueError, match="needs coordinates"):
        Atoms(np.arange(45)).optimum(family, metric=LOOKUP)


@pytest.mark.parametrize("wrong", [2.5, -1, 45, 1e30])
def test_a_wrong_row_number_is_refused_everywhere(wrong):
    rule = Nearest([0, 1], metric=LOOKUP)
    for call in [
        lambda: uproc.within_scatter([0, 1, wrong], [0, 0, 1], metric=LOOKUP),
        lambda: uproc.minimize_scatter([0, 1, wrong], Voronoi(1), metric=LOOKUP),
        lambda: rule([wrong]),
        lambda: Nearest([0, wrong], metric=LOOKUP),
        lambda: Atoms([0, wrong], [1, 2]).risk(rule, metric=LOOKUP),
        lambda: Atoms([0, 1]).projection(rule, [wrong], metric=LOOKUP),
        lambda: Uniform().estimate_risk(rule, metric=LOOKUP, pairs=10, rng=0),
        lambda: LOOKUP(0, wrong),
    ]:
        with pytest.raises(ValueError, match="whole numbers from 0 to 44"):
            call()


def test_a_wrong_matrix_is_refused():
    with pytest.raises(ValueError, match="45 columns"):
        uproc.within_scatter(D, GROUP, metric=LOOKUP)
    with pytest.raises(ValueError, match=r"D\[0, 0\] is 1: .*similarity"):
        uproc.Lookup(np.exp(-D / 20))
    with pytest.raises(ValueError, match="D must be square"):
        uproc.Lookup(POINTS)
