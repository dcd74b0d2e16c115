import numpy as np
import pytest

from uproc import fit_rate

SIZES = 2.0 ** np.arange(7, 15)


def noisy(curve, reps=2000, seed=0, sizes=SIZES):
    n = np.repeat(sizes, reps)
    return n, curve(n) * np.random.default_rng(seed).chisquare(1, len(n))


@pytest.mark.filterwarnings("ignore:the estimate is zero")
@pytest.mark.parametrize(
    ("draw", "exponent", "quantile", "least", "most"),
    [
        (lambda rng, n: rng.chisquare(1, len(n)) / n, -1, None, 0.92, 0.98),
        (lambda rng, n: rng.lognormal(0, 1.5, len(n)) / n, -1, None, 0.92, 0.98),
        (lambda rng, n: (rng.random(len(n)) < 0.05) * rng.exponential(1 / n), -1, None, 0.9, 1),
        (lambda rng, n: rng.random(len(n)) < 3 / np.sqrt(n), -0.5, None, 0.9, 1),
        (lambda rng, n: rng.chisquare(1, len(n)) / n, -1, 0.95, 0.92, 0.99),
    ],
    ids=["chi-square", "lognormal", "mostly zero", "ever more zeros", "quantile"],
)
def test_the_interval_covers_a_known_exponent(draw, exponent, quantile, least, most):
    rng, n = np.random.default_rng(0), np.repeat(SIZES, 200)
    rates = [fit_rate(n, draw(rng, n), quantile=quantile) for _ in range(1000)]
    covered = np.mean([rate.low <= exponent <= rate.high for rate in rates])
    print(f"covers {covered:.1%}")  # For docs/rates.md.
    assert least <= covered <= most


def test_the_interval_covers_a_known_constant_when_replicates_are_very_skewed():
    rng, n = np.random.default_rng(0), np.repeat(SIZES, 200)
    studies = rng.lognormal(-(1.5**2) / 2, 1.5, (1000, len(n))) / n
    rates = [fit_rate(n, values, expected=-1) for values in studies]
    covered = np.mean([rate.constant_low <= 1 <= rate.constant_high for rate in rates])
    print(f"covers {covered:.1%}")  # For docs/rates.md.
    assert 0.92 <= covered <= 0.98


def test_the_fit_agrees_with_weighted_least_squares_when_errors_are_well_known():
    n, values = noisy(lambda n: 3 * n**-0.7)
    groups = values.reshape(len(SIZES), -1)
    errors = groups.std(axis=1, ddof=1) / groups.mean(axis=1) / np.sqrt(2000)
    (slope, intercept), covariance = np.polyfit(
        np.log(SIZES), np.log(groups.mean(axis=1)), 1, w=1 / errors, cov="unscaled"
    )
    rate = fit_rate(n, values)
    assert rate.exponent == pytest.approx(slope, abs=1e-3)
    assert rate.constant == pytest.approx(np.exp(intercept), rel=0.01)
    assert rate.high - rate.exponent == pytest.approx(1.96 * covariance[0, 0] ** 0.5, rel=0.02)
    assert (rate.verdict, rate.constant_verdict, rate.reps_needed) == (None, None, None)


def test_a_noisy_size_gets_little_weight():
    n = np.repeat(SIZES, 100)
    wobble = np.tile([-1, 1], 400)
    values = np.where(n == SIZES[-1], 2 + 1.9 * wobble, 1 + 0.01 * wobble) / n
    assert fit_rate(n, values).exponent == pytest.approx(-1, abs=0.003)


@pytest.mark.parametrize(
    ("expected", "verdict"), [(-1, "confirmed"), (-0.5, "refuted"), (-0.95, "inconclusive")]
)
def test_verdicts_on_the_exponent(expected, verdict):
    assert fit_rate(*noisy(lambda n: 1 / n), expected=expected).verdict == verdict


@pytest.mark.parametrize(
    ("constant", "verdict"), [(2, "confirmed"), (2.6, "refuted"), (2 / 1.1, "inconclusive")]
)
def test_the_constant_is_averaged_over_the_larger_sizes(constant, verdict):
    n, values = noisy(lambda n: 2 / n)
    rate = fit_rate(n, values, expected=-1, constant=constant)
    assert rate.constant == pytest.approx((n * values)[n >= SIZES[4]].mean())
    assert rate.constant_verdict == verdict


def test_a_bent_curve_is_not_confirmed_by_its_average_slope():
    n, values = noisy(lambda n: np.where(n < 1448, n / 1448, 1) ** -0.6 * (n / 1448) ** -0.2)
    rate = fit_rate(n, values, expected=-0.5)
    assert -0.55 < rate.low < rate.high < -0.45
    assert (rate.verdict, rate.reps_needed) == ("inconclusive", None)


def test_the_replicates_said_to_be_needed_mostly_decide():
    decided = []
    for seed in range(60):
        first = fit_rate(*noisy(lambda n: 1 / n, 30, seed), expected=-1)
        assert first.verdict == "inconclusive"
        assert first.reps_needed > 30
        again = noisy(lambda n: 1 / n, min(first.reps_needed, 5000), seed + 100)
        decided.append(fit_rate(*again, expected=-1).verdict == "confirmed")
    assert np.mean(decided) > 0.7


def test_a_size_with_mean_zero_is_named_left_out_and_never_confirmed():
    n, values = noisy(lambda n: (n < SIZES[-1]) / n)
    with pytest.warns(UserWarning, match="zero at size 16384"):
        rate = fit_rate(n, values, expected=-1, constant=0.75)
    assert rate.exponent == fit_rate(n[n < SIZES[-1]], values[n < SIZES[-1]]).exponent
    assert rate.verdict == rate.constant_verdict == "inconclusive"
    with pytest.warns(UserWarning, match="zero"):
        assert fit_rate(n, values, expected=-0.5).verdict == "refuted"
    with pytest.warns(UserWarning, match="zero"):
        assert np.isnan(fit_rate(n, 0 * values, expected=-1).exponent)


def test_a_quantile_beyond_the_replicates_is_never_confirmed():
    n, values = noisy(lambda n: 1 / n, reps=20)
    with pytest.warns(UserWarning, match="too few replicates"):
        rate = fit_rate(n, values, expected=-1, tolerance=1, quantile=0.999)
    assert rate.verdict == "inconclusive"


def test_an_exact_curve_with_a_logarithm():
    values = 3 * np.sqrt(np.log(SIZES) / SIZES)
    rate = fit_rate(SIZES, values, exact=True, log_power=0.5, expected=-0.5, constant=3)
    assert rate.low == rate.exponent == rate.high == pytest.approx(-0.5)
    assert rate.constant == pytest.approx(3)
    assert rate.verdict == rate.constant_verdict == "confirmed"
    assert fit_rate(SIZES, values, exact=True, expected=-0.5).verdict == "refuted"


def test_replicates_that_all_agree_are_fitted():
    n = np.repeat(SIZES, 7)
    assert fit_rate(n, 0.1 / n, expected=-1).verdict == "confirmed"


def test_row_order_changes_nothing_and_units_only_the_constant():
    n, values = noisy(lambda n: 1 / n, reps=50)
    order, rate = np.random.default_rng(0).permutation(len(n)), fit_rate(n, values)
    assert fit_rate(n[order], values[order]) == rate
    for unit in (1e-200, 1e200):
        scaled = fit_rate(n, values * unit)
        assert (scaled.high, scaled.constant / unit) == pytest.approx((rate.high, rate.constant))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"n": [1, 1, 1, 2, 2, 2]}, "at least 3 sizes"),
        ({"n": [], "values": []}, "at least 3 sizes"),
        ({"n": [1, 1, 2, 2, 2, 3]}, "size 3 has one replicate"),
        ({"n": [0, 0, 1, 1, 2, 2]}, "above 0"),
        ({"n": [1, 2, 3]}, "n has 3 entries"),
        ({"values": [1, 2, 1, -2, 1, 2]}, "mean at size 2 is negative"),
        ({"values": [1, 2, 1, np.nan, 1, 2]}, "NaN.*row 3"),
        ({"values": np.ones((3, 2))}, "one entry for each replicate"),
        ({"exact": True}, "one value a size"),
        ({"log_power": 1}, "above 1"),
        ({"constant": 1}, "give expected too"),
        ({"tolerance": 0}, "tolerance"),
        ({"quantile": 95}, "quantile"),
        ({"confidence": 1}, "confidence"),
    ],
)
def test_what_has_no_rate_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        fit_rate(**{"n": [1, 1, 2, 2, 3, 3], "values": [1, 2] * 3} | changes)
