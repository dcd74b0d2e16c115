from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import AgglomerativeClustering, KMeans

import uproc
from uproc.families import Intervals, Voronoi
from uproc.ranking import LinearScores


def blobs(count, d, rng, size=40):
    angles = 2 * np.pi * np.arange(count) / count
    centres = np.zeros((count, d))
    centres[:, :2] = 6 / np.sin(np.pi / count) * np.c_[np.cos(angles), np.sin(angles)]
    return np.repeat(centres, size, axis=0) + rng.normal(size=(count * size, d))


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


@pytest.mark.parametrize("model", [Voronoi, KMeans, AgglomerativeClustering])
def test_families_and_clusterers_find_three_blobs(model):
    X = blobs(3, 2, np.random.default_rng(0))
    assert uproc.stable_cells(X, model, cells=range(1, 6), splits=3, rng=0).cells == 3


def test_a_matrix_serves_too():
    D = squareform(pdist(blobs(2, 2, np.random.default_rng(0), 25)))
    found = uproc.stable_cells(D, Voronoi, cells=[1, 2, 3], splits=2, metric="precomputed", rng=0)
    assert found.cells == 2
    assert [line.get_label() for line in found.plot().lines[-2:]] == ["threshold", "stable"]
    plt.close("all")


@pytest.mark.slow
@pytest.mark.parametrize("d", [2, 10])
@pytest.mark.parametrize("count", range(2, 7))
def test_equal_separated_blobs_are_found_nine_times_in_ten(count, d):
    rng = np.random.default_rng([count, d])
    found = [uproc.stable_cells(blobs(count, d, rng), Voronoi, rng=rng).cells for _ in range(10)]
    assert found.count(count) >= 9


def test_more_cells_than_distinct_points_are_not_stable():
    assert uproc.stable_cells([0, 5, 9] * 20, Intervals, rng=0).cells == 3


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (Voronoi(3), {}, "such as Voronoi or KMeans themselves"),
        (lambda cells: LinearScores(), {}, "family of partitions"),
        (Voronoi, {"cells": 5}, "cells a list"),
        (Voronoi, {"cells": []}, "cells is empty"),
        (Voronoi, {"cells": range(1, 10**9)}, "above the limit"),
        (Voronoi, {"threshold": 80}, "at most 1"),
    ],
)
def test_refusals(model, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        uproc.stable_cells(np.arange(40.0), model, **options)
