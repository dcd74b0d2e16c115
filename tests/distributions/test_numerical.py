import pickle
import warnings

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats
from scipy.spatial.distance import cdist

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
from uproc.families import AllPartitions, HalfSpaces, Intervals, Trees, Voronoi
from uproc.pairs.metrics import as_metric
from uproc.pairs.sample import Sample
from uproc.partitions import Cuts, Extension, HalfSpace, Nearest, Tree
from uproc.truth import cache, cells, population
from uproc.truth.calls import projection_variance

MEANS = [[0, 0], [3, 0], [1, 2.5]]
MIXTURE = Mixture([Gaussian(mean, 1) for mean in MEANS], [0.4, 0.35, 0.25])


class Sampled(Distribution):
    def __init__(self, draw):
        self.draw = draw

    def sample(self, n, *, rng=None):
        return self.draw(np.random.default_rng(rng), n)


def exact_case(index, rng):
    """A distribution, a metric, and two rules, all of whose truth is exact."""
    metric = ["cityblock", "sqeuclidean"][index // 5 % 2]
    if index % 5 < 2:
        laws = [Power(0.5), Continuous(stats.gamma(3)), Mixture([Gaussian(0, 1), Uniform(1, 3)])]
        return laws[index % 3], metric, [Cuts(np.sort(rng.random(k))) for k in (1, 2)]
    if index % 5 == 2:
        return (
            Uniform([0, 0, 0], [2, 1, 1]),
            metric,
            [Tree(k, rng.uniform(0.2, 0.8)) for k in (0, 1)],
        )
    if index % 5 == 3:
        return MIXTURE, "sqeuclidean", [HalfSpace(rng.normal(size=2), 0.5) for _ in range(2)]
    atoms = Atoms(rng.normal(size=(700, 2)), rng.random(700))
    return (
        atoms,
        ["euclidean", "chebyshev"][index % 2],
        [Nearest(rng.normal(size=(k, 2))) for k in (2, 3)],
    )


def test_two_standard_errors_cover_the_exact_truth_in_200_cases():
    rng, errors = np.random.default_rng(0), []
    for index in range(200):
        exact, metric, (rule, other) = exact_case(index, rng)
        truth = Numerical(exact, points=2**11, rng=index)
        risk = truth.estimate_risk(rule, metric=metric)
        gap = truth.estimate_risk(rule, reference=other, metric=metric)
        wanted = exact.risk(rule, metric=metric), exact.excess_risk(rule, other, metric=metric)
        errors.append([(a.value - b) / a.stderr for a, b in zip((risk, gap), wanted, strict=True)])
    assert (np.mean(np.abs(errors) < 2, axis=0) >= 0.85).all()
    assert (np.mean(np.abs(errors) < 1, axis=0) < 0.8).all()  # Nor are they too large.


def test_a_point_paired_with_itself_biases_no_risk():
    independent = Sampled(lambda rng, n: rng.normal(size=(n, 400)))
    truths = [Numerical(independent, points=256, rng=seed) for seed in range(40)]
    risks = [truth.risk(lambda X: 0 * X[:, 0], metric="sqeuclidean") for truth in truths]
    # Counting those pairs would take 800/256 = 3.1 away.
    assert np.mean(risks) == pytest.approx(800, abs=3 * stats.sem(risks))
    assert stats.sem(risks) < 0.7


def test_the_euclidean_plane_agrees_with_a_convolution():
    axis = np.arange(-6, 9, 0.02) + 0.01
    grid = np.stack(np.meshgrid(axis, axis), axis=-1)
    laws = zip(MIXTURE.weights, MEANS, strict=True)
    mass = sum(w * stats.multivariate_normal(mean).pdf(grid) for w, mean in laws) * 0.02**2
    steps = np.arange(1 - len(axis), len(axis)) * 0.02
    distance, rule = np.hypot(*np.meshgrid(steps, steps)), Tree(1, 1.4, Tree(0, 1.5))
    cells = [mass * (rule(grid.reshape(-1, 2)) == k).reshape(mass.shape) for k in range(3)]
    expected = sum((cell * signal.fftconvolve(distance, cell, "valid")).sum() for cell in cells)
    found = Numerical(MIXTURE, points=2**15).estimate_risk(rule)
    assert found.stderr < 2e-4
    assert found.value == pytest.approx(expected, abs=3 * found.stderr + 1e-5)


@given(
    st.integers(0, 2**32),
    st.sampled_from(["euclidean", "cityblock", "sqeuclidean", "chebyshev", "russellrao"]),
    st.sampled_from([1, 4]),
    st.sampled_from([0, 0.05, 0.3, 1]),
)
def test_the_fast_difference_equals_two_plain_sums(seed, metric, groups, moved):
    rng = np.random.default_rng(seed)
    points, mass = rng.normal(size=(40, 3)), rng.random(40)
    points = 1.0 * (points > 0) if metric == "russellrao" else points  # D(x, x) is not zero.
    old = rng.integers(rng.integers(1, 6), size=40)
    new = rng.permutation(7)[np.where(rng.random(40) < moved, rng.integers(7, size=40), old)]
    group = np.arange(40) // (40 // groups)
    weights = cdist(points, points, metric) * np.outer(mass, mass)
    weights *= (group[:, None] != group) | (groups == 1)
    change = weights * (1.0 * (new[:, None] == new) - (old[:, None] == old))
    solver = population.PopulationSolver(Sample(points, as_metric(metric)), mass, None, groups)
    rules = [uproc.partitions.user_rules.SampleLabels(labels) for labels in (new, old)]
    assert solver.changes(*rules) == pytest.approx(np.bincount(group, change.sum(1)), abs=1e-9)


def test_large_atoms_keep_their_values_and_their_bits_whatever_is_cached():
    rng = np.random.default_rng(0)
    truth, best = Atoms(MIXTURE.sample(5000, rng=rng)), Nearest(MEANS)
    rules = [Nearest(MEANS + rng.normal(size=(3, 2)) * size) for size in (0.02, 0.1, 0.4, 0.6)]
    first = truth.excess_risk(rules, best)
    assert first == pytest.approx(truth.risk(rules) - truth.risk(best), abs=1e-12)
    assert truth.excess_risk(rules, best).tolist() == first.tolist()
    zeta1 = truth.variances(rules[1], reference=best)[0]
    assert projection_variance(truth, rules[1], best, None) == pytest.approx(zeta1, rel=1e-9)


def test_projections_and_variances_agree_with_the_exact_ones():
    truth, x = Numerical(Power(1), points=2**13), np.linspace(-1.2, 1.2, 7)
    assert truth.projection(Cuts([0.3]), x) == pytest.approx(
        Power(1).projection(Cuts([0.3]), x), abs=1e-3
    )
    options = {"reference": Cuts([0.0])}
    assert truth.variances(Cuts([0.3]), **options) == pytest.approx(
        Power(1).variances(Cuts([0.3]), **options), rel=0.01
    )
    assert truth.diameter() == 2
    assert truth.sample(5, rng=0).tolist() == Power(1).sample(5, rng=0).tolist()


@pytest.mark.parametrize("family", [Voronoi(3), Trees(3), HalfSpaces(), AllPartitions(2)], ids=repr)
def test_every_family_has_an_optimum_that_may_be_the_reference(family):
    truth = Numerical(MIXTURE, points=2**10)
    fit = uproc.minimize_scatter(truth.sample(30, rng=0), family, rng=0)
    best = truth.optimum(family)
    assert not best.exact
    assert truth.excess_risk(fit, family) == pytest.approx(truth.risk(fit) - best.risk, abs=1e-12)
    assert truth.excess_risk(fit, family) == truth.estimate_risk(fit, reference=family).value > 0


@pytest.mark.parametrize("points", [2**13, pytest.param(2**16, marks=pytest.mark.slow)])
def test_two_seeds_agree_on_the_optimum_within_the_error(points):
    first, second = (Numerical(MIXTURE, points=points, rng=seed) for seed in (0, 1))
    a, b = (truth.estimate_risk(truth.optimum(Voronoi(3))) for truth in (first, second))
    assert a.value == pytest.approx(0.54096, abs=3 * a.stderr + 1e-5)
    assert a.value == pytest.approx(b.value, abs=3 * np.hypot(a.stderr, b.stderr))
    gap = first.estimate_risk(second.optimum(Voronoi(3)), reference=Voronoi(3))
    assert abs(gap.value) < a.stderr


def test_the_set_up_is_paid_once_on_a_machine(monkeypatch, tmp_path):
    monkeypatch.setenv("UPROC_CACHE", str(tmp_path))
    truth, rule = Numerical(MIXTURE, points=2**13, rng=7), Nearest(MEANS)
    first = truth.excess_risk(rule, Voronoi(3))
    monkeypatch.setattr(cache, "_memory", cache._Memory())
    monkeypatch.setattr(Voronoi, "search", None)
    monkeypatch.setattr(cells, "potentials", None)
    assert pickle.loads(pickle.dumps(truth)).excess_risk(rule, Voronoi(3)) == first


def test_a_cache_that_cannot_be_written_is_said_and_costs_only_time(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("UPROC_CACHE", str(tmp_path / "file"))
    with pytest.warns(UserWarning, match="set UPROC_CACHE"):
        best = Numerical(Uniform(), points=2**13, rng=8).optimum(Intervals(2))
    assert best.risk == pytest.approx(1 / 12, abs=1e-4)


def test_a_negative_or_drowned_excess_is_said_and_not_clipped():
    truth = Numerical(Uniform(), points=256)
    with pytest.warns(UserWarning, match="beats the reference"):
        assert truth.excess_risk(Cuts([0.3, 0.6]), Intervals(2)) < 0
    coarse = Numerical(MIXTURE, points=256)
    near = np.add(MEANS, 0.05 * np.random.default_rng(0).normal(size=(20, 3, 2)))
    with pytest.warns(UserWarning, match="points=256 is too few"):
        coarse.excess_risk([Nearest(centres) for centres in near], Nearest(MEANS))
    with warnings.catch_warnings(action="error"):
        assert truth.excess_risk(truth.optimum(Intervals(2)), Intervals(2)) == 0
        assert truth.excess_risk(Cuts([0.2]), Intervals(2)) == pytest.approx(0.09, abs=0.01)


def test_a_rule_that_beats_the_best_found_under_atoms_is_said():
    atoms = Atoms(MIXTURE.sample(60, rng=0))
    with pytest.warns(UserWarning, match="came from a local search"):
        atoms.excess_risk(Nearest(MEANS), atoms.optimum(Voronoi(2)).partition)


def test_a_function_as_metric_is_known_by_its_values():
    scale, truth = [1.0], Numerical(Uniform(), points=256)

    def metric(a, b):
        return scale[0] * abs(a[0] - b[0])

    first = truth.excess_risk(Cuts([0.2]), Intervals(2), metric=metric)
    scale[0] = 3.0
    assert truth.excess_risk(Cuts([0.2]), Intervals(2), metric=metric) == pytest.approx(3 * first)
    compiled = numba.njit(lambda a, b: abs(a[0] - b[0]))
    assert truth.excess_risk(Cuts([0.2]), Intervals(2), metric=compiled) == pytest.approx(first)


def test_a_users_distribution_that_changes_is_not_answered_from_the_cache():
    law = Sampled(lambda rng, n: rng.random(n))
    truth = Numerical(law, points=256)
    first = truth.risk(Cuts([]))
    law.draw = lambda rng, n: 5 * rng.random(n)
    assert truth.risk(Cuts([])) == pytest.approx(5 * first)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: Numerical(MIXTURE, points=10**7), "above the limit"),
        (lambda: Numerical(Gaussian(np.zeros(4000), 1)), "use fewer points"),
        (lambda: Numerical(stats.norm()), "wrap a law of scipy.stats in Continuous"),
        (lambda: Numerical(MIXTURE).excess_risk(Cuts([0]), Voronoi(9)), "dimension 1"),
        (lambda: Numerical(MIXTURE).risk(Extension(np.eye(3), [0, 1, 1])), "dimension 3"),
        (lambda: Numerical(MIXTURE).risk([0, 1, 1]), "not labels alone"),
        (lambda: Numerical(MIXTURE).risk(Tree(0, 1), metric=lambda a, b: 1), "numba.njit"),
        (
            lambda: Numerical(Continuous(stats.t(2))).risk(Cuts([]), metric="sqeuclidean"),
            "infinite",
        ),
        (
            lambda: Numerical(Sampled(lambda rng, n: rng.standard_cauchy(n))).risk(Cuts([])),
            "infinite",
        ),
    ],
)
def test_refusals(ask, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ask()


def test_a_power_of_a_normal_is_no_heavy_tail_but_one_of_students_is():
    fourth = uproc.Kernel(lambda x: x**4, degree=1)
    with warnings.catch_warnings(action="error"):
        assert Numerical(Gaussian(0, 1), points=2**13).risk(fourth) == pytest.approx(3, rel=0.03)
    with pytest.warns(UserWarning, match="heavy tail"):
        Numerical(Continuous(stats.t(7)), points=2**13).risk(fourth)


def test_one_far_cluster_is_no_heavy_tail():
    truth = Numerical(Mixture([Uniform(0, 1), Uniform(1e6, 1e6 + 1)], [0.997, 0.003]))
    assert truth.risk(Cuts([])) == pytest.approx(2 * 0.997 * 0.003 * 1e6, rel=1e-3)


@pytest.mark.parametrize("n", [30, 3000])
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev", "cosine"])
def test_an_extension_takes_the_first_nearest_row(n, metric):
    rng = np.random.default_rng(0)
    X, new, labels = (
        rng.integers(1, 40, (n, 2)),
        rng.integers(1, 80, (200, 2)) / 2,
        rng.integers(4, size=n),
    )
    expected = labels[cdist(X, new, metric).argmin(axis=0)]
    assert Extension(X, labels, metric=metric)(new).tolist() == expected.tolist()


def test_an_extension_of_a_matrix_and_of_names():
    D = cdist([[0], [1], [5]], [[0], [1], [5]])
    rule = Extension(D, ["a", "a", "b"], metric="precomputed")
    assert (rule([[4, 3, 1], [1, 0, 4]]).tolist(), rule.n_cells) == ([1, 0], 2)
    assert uproc.within_scatter(D, rule, metric="precomputed") == pytest.approx(1 / 3)
