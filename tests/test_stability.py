from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import AgglomerativeClustering, KMeans, SpectralClustering
from sklearn.datasets import make_circles, make_moons
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import uproc
from uproc.families import Centroids, Intervals, Voronoi
from uproc.ranking import LinearScores


def groups(count, d, n, rng):
    """Equal normal groups 10 σ apart: in a row, on a polygon, or on a simplex if there is room."""
    centres = np.zeros((count, d))
    if d == 1 or count == 1:
        centres[:, 0] = 10 * np.arange(count)
    elif d >= count:
        centres[:, :count] = 10 / np.sqrt(2) * np.eye(count)
    else:
        angles = 2 * np.pi * np.arange(count) / count
        centres[:, :2] = 5 / np.sin(np.pi / count) * np.c_[np.cos(angles), np.sin(angles)]
    return centres[np.arange(n) % count] + rng.normal(size=(n, d))


def test_the_strength_equals_a_count_of_pairs():
    X = np.random.default_rng(0).random(40)
    found = uproc.stable_cells(X, Intervals, cells=[3], splits=4, rng=5).table
    strengths = []
    for seed in np.random.default_rng(5).integers(2**63, size=4):
        halves = np.split(X[np.random.default_rng(seed).permutation(40)], 2)
        fits = [uproc.minimize_scatter(half, Intervals(3)) for half in halves]
        shares = [
            min(
                np.mean([a == b for a, b in combinations(other.rule(half[fit.labels == k]), 2)])
                for k in range(3)
            )
            for half, fit, other in zip(halves, fits, fits[::-1], strict=True)
        ]
        strengths.append(np.mean(shares))
    assert found.strength[0] == pytest.approx(np.mean(strengths))
    assert found.stderr[0] == pytest.approx(np.std(strengths, ddof=1) / 2)


@pytest.mark.parametrize("model", [Centroids, Voronoi, KMeans, AgglomerativeClustering])
def test_families_and_clusterers_find_three_groups(model):
    X = groups(3, 2, 120, np.random.default_rng(0))
    assert uproc.stable_cells(X, model, cells=range(1, 6), splits=3, rng=0).cells == 3


@pytest.mark.parametrize("metric", [None, "euclidean", "precomputed"])
def test_centroids_find_groups_of_unequal_size(metric):
    X = np.random.default_rng(0).normal(size=(400, 2))
    X[:, 0] += np.repeat([0, 8, 16], [40, 80, 280])
    X = squareform(pdist(X)) if metric == "precomputed" else X
    assert (
        uproc.stable_cells(X, Centroids, cells=[2, 3, 4], splits=3, metric=metric, rng=0).cells == 3
    )


def test_a_matrix_serves_too():
    D = squareform(pdist(groups(2, 2, 50, np.random.default_rng(0))))
    found = uproc.stable_cells(D, Voronoi, cells=[1, 2, 3], splits=2, metric="precomputed", rng=0)
    assert found.cells == 2
    assert [line.get_label() for line in found.plot().lines[-2:]] == ["stable", "no valley"]
    plt.close("all")


@pytest.mark.parametrize("count", [1, 2])
def test_strong_cells_within_one_group_do_not_count(count):
    X = groups(count, 1, 4000, np.random.default_rng(0))
    found = uproc.stable_cells(X, Intervals, cells=[1, 2, 4], splits=3, rng=0)
    assert found.cells == count
    assert found.table.strength.min() > 0.8


@pytest.mark.parametrize("power", [0.5, 1, 2])
def test_a_matrix_of_one_group_has_no_valley(power):
    D = squareform(pdist(groups(1, 1, 600, np.random.default_rng(0)))) ** power
    found = uproc.stable_cells(D, Voronoi, cells=[2], splits=3, metric="precomputed", rng=0)
    assert found.table.strength[0] > 0.8
    assert found.cells == 1


def test_the_grid_of_rounded_data_is_no_valley():
    X = np.random.default_rng(0).integers(12, size=8000)
    found = uproc.stable_cells(X, Intervals, cells=[2, 3], splits=3, rng=0)
    assert found.table.valleys.max() < 0.5


@pytest.mark.parametrize("count", [1, 2, 3])
def test_groups_of_eight_rows_are_counted(count):
    rng = np.random.default_rng(0)
    samples = [groups(count, 1, 24, rng) for _ in range(10)]
    found = [uproc.stable_cells(X, Centroids, cells=[2, 3], rng=rng) for X in samples]
    assert sum(each.cells == count for each in found) >= 9


def test_a_shallow_valley_counts():
    X = np.random.default_rng(0).normal(size=2000) + np.tile([0, 4], 1000)
    assert uproc.stable_cells(X, Intervals, cells=[2, 4], splits=3, rng=0).cells == 2


def single_linkage(cells):
    return AgglomerativeClustering(cells, linkage="single")


@pytest.mark.parametrize(
    ("draw", "model"),
    [
        (lambda rng: make_moons(400, noise=0.05, random_state=0)[0], single_linkage),
        (lambda rng: make_circles(400, noise=0.04, factor=0.5, random_state=0)[0], single_linkage),
        (lambda rng: groups(2, 500, 300, rng), KMeans),
        (lambda rng: np.r_[rng.normal(size=(99, 10)), rng.normal(4, 0.05, (99, 10))], KMeans),
    ],
    ids=["moons", "rings", "500 dimensions", "wide and tight"],
)
def test_gaps_that_no_ball_fits(draw, model):
    X = draw(np.random.default_rng(0))
    assert uproc.stable_cells(X, model, cells=[2, 3], splits=3, rng=0).cells == 2


@pytest.mark.parametrize("last", [AgglomerativeClustering, KMeans])
def test_a_pipeline_is_judged_after_its_transforms(last):
    rng = np.random.default_rng(0)
    X = np.c_[np.tile(groups(2, 1, 200, rng), 3), rng.normal(0, 1e4, 200)]
    found = uproc.stable_cells(
        X, lambda k: make_pipeline(StandardScaler(), last(k)), cells=[2], splits=3, rng=0
    )
    assert (found.cells, found.table.strength[0]) == (2, 1)


def test_compare_treats_pipelines_and_matrices_alike():
    rng = np.random.default_rng(0)
    X = np.c_[np.tile(groups(2, 1, 200, rng), 3), rng.normal(0, 1e4, 200)]
    ward = make_pipeline(StandardScaler(), AgglomerativeClustering(2))
    table = uproc.compare(X, {"ward": ward, "groups": np.arange(200) % 2}, rng=0).table
    assert table.gap.max() == 0
    with pytest.raises(ValueError, match="would not read the matrix as dissimilarities"):
        uproc.compare(squareform(pdist(X)), {"a": KMeans(2), "b": Voronoi(2)}, metric="precomputed")


def test_a_clusterer_is_extended_by_its_own_metric():
    rng = np.random.default_rng(0)
    angles = np.tile([0, 0.5], 100) + rng.normal(0, 0.02, 200)
    X = np.c_[np.cos(angles), np.sin(angles)] * rng.lognormal(0, 5, (200, 1))

    def model(cells):
        return AgglomerativeClustering(cells, metric="cosine", linkage="average")

    found = uproc.stable_cells(X, model, cells=[2], splits=3, rng=0)
    assert (found.cells, found.table.strength[0]) == (2, 1)


def test_only_a_clusterer_that_reads_dissimilarities_gets_a_matrix():
    D = squareform(pdist(groups(2, 2, 60, np.random.default_rng(0))))

    def choose(model):
        return uproc.stable_cells(D, model, cells=[2], splits=3, metric="precomputed", rng=0).cells

    assert choose(lambda k: single_linkage(k).set_params(metric="precomputed")) == 2
    for model in [KMeans, lambda k: SpectralClustering(k, affinity="precomputed")]:
        with pytest.raises(ValueError, match="would not read the matrix as dissimilarities"):
            choose(model)


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["uniform", 1, 2, 3, 4, 5, 6])
@pytest.mark.parametrize("d", [1, 2, 10])
@pytest.mark.parametrize("n", [400, 2000, 20_000])
def test_the_number_of_groups_is_found_nine_times_in_ten(n, d, shape):
    """The figures of docs/cells.md, which ``pytest -s`` prints."""
    count = 1 if shape == "uniform" else shape
    rng, found = np.random.default_rng([n, d, count]), []
    for _ in range(10):
        X = rng.random((n, d)) if shape == "uniform" else groups(count, d, n, rng)
        found.append(uproc.stable_cells(X, Centroids, splits=3, rng=rng).cells)
    print(n, d, shape, found)
    assert found.count(count) >= 9


def test_more_cells_than_distinct_points_are_not_stable():
    assert uproc.stable_cells([0, 5, 9] * 20, Intervals, rng=0).cells == 3


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (Voronoi(3), {}, "such as Voronoi or KMeans themselves"),
        (lambda cells: LinearScores(), {}, "about partitions"),
        (Voronoi, {"cells": 5}, "cells a list"),
        (Voronoi, {"cells": []}, "cells is empty"),
        (Voronoi, {"cells": range(1, 10**9)}, "above the limit"),
        (Voronoi, {"threshold": 80}, "at most 1"),
    ],
)
def test_refusals(model, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        uproc.stable_cells(np.arange(40.0), model, **options)
