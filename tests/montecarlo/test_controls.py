"""Control variates, and replicates against a law."""

import pickle
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from uproc import Law, Results, minimize_scatter, predict_law, to_latex
from uproc.distributions import Gaussian, Mixture, Numerical, Uniform
from uproc.families import Intervals, Voronoi


@dataclass
class ChiSquare:
    """A law as a user might write one: n times the output is `scale` times χ²₁."""

    scale: float = 1

    @property
    def terms(self):
        return pd.DataFrame({"exponent": [-1], "constant": [self.scale]})

    def __call__(self, n):
        return self.scale / n

    def quantile(self, n, q):
        return self.scale * stats.chi2.ppf(q, 1) / n


def studies(count, reps, control):
    """Each level of the factor is a study of an output of mean 1.3, shaped like an excess risk."""
    z = np.random.default_rng(0).normal(size=(2, count * reps))
    y = (z[0] + 0.2 * z[1]) ** 2 + 0.26 * z[1] ** 2
    frame = pd.DataFrame({"study": np.arange(count).repeat(reps), "y": y, "c": control(*z)})
    return Results.from_frame(frame, "study")


CONTROLS = {
    "right": lambda a, b: a**2 - 1,
    "wrong weights": lambda a, b: a**2 + 3 * b**2 - 4,
    "wrong sign and units": lambda a, b: 1e-200 * (1 - a**2),
    "useless": lambda a, b: a,
}


@pytest.mark.parametrize("control", CONTROLS)
@pytest.mark.parametrize("reps", [30, pytest.param(500, marks=pytest.mark.slow)])
def test_a_controlled_mean_is_unbiased_and_its_interval_covers(control, reps):
    summary = studies(1000, reps, CONTROLS[control]).controlled("y", by="c").summary()
    rows = summary[summary.output == "y"]
    covered = ((rows.low <= 1.3) & (rows.high >= 1.3)).mean()
    print(f"covers {covered:.1%}")  # For docs/rates.md.
    assert abs(rows.estimate.mean() - 1.3) < 3 * rows.estimate.sem()
    assert (rows.mcse**2).mean() == pytest.approx(rows.estimate.var(), rel=0.15)
    assert covered >= 0.92


def control_of_three_intervals(x, hessian):
    """On the uniform, a cut at t has ψ(x) = 2(t − x) in the two cells beside it, and else 0."""
    offsets = np.array([1 / 3, 2 / 3]) - x.reshape(-1, 1)
    psi = 2 * offsets * (abs(offsets) < 1 / 3)
    inverse, total = np.linalg.inv(hessian), psi.sum(axis=0)
    return (total @ inverse @ total - np.sum(psi @ inverse * psi)) / (2 * len(x) ** 2)


@pytest.mark.slow
def test_the_control_of_an_excess_risk_keeps_its_mean_whatever_the_hessian():
    truth, family, rng, rows = Uniform(), Intervals(3), np.random.default_rng(0), []
    law = predict_law(truth, family)
    for study in np.arange(400).repeat(100):
        x = truth.sample(256, rng=rng)
        right = control_of_three_intervals(x, np.array([[4, -2], [-2, 4]]) / 3)
        wrong = control_of_three_intervals(x, np.array([[1, 2], [2, 9]]))
        excess = truth.excess_risk(minimize_scatter(x, family), family)
        rows.append([study, excess, law.control(x), right, wrong])
    frame = pd.DataFrame(rows, columns=["study", "excess", "predicted", "right", "wrong"])
    assert frame.predicted.corr(frame.right) > 0.98 > 0.8 > frame.wrong.corr(frame.right)
    mean = frame.excess.mean()  # Its error is a twentieth of that of one study.
    for control in ["predicted", "wrong"]:
        controlled = Results.from_frame(frame, "study").controlled("excess", by=control)
        found = controlled.summary().query("output == 'excess'")
        change = (controlled.frame.excess - frame.excess) / mean
        covered = ((found.low <= mean) & (mean <= found.high)).mean()
        bias, error = change.mean(), change.sem()
        print(f"{control}: covers {covered:.1%}, bias {bias:.2%} ± {error:.2%}")  # For the manual.
        assert abs(bias) < 3 * error
        assert covered >= 0.92


@pytest.mark.slow
def test_the_predicted_control_cuts_the_variance_five_times_on_the_equal_mixture():
    means = [[0, 0], [3, 0], [1.5, 1.5 * 3**0.5]]
    truth, family = Numerical(Mixture([Gaussian(mean, 1) for mean in means])), Voronoi(3)
    law, rng, rows = predict_law(truth, family), np.random.default_rng(0), []
    for _ in range(600):
        X = truth.sample(1024, rng=rng)
        excess = truth.excess_risk(minimize_scatter(X, family, rng=rng), family)
        rows.append({"n": 1024, "excess": excess, "control": law.control(X)})
    results = Results.from_frame(pd.DataFrame(rows), "n")
    cut = results.frame.excess.var() / results.controlled("excess", by="control").frame.excess.var()
    print(f"the variance falls {cut:.1f} times")  # For the manual.
    assert cut >= 5


def test_a_coefficient_fitted_on_the_same_replicates_would_be_biased():
    results = studies(1000, 30, CONTROLS["useless"])
    y, c = (results.frame[name].to_numpy().reshape(1000, 30) for name in "yc")
    naive = [stats.linregress(*pair).intercept for pair in zip(c, y, strict=True)]
    assert abs(np.mean(naive) - 1.3) > 3 * stats.sem(naive)


def test_each_setting_gets_nearly_the_best_multiple():
    frame = studies(2, 2000, CONTROLS["right"]).frame
    frame["y"] *= np.where(frame.study, -100, 1)
    controlled = Results.from_frame(frame, "study").controlled("y", by="c").frame
    for study, rows in frame.groupby("study"):
        least = rows.y.var() * (1 - rows.y.corr(rows.c) ** 2)
        assert controlled.y[controlled.study == study].var() == pytest.approx(least, rel=0.03)


@pytest.mark.parametrize(
    "control", [lambda a, b: a**2, lambda a, b: a - 0.3, lambda a, b: a * 0 + 1]
)
def test_a_control_whose_mean_is_not_zero_is_refused(control):
    with pytest.raises(ValueError, match=r"mean zero, but 'c' has mean .* at study=0"):
        studies(2, 500, control).controlled("y", by="c")


def test_small_settings_and_missing_controls_are_named():
    few = studies(1, 20, CONTROLS["right"])
    with pytest.warns(UserWarning, match="left as it was in 1 of 1 settings"):
        assert few.controlled("y", by="c").frame.y.equals(few.frame.y)
    gaps = studies(1, 50, lambda a, b: np.where(np.arange(50) < 3, np.nan, a))
    with pytest.warns(UserWarning, match="3 of 50 replicates have no 'c'"):
        assert gaps.controlled("y", by="c").summary().failed.tolist() == [3, 3]


@pytest.fixture(scope="module")
def results():
    frame = pd.DataFrame({"n": np.repeat([10, 100, 1000], 4000), "scale": [1, 2] * 6000})
    z, noise = np.random.default_rng(0).normal(size=(2, len(frame)))
    frame["loss"] = frame.scale * z**2 / frame.n
    frame["control"] = z**2 - 1 + 0.3 * noise
    return Results.from_frame(frame, ["n", "scale"])


@pytest.mark.parametrize(
    "use",
    [
        lambda r: r.summary(quantile=0.5),
        lambda r: r.rates("loss", quantile=0.5),
        lambda r: r.performance("loss", 0),
        lambda r: r.assign(scaled=lambda f: f.n * f.loss + 1).rates("scaled", quantile=0.5),
        lambda r: r.assign(small=lambda f: f.loss < 0.01),
        lambda r: r.assign(root=lambda f: np.sqrt(f.loss)),
        lambda r: r.worst("loss", over="scale", bad="high").summary(quantile=0.5),
        lambda r: pickle.loads(pickle.dumps(r)).summary(quantile=0.5),
    ],
)
def test_only_the_mean_of_a_controlled_output_is_given(results, use):
    with pytest.raises(ValueError, match="before controlled"):
        use(results.controlled("loss", by="control"))


def test_other_outputs_keep_their_quantiles(results):
    derived = results.controlled("loss", by="control").assign(size=lambda f: f.control.abs())
    assert len(derived.rates("size", quantile=0.5)) == 2


def test_against_gives_students_interval_of_the_ratio(results):
    table = results.against("loss", lambda scale: ChiSquare(scale), tolerance=0.2)
    assert list(table) == ["n", "scale", "predicted", "ratio", "low", "high", "verdict"]
    ratios = results.frame.query("n == 1000 and scale == 2").loss / 0.002
    interval = stats.ttest_1samp(ratios, 1).confidence_interval()
    assert table.iloc[-1, 2:6].tolist() == pytest.approx([0.002, ratios.mean(), *interval])
    assert set(table.verdict) == {"confirmed"}
    assert r"\;[" in to_latex(table)


def test_a_control_cannot_bend_a_study_towards_a_wrong_law(results):
    table = results.controlled("loss", by="control").against("loss", ChiSquare())
    assert table.verdict.tolist() == ["confirmed", "refuted"] * 3
    assert len(results.against("loss", lambda scale: ChiSquare() if scale == 1 else None)) == 3


def test_against_needs_a_law_a_size_and_enough_replicates(results):
    with pytest.raises(TypeError, match="law must be a law"):
        results.against("loss", -1)
    with pytest.raises(ValueError, match="numeric factor 'n'"):
        studies(1, 30, CONTROLS["right"]).against("y", ChiSquare())
    few = Results.from_frame(pd.DataFrame({"n": 1, "y": [1, 1.01, np.nan]}), "n")
    with pytest.warns(UserWarning, match="too few|have no"):
        assert few.against("y", ChiSquare()).iloc[0, -2:].tolist() == ["inconclusive", 1]


def test_rates_takes_a_list_of_outputs_and_a_law(results):
    both = results.assign(root=lambda f: f.loss**0.5)
    expected = {"loss": lambda scale: ChiSquare(scale), "root": -0.5}
    table = both.rates(["loss", "root"], expected=expected)
    alone = both.rates("loss", expected=-1, constant=lambda scale: scale)
    assert table.output.tolist() == ["loss", "loss", "root", "root"]
    pd.testing.assert_frame_equal(table.iloc[:2, 1:], alone)
    assert set(table.verdict) == {"confirmed"}
    with pytest.raises(ValueError, match=r"several terms.*against"):
        both.rates("loss", expected=Law({-1: 1, -2 / 3: 0.1}))
