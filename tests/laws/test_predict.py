"""Predicted laws, against those derived by hand and those of an independent quadrature."""

import re
from dataclasses import dataclass
from math import gamma, pi, sqrt

import cloudpickle
import numba
import numpy as np
import pytest
from scipy import stats

import uproc
from uproc.distributions import (
    Atoms,
    Continuous,
    Distribution,
    Gaussian,
    Mixture,
    Numerical,
    Power,
    Uniform,
)
from uproc.families import (
    AllPartitions,
    Centroids,
    Family,
    HalfSpaces,
    Intervals,
    Parametric,
    Trees,
    Voronoi,
)
from uproc.geometry import CellChart, KernelChart
from uproc.laws.jumps import CHERNOFF_VARIANCE, simulate_offsets
from uproc.ranking import LinearScores

NORMAL, SQUARED, HALF = Gaussian(0, 1), {"metric": "sqeuclidean"}, {"pairs": "half"}
RANKED = Gaussian([0, 0, 0], [[1, 0, 1], [0, 1, 0], [1, 0, 2]])
WIDE_AND_TIGHT = Mixture([Gaussian([0, 0], 4), Gaussian([3, 0], 0.1)], [0.6, 0.4])
UNEQUAL = Mixture([Gaussian(at, 1) for at in ([0, 0], [3, 0], [1, 2.5])], [0.4, 0.35, 0.25])


def tilted(r):
    return Gaussian([0, 0], [[1, r], [r, 0.5]])


def triangle(d):
    corners = np.pad([[0, 0], [3, 0], [1.5, 1.5 * sqrt(3)]], [(0, 0), (0, d - 2)])
    return Mixture([Gaussian(at, 1) for at in corners])


def regression(d):
    """Standard features, and their sum plus standard noise."""
    factor = np.vstack([np.eye(d + 1)[:d], np.ones(d + 1)])
    return Gaussian(np.zeros(d + 1), factor @ factor.T)


def residuals(theta, rows):
    return rows[:, -1] - rows[:, :-1] @ theta


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def assert_terms(law, expected, smooth=0.02, jump=0.1):
    """`expected` maps each exponent to its constant, the slowest first."""
    assert law.reasons == ()
    assert law.terms.exponent.tolist() == pytest.approx(list(expected), abs=1e-3)
    for row, constant in zip(law.terms.itertuples(), expected.values(), strict=True):
        assert row.constant == pytest.approx(constant, rel=jump if row.source == "jump" else smooth)


@pytest.mark.parametrize(
    ("truth", "family", "options", "expected"),
    [
        (NORMAL, Intervals(2), {}, {-1: 1 / sqrt(2 * pi)}),
        slow(Uniform(0, 1e-6), Intervals(3), {}, {-1: 2 * 7 / (18 * 9) * 1e-6}),
        slow(Uniform(), Intervals(8), {}, {-1: 7 * 12 / (18 * 64)}),
        slow(Uniform([0, 0], [2, 1]), Trees(2), SQUARED, {-1: 31 / 210}),
        slow(tilted(0), Trees(2), SQUARED, {-1: 13 / 12}),
        slow(tilted(0), HalfSpaces(), SQUARED, {-1: 13 / 12 + 1 / 2}),
        slow(tilted(0.5), Trees(2), SQUARED, {-2 / 3: 0.107337, -1: 35 / 32}),
        (Power(1), Intervals(2), HALF, {-2 / 3: 0.25341}),
        slow(RANKED, LinearScores(), {}, {-1: 0.192450, -4 / 3: 0.35991}),
        slow(RANKED, LinearScores(), HALF, {-2 / 3: 0.35991}),
        (NORMAL, Centroids(2), {}, {-1: 2 - 2 / pi}),
    ],
)
def test_laws_derived_by_hand(truth, family, options, expected):
    assert_terms(uproc.predict_law(truth, family, **options), expected)


@pytest.mark.parametrize("alpha", [0.25, slow(0.5), slow(0.75), slow(1)])
def test_every_fast_rate_has_its_constant(alpha):
    beta = 2 * (alpha - 1) / (2 - alpha)
    p = beta + 2
    moment = (2 * (beta + 1) / (beta + 3)) ** (p / 2) * gamma((p + 1) / 2) / sqrt(pi)
    law = uproc.predict_law(Power(alpha), Intervals(2))
    assert_terms(law, {-1 / (2 - alpha): (beta + 1) / p * moment})
    assert law.sample(1000, 10**5, rng=0).mean() == pytest.approx(law(1000), rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("truth", "cells", "expected", "tolerances"),
    [
        (triangle(2), 3, {-1: 0.9837}, {}),
        (triangle(10), 3, {-1: 2.9485}, {"smooth": 0.025}),
        (UNEQUAL, 3, {-2 / 3: 0.0038, -1: 1.0554}, {"jump": 0.25}),
        (WIDE_AND_TIGHT, 2, {-2 / 3: 0.077, -1: 1.0437}, {}),
    ],
)
def test_mixtures_agree_with_an_independent_quadrature(truth, cells, expected, tolerances):
    assert_terms(uproc.predict_law(truth, Voronoi(cells)), expected, **tolerances)


@pytest.mark.parametrize(
    ("truth", "loss", "degree", "size", "options", "constant"),
    [
        (NORMAL, lambda t, x: abs(x - t[0]), 1, 1, {}, sqrt(2 * pi) / 4),
        slow(NORMAL, lambda t, x, y: abs((x + y) / 2 - t[0]), 2, 1, {}, sqrt(pi) / 3),
        slow(NORMAL, lambda t, x, y: (abs(x - y) - t[0]) ** 2, 2, 1, HALF, 4 - 8 / pi),
        slow(NORMAL, lambda t, x, y, z: ((x + y + z) / 3 - t[0]) ** 2, 3, 1, {}, 1),
        slow(regression(3), lambda t, x, y: abs(residuals(t, x - y)), 2, 3, {}, sqrt(pi)),
    ],
)
def test_classical_estimators(truth, loss, degree, size, options, constant):
    family = Parametric(loss, np.full(size, 0.3), degree=degree)
    assert_terms(uproc.predict_law(truth, family, **options), {-1: constant})


@pytest.mark.slow
def test_least_squares_at_the_limit_of_forty_coordinates():
    def least_squares(d):
        return Parametric(
            lambda t, x: residuals(t, x) ** 2,
            np.zeros(d),
            gradient=lambda t, x: -2 * residuals(t, x)[:, None] * x[:, :-1],
            degree=1,
        )

    assert_terms(uproc.predict_law(regression(40), least_squares(40)), {-1: 40})
    with pytest.raises(ValueError, match="above the limit of 40"):
        uproc.predict_law(regression(41), least_squares(41))


@dataclass(frozen=True)
class Above:
    at: float

    def __call__(self, X):
        return X[:, 0] > self.at


@dataclass(frozen=True)
class Splits(Family):
    """A search so rough that the law must find the optimum, and a chart with an idle coordinate."""

    n_cells = 2

    def search(self, pairs, rng):
        return min(map(Above, [-1, 0.1, 1]), key=pairs.total), False

    def chart(self, rule):
        def scores(t, X):
            return np.column_stack([np.full(len(X), rule.at + t.sum()), X[:, 0]])

        return CellChart(scores, 2, rule=lambda t: Above(rule.at + t.sum()))


def test_a_users_chart():
    law = uproc.predict_law(tilted(0.5), Splits(), **SQUARED)
    X = tilted(0.5).sample(20, rng=0)
    assert cloudpickle.loads(cloudpickle.dumps(law)).control(X) == law.control(X)
    assert_terms(law, {-2 / 3: 0.107337, -1: 35 / 32})


class Thresholds(Family):
    degree = 1

    def search(self, objective, rng):
        return self.chart(None).rule([0.0]), False

    def chart(self, rule):
        def errors(t):
            return uproc.Kernel(lambda rows: (rows[:, 0] > t[0]) != (rows[:, 1] > 0), degree=1)

        return KernelChart(errors, 1)


@pytest.mark.slow
def test_a_threshold_under_the_zero_one_loss_learns_at_the_cube_root():
    curvature, jump_variance = 1 / (2 * pi), 1 / sqrt(2 * pi)
    constant = CHERNOFF_VARIANCE * jump_variance ** (2 / 3) / curvature ** (1 / 3)
    assert_terms(uproc.predict_law(regression(1), Thresholds()), {-2 / 3: constant})


class Rectangle(Distribution):
    def sample(self, n, *, rng=None):
        return np.random.default_rng(rng).random((n, 2)) * [2, 1]


@pytest.mark.slow
def test_a_users_sampler_and_compiled_metric():
    squared = numba.njit(lambda x, y: (x[0] - y[0]) ** 2 + (x[1] - y[1]) ** 2)
    law = uproc.predict_law(Rectangle(), Trees(2), metric=squared)
    assert law.terms.source.tolist() == ["smooth"]
    assert abs(law.constant - 31 / 210) < 3 * law.terms.stderr[0] < 0.15 * law.constant


@pytest.mark.parametrize("dimension", [1, slow(2), slow(5), slow(20)])
def test_independent_coordinates_follow_chernoffs_law(dimension):
    weights, rng = np.full(dimension, 1 / dimension), np.random.default_rng(0)
    offsets, _, error = simulate_offsets(np.eye(dimension), weights, rng)
    expected = (2 * dimension) ** (1 / 3) * CHERNOFF_VARIANCE
    assert (offsets**2).sum(axis=1).mean() / 2 == pytest.approx(expected, rel=0.06, abs=3 * error)


@pytest.mark.parametrize(
    ("truth", "family", "options", "message"),
    [
        (Atoms(np.arange(50.0)), Intervals(2), {}, "has atoms"),
        (Mixture([NORMAL, Atoms([0.0])], [0.99, 0.01]), Intervals(2), {}, "has atoms"),
        (NORMAL, Intervals(2).on_grid([0, 1]), {}, "no chart"),
        (NORMAL, AllPartitions(2), {}, "no chart"),
        (NORMAL, Intervals(1), {}, "no coordinate changes"),
        (NORMAL, Intervals(2), {"pairs": 100}, "pairs must be None"),
        (NORMAL, Intervals(2), {"metric": lambda x, y: abs(x - y).sum()}, "numba.njit"),
        (Gaussian([0, 0], 1), HalfSpaces(), SQUARED, "flat in some direction"),
        slow(Gaussian([0, 0], 1), HalfSpaces(), {}, "flat in some direction"),
        slow(Gaussian([0, 0], 1), Centroids(2), {}, "flat in some direction"),
        (Mixture([Uniform(0, 1), Uniform(2, 3)]), Intervals(2), {}, "almost no mass"),
        slow(Continuous(stats.t(1.8)), Intervals(2), {}, "tail is too heavy"),
    ],
)
def test_a_refusal_says_why(truth, family, options, message):
    with pytest.raises(ValueError, match=message):
        uproc.predict_law(truth, family, **options)


@pytest.mark.parametrize(
    ("truth", "family", "reason"),
    [
        (Numerical(Uniform([0, 0], [1, 1]), points=2**12), Trees(2), "ties or nearly ties"),
        slow(Uniform([0, 0], [1.005, 1]), Trees(2), "ties or nearly ties"),
        slow(triangle(2), Voronoi(2), "ties or nearly ties|not quadratic as far out"),
        slow(Numerical(WIDE_AND_TIGHT, points=2**10), Voronoi(2), "too coarse"),
        slow(Continuous(stats.t(2.6)), Intervals(2), "heavy tail"),
    ],
)
def test_a_doubt_is_printed(truth, family, reason):
    law = uproc.predict_law(truth, family)
    assert any(f"Doubt: {each}" in repr(law) for each in law.reasons if re.search(reason, each))
