from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import uproc
from uproc.distributions import Atoms
from uproc.ranking import LinearScores, Score

from shapes import KINDS, awkward_points
from strategies import seeds, signs_for


def all_scores(features):
    """Every order of the rows, ties included: each normal to a difference, and just beside it."""
    first, second = np.nonzero(~np.eye(len(features), dtype=bool))
    whole = (1024 * features).astype(np.int64)  # No rounding in what follows.
    along = whole[first] - whole[second]
    normals = [2**26 * along[:, ::-1] * [1, -1] + side * along for side in (-1, 0, 1)]
    return np.concatenate(normals) @ whole.T


def losses(scores, y, pairs):
    first, second = np.transpose(pairs)
    order, truth = np.sign(scores[:, first] - scores[:, second]), np.sign(y[first] - y[second])
    return (order * truth < 0) + ((order == 0) & (truth != 0)) / 2


@pytest.mark.uncompiled
@settings(max_examples=80)
@given(st.sampled_from(KINDS), st.integers(2, 14), st.sampled_from([2, 99]), st.booleans(), seeds)
def test_the_sweep_equals_brute_force(kind, n, responses, rounded, seed):
    rng = np.random.default_rng(seed)
    features, y = awkward_points(kind, n, 2, rng), rng.integers(responses, size=n)
    y[0] += np.ptp(y) == 0  # A constant response is refused.
    scores, every = all_scores(features), list(combinations(range(n), 2))
    if rounded:  # Collinear points are then so only up to rounding.
        features = features[:, :1] * [0.6, 0.8e-6] + features[:, 1:] * [-0.8, 0.6e-6] + [20.1, 0]
    X = np.column_stack([features, y])
    for pairs in None, [rng.choice(n, 2, replace=False) for _ in range(20)]:
        fit = uproc.minimize_risk(X, LinearScores(), pairs=pairs)
        assert fit.value == pytest.approx(losses(scores, y, pairs or every).mean(axis=1).min())
        assert fit.exact
        assert np.linalg.norm(fit.rule.weights) == pytest.approx(1)
    signs = signs_for(n, seed)
    sums = losses(scores, y, np.arange(n // 2 * 2).reshape(2, -1).T) @ signs.T / (n // 2)
    for over, expected in [("partitions", sums), ("cells", abs(sums))]:
        found = uproc.rademacher_complexity(X, LinearScores(), over=over, signs=signs)
        assert (found.values, found.exact) == (pytest.approx(expected.max(axis=0)), True)


@given(st.sampled_from(KINDS), st.integers(2, 12), seeds)
@settings(max_examples=20)
def test_the_optimum_under_atoms_equals_brute_force(kind, n, seed):
    rng = np.random.default_rng(seed)
    features, y, masses = awkward_points(kind, n, 2, rng), rng.random(n), rng.dirichlet(np.ones(n))
    table = losses(all_scores(features), y, list(product(range(n), repeat=2)))
    optimum = Atoms(np.column_stack([features, y]), masses).optimum(LinearScores())
    assert optimum.risk == pytest.approx((table @ np.outer(masses, masses).ravel()).min())
    assert optimum.exact


@pytest.mark.parametrize(("signal", "decimals"), list(product([0, 1], [0, 1, 12])))
def test_pruning_keeps_the_optimum_of_many_pairs(signal, decimals):
    rng = np.random.default_rng(decimals)
    whole = (rng.normal(size=(600, 2)) * 10**decimals).round()
    y = signal * whole.sum(axis=1) / 10**decimals + rng.normal(size=600)
    first, second = np.triu_indices(600, 1)
    (dx, dy), votes = (whole[first] - whole[second]).T, np.sign(y[first] - y[second])
    with np.errstate(all="ignore"):
        slopes, votes = np.where(dx == 0, np.inf, dy / dx), votes * np.sign(np.where(dx, dx, dy))
    passed = np.bincount(np.unique(slopes, return_inverse=True)[1], votes).cumsum()
    least = (1 - abs(votes.sum() - 2 * passed).max() / len(votes)) / 2
    fit = uproc.minimize_risk(np.column_stack([whole / 10**decimals, y]), LinearScores())
    assert (fit.value, fit.exact) == (pytest.approx(least, rel=1e-12), True)


def test_far_from_the_origin_only_the_true_minimum_is_called_exact():
    verdicts = set()
    for seed in range(20):
        X = np.random.default_rng(seed).integers(-9, 9, size=(10, 3)) / 8
        shifted = (np.add(X, [by, by, 0]) for by in (0, 1e15))
        least, far = (uproc.minimize_risk(each, LinearScores()) for each in shifted)
        assert far.exact == (far.value <= least.value)
        verdicts.add(far.exact)
    assert verdicts == {True, False}


def test_one_feature_gets_its_better_sign():
    fit = uproc.minimize_risk([[0, 3], [1, 1], [2, 2]], LinearScores())
    assert (fit.rule, fit.value, fit.exact) == (Score([-1]), pytest.approx(1 / 3), True)


def test_the_local_search_comes_close_to_brute_force_in_three_dimensions():
    rng = np.random.default_rng(0)
    X, signs = rng.normal(size=(40, 4)), signs_for(40, 0, draws=12)
    pairs = np.arange(40).reshape(2, -1).T
    gaps, directions = X[:20, :3] - X[20:, :3], []
    for i, j in combinations(range(20), 2):  # The four cells at each vertex of the arrangement.
        beside = np.linalg.pinv(gaps[[i, j]]) @ [[1, 1, -1, -1], [1, -1, 1, -1]]
        directions += [side * np.cross(gaps[i], gaps[j]) + 1e-7 * beside.T for side in (1, -1)]
    best = (losses(np.concatenate(directions) @ X[:, :3].T, X[:, 3], pairs) @ signs.T).max(0) / 20
    found = uproc.rademacher_complexity(X, LinearScores(), over="partitions", signs=signs, rng=0)
    assert (found.values <= best + 1e-12).all()
    assert found.value >= 0.95 * best.mean()
    assert not found.exact


@pytest.mark.parametrize("n", [150, 800])  # The second has more pairs than are swept.
def test_the_local_search_beats_the_true_weights_in_any_units(n):
    rng = np.random.default_rng(n)
    features, units = rng.standard_t(1, size=(n, 3)), np.array([1e-6, 1, 1e6])
    y = np.exp(np.arctan(features @ [1, 2, -1] + rng.normal(size=n)))
    X = np.column_stack([features * units, np.ones(n), y])
    fit = uproc.minimize_risk(X, LinearScores(), rng=0)
    assert fit.value < uproc.u_statistic(X, Score([*([1, 2, -1] / units), 0]))
    assert not fit.exact


def test_too_many_rows_are_refused_with_a_way_out():
    X = np.random.default_rng(0).normal(size=(50_001, 3))
    with pytest.raises(ValueError, match=r"50,001 rows, above the limit of 50,000: pass pairs="):
        uproc.minimize_risk(X, LinearScores())
    assert uproc.minimize_risk(X, LinearScores(), pairs=10**4, rng=0).exact
