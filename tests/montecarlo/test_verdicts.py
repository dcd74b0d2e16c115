import numpy as np
import pandas as pd
import pytest
from scipy import stats

from uproc import judge


@pytest.mark.parametrize("hits", [0, 1, 37, 100])
@pytest.mark.parametrize("container", [np.array, lambda flags: pd.Series(flags, dtype="boolean")])
def test_a_proportion_gets_clopper_and_pearsons_interval(hits, container):
    found = judge(container(np.arange(100) < hits), at_least=0.5, confidence=0.9)
    assert (found.low, found.high) == pytest.approx(stats.binomtest(hits, 100).proportion_ci(0.9))


@pytest.mark.parametrize(
    "values",
    [np.random.default_rng(0).normal(size=12), np.random.default_rng(0).chisquare(1, 1000)],
)
def test_an_ordinary_mean_gets_students_interval(values):
    found = judge(values, at_most=0)
    interval = stats.ttest_1samp(values, 0).confidence_interval()
    assert (found.estimate, found.low, found.high) == pytest.approx((values.mean(), *interval))


def test_equal_numbers_warn_and_equal_events_keep_their_doubt():
    with pytest.warns(UserWarning, match="all 20 values are 2.*booleans"):
        judge([2] * 20, at_least=0.99)
    assert judge([True] * 20, at_least=0.99).verdict == "inconclusive"
    assert judge([1] * 20, at_least=0.99) == judge([True] * 20, at_least=0.99)


def test_a_few_numbers_decide_nothing():
    with pytest.warns(UserWarning, match="too few"):
        found = judge([5.0, 5.1, 5.2], at_least=0)
    assert (found.verdict, found.reps_needed) == ("inconclusive", 10)


@pytest.mark.parametrize(
    ("draw", "mean", "reps"),
    [
        (lambda rng, shape: rng.normal(size=shape), 0, 20),
        (lambda rng, shape: rng.chisquare(1, shape), 1, 20),
        (lambda rng, shape: -rng.chisquare(1, shape), -1, 50),
        (lambda rng, shape: rng.lognormal(-(1.5**2) / 2, 1.5, shape), 1, 200),
        (lambda rng, shape: rng.lognormal(-(1.5**2) / 2, 1.5, shape), 1, 2000),
        (lambda rng, shape: (rng.random(shape) < 0.05) * rng.exponential(20, shape), 1, 200),
    ],
    ids=["normal", "chi-square", "negated", "lognormal", "many lognormal", "mostly zero"],
)
def test_the_interval_of_a_mean_covers_when_replicates_are_skewed(draw, mean, reps):
    studies = draw(np.random.default_rng(0), (1000, reps))
    intervals = [judge(values, at_least=0) for values in studies]
    covered = np.mean([found.low <= mean <= found.high for found in intervals])
    print(f"covers {covered:.1%}")  # For docs/rates.md.
    assert 0.92 <= covered <= 0.98


@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.95])
def test_a_quantile_gets_the_interval_of_order_statistics(quantile):
    values = np.random.default_rng(0).exponential(size=150)
    found = judge(values, at_most=1, quantile=quantile)
    assert found.estimate == np.quantile(values, quantile)
    assert (found.low, found.high) == stats.quantile_test(values, p=quantile).confidence_interval()


@pytest.mark.parametrize(
    ("limits", "verdict"),
    [
        ({"at_least": 0.5}, "confirmed"),
        ({"at_most": 0.5}, "refuted"),
        ({"at_least": 1.5}, "refuted"),
        ({"at_most": 1.01}, "inconclusive"),
        ({"at_least": 0.9, "at_most": 1.1}, "confirmed"),
        ({"at_least": 0.99, "at_most": 1.1}, "inconclusive"),
    ],
)
def test_verdicts(limits, verdict):
    found = judge([0.8, 1.2] * 50, **limits)
    assert found.verdict == verdict
    assert (found.reps_needed is None) == (verdict != "inconclusive")
    if found.reps_needed:
        assert judge([0.8, 1.2] * (found.reps_needed // 2), **limits).verdict == "confirmed"


@pytest.mark.parametrize(
    ("values", "limits", "message"),
    [
        ([1, 2], {}, "give at_least"),
        ([1, 2], {"at_least": 2, "at_most": 1}, "above at_most"),
        ([1], {"at_least": 0}, "at least 2"),
        ([1, np.nan], {"at_least": 0}, "NaN"),
    ],
)
def test_bad_statements_are_refused(values, limits, message):
    with pytest.raises(ValueError, match=message):
        judge(values, **limits)
