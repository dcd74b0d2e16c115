"""The truth of k-means on the line, against closed forms, SciPy's quadrature and a fine grid."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, stats

import uproc
from uproc.distributions import Atoms, Continuous, Gaussian, Mixture, Numerical, Power, Uniform
from uproc.families import Centroids, Distortion

NORMAL = Gaussian([0], 1)


def test_two_means_of_the_normal():
    best, centre = NORMAL.optimum(Centroids(2)), np.sqrt(2 / np.pi)
    assert (best.exact, best.metric) == (True, "sqeuclidean")
    assert best.risk == pytest.approx(1 - 2 / np.pi, rel=1e-13)
    assert best.rule.centers.ravel() == pytest.approx([-centre, centre], rel=1e-12)
    for apart in [0.1, 1e-7]:
        rule = Distortion([centre + apart, -centre - apart])
        assert NORMAL.excess_risk(rule, Centroids(2)) == pytest.approx(apart**2, rel=1e-5)


def test_its_predicted_law():
    law = uproc.predict_law(NORMAL, Centroids(2))
    assert (law.exponent, law.constant) == (-1, pytest.approx(2 - 2 / np.pi, rel=0.02))


@pytest.mark.parametrize("cells", [1, 3, 12])
def test_equal_cells_of_a_uniform_far_from_the_origin(cells):
    best = Uniform(1e6, 1e6 + 1).optimum(Centroids(cells))
    assert best.exact
    assert best.risk == pytest.approx(1 / (12 * cells**2), rel=1e-9)


@pytest.mark.parametrize("law", [stats.expon(), stats.t(6, 1), stats.gamma(0.5)])
def test_moments_equal_a_quadrature(law):
    truth, rule, other = Continuous(law), Distortion([3, 0.2, 1, 1]), Distortion([0.5, 2])

    def mean(function):
        ends = [law.support()[0], 0.6, 1.25, 2, np.inf]
        return sum(
            integrate.quad(lambda x: function([x])[0] * law.pdf(x), a, b, epsabs=1e-11)[0]
            for a, b in pairwise(ends)
        )

    risk, excess = mean(rule), mean(lambda x: rule(x) - other(x))
    assert truth.risk(rule) == pytest.approx(risk)
    assert truth.excess_risk(rule, other) == pytest.approx(excess)
    assert truth.projection(rule, [0, 5]) == pytest.approx(np.array([0.04, 4]) - risk)
    assert truth.variances(rule) == pytest.approx((mean(lambda x: rule(x) ** 2) - risk**2, 0))
    square = mean(lambda x: (rule(x) - other(x)) ** 2)
    assert truth.variances(rule, reference=other) == pytest.approx((square - excess**2, 0))


@pytest.mark.parametrize("seed", range(8))
def test_the_optimum_is_that_of_a_fine_grid_of_atoms(seed):
    rng = np.random.default_rng(seed)
    places, widths = 10 * rng.normal(size=5), 10 ** rng.uniform(-1, 0.5, 5)
    masses, cells = rng.dirichlet(np.ones(5)), 2 + seed % 4
    parts = [Uniform(at, at + width) for at, width in zip(places[1:], widths[1:], strict=True)]
    truth = Mixture([Atoms(places[:1]), *parts], masses)
    widths[0] = 0
    grid = places[:, None] + widths[:, None] * (np.arange(2000) + 0.5) / 2000
    rival = Atoms(grid.ravel(), np.repeat(masses / 2000, 2000)).optimum(Centroids(cells))
    best = truth.optimum(Centroids(cells))
    assert best.exact
    assert best.risk == pytest.approx(rival.risk, rel=1e-5)
    assert best.risk <= truth.risk(rival.rule) * (1 + 1e-12)


@pytest.mark.parametrize("tilt", [1e-7, -1e-7])
def test_the_better_of_two_nearly_tied_optima_is_found(tilt):
    truth = Mixture([Uniform(0, 1), Uniform(10, 11)], [1 + tilt, 1 - tilt])
    centres = truth.optimum(Centroids(3)).rule.centers.ravel()
    assert centres == pytest.approx([0.25, 0.75, 10.5] if tilt > 0 else [0.5, 10.25, 10.75])


def test_the_best_cut_of_a_symmetric_peak_is_not_its_middle():
    truth = Power(0.3)
    best, half = truth.optimum(Centroids(2)), np.abs(truth.sample(10**5, rng=0)).mean()
    assert best.exact
    assert best.risk < 0.99 * truth.risk(Distortion([-half, half]))


def test_a_rule_is_compared_with_the_optimum_under_its_own_metric():
    x = np.array([0.0, 1, 3, 10, 12])
    rule, best = (Distortion.from_labels(x, x > cut, metric="euclidean") for cut in (2, 5))
    found = Numerical(Atoms(x), points=1024).excess_risk(rule, Centroids(2))
    assert found == pytest.approx(np.mean(rule(x) - best(x)), rel=0.02)
    with pytest.raises(ValueError, match="has the metric 'sqeuclidean', not 'euclidean'"):
        Atoms(x).excess_risk(Distortion([1, 11]), Centroids(2), metric="euclidean")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: NORMAL.optimum(Centroids(2), metric="euclidean"), "Numerical"),
        (lambda: Gaussian([0, 0], 1).optimum(Centroids(2)), "k-means on the line"),
        (lambda: NORMAL.risk(Distortion([[0, 0]])), "dimension 2"),
        (lambda: Continuous(stats.t(2)).risk(Distortion([0])), "no finite variance"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, NotImplementedError), match=message):
        call()
