"""The bounds for users' kernels, of any degree and range."""

from itertools import combinations
from math import log, sqrt

import numpy as np
import pytest
from scipy import stats

import uproc
from uproc.families import Intervals

METHODS = ["rademacher", "bernstein", "bootstrap", "betting"]
X = np.random.default_rng(0).random(23)


def functions(low=0, span=1):
    return [
        lambda *rows, t=t: low + span * np.max(np.abs(np.array(rows) - t), axis=0)
        for t in (0.3, 0.5, 0.6)
    ]


def family(degree, low=0, span=1):
    limits = low, low + span
    return uproc.Kernels(functions(low, span), degree=degree, range=limits, independent=True)


def by_loops(degree):
    """The U-statistics, ĝ, and the values on the independent tuples."""
    tuples, m = np.array(list(combinations(range(len(X)), degree))), len(X) // degree
    values = np.array([h(*X[tuples.T]) for h in functions()])
    rows = np.array([values[:, (tuples == i).any(axis=1)].mean(axis=1) for i in range(len(X))]).T
    independent = np.array([h(*X[: degree * m].reshape(degree, m)) for h in functions()])
    return values.mean(axis=1), rows - values.mean(axis=1, keepdims=True), independent


@pytest.mark.parametrize("k", [1, 2, 3, 4])
def test_rademacher_and_bernstein_equal_their_formulas(k):
    (W, _, h), n, m, S = by_loops(k), len(X), len(X) // k, 7
    R = uproc.rademacher_complexity(X, family(k), over="partitions", draws=S, rng=1).value
    V1, V2 = (
        m * (c * k**2 / n + 2 / m) ** 2 + (n - k * m) * (c * k / n) ** 2 + 16 / m / S
        for c in (1, 2)
    )
    bound = uproc.excess_risk_bound(X, family(k), draws=S, rng=1)
    assert bound.risk == pytest.approx(W.min() + 2 * R + sqrt(V1 * log(20) / 2))
    assert bound.excess == pytest.approx(2 * R + sqrt(V2 * log(20) / 2))

    L, best = log(6 / 0.05), W.argmin()
    r = L * (2 / sqrt(m * (m - 1)) + 1 / (3 * m))
    brackets = W[best] - W + (h[best] - h).std(axis=1, ddof=1) * sqrt(2 * L / m)
    bound = uproc.excess_risk_bound(X, family(k), method="bernstein")
    assert bound.risk == pytest.approx(W[best] + h[best].std(ddof=1) * sqrt(2 * L / m) + r)
    assert bound.excess == pytest.approx(brackets.max() + 2 * r)


@pytest.mark.parametrize("k", [1, 3, 4])
def test_the_bootstrap_of_one_kernel_is_the_normal_interval(k):
    """The U-statistic of the mean of k points is the sample's mean."""
    x, mean = np.linspace(0, 1, 40), uproc.Kernels([lambda *rows: sum(rows) / k], degree=k)
    bound = uproc.excess_risk_bound(x, mean, method="bootstrap", draws=10**5, rng=0)
    normal = stats.norm.ppf(0.95) * stats.sem(x, ddof=0) * (40 - k) / 39
    assert bound.risk - 0.5 == pytest.approx(normal, rel=0.02)


@pytest.mark.parametrize("degree", [1, 2, 3])
@pytest.mark.parametrize("method", METHODS)
def test_a_bound_follows_a_shift_and_a_scale_of_the_range(method, degree):
    plain, moved = (
        uproc.excess_risk_bound(X, family(degree, *limits), method=method, rng=0)
        for limits in [(0, 1), (-100, 3)]
    )
    assert (moved.risk, moved.excess) == pytest.approx((3 * plain.risk - 100, 3 * plain.excess))
    assert moved.guarantee == ("asymptotic" if method == "bootstrap" else "finite-sample")


@pytest.mark.parametrize("method", ["bernstein", "bootstrap", "betting"])
def test_partitions_written_as_kernels_have_the_same_bounds(method):
    cuts, x = [0.3, 0.5, 0.6], np.random.default_rng(0).random(200)
    written = [lambda a, b, t=t: abs(a - b) * ((a > t) == (b > t)) for t in cuts]
    slow = uproc.excess_risk_bound(x, uproc.Kernels(written, range=(0, 1)), method=method, rng=1)
    fast = uproc.excess_risk_bound(x, Intervals(2).on_grid(cuts), method=method, diameter=1, rng=1)
    assert (slow.risk, slow.excess) == pytest.approx((fast.risk, fast.excess))
    assert slow.reasons == ("the candidates were not declared independent of the sample",)


@pytest.mark.parametrize("method", ["rademacher", "bernstein", "betting"])
def test_without_a_range_the_extreme_values_stand_in(method):
    values = [h(*X[np.array(list(combinations(range(len(X)), 3))).T]) for h in functions(-2)]
    given, missing = (
        uproc.excess_risk_bound(
            X,
            uproc.Kernels(functions(-2), degree=3, range=limits, independent=True),
            method=method,
            rng=0,
        )
        for limits in [(np.min(values), np.max(values)), None]
    )
    assert (missing.risk, missing.excess) == pytest.approx((given.risk, given.excess))
    assert (given.guarantee, missing.guarantee) == ("finite-sample", "estimate")
    assert "no range was given" in missing.reasons[0]


@pytest.mark.parametrize("penalty", METHODS)
def test_families_of_kernels_share_the_level_in_a_selection(penalty):
    families = [family(2), family(3, -0.1, 2)]
    chosen = uproc.select_model(X, families, penalty=penalty, delta=0.2, rng=0)
    seed = np.random.default_rng(0).integers(2**63)
    bounds = [
        uproc.excess_risk_bound(X, each, method=penalty, delta=0.05, rng=seed) for each in families
    ]
    assert chosen.table.criterion.tolist() == pytest.approx([bound.risk for bound in bounds])
    assert chosen.guarantee == bounds[0].guarantee != "estimate"


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"method": "paper"}, TypeError, "use 'rademacher', or the tighter 'betting'"),
        ({"diameter": 1}, ValueError, r"range=\(low, high\)"),
        ({"method": "bernstein"}, ValueError, "at least 6 points"),
    ],
)
def test_misuse_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        uproc.excess_risk_bound(X[:5], family(3), **options)


def test_kernels_and_partitions_are_not_selected_together():
    with pytest.raises(TypeError, match="one kind"):
        uproc.select_model(X, [family(2), Intervals(2)])
