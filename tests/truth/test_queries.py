"""What the rules of a call bring to the truth: their columns and their metric."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.linear_model import LinearRegression

import uproc
from uproc.distributions import Atoms, Gaussian, Mixture, Numerical, Uniform
from uproc.families import Centroids, Distortion, Intervals, Voronoi
from uproc.partitions import Cuts
from uproc.ranking import Score

FRAME = pd.DataFrame(np.random.default_rng(0).random((30, 2)) * [50, 9], columns=["weight", "age"])
REORDERED = FRAME[["age", "weight"]]


@pytest.mark.parametrize(
    "wrap",
    [
        Atoms,
        lambda frame: Numerical(Atoms(frame), points=256),
        lambda frame: Mixture([Atoms(frame), Atoms(frame[:9])]),
        lambda frame: pickle.loads(pickle.dumps(Atoms(frame))),
    ],
)
def test_a_population_refuses_a_rule_of_other_columns(wrap):
    fit, model = uproc.minimize_scatter(FRAME, Voronoi(2), rng=0), KMeans(2, random_state=0)
    best = Atoms(FRAME).optimum(Voronoi(2))
    for rule in fit, fit.rule, model.fit(FRAME), Distortion(model), best, best.rule:
        assert wrap(FRAME).risk(rule) == pytest.approx(wrap(FRAME.to_numpy()).risk(rule))
        with pytest.raises(ValueError, match="column 0 of the distribution is 'age'"):
            wrap(REORDERED).risk(rule)
    with pytest.raises(ValueError, match="reorder the columns"):
        wrap(FRAME).projection(fit, REORDERED)


def test_a_score_names_only_its_features():
    score = Score(LinearRegression().fit(FRAME, y := FRAME @ [1, 3]))
    assert Atoms(FRAME.assign(y=y)).risk(score) == pytest.approx(0, abs=1e-12)
    with pytest.raises(ValueError, match="reorder the columns"):
        Atoms(REORDERED.assign(y=y)).risk(score)


def test_an_optimum_brings_its_metric():
    best = Uniform().optimum(Intervals(2), metric="sqeuclidean")
    expected = (0.3**4 + 0.7**4 - 2 * 0.5**4) / 6
    assert Uniform().excess_risk(Cuts([0.3]), best) == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["sqeuclidean", "euclidean", "cityblock"])
def test_centroids_under_atoms_agree_with_brute_force(metric):
    rng = np.random.default_rng(0)
    points, mass = rng.normal(size=(9, 2)), rng.dirichlet(np.ones(9))
    D, inside = cdist(points, points, metric), np.arange(1, 256)[:, None] >> np.arange(9) & 1
    cells = [inside * mass, (1 - inside) * mass]
    least = sum((cell @ D * cell).sum(axis=1) / cell.sum(axis=1) / 2 for cell in cells).min()
    truth = Atoms(points, mass)
    best = truth.optimum(Centroids(2), metric=metric)
    assert (best.risk, best.metric) == (pytest.approx(least), metric)
    rule = Distortion.from_labels(points, np.arange(9) % 2, metric=metric)
    assert truth.excess_risk(rule, best) == pytest.approx(mass @ rule(points) - least)


def test_two_means_of_a_gaussian_by_quadrature():
    truth, centre = Numerical(Gaussian([0, 0], [4, 1]), points=2**13), (8 / np.pi) ** 0.5
    assert truth.optimum(Centroids(2)).risk == pytest.approx(5 - 8 / np.pi, rel=2e-3)
    wider = Distortion([[-centre - 0.1, 0], [centre + 0.1, 0]])
    assert truth.excess_risk(wider, Centroids(2)) == pytest.approx(0.01, rel=0.05)


def test_a_distortion_brings_its_metric_and_refuses_another():
    # Under |x − x'|, a cell of the uniform with length l adds l²/6.
    truth, x = Numerical(Uniform(), points=2**10), (np.arange(400) + 0.5) / 400
    rule = Distortion.from_labels(x, x > 0.5, metric="euclidean")
    assert truth.optimum(Centroids(2), metric="euclidean").risk == pytest.approx(1 / 12, rel=0.01)
    assert abs(truth.estimate_risk(rule, reference=Centroids(2)).value) < 1e-3
    for reference, options in [(Distortion([0, 1]), {}), (Centroids(2), {"metric": "sqeuclidean"})]:
        with pytest.raises(ValueError, match=r"has the metric|different metrics"):
            truth.excess_risk(rule, reference, **options)
