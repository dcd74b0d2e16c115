"""Bad parameters, infinite risks, and questions that have no exact answer."""

import numpy as np
import pytest
from scipy import stats

from uproc.distributions import Atoms, Continuous, Distribution, Gaussian, Mixture, Power, Uniform
from uproc.families import HalfSpaces, Intervals, Trees, Voronoi
from uproc.partitions import Cuts, HalfSpace, Nearest, Tree

BOX, NORMAL = Uniform(0, [1, 1]), Gaussian([0, 0], 1)


class Own(Distribution):
    def __init__(self, draw=lambda n, rng: rng.random(n)):
        self.draw = draw

    def sample(self, n, *, rng=None):
        return self.draw(n, np.random.default_rng(rng))


@pytest.mark.parametrize(
    ("build", "arguments", "error", "message"),
    [
        (Uniform, (1, 1), ValueError, "low must be below high"),
        (Uniform, ([0, 2], [1, 1]), ValueError, "low must be below high"),
        (Uniform, ([0, 0], [1, 1, 1]), ValueError, "of one length"),
        (Uniform, (0, np.inf), ValueError, "high must be finite"),
        (Uniform, ("0", 1), TypeError, "low must be"),
        (Power, (0,), ValueError, "alpha must be above 0"),
        (Power, (1.5,), ValueError, "at most 1"),
        (Gaussian, (0, 0), ValueError, "not zero"),
        (Gaussian, (0, -1), ValueError, "positive semi-definite"),
        (Gaussian, ([0, 0], [[1, 2], [2, 1]]), ValueError, "positive semi-definite"),
        (Gaussian, ([0, 0], [[1, 0.5], [0, 1]]), ValueError, "symmetric"),
        (Gaussian, ([0, 0], np.eye(3)), ValueError, "must have shapes"),
        (Gaussian, (1e200, 1), ValueError, "rescale"),
        (Atoms, ([],), ValueError, "at least 1"),
        (Atoms, ([0, np.nan],), ValueError, "first in row 1"),
        (Atoms, ([0, 1], [1]), ValueError, "there are 2 points"),
        (Atoms, ([0, 1], [1, -1]), ValueError, "entry 1"),
        (Atoms, ([0, 1], [0, 0]), ValueError, "positive, finite sum"),
        (Mixture, ([],), ValueError, "parts is empty"),
        (Mixture, (BOX,), TypeError, "must be a list"),
        (Mixture, ([stats.norm()],), TypeError, "wrap one from scipy.stats"),
        (Mixture, ([BOX, Uniform()],), ValueError, r"dimensions \[1, 2\]"),
        (Continuous, (stats.poisson(3),), TypeError, "a discrete one is Atoms"),
        (Continuous, (stats.gamma,), TypeError, "frozen"),
        (Continuous, (stats.gamma(-1),), ValueError, "not valid"),
        (Continuous, (stats.norm(0, -1),), ValueError, "scale must be positive"),
        (Continuous, (stats.norm([0, 1]),), ValueError, "is an array"),
    ],
)
def test_bad_parameters(build, arguments, error, message):
    with pytest.raises(error, match=message):
        build(*arguments)


@pytest.mark.parametrize(
    "law",
    [stats.cauchy(), stats.skewcauchy(0.5), stats.levy_l(), stats.t(0.9), stats.pareto(1)],
    ids=lambda law: law.dist.name,
)
def test_a_law_with_no_mean_is_refused(law):
    with pytest.raises(ValueError, match="no finite mean"):
        Continuous(law)


def test_infinite_answers_are_refused():
    no_variance, no_fourth = Mixture([Uniform(), Continuous(stats.t(2))]), Continuous(stats.t(4))
    for ask in [no_variance.risk, no_variance.estimate_risk]:
        with pytest.raises(ValueError, match="no finite variance"):
            ask(Cuts([0]), metric="sqeuclidean")
    with pytest.raises(ValueError, match="no finite variance"):
        no_variance.variances(Cuts([0]))
    with pytest.raises(ValueError, match="no finite fourth moment"):
        no_fourth.variances(Cuts([0]), metric="sqeuclidean")


class Coarse(stats.rv_continuous):
    def _cdf(self, x):
        return 1 - x**-1.5


class Broken(stats.rv_continuous):
    def _cdf(self, x, start, stop):
        return np.where((start < x) & (x < stop), np.nan, x)

    def _ppf(self, q, start, stop):
        return q


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Continuous(stats.pareto(1.01)), "cannot be followed"),
        (lambda: Continuous(Coarse(a=1)), "cannot be followed"),
        (lambda: Continuous(Broken(a=0, b=1)(0.8, 0.9)), "is NaN in places"),
        (lambda: Continuous(Broken(a=0, b=1)(0.1, 0.9)), "not a probability"),
        (lambda: Continuous(stats.norm(1e16)), "too narrow"),
        (lambda: Gaussian(1e20, 1), "too narrow"),
    ],
)
def test_what_floating_point_cannot_give_is_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build().risk(Cuts([]))


@pytest.mark.parametrize(
    ("truth", "rule", "metric"),
    [
        (Uniform(), lambda x: x > 0.5, "euclidean"),
        (Power(0.5), Cuts([0]), "canberra"),
        (Uniform(), Nearest([0.2, 0.9], metric="canberra"), "euclidean"),
        (BOX, Tree(0, 0.5), "euclidean"),
        (BOX, HalfSpace([1, 1], 1), "sqeuclidean"),
        (NORMAL, HalfSpace([1, 0], 0), "cityblock"),
        (NORMAL, Nearest([[0, 0], [1, 0], [0, 1]]), "sqeuclidean"),
        (NORMAL, Nearest([[0, 0], [2, 1]], metric="cityblock"), "sqeuclidean"),
        (Mixture([BOX, NORMAL]), Tree(0, 0), "sqeuclidean"),
        (Own(), Cuts([0.5]), "euclidean"),
        (Mixture([Own(), Uniform()]), Cuts([0.5]), "euclidean"),
    ],
)
def test_without_a_formula_the_exact_methods_point_to_the_estimate(truth, rule, metric):
    for ask in [
        lambda: truth.risk(rule, metric=metric),
        lambda: truth.projection(rule, truth.sample(3, rng=0), metric=metric),
        lambda: truth.variances(rule, metric=metric),
        lambda: truth.excess_risk(rule, rule, metric=metric),
    ]:
        with pytest.raises(NotImplementedError, match="estimate_risk"):
            ask()
    assert truth.estimate_risk(rule, metric=metric, pairs=100, rng=0).value > 0


@pytest.mark.parametrize(
    ("truth", "family"),
    [
        (Uniform(), Voronoi(2)),
        (BOX, Trees(3)),
        (NORMAL, Voronoi(2)),
        (Mixture([NORMAL, Gaussian([3, 0], 1)]), HalfSpaces()),
        (Own(), Intervals(2)),
    ],
)
def test_an_unknown_optimum_is_not_guessed(truth, family):
    with pytest.raises(NotImplementedError, match="estimate_risk"):
        truth.optimum(family, metric="sqeuclidean")


def test_an_unknown_diameter_is_not_guessed():
    with pytest.raises(NotImplementedError, match="support of Own"):
        Own().diameter()
    with pytest.raises(NotImplementedError, match="only under Atoms"):
        BOX.diameter(metric="cosine")


def test_searches_that_are_too_large_are_refused_at_once():
    with pytest.raises(ValueError, match="above the limit of 64"):
        Gaussian(0, 1).optimum(Intervals(65))
    with pytest.raises(ValueError, match="above the limit"):
        BOX.optimum(Trees(2, grid=[np.linspace(0, 1, 2000)] * 2), metric="cityblock")


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda n, rng: rng.random(n - 1), "must give 200 points, not 199"),
        (lambda n, rng: np.full(n, np.nan), r"Own.sample\(200\) holds NaN"),
    ],
)
def test_a_bad_sampler_is_named(draw, message):
    with pytest.raises(ValueError, match=message):
        Own(draw).estimate_risk(Cuts([0.5]), pairs=100)
