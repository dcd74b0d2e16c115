from math import log, sqrt

import numpy as np
import pytest
from scipy import stats

import uproc
from uproc.families import Candidates, Family, Intervals
from uproc.partitions import Cuts, Tree

import naive

CUTS = [0.2, 0.4, 0.5, 0.55, 0.9]
GRID = Intervals(2).on_grid(CUTS)
METHODS = ["paper", "rademacher", "bernstein", "bootstrap", "betting"]


def uniform(n):
    return np.random.default_rng(n).random(n)


@pytest.mark.parametrize("n", [60, 61])
def test_paper_equals_its_formula(n):
    x, K, B, delta = uniform(n), 3, 1.5, 0.1
    bound = uproc.excess_risk_bound(x, Intervals(K), method="paper", delta=delta, diameter=B, rng=1)
    A = uproc.rademacher_complexity(x, Intervals(K), rng=1).value
    root = sqrt(2 * log(1 / delta) / n)
    assert bound.excess == pytest.approx(4 * K * A + 2 * B * K * root)
    assert bound.risk == pytest.approx(bound.fit.scatter + K * (2 * A + B * root))


@pytest.mark.parametrize("n", [60, 61])
def test_rademacher_equals_its_formula(n):
    x, B, delta, S, m = uniform(n), 1.5, 0.1, 7, n // 2
    bound = uproc.excess_risk_bound(x, Intervals(3), delta=delta, diameter=B, draws=S, rng=1)
    R = uproc.rademacher_complexity(x, Intervals(3), over="partitions", draws=S, rng=1).value
    V1, V2 = (
        m * (4 * c * B / n + 2 * B / m) ** 2
        + (n - 2 * m) * (2 * c * B / n) ** 2
        + 16 * B**2 / m / S
        for c in (1, 2)
    )
    assert bound.risk == pytest.approx(bound.fit.scatter + 2 * R + sqrt(V1 * log(1 / delta) / 2))
    assert bound.excess == pytest.approx(2 * R + sqrt(V2 * log(1 / delta) / 2))


@pytest.mark.parametrize("n", [4, 60, 201])
def test_bernstein_equals_its_formula(n):
    x, B, delta, m = uniform(n), 1.5, 0.1, n // 2
    D, L = naive.matrix(x), log(2 * len(CUTS) / delta)
    W = [naive.scatter(D, x > t) for t in CUTS]
    h = np.array([[naive.kernel(D, x > t, i, j) for i, j in naive.half_sample(n)] for t in CUTS])
    best, root, guard = np.argmin(W), sqrt(2 * L / m), B * sqrt(2 * L / (m - 1))
    risk = W[best] + root * (h[best].std(ddof=1) + guard) + B * L / (3 * m)
    excess = max(
        W[best] - W[p] + root * ((h[best] - h[p]).std(ddof=1) + 2 * guard) + 2 * B * L / (3 * m)
        for p in range(len(CUTS))
    )
    bound = uproc.excess_risk_bound(x, GRID, method="bernstein", delta=delta, diameter=B)
    assert (bound.risk, bound.excess) == pytest.approx((risk, excess))


def projections(x, cuts):
    h = np.array([abs(x[:, None] - x) * ((x > t)[:, None] == (x > t)) for t in cuts])
    rows = h.sum(axis=2) / (len(x) - 1)
    return rows.mean(axis=1), rows - rows.mean(axis=1, keepdims=True)


def test_bootstrap_equals_its_definition_on_the_same_multipliers():
    x, n, cuts = uniform(800), 800, [0.1, 0.15, 0.35, 0.65, 0.9, 0.9 + 1e-9]
    W, g = projections(x, cuts)
    G = 2 / n * g @ np.random.default_rng(3).standard_normal((n, 999))
    s = 2 / n * np.linalg.norm(g[:, None] - g, axis=2)
    q = [
        sorted(np.max([(G[p] - G[r]) / s[p, r] for r in range(6) if s[p, r] > 0], axis=0))[949]
        for p in range(6)
    ]
    best = W.argmin()
    bound = uproc.excess_risk_bound(
        x, Intervals(2).on_grid(cuts), method="bootstrap", draws=999, rng=3
    )
    assert (bound.method, bound.excess > 0) == ("bootstrap", True)
    assert bound.excess == pytest.approx(max(W[best] - W + q * s[best]))
    assert bound.risk == pytest.approx(W[best] + sorted(G.max(axis=0))[949])


def test_bootstrap_of_one_partition_is_the_normal_interval():
    x = uniform(400)
    W, g = projections(x, [0.2])
    bound = uproc.excess_risk_bound(x, GRID[:1], method="bootstrap", draws=40_000, rng=0)
    assert bound.excess == 0
    normal = stats.norm.ppf(0.95) * 2 / 400 * np.linalg.norm(g)
    assert bound.risk - W[0] == pytest.approx(normal, rel=0.02)


@pytest.mark.parametrize("method", METHODS)
def test_terms_add_up_and_everything_scales_with_the_unit(method):
    x = uniform(300)
    small, large = (
        uproc.excess_risk_bound(
            x * unit,
            Intervals(2).on_grid(np.multiply(CUTS, unit)),
            method=method,
            diameter=unit,
            rng=0,
        )
        for unit in (1, 1000)
    )
    assert sum(small.terms.values()) == pytest.approx(small.excess)
    assert (large.excess, large.risk) == pytest.approx((1000 * small.excess, 1000 * small.risk))


@pytest.mark.parametrize("method", METHODS)
def test_equal_points_leave_room_for_an_unseen_one(method):
    bound = uproc.excess_risk_bound(np.ones(9), GRID, method=method, diameter=1, rng=0)
    assert 0 < bound.excess < np.inf
    assert 0 < bound.risk < np.inf
    blind = uproc.excess_risk_bound(np.ones(9), GRID, method=method, rng=0)
    assert (blind.risk, blind.guarantee) in [(0, "estimate"), (np.inf, "asymptotic")]


class Guess(Family):
    n_cells = 2

    def search(self, pairs, rng):
        return Cuts([0.5]), False


@pytest.mark.parametrize(
    ("family", "options", "guarantee", "reason"),
    [
        (Intervals(2), {"diameter": 1}, "finite-sample", None),
        (GRID, {"diameter": 1, "method": "bernstein"}, "finite-sample", None),
        (GRID, {"method": "bootstrap"}, "asymptotic", None),
        (GRID, {"method": "bootstrap", "diameter": np.inf}, "asymptotic", None),
        (GRID, {"method": "bootstrap", "draws": 10}, "estimate", "too few"),
        (GRID, {"diameter": 1, "method": "paper"}, "estimate", "E A"),
        (Intervals(2), {}, "estimate", "no diameter"),
        (Guess(), {"diameter": 1}, "estimate", "local search"),
        (Candidates(GRID), {"diameter": 1}, "estimate", "independent"),
        (Candidates(GRID), {"method": "bootstrap"}, "estimate", "independent"),
        (GRID, {"diameter": 9, "metric": "seuclidean"}, "estimate", "fitted"),
        (GRID, {"method": "bootstrap", "metric": "Mahalanobis"}, "estimate", "fitted"),
    ],
)
def test_the_guarantee_is_true_to_the_computation(family, options, guarantee, reason):
    bound = uproc.excess_risk_bound(uniform(50), family, rng=0, **options)
    assert bound.guarantee == guarantee
    assert reason in " ".join(bound.reasons) if reason else bound.reasons == ()


def test_the_largest_dissimilarity_stands_in_for_the_diameter():
    x = uniform(50)
    given, missing = (
        uproc.excess_risk_bound(x, GRID, diameter=B, rng=0) for B in (np.ptp(x), None)
    )
    assert given.excess == missing.excess


@pytest.mark.parametrize(
    ("family", "options", "error", "message"),
    [
        (GRID, {"delta": 0}, ValueError, "between 0 and 1"),
        (GRID, {"delta": 1}, ValueError, "between 0 and 1"),
        (GRID, {"method": "hoeffding"}, ValueError, "'bernstein'"),
        (GRID, {"diameter": 2}, ValueError, "below a dissimilarity of 3"),
        (GRID, {"diameter": 2, "method": "bootstrap"}, ValueError, "below"),
        (GRID, {"diameter": np.inf}, ValueError, "infinite"),
        (GRID, {"diameter": np.nan}, ValueError, "finite"),
        (GRID, {"draws": 0}, ValueError, "at least 1"),
        (GRID, {"method": "bernstein"}, ValueError, "at least 4 points"),
        (Intervals(2), {"method": "bernstein"}, TypeError, "on_grid"),
        (Guess(), {"method": "paper"}, NotImplementedError, "search_cell"),
        (Candidates([Tree(0, 0)] * 10_001), {"method": "bootstrap"}, ValueError, "at most 10,000"),
    ],
)
def test_misuse_is_refused(family, options, error, message):
    with pytest.raises(error, match=message):
        uproc.excess_risk_bound([0, 1, 3], family, **options)
