"""The truth on the line, against closed forms and SciPy's quadrature."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, stats

import uproc
from uproc.distributions import Atoms, Continuous, Gaussian, Mixture, Power, Uniform
from uproc.families import Intervals
from uproc.partitions import Cuts, HalfSpace, Nearest, Tree

METRICS = {"euclidean": 1, "sqeuclidean": 2}
ALPHAS = [0.25, 0.5, 0.75, 1]


def close(expected, rel=1e-9):
    return pytest.approx(expected, rel=rel, abs=0)


@pytest.mark.uncompiled
@pytest.mark.parametrize("truth", [Uniform(), Continuous(stats.uniform())], ids=repr)
@pytest.mark.parametrize(
    ("cells", "zetas"),
    [(1, (1 / 180, 2 / 45)), (2, (1 / 2880, 19 / 1440)), (3, (1 / 14580, 17 / 3645))],
)
def test_equal_intervals_of_the_uniform(truth, cells, zetas):
    rule = Cuts(np.arange(1, cells) / cells)
    assert truth.risk(rule) == close(1 / (3 * cells**2))
    assert truth.variances(rule) == close(zetas)
    best = truth.optimum(Intervals(cells))
    assert best.exact
    assert best.partition.points == close(rule.points)


@pytest.mark.parametrize("truth", [Gaussian(0, 1), Continuous(stats.norm())], ids=repr)
def test_the_normal(truth):
    assert truth.risk([Cuts([]), Cuts([0])]) == close(np.array([2, 2 - 2**0.5]) / np.pi**0.5)
    assert truth.risk(Cuts([0]), metric="sqeuclidean") == close(1 - 2 / np.pi)
    assert truth.variances(Cuts([]), metric="sqeuclidean") == close((2, 4))
    assert truth.variances(Cuts([]))[0] == close(1 / 3 + (2 * 3**0.5 - 4) / np.pi)


@pytest.mark.parametrize(
    ("law", "gini"),
    [
        *((stats.pareto(b), 2 * b / (b - 1) / (2 * b - 1)) for b in (1.05, 1.25, 2, 5)),
        (stats.t(2), np.pi / 2**0.5),
        (stats.arcsine(), 4 / np.pi**2),
        (stats.logistic(3, 7), 14),
        *((stats.lognorm(s), 2 * np.exp(s * s / 2) * stats.chi2.cdf(s * s / 2, 1)) for s in (1, 6)),
        (stats.weibull_max(0.2), 240 * (1 - 2**-5)),
    ],
)
def test_mean_differences_with_heavy_tails_and_poles(law, gini):
    assert Continuous(law).risk(Cuts([])) == close(gini)


def test_the_exponential():
    assert Continuous(stats.expon()).risk(Cuts([1])) == close(1 - 2 / np.e)


def expect(law, function, low, high, kinks=()):
    low, high = np.clip([low, high], *law.support())
    edges = np.unique(np.clip([low, *kinks, high], low, high))
    parts = integrate.tanhsinh(
        lambda x: function(x) * law.pdf(x), edges[:-1], edges[1:], atol=1e-15
    )
    return parts.integral.sum()


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    "law",
    [
        stats.gamma(0.5),
        stats.triang(0.25, 0, 4),
        stats.laplace(1, 0.3),
        stats.t(6, 1),
        stats.norm(),
    ],
    ids=lambda law: law.dist.name,
)
def test_risks_and_projections_equal_integrals_of_the_density(law, metric):
    cuts, power, kink = [0.4, 1.7], METRICS[metric], 1
    cells, risk = list(pairwise([-np.inf, *cuts, np.inf])), 0
    for a, b in cells:
        if power == 1:
            ends = law.cdf(a) + law.cdf(b)
            risk += 2 * expect(law, lambda x, ends=ends: x * (2 * law.cdf(x) - ends), a, b, [kink])
        else:
            mass, first, second = (expect(law, lambda x, k=k: x**k, a, b, [kink]) for k in range(3))
            risk += 2 * (mass * second - first**2)
    points = [-3, 0.1, 0.4, 1.3, 2, 50]
    given = [
        expect(law, lambda y, x=x: abs(x - y) ** power, a, b, [kink, np.clip(x, -9, 9)])
        for x in points
        for a, b in cells
        if a < x <= b and x < 50
    ]
    given.append(expect(law, lambda y: abs(50 - y) ** power, cuts[1], np.inf, [50]))
    truth = Continuous(law)
    assert truth.risk(Cuts(cuts), metric=metric) == close(risk)
    assert truth.projection(Cuts(cuts), points, metric=metric) + risk == close(given)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("reference", [None, Cuts([0.7])])
def test_zeta1_is_the_integral_of_the_squared_projection(metric, reference):
    law, rule = stats.gamma(0.5), Cuts([0.4, 1.7])
    truth = Continuous(law)

    def squared(x):
        g = truth.projection([rule, reference or rule], np.minimum(x, 1e9).ravel(), metric=metric)
        return (g[0] - g[1] * bool(reference)).reshape(x.shape) ** 2

    zeta1, _ = truth.variances(rule, reference=reference, metric=metric)
    assert zeta1 == close(expect(law, squared, 0, np.inf, [0.4, 0.7, 1.7]))


def everything(truth, metric, origin=0.0, unit=1.0):
    rule, other = Cuts(origin + unit * np.array([0.25, 0.75])), Cuts([origin + unit / 2])
    size, best = unit ** METRICS[metric], truth.optimum(Intervals(3), metric=metric)
    assert best.exact
    return np.r_[
        np.array([truth.risk(rule, metric=metric), best.risk]) / size,
        truth.projection(rule, origin + unit * np.array([0.125, 5]), metric=metric) / size,
        np.array(truth.variances(rule, metric=metric)) / size**2,
        np.array(truth.variances(rule, reference=other, metric=metric)) / size**2,
    ]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    "build",
    [
        lambda at, unit: Uniform(at, at + unit),
        lambda at, unit: Gaussian(at, unit**2),
        lambda at, unit: Continuous(stats.beta(0.2, 0.4, at, unit)),
        lambda at, unit: Continuous(stats.t(5, loc=at, scale=unit)),
        lambda at, unit: Atoms(at + unit * np.arange(8) / 8, np.arange(1, 9)),
        lambda at, unit: Mixture([Atoms([at + unit / 4, at + unit / 2]), Uniform(at, at + unit)]),
    ],
)
def test_the_origin_and_the_unit_cost_no_digits(build, metric):
    expected = everything(build(0, 1), metric)
    for origin, unit in [(1e8, 1), (0, 2.0**-60), (0, 2.0**60)]:
        assert everything(build(origin, unit), metric, origin, unit) == close(expected)


@pytest.mark.parametrize("metric", METRICS)
def test_tight_clusters_far_apart(metric):
    truth, alone = Mixture([Gaussian(0, 1), Gaussian(1e8, 1)]), Gaussian(0, 1)
    halved = alone.risk(Cuts([0]), metric=metric) / 2
    assert truth.risk(Cuts([0, 5e7, 1e8]), metric=metric) == close(halved)
    assert truth.optimum(Intervals(4), metric=metric).risk == close(halved)


@pytest.mark.parametrize("metric", METRICS)
def test_one_law_by_two_routes(metric):
    histogram = stats.rv_histogram(([1, 0, 3, 0, 1e-3], [0, 1, 2, 3, 30, 31]), density=False)
    blocks = Mixture([Uniform(0, 1), Uniform(2, 3), Uniform(30, 31)], [1, 3, 1e-3])
    halves = Mixture([Continuous(stats.powerlaw(1 / 3)), Continuous(stats.beta(1, 1 / 3, loc=-1))])
    for first, second in [(Continuous(histogram), blocks), (Power(0.5), halves)]:
        assert everything(first, metric) == close(everything(second, metric))


@pytest.mark.parametrize("alpha", [0.05, *ALPHAS])
def test_the_excess_under_power(alpha):
    beta, cuts = 2 * (alpha - 1) / (2 - alpha), np.array([1e-5, -1e-3, 0.3, -1])
    truth, rules = Power(alpha), [Cuts([t]) for t in cuts]
    expected = (beta + 1) / (beta + 2) * abs(cuts) ** (beta + 2)
    assert [truth.excess_risk(rule, Intervals(2)) for rule in rules] == close(expected)
    assert truth.excess_risk(rules, Cuts([0])) == close(expected)
    assert truth.excess_risk(Cuts([7]), Intervals(2)) == close(expected[-1])
    assert truth.excess_risk(Cuts([]), Intervals(2)) == close(expected[-1])
    sizes = abs(truth.sample(5000, rng=0))
    assert stats.kstest(sizes, stats.powerlaw(beta + 1).cdf).pvalue > 1e-3


@pytest.mark.parametrize("alpha", ALPHAS)
def test_power_meets_the_variance_condition_with_exponent_alpha(alpha):
    truth, path = Power(alpha), [Cuts([t]) for t in np.geomspace(1e-12, 1e-6, 7)]
    zeta1, _ = truth.variances(path, reference=Intervals(2))
    excess = truth.excess_risk(path, Intervals(2))
    assert np.polyfit(np.log(excess), np.log(zeta1), 1)[0] == pytest.approx(alpha, abs=0.02)


@pytest.mark.parametrize(
    ("truth", "mean", "density"),
    [
        (Uniform(1, 3), 2, 0.5),
        (Gaussian(1, 4), 1, stats.norm.pdf(0) / 2),
        (Continuous(stats.expon()), 1, 1 / np.e),
        (Continuous(stats.pareto(1.5)), 3, 1.5 / 3**2.5),
        (Mixture([Uniform(0, 4), Atoms([-1])], [3, 1]), 1.25, 3 / 16),
    ],
    ids=repr,
)
def test_an_excess_below_the_rounding_of_the_risk_keeps_its_digits(truth, mean, density):
    step = 2.0**-28
    for rule in [Cuts([mean + step]), [Cuts([mean - step])]]:
        assert truth.excess_risk(rule, Intervals(2)) == close(density * step**2, rel=1e-5)


def test_the_shortcut_for_one_cut_heeds_the_metric():
    fit = uproc.minimize_scatter([0, 0.5], Intervals(2), metric="sqeuclidean")
    squared = (0.25**4 + 0.75**4 - 2 * 0.5**4) / 6
    assert Uniform().excess_risk(fit, Intervals(2)) == close(squared)
    assert Uniform().excess_risk(fit, Intervals(2), metric="euclidean") == close(1 / 16)
    assert Uniform().excess_risk(Cuts([-3]), Intervals(2)) == close(1 / 4)


@pytest.mark.parametrize(
    "rule",
    [
        HalfSpace([2], 1),
        HalfSpace([-2], -1),
        Nearest([0, 1]),
        Nearest([1, 0, 1]),
        Tree(0, 0.5),
        Tree(0, 0.5, Tree(0, 0.7), Tree(0, 0.9)),
    ],
    ids=repr,
)
def test_an_atom_on_a_boundary_goes_where_the_rule_sends_it(rule):
    atoms = Atoms([0, 0.5, 0.8, 2])
    nearly = Mixture([atoms, Uniform()], [1, 1e-15])
    assert nearly.risk(rule) == close(atoms.risk(rule))
    assert nearly.variances(rule) == close(atoms.variances(rule))
    assert nearly.projection(rule, [0.5, 1]) == close(atoms.projection(rule, [0.5, 1]))


def test_thousands_of_partitions_at_once():
    grid = np.linspace(0.01, 0.99, 60)
    family = Intervals(3).on_grid(grid)
    widths = np.array([np.diff([0, *rule.points, 1]) for rule in family])
    assert Uniform().risk(family) == close((widths**3).sum(axis=1) / 3)


class Counted(stats.rv_continuous):
    calls = 0

    def _cdf(self, x):
        Counted.calls += 1
        return -np.expm1(-x)

    def _sf(self, x):
        Counted.calls += 1
        return np.exp(-x)

    def _ppf(self, q):
        return -np.log1p(-q)


def test_a_risk_takes_a_few_vectorised_calls():
    Counted.calls = 0
    truth = Continuous(Counted(a=0))
    assert truth.risk(Cuts([1])) == close(1 - 2 / np.e)
    assert Counted.calls <= 12
    Counted.calls = 0
    truth.risk(Intervals(2).on_grid(np.arange(1, 200) / 50))
    assert Counted.calls == 2


def test_a_law_of_ones_own_needs_only_a_density():
    class Ramp(stats.rv_continuous):
        def _pdf(self, x):
            return 2 * x

    assert Continuous(Ramp(a=0, b=1)).risk(Cuts([])) == close(4 / 15)
