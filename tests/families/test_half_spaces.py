from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, minimize

import uproc
from uproc.families import HalfSpaces
from uproc.partitions import HalfSpace

import naive
import naive_geometry as brute
from shapes import KINDS, awkward_points
from strategies import seeds, signs_for


@pytest.mark.uncompiled
@settings(max_examples=40)
@given(st.sampled_from(KINDS), st.integers(3, 12), st.floats(0, 6.3), seeds)
def test_turned_points_are_collinear_although_their_coordinates_are_rounded(kind, n, angle, seed):
    X = awkward_points(kind, n, 2, np.random.default_rng(seed))
    D, labellings, signs = naive.matrix(X), brute.half_planes(X), signs_for(n, seed, draws=8)
    cos, sin = np.cos(angle), np.sin(angle)
    turned = np.column_stack([cos * X[:, 0] - sin * X[:, 1], sin * X[:, 0] + cos * X[:, 1]]) + 5
    fit = uproc.minimize_scatter(turned, HalfSpaces())
    assert fit.scatter == pytest.approx(brute.least_total(brute.mean_weights(D), labellings))
    for over in ("cells", "partitions"):
        found = uproc.rademacher_complexity(turned, HalfSpaces(), over=over, signs=signs)
        assert found.values == pytest.approx(brute.suprema(D, labellings, signs, over))


@pytest.mark.parametrize("stretch", [1, 1e-9, 1e9])
def test_hundreds_of_points_match_every_line_through_two_of_them(stretch):
    X = np.random.default_rng(0).normal(size=(270, 2))  # More swaps than are made at once.
    labellings, signs = brute.half_planes_in_general_position(X), signs_for(len(X), 0, draws=103)
    X[:, 1] *= stretch
    D = np.linalg.norm(X[:, None] - X, axis=2)
    found = uproc.rademacher_complexity(X, HalfSpaces(), over="partitions", signs=signs)
    assert found.values == pytest.approx(brute.suprema(D, labellings, signs, "partitions"))
    # A labelling and its complement part the same pairs, so half of them are enough.
    sides = labellings[labellings[:, 0]] * 1.0
    parted = np.einsum("ki,ki->k", sides @ D, 1 - sides).max()
    least = (D.sum() - 2 * parted) / (270 * 269)
    assert uproc.minimize_scatter(X, HalfSpaces()).scatter == pytest.approx(least, rel=1e-11)


@pytest.mark.parametrize(("dimension", "seed"), list(product([1, 2, 3, 6], range(2))))
def test_the_hyperplane_has_the_largest_margin(dimension, seed):
    X = np.random.default_rng(seed).normal(size=(30, dimension))
    fit = uproc.minimize_scatter(X, HalfSpaces(), rng=0)
    sides, rule = 2 * fit.labels - 1, fit.partition
    margin = (sides * (X @ rule.normal - rule.offset)).min() / np.linalg.norm(rule.normal)
    apart = LinearConstraint(sides[:, None] * np.column_stack([X, np.ones(30)]), lb=1)
    best = minimize(lambda w: w[:-1] @ w[:-1], np.zeros(dimension + 1), constraints=apart)
    assert margin == pytest.approx(best.fun**-0.5, rel=1e-5)


def test_a_lattice_is_cut_halfway_between_its_columns():
    fit = uproc.minimize_scatter(list(product(range(6), range(3))), HalfSpaces())
    assert fit.partition == HalfSpace([1, 0], 2.5)


def test_too_many_points_in_the_plane_are_refused():
    X = np.random.default_rng(0).random((30_001, 2))
    for call in (uproc.minimize_scatter, uproc.rademacher_complexity):
        with pytest.raises(ValueError, match=r"30,001 distinct points.*30,000.*Voronoi\(2\)"):
            call(X, HalfSpaces())


@pytest.mark.parametrize("far", [1e9, 1e15])
def test_points_far_from_the_origin_have_the_same_minimum(far):
    fit = uproc.minimize_scatter(np.add([[0, 0], [0, 1], [4, 0], [4, 2]], far), HalfSpaces())
    assert (fit.scatter, fit.exact) == (0.5, True)


def test_a_split_that_no_half_space_can_state_in_floats_is_not_called_exact():
    X, pairs = np.array([[0, 0], [1, 1.125], [2, 2], [4, 4.125]]), [[0, 1], [1, 2], [2, 3]]
    assert uproc.minimize_scatter(X, HalfSpaces(), pairs=pairs).scatter == 0
    fit = uproc.minimize_scatter(X + 1e15, HalfSpaces(), pairs=pairs)
    assert fit.exact == (fit.scatter == 0)
