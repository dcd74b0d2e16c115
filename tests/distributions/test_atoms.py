"""Atoms, against the whole matrix of the kernel."""

from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

from uproc.distributions import Atoms
from uproc.families import AllPartitions, HalfSpaces, Intervals, Trees, Voronoi
from uproc.partitions import Cuts, HalfSpace, Nearest, Tree

import naive


def capped(u, v):
    return min(np.abs(u - v).sum(), 2.0) + 0.5  # Two draws of one atom count too.


def kernel(rule, A, B, metric):
    return cdist(A, B, metric) * (rule(A)[:, None] == rule(B))


def assert_all_answers(points, weights, rule, other, metric):
    truth, mass, X = Atoms(points, weights), weights / weights.sum(), points[:4] + 0.25
    own = kernel(rule, points, points, metric)
    risk = mass @ own @ mass
    assert truth.risk(rule, metric=metric) == pytest.approx(risk, rel=1e-10)
    given = kernel(rule, X, points, metric) @ mass
    assert truth.projection(rule, X, metric=metric) == pytest.approx(given - risk, rel=1e-9)
    for h, reference in [(own, None), (own - kernel(other, points, points, metric), other)]:
        mean = mass @ h @ mass
        zeta1 = mass @ (h @ mass - mean) ** 2
        expected = zeta1, mass @ h**2 @ mass - mean**2 - 2 * zeta1
        found = truth.variances(rule, reference=reference, metric=metric)
        assert found == pytest.approx(expected, rel=1e-9)
    assert truth.excess_risk(rule, other, metric=metric) == pytest.approx(mean, rel=1e-9)
    held = points[weights > 0]
    assert truth.diameter(metric=metric) == pytest.approx(cdist(held, held, metric).max())


@pytest.mark.parametrize("metric", [*naive.METRICS, "chebyshev", "canberra", capped])
@pytest.mark.parametrize("dimension", [1, 3])
@pytest.mark.parametrize("origin", [0, 1e8])
def test_repeated_and_massless_points_under_any_metric(metric, dimension, origin):
    rng = np.random.default_rng(dimension)
    points = origin + rng.integers(6, size=(40, dimension))
    rule, other = Nearest(points[:4] + 0.1), HalfSpace(np.eye(dimension)[0], origin + 2)
    assert_all_answers(points, rng.integers(4, size=40), rule, other, metric)


@pytest.mark.parametrize("metric", ["sqeuclidean", "cityblock"])
def test_rules_that_disagree_on_many_atoms(metric, monkeypatch):
    monkeypatch.setattr("uproc.truth.finite._FEW_PAIRS", 0)
    rng = np.random.default_rng(0)
    points = rng.normal(size=(500, 4))
    rule, other = Nearest(points[:15]), Nearest(points[15:30])
    assert_all_answers(points, rng.random(500), rule, other, metric)


def test_a_function_is_a_rule_and_is_asked_anew_each_time():
    truth, cut = Atoms([0, 1, 3]), [0.5]
    rule = lambda x: np.where(x > cut[0], "high", "low")  # noqa: E731
    assert truth.risk(rule) == pytest.approx(4 / 9)
    cut[0] = 2
    assert truth.risk(rule) == pytest.approx(2 / 9)


def test_a_metric_with_parameters_is_fitted_to_the_atoms():
    points = np.random.default_rng(0).normal(size=(20, 2)) * [1, 50]
    scaled = Atoms(points / points.std(axis=0, ddof=1)).risk(Tree(0, 0))
    assert Atoms(points).risk(Tree(0, 0), metric="seuclidean") == pytest.approx(scaled)


@pytest.mark.parametrize("tilt", [0.05, 2.0**-20])
def test_the_wrong_cut_of_three_atoms(tilt):
    truth = Atoms([-1, 0, 1], [1 / 3 - tilt, 1 / 3, 1 / 3 + tilt])
    assert truth.excess_risk(Cuts([-0.5]), Intervals(2)) == pytest.approx(4 * tilt / 3, rel=1e-9)
    assert truth.excess_risk(Cuts([0.1]), Intervals(2)) == 0


def test_the_excess_of_one_light_atom_is_not_drowned():
    truth = Atoms([0, 1, 4, 9, 10], [1, 1, 1e-20, 1, 1])
    assert truth.excess_risk(Cuts([2]), Cuts([5])) == pytest.approx(5e-21, rel=1e-9, abs=0)


@pytest.mark.parametrize("seed", range(3))
def test_optima_equal_brute_force(seed):
    rng = np.random.default_rng(seed)
    x, mass = rng.normal(size=7), rng.dirichlet(np.ones(7))
    weights = naive.matrix(x) * np.outer(mass, mass)
    for family, labellings in [
        (Intervals(3), naive.intervals(x, 3)),
        (Trees(2), naive.intervals(x, 2)),
        (HalfSpaces(), naive.intervals(x, 2)),
        (AllPartitions(3), product(range(3), repeat=7)),
    ]:
        least = min((weights * np.equal.outer(row, row)).sum() for row in labellings)
        best = Atoms(x, mass).optimum(family)
        assert best.exact
        assert best.risk == pytest.approx(least, rel=1e-12)
        assert Atoms(x, mass).excess_risk(best.partition, family) == 0


def test_the_optima_of_a_lattice_as_it_lies_and_turned():
    points = (np.array(list(product(range(12), range(6)))) + 0.5) / 12
    turned = points @ np.array([[1, 1], [-1, 1]]) / 2**0.5
    risks = [Atoms(X).optimum(F).risk for X in (points, turned) for F in (Trees(2), HalfSpaces())]
    assert risks == pytest.approx([0.128346542, 0.128346542, 0.139777378, 0.128346542], abs=5e-10)


def test_a_local_search_is_no_reference_and_leaves_the_stream_alike_when_cached():
    truth, after = Atoms(np.random.default_rng(5).normal(size=(40, 2))), []
    for _ in range(2):
        rng = np.random.default_rng(0)
        best = truth.optimum(Voronoi(3), rng=rng)
        after.append((best.risk, rng.random()))
    assert after[0] == after[1]
    assert not best.exact
    with pytest.raises(ValueError, match=r"pass optimum\(family\).partition"):
        truth.excess_risk(Tree(0, 0), Voronoi(3))


@pytest.mark.parametrize("weights", [[1, 1, 1], [0, 1, 5, 0, 2, 0], np.arange(12)])
def test_draws_have_the_masses(weights):
    weights = np.array(weights)
    draws = Atoms(np.arange(len(weights)), weights).sample(20_000, rng=0)
    counts, held = np.bincount(draws.astype(int), minlength=len(weights)), weights > 0
    assert not counts[~held].any()
    assert stats.chisquare(counts[held], 20_000 * weights[held] / weights.sum()).pvalue > 1e-3


def test_atoms_keep_their_own_copy():
    points = np.array([0.0, 1.0])
    truth = Atoms(points)
    points[1] = 5
    assert truth.risk(Cuts([])) == 0.5
