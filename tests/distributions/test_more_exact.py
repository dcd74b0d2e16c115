"""One split under Gaussians, SciPy's laws of both kinds, and a subclass's own risk."""

import tracemalloc

import numpy as np
import pytest
from scipy import stats

import uproc
from uproc.distributions import Continuous, Distribution, Gaussian, Mixture, Optimum, Uniform
from uproc.families import Intervals, Trees
from uproc.partitions import Cuts, HalfSpace, Tree

SQUARED = {"metric": "sqeuclidean"}
TILTED = Gaussian([1, 0, 2], [[1, 0, 0], [0, 0.9, 0.8], [0, 0.8, 0.85]])


@pytest.mark.parametrize("truth", [TILTED, Mixture([TILTED, Gaussian([0, 0, 0], [1, 2, 3])])])
def test_one_split_agrees_with_simulation(truth):
    found = truth.estimate_risk(Tree(1, 0.4), rng=0, **SQUARED)
    assert truth.risk(Tree(1, 0.4), **SQUARED) == pytest.approx(found.value, abs=4 * found.stderr)


@pytest.mark.parametrize("truth", [TILTED, Uniform([0, 0, 1], [1, 3, 2])])
def test_no_split_beats_the_optimum(truth):
    splits = [Tree(axis, at) for axis in range(3) for at in np.arange(-8, 13) / 4]
    best = truth.optimum(Trees(2), **SQUARED)
    assert best.exact
    assert best.risk == pytest.approx(truth.risk(splits, **SQUARED).min(), rel=1e-12)


@pytest.mark.parametrize("d", [2, 10])
def test_a_tiny_gaussian_excess_keeps_its_digits(d):
    truth, normal = Gaussian(np.zeros(d), 1), np.eye(d)[0]
    for t in np.geomspace(1e-10, 1e-3, 100):
        excess = truth.excess_risk(HalfSpace(normal, t), HalfSpace(normal, 0), **SQUARED)
        # The excess is (2d/π) t² + O(t⁴). Rounding leaves a few ε d t, which sets the floor.
        floor = min(1e-21, 2e-15 * t) * d
        assert excess == pytest.approx(2 * d / np.pi * t**2, rel=max(1e-9, 2 * t**2), abs=floor)


def test_a_diagonal_variance_needs_no_matrix():
    tracemalloc.start()
    truth = Gaussian(np.zeros(4000), 1)
    truth.sample(3, rng=0), truth.risk(Tree(0, 0.0), **SQUARED)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000**2


@pytest.mark.parametrize(
    ("newer", "frozen"),
    [
        (lambda: stats.Normal(mu=1, sigma=2), Gaussian(1, 4)),
        (lambda: stats.make_distribution(stats.gamma)(a=2), Continuous(stats.gamma(2))),
        (
            lambda: stats.Mixture(
                [stats.Normal(), stats.Normal(mu=3, sigma=1)], weights=[0.3, 0.7]
            ),
            Mixture([Gaussian(0, 1), Gaussian(3, 1)], [0.3, 0.7]),
        ),
    ],
)
def test_scipys_newer_laws(newer, frozen):
    truth = Continuous(newer())
    assert truth.risk(Cuts([1.5])) == pytest.approx(frozen.risk(Cuts([1.5])), rel=1e-9)
    assert stats.ks_2samp(truth.sample(2000, rng=0), frozen.sample(2000, rng=1)).pvalue > 1e-3


@pytest.mark.parametrize("law", [stats.vonmises_line(2, loc=2), stats.wrapcauchy(0.5, scale=3)])
def test_the_sampler_and_the_truth_are_one_law(law):
    found = Continuous(law).estimate_risk(Cuts([2]), pairs=20_000, rng=0)
    assert Continuous(law).risk(Cuts([2])) == pytest.approx(found.value, abs=4 * found.stderr)


def test_a_law_on_the_circle_is_refused_for_that():
    with pytest.raises(ValueError, match="on the circle"):
        Continuous(stats.vonmises(1))


class Unit(Distribution):
    def sample(self, n, *, rng=None):
        return np.random.default_rng(rng).random(n)

    def risk(self, partition):
        return (np.diff([0, *partition.points, 1]) ** 3).sum() / 3

    def optimum(self, family):
        return Optimum(Cuts([0.5]), 1 / 12, True)


def test_a_subclass_with_risk_and_optimum_gets_the_excess_and_the_process():
    X = Unit().sample(50, rng=0)
    fit = uproc.minimize_scatter(X, Intervals(2))
    for reference in [Intervals(2), Cuts([0.3])]:
        assert Unit().excess_risk([fit, Cuts([0.1])], reference) == pytest.approx(
            Uniform().excess_risk([fit, Cuts([0.1])], reference)
        )
    assert uproc.u_process(X, fit, Unit()) == pytest.approx(uproc.u_process(X, fit, Uniform()))
    with pytest.raises(TypeError, match="must take metric="):
        Unit().excess_risk(fit, Intervals(2), **SQUARED)


def test_an_optimum_brings_its_metric_as_a_fit_does():
    truth, cut = Uniform(), Cuts([0.3])
    best = truth.optimum(Intervals(2), metric="sqeuclidean")
    # Under the squared distance, a cell of length a adds a⁴/6.
    assert truth.excess_risk(cut, best) == pytest.approx((0.3**4 + 0.7**4 - 2 * 0.5**4) / 6)
    assert [truth.risk(best), truth.risk([best, cut])[0]] == pytest.approx([1 / 48] * 2)
    assert truth.excess_risk(best, Intervals(3)) == pytest.approx(1 / 48 - 1 / 162)
    assert truth.variances(best) == truth.variances(best.rule, metric="sqeuclidean")
    assert truth.risk(best, metric="euclidean") == pytest.approx(1 / 12)
    with pytest.raises(ValueError, match="different metrics"):
        truth.excess_risk(truth.optimum(Intervals(3)), best)
