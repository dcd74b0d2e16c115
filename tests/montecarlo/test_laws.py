"""Two terms, joint fits, lack of fit, worst cases and performance measures."""

import warnings

import numpy as np
import pandas as pd
import pytest

import uproc

N = np.repeat(4.0 ** np.arange(2, 9), 400)
STUDIES = [pytest.param(150, 0.88, 0.995), pytest.param(1000, 0.92, 0.98, marks=pytest.mark.slow)]


def skewed(rng, means):
    return means * rng.chisquare(1, len(means))


def joint(rng):
    frame = pd.DataFrame([(n, K) for n in (10, 100, 1000) for K in (2, 4, 8)] * 200)
    frame = frame.set_axis(["n", "K"], axis=1)
    frame["loss"] = skewed(rng, (frame.K**0.5 / frame.n).to_numpy())
    return uproc.Results.from_frame(frame, ["n", "K"]).rates("loss", x=["n", "K"])


@pytest.fixture
def quiet():
    with warnings.catch_warnings(action="ignore"):
        yield


@pytest.mark.parametrize(("studies", "least", "most"), STUDIES)
def test_two_term_intervals_cover_and_the_lack_of_fit_has_its_level(quiet, studies, least, most):
    rng, means = np.random.default_rng(0), N**-0.5 + 10 / N
    rates = [uproc.fit_rate(N, skewed(rng, means), correction=-1) for _ in range(studies)]
    plain = [uproc.fit_rate(N, skewed(rng, 1 / N)) for _ in range(studies)]
    assert least <= np.mean([rate.low <= -0.5 <= rate.high for rate in rates]) <= most
    assert least <= np.mean([r.constant_low <= 1 <= r.constant_high for r in rates]) <= most
    assert np.median([rate.correction_constant for rate in rates]) == pytest.approx(10, rel=0.1)
    for found in [rates, plain]:
        rejected = np.mean([rate.lack_of_fit < 0.05 for rate in found])
        assert (0.03 if studies == 1000 else 0.005) <= rejected <= 1 - least
    # One power law has neither exponent, and says that it does not fit.
    wrong = uproc.fit_rate(N, skewed(rng, means))
    assert wrong.high < -0.55
    assert wrong.lack_of_fit < 0.01


@pytest.mark.parametrize(("studies", "least", "most"), STUDIES)
def test_joint_intervals_cover(quiet, studies, least, most):
    rng = np.random.default_rng(0)
    rates = pd.concat([joint(rng) for _ in range(studies)])
    for factor, exponent in [("n", -1), ("K", 0.5)]:
        rows = rates[rates.factor == factor]
        assert least <= ((rows.low <= exponent) & (exponent <= rows.high)).mean() <= most
    assert (0.03 if studies == 1000 else 0.005) <= (rates.lack_of_fit < 0.05).mean() <= 1 - least


def test_two_terms_without_noise_are_found():
    n = 2.0 ** np.arange(6, 14)
    rate = uproc.fit_rate(n, 0.3 * n ** (-2 / 3) + 2 / n, correction=-1, exact=True)
    assert (rate.exponent, rate.constant, rate.correction_constant) == pytest.approx(
        (-2 / 3, 0.3, 2), rel=1e-5
    )


def test_a_correction_too_like_the_leading_term_is_inconclusive():
    values = skewed(np.random.default_rng(0), N**-0.95 + 1 / N)
    with pytest.warns(UserWarning, match="cannot tell the leading term"):
        rate = uproc.fit_rate(N, values, expected=-0.95, constant=1, correction=-1)
    assert rate.verdict == rate.constant_verdict == "inconclusive"


def test_a_bend_is_said_in_print_in_tables_and_in_latex():
    frame = pd.DataFrame({"n": N, "e": skewed(np.random.default_rng(0), N**-0.3 + 50 / N)})
    with pytest.warns(UserWarning, match="correction= and local=True"):
        assert "bends" in str(uproc.fit_rate(frame.n, frame.e))
    with pytest.warns(UserWarning, match="correction= and local=True"):
        assert "bends" in uproc.to_latex(uproc.Results.from_frame(frame, "n").rates("e"))


@pytest.mark.parametrize("reps", [2, 3])
def test_too_few_replicates_refute_nothing(reps):
    n = np.repeat([10, 100, 1000], reps)
    with pytest.warns(UserWarning, match="too few replicates"):
        assert (
            uproc.fit_rate(n, (1 + np.arange(len(n)) / 99) / n, expected=2).verdict
            == "inconclusive"
        )


def test_the_worst_of_twenty_equal_levels_is_unbiased():
    rng = np.random.default_rng(0)
    index = pd.MultiIndex.from_product(
        [range(400), range(20), range(10)], names=["study", "level", "rep"]
    )
    frame = pd.DataFrame({"loss": rng.exponential(size=len(index))}, index)
    results = uproc.Results.from_frame(frame, ["study", "level"])
    worst = results.worst("loss", over="level").frame.loss
    assert worst.mean() == pytest.approx(1, abs=3 * worst.sem())
    assert frame.groupby(["study", "level"]).loss.mean().groupby("study").max().mean() > 1.5


def test_performance_has_the_published_values_of_misim(public_data):
    published = {  # In the README of rsimsum, for CC, MI_LOGT and MI_T.
        "bias": [0.0168, 0.0048, 0.0009, 0.0042, -0.0012, 0.0043],
        "empirical_se": [0.1511, 0.0034, 0.1320, 0.0030, 0.1344, 0.0030],
        "mse": [0.0231, 0.0011, 0.0174, 0.0009, 0.0181, 0.0009],
        "model_se": [0.1471, 0.0005, 0.1349, 0.0006, 0.1338, 0.0006],
        "coverage": [0.9430, 0.0073, 0.9490, 0.0070, 0.9430, 0.0073],
        "power": [0.9460, 0.0071, 0.9690, 0.0055, 0.9630, 0.0060],
    }
    results = uproc.Results.from_frame(pd.read_csv(public_data / "misim.csv"), ["method"])
    table = results.performance("b", 0.5, stderr="se")
    for measure, values in published.items():
        found = table.loc[table.measure == measure, ["estimate", "mcse"]].to_numpy().ravel()
        assert found.round(4).tolist() == values


def test_the_error_of_the_rmse_matches_its_spread():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"study": np.arange(300).repeat(200), "b": rng.normal(1.5, 2, 60_000)})
    table = uproc.Results.from_frame(frame.assign(truth=1), "study").performance("b", "truth")
    rmse = table[table.measure == "rmse"]
    assert rmse.estimate.mean() == pytest.approx(4.25**0.5, rel=0.01)
    assert rmse.mcse.mean() == pytest.approx(rmse.estimate.std(), rel=0.12)


@pytest.mark.parametrize(("bad", "level"), [("high", "b"), ("low", "a"), ("far", "a")])
def test_the_user_says_which_end_of_a_signed_output_or_a_boolean_is_bad(bad, level):
    frame = pd.DataFrame({"m": ["a", "b", "c"] * 4, "bias": [-3, 2, 0.1] * 4})
    results = uproc.Results.from_frame(frame.assign(covers=frame.bias > 0), "m")
    assert set(results.worst("bias", over="m", bad=bad).frame.worst_m) == {level}
    assert set(results.worst("covers", over="m", bad="low").frame.worst_m) == {"a"}
    for output in ["bias", "covers"]:
        with pytest.raises(ValueError, match="say which end is bad"):
            results.worst(output, over="m")


def test_the_error_of_the_empirical_se_matches_its_spread_under_heavy_tails():
    errors = np.random.default_rng(0).laplace(size=150_000)
    frame = pd.DataFrame({"study": np.arange(300).repeat(500), "b": errors})
    table = uproc.Results.from_frame(frame, "study").performance("b", 0)
    rows = table[table.measure == "empirical_se"]
    assert rows.mcse.mean() == pytest.approx(rows.estimate.std(), rel=0.15)


def test_the_empirical_se_says_when_it_is_that_of_the_errors():
    frame = pd.DataFrame({"b": [1.0, 12, 23], "moving": [0, 10, 20], "fixed": 5})
    results = uproc.Results.from_frame(frame, [])
    row = results.performance("b", "moving").set_index("measure").loc["empirical_se"]
    assert (row.estimate, row.note) == (pytest.approx(1), "of b − moving, as moving varies")
    assert "note" not in results.performance("b", "fixed")
