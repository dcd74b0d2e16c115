import tracemalloc
import warnings

import numpy as np
import pytest

import uproc
from uproc.bounds import diagnostics
from uproc.families import Candidates, Intervals
from uproc.pairs.sample import as_sample

GRID = Intervals(2).on_grid([0.3, 0.5, 0.7])
RNG = np.random.default_rng(0)
ROWS, NOISE = np.arange(600), RNG.uniform(0, 0.1, 600)
ORDERED = {
    "sorted": np.sort(RNG.random(50)),
    "falling, with ties": -np.sort(RNG.integers(2, size=120)),
    "four groups": ROWS // 150 * 0.3 + NOISE,
    "two groups, twice": ROWS // 150 % 2 * 0.9 + NOISE,
    "groups in turn": ROWS % 3 * 0.4 + NOISE,
    "a table stacked on itself": np.tile(NOISE[:60], 2),
    "one small column of many": np.c_[RNG.random((100, 30)), np.sort(NOISE[:100])] / 6,
}


@pytest.mark.parametrize("name", ORDERED)
def test_order_is_noticed(name):
    X, family = ORDERED[name], Candidates([lambda X: np.zeros(len(X))], independent=True)
    for rows, used in [(X, "bernstein+shuffled"), (RNG.permutation(X), "bernstein")]:
        bound = uproc.excess_risk_bound(rows, family, method="bernstein", diameter=1)
        assert (bound.method, bound.guarantee) == (used, "finite-sample")


@pytest.mark.parametrize("method", ["paper", "rademacher", "bernstein"])
def test_sorted_rows_give_the_bound_of_the_shuffled_rows(method):
    """No half-sample pair of these rows shares a cell, so by position the complexity is 0."""
    x, options = np.sort(NOISE[:100] * 10), {"method": method, "diameter": 1}
    for X, family, metric in [
        (x, GRID, None),
        (abs(x[:, None] - x), Candidates([x > 0.5], independent=True), "precomputed"),
        *([] if method == "bernstein" else [(x, Intervals(2), None)]),
    ]:
        found = uproc.excess_risk_bound(X, family, metric=metric, rng=0, **options)
        rng = np.random.default_rng(0)
        shuffled = x[rng.permutation(100)]
        expected = uproc.excess_risk_bound(
            shuffled, GRID[1:2] if metric else family, rng=rng, **options
        )
        assert (found.risk, found.excess) == pytest.approx((expected.risk, expected.excess))
        assert found.method == f"{method}+shuffled"
    assert uproc.select_model(x, [GRID], penalty=method).method == f"{method}+shuffled"


@pytest.mark.parametrize("draw", [RNG.standard_cauchy, lambda shape: RNG.random(shape) < 0.1])
def test_random_order_raises_an_alarm_at_most_at_the_stated_level(draw, monkeypatch):
    def alarms():
        samples = (as_sample(draw((301, 2)), None) for _ in range(300))
        return np.mean([diagnostics.evidently_ordered(sample) for sample in samples])

    assert alarms() == 0
    monkeypatch.setattr(diagnostics, "FALSE_ALARM", 0.2)
    assert 0.02 < alarms() <= 0.2


def share_warned(draw, n, family, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(50):
            uproc.excess_risk_bound(draw(size=n), family, method="bootstrap", draws=19, **options)
    assert all("most of the variance" in str(w.message) and w.filename == __file__ for w in caught)
    return len(caught) / 50


@pytest.mark.parametrize("n", [100, 1000])
def test_the_bootstrap_warns_when_a_few_points_carry_the_variance(n):
    rng, cuts = np.random.default_rng(0), Intervals(2).on_grid([1, 2, 3, 5])
    assert share_warned(rng.lognormal, n, cuts, metric="sqeuclidean") > 0.7
    assert share_warned(rng.uniform, n, GRID, metric="sqeuclidean") == 0


def test_a_bootstrap_too_large_to_hold_is_refused_before_any_work():
    family = Intervals(2).on_grid(np.linspace(0, 1, 10_000))
    tracemalloc.start()
    with pytest.raises(ValueError, match=r"100,000 draws.*'betting'"):
        uproc.excess_risk_bound(NOISE, family, method="bootstrap", delta=1e-5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e7
