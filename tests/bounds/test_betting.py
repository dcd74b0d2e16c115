import math
from itertools import combinations_with_replacement

import numpy as np
import pytest
from scipy import optimize, stats

import uproc
from uproc.bounds import betting
from uproc.distributions import Uniform
from uproc.families import Candidates, Intervals
from uproc.partitions import Cuts

import naive

ONE_CELL = Candidates([Cuts([])], independent=True)
MIDDLE = Candidates([Cuts([0.5])], independent=True)
GRID = Intervals(2).on_grid(np.arange(1, 200) / 200)


def bet(X, family, **options):
    return uproc.excess_risk_bound(X, family, method="betting", **{"rng": 0} | options)


def capacity(A):
    v = np.ones(len(A))
    for _ in range(300):
        u = 1 / (A @ v)
        v = 1 / (u @ A)
    return u @ A @ v / len(A) ** 2 / stats.gmean(u) / stats.gmean(v)


def defined_bound(K, top, span, delta, blocks):
    """The bound on the mean of the kernel with matrix K, as the manual states it."""
    m = len(K) // 2
    x, y = np.random.default_rng(0).permutation(len(K))[: 2 * m].reshape(2, m)
    c = top + span * (2.0 ** np.arange(max(2, math.ceil(math.log2(m) / 2))) - 0.99)
    w = np.r_[0.5, np.full(len(c) - 1, 0.5 / (len(c) - 1))]
    parts = np.array_split(np.arange(m), blocks)
    powers = [math.prod(capacity(cj - K[np.ix_(x[p], y[p])]) ** len(p) for p in parts) for cj in c]
    root = optimize.brentq(lambda theta: w @ (powers / (c - theta) ** m) - 1 / delta, -span, top)
    return root


@pytest.mark.parametrize(("n", "blocks"), [(60, 1), (101, 1), (101, 3)])
def test_it_equals_its_definition_with_no_candidate_ruled_out(n, blocks, monkeypatch):
    monkeypatch.setattr(betting, "BLOCK", math.ceil(n // 2 / blocks))
    x, cuts, B, delta = np.random.default_rng(n).random(n), np.arange(1, 12) / 12, 1.1, 0.1
    h = [naive.matrix(x) * ((x > t)[:, None] == (x > t)) for t in cuts]
    best = h.pop(np.argmin([each.sum() for each in h]))
    risk = defined_bound(best, B, B, delta / 11, blocks)
    excess = max(defined_bound(best - other, B, B, delta / 10, blocks) for other in h)
    bound = bet(x, Intervals(2).on_grid(cuts), diameter=B, delta=delta)
    assert bound.guarantee == "finite-sample"
    assert 0 <= bound.risk - risk < 1e-4
    assert 0 <= bound.excess - excess < 1e-4


def test_most_candidates_are_ruled_out_without_an_iteration(monkeypatch):
    calls, original = [], betting.log_capacity
    monkeypatch.setattr(
        betting, "log_capacity", lambda *a, **k: calls.append(0) or original(*a, **k)
    )
    bet(Uniform().sample(1000, rng=1), GRID, diameter=1)
    assert len(calls) / 5 < len(GRID) / 2  # Five bets on each.


def test_one_candidate_and_a_clear_winner_have_no_excess():
    x = Uniform().sample(2000, rng=1)
    assert bet(x, MIDDLE, diameter=1).excess == 0
    assert bet(x, Intervals(2).on_grid([0.05, 0.5]), diameter=1).excess == 0


def two_point_coverages(n, delta, masses):
    """Exact, since the bound depends only on how many far points each half has."""
    m, most = n // 2, min(n // 2, 11)
    order, bounds = np.random.default_rng(0).permutation(n), np.zeros((most + 1, most + 1))
    for a, b in combinations_with_replacement(range(most + 1), 2):
        x = np.zeros(n)
        x[order[:a]] = x[order[m : m + b]] = 1
        bounds[a, b] = bounds[b, a] = bet(x, ONE_CELL, diameter=1, delta=delta).risk
    # Samples with more far points than these count as misses.
    chances = [stats.binom.pmf(np.arange(most + 1), m, p) for p in masses]
    return [c @ (bounds >= 2 * p * (1 - p)) @ c for c, p in zip(chances, masses, strict=True)]


@pytest.mark.parametrize(("n", "delta"), [(10, 0.05), (10, 0.2), (100, 0.05), (1000, 0.05)])
def test_it_covers_when_a_rare_far_point_may_go_unseen(n, delta):
    least = min(two_point_coverages(n, delta, np.linspace(0.2, 2.5, 200) * -math.log(delta) / n))
    assert least >= 1 - delta
    if (n, delta) != (10, 0.05):  # There the bound is above 1/2, the largest risk.
        assert least < 1 - delta / 4


def test_a_looser_level_does_not_cover():
    assert two_point_coverages(200, 0.5, [0.01]) == pytest.approx([1 - 0.99**200], abs=1e-3)


@pytest.mark.parametrize("n", [10, 100, pytest.param(1000, marks=pytest.mark.slow)])
def test_sorted_rows_are_covered_too(n):
    rng, covered = np.random.default_rng(0), []
    for p in np.repeat([min(4 / n, 0.4), 0.5], 400):
        x = np.sort(rng.random(n) < p)
        bound = uproc.risk_interval(x, Cuts([]), method="betting", diameter=1, delta=0.1, rng=rng)
        covered.append([bound.low <= 2 * p * (1 - p), 2 * p * (1 - p) <= bound.high])
        assert bound.guarantee == "finite-sample"
    assert np.reshape(covered, (2, 400, 2)).mean(axis=1).min() >= 0.95


@pytest.mark.parametrize("degree", [1, 2, 3, 4])
def test_a_sample_with_no_far_point_leaves_room_for_one_in_any_degree(degree):
    """A mass 1 − δ^(1/n) goes unseen with probability δ, so the bound must reach its risk."""
    kernel = uproc.Kernel(lambda *rows: 5 + 2 * np.max(rows, axis=0), degree=degree, range=(5, 7))
    margin = bet(np.zeros(24), uproc.Kernels([kernel], independent=True)).risk - 5
    floor = 2 * (1 - 0.05 ** (degree / 24))
    assert floor <= margin < 1.25 * floor


def test_a_kernel_of_degree_three_is_covered_on_both_sides():
    rng, theta = np.random.default_rng(0), 1 - 0.85**3
    kernel = uproc.Kernel(lambda a, b, c: np.maximum(np.maximum(a, b), c), degree=3, range=(0, 1))
    found = [
        uproc.risk_interval(rng.random(21) < 0.15, kernel, method="betting", delta=0.4, rng=rng)
        for _ in range(200)
    ]
    assert np.mean([each.low <= theta for each in found]) >= 0.8
    assert 1 > np.mean([theta <= each.high for each in found]) >= 0.8


@pytest.mark.parametrize(
    ("family", "n", "reps", "reference"),
    [
        (MIDDLE, 100, 100, 0.065),
        (MIDDLE, 1000, 40, 0.0071),
        (GRID, 1000, 3, 0.018),
        pytest.param(MIDDLE, 10_000, 20, 0.0010, marks=pytest.mark.slow),
        pytest.param(MIDDLE, 100_000, 5, 0.00040, marks=pytest.mark.slow),
        pytest.param(GRID, 10_000, 3, 0.0018, marks=pytest.mark.slow),
    ],
)
def test_it_is_as_tight_as_the_reference_values(family, n, reps, reference):
    rng = np.random.default_rng(0)
    bounds = [bet(rng.random(n), family, diameter=1, rng=rng) for _ in range(reps)]
    found = np.mean([each.excess or each.risk - each.fit.value for each in bounds])
    assert 0.8 * reference < found <= 1.1 * reference


def test_the_margin_on_the_ranking_loss_is_as_tight_as_its_reference_value():
    rng = np.random.default_rng(0)
    loss = uproc.Kernel(lambda A, B: ((A - B).prod(axis=1) < 0) * 1.0, range=(0, 1))
    samples = rng.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], (10, 1000))
    bounds = [bet(X, uproc.Kernels([loss], independent=True), rng=rng) for X in samples]
    assert 0.8 * 0.026 < np.mean([each.risk - each.fit.value for each in bounds]) <= 1.1 * 0.026
