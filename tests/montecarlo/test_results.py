import io
from dataclasses import asdict

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from uproc import Results, Study, fit_rate, load_results

SIZES = [10, 100, 1000, 10_000]


def trial(rng, n, a):
    return {"error": rng.exponential(2 * n**-a), "sign": rng.normal(-5), "name": "x"}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    out = tmp_path_factory.mktemp("results")
    expected = {"error": lambda a: -a}
    Study(trial, {"n": SIZES, "a": [0.5, 1]}, reps=1000, expected=expected).run(out, n_jobs=1)
    return load_results(out)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_the_summary_equals_pandas(results):
    summary = results.summary()
    assert list(summary) == [
        "n",
        "a",
        "output",
        "estimate",
        "mcse",
        "low",
        "high",
        "reps",
        "failed",
    ]
    assert set(summary.output) == {"error", "sign"}
    ours, groups = summary.query("output == 'error'"), results.frame.groupby(["n", "a"]).error
    assert ours.estimate.to_numpy() == pytest.approx(groups.mean().to_numpy())
    assert ours.mcse.to_numpy() == pytest.approx(groups.sem().to_numpy())


def test_intervals_cover_a_quantile_a_coverage_and_a_paired_difference():
    rng, study = np.random.default_rng(0), np.arange(1000).repeat(150)
    shared, x = 10 * rng.normal(size=len(study)), rng.exponential(size=len(study))
    outputs = {"x": x, "covered": x < np.log(10), "a": shared + x, "b": shared}
    results = Results.from_frame(pd.DataFrame({"study": study} | outputs), "study")
    means = results.assign(gain=lambda frame: frame.a - frame.b).summary()
    quantiles = Results.from_frame(results.frame[["study", "x"]], "study").summary(quantile=0.9)
    for rows, truth in [
        (quantiles, np.log(10)),
        (means.query("output == 'covered'"), 0.9),
        (means.query("output == 'gain'"), 1),
    ]:
        covered = ((rows.low <= truth) & (truth <= rows.high)).mean()
        print(f"{rows.output.iloc[0]} covers {covered:.1%}")  # For docs/rates.md.
        assert 0.92 <= covered <= 0.99
        assert rows.mcse.mean() == pytest.approx(rows.estimate.std(), rel=0.15)


def test_a_quantiles_error_is_near_the_asymptotic_one():
    results = Study(lambda rng: {"z": rng.normal()}, {}, reps=20_000).run(n_jobs=1)
    asymptotic = np.sqrt(0.25 / 20_000) / stats.norm.pdf(0)
    assert results.summary(quantile=0.5).mcse.item() == pytest.approx(asymptotic, rel=0.25)


@pytest.mark.parametrize("options", [{}, {"quantile": 0.9, "log_power": 1, "confidence": 0.8}])
def test_rates_equal_fit_rate_with_the_stored_expectation(results, options):
    rates = results.rates("error", constant=2, **options)
    for row, (a, group) in zip(rates.to_dict("records"), results.frame.groupby("a"), strict=True):
        rate = fit_rate(group.n, group.error, expected=-a, constant=2, **options)
        assert row == {"a": a} | asdict(rate)


def test_local_exponents_are_the_slopes_between_neighbours(results):
    local = results.rates("error", local=True).query("a == 1")
    means = results.frame.query("a == 1").groupby("n").error.mean()
    assert (local.n_from.tolist(), local.n_to.tolist()) == (SIZES[:-1], SIZES[1:])
    assert local.exponent.to_numpy() == pytest.approx(np.diff(np.log10(means)))


@pytest.mark.parametrize("expected", [lambda f: {"root": -0.5}[f], lambda f: -f(0.25)])
def test_an_expectation_may_use_labels_or_objects(expected):
    grid = {"n": SIZES, "f": {"root": np.sqrt}}
    study = Study(lambda rng, n, f: {"y": 1 / f(n)}, grid, reps=2, expected={"y": expected})
    assert study.run(n_jobs=1).rates("y").verdict.item() == "confirmed"


def test_a_curve_with_too_few_sizes_does_not_hide_the_others():
    grid = [{"n": SIZES, "a": [1]}, {"n": [10], "a": [2]}]
    with pytest.warns(UserWarning, match="a=2: a rate needs at least 3 sizes"):
        rates = Study(trial, grid, reps=5).run(n_jobs=1).rates("error")
    assert rates.exponent.isna().tolist() == [False, True]


@pytest.mark.filterwarnings("ignore:.*replicates failed")
def test_a_failed_replicate_has_no_derived_value_and_is_counted_in_a_rate():
    study = Study(lambda rng, n: {"y": 1 / int(rng.integers(4))}, {"n": SIZES}, reps=30)
    results = study.run(n_jobs=1).assign(small=lambda frame: frame.y < 1)
    assert results.frame.small.isna().equals(results.frame.exception.notna())
    assert list(results.frame)[-1] == "exception"
    with pytest.warns(UserWarning, match=f"{results.frame.y.isna().sum()} of 120 replicates have"):
        results.rates("y")


def test_a_factor_named_like_a_column_keeps_its_values():
    study = Study(lambda rng, low: {"u": rng.uniform(low, 9)}, {"low": [3]}, reps=9)
    summary = study.run(n_jobs=1).summary()
    assert summary.low_.item() == 3 < summary.low.item()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.rates("eror"), r"no numeric output 'eror'; there are \['error', 'sign'\]"),
        (lambda r: r.rates("name"), "no numeric output"),
        (lambda r: r.rates("sign"), "sign at a=0.5: the mean at size 10 is negative"),
        (lambda r: r.rates("error", x="m"), "x must be one of the factors"),
        (lambda r: r.rates("error", x="a"), "at least 3 sizes"),
        (lambda r: r.summary(quantile=2), "quantile"),
        (lambda r: r.assign(n=1), "cannot be named 'n'"),
        (lambda r: r.plot("error", where={"a": 3}), r"one of \[0.5, 1.0\]"),
        (lambda r: r.plot("error", where={"b": 3}), "where must name factors"),
    ],
)
def test_bad_questions_are_refused(results, call, message):
    with pytest.raises(ValueError, match=message):
        call(results)
    assert not plt.get_fignums()


def test_the_plot_shows_the_summary_the_fit_and_the_theory(results):
    before = dict(mpl.rcParams)
    ax = results.plot("error", where={"a": 1}, constant=2)
    summary = results.summary().query("a == 1 and output == 'error'")
    ((points, _, (bars,)),) = ax.containers
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    assert points.get_ydata() == pytest.approx(summary.estimate.to_numpy())
    assert np.array(bars.get_segments())[:, :, 1] == pytest.approx(summary[["low", "high"]].values)
    fit, theory = (line.get_ydata() for line in ax.lines[1:])
    assert np.log10(fit[1] / fit[0]) / 3 == pytest.approx(results.rates("error").exponent[1])
    assert theory == pytest.approx([0.2, 0.0002])
    ax.figure.savefig(pdf := io.BytesIO(), format="pdf")
    assert b"/Type3" not in pdf.getvalue()
    assert dict(mpl.rcParams) == before


def test_the_plot_takes_another_expected_exponent(results):
    ax = results.plot("error", quantile=0.5, where={"a": 1}, expected=lambda a: -2 * a, constant=3)
    assert ax.lines[-1].get_ydata() == pytest.approx([3e-2, 3e-8])


@pytest.mark.parametrize("sizes", [[16, 32, 64, 128, 256, 512], range(100, 2100, 100)])
def test_a_narrow_panel_has_no_overlapping_text(sizes):
    study = Study(lambda rng, n: {"a": rng.random() / n, "b": 1 / n}, {"n": sizes}, reps=5)
    figure, (ax, _) = plt.subplots(1, 2, figsize=(5.5, 4), layout="constrained")
    study.run(n_jobs=1).plot(["a", "b"], expected=-1, ax=ax)
    figure.draw_without_rendering()
    low, high = ax.get_xlim()
    ticks = [tick for tick in ax.get_xticklabels() if low <= tick.get_position()[0] <= high]
    texts = [*ticks, ax.xaxis.label, ax.get_legend()]
    boxes = [text.get_window_extent() for text in texts]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * len(boxes)
    points = np.vstack([ax.transData.transform(line.get_xydata()) for line in ax.lines])
    assert boxes[-1].count_contains(points) == 0
    plt.close(figure)


def test_a_legend_shortens_labels_but_keeps_them_apart():
    study = Study(trial, {"n": SIZES, "a": [1 / 3, 0.1 + 0.2, 0.30001]}, reps=2)
    _, labels = study.run(n_jobs=1).plot("error").get_legend_handles_labels()
    assert [label.split(":")[0] for label in labels] == ["a = 0.3", "a = 0.30001", "a = 0.33333"]


def test_plots_on_the_users_axes_take_new_colours_and_name_what_they_omit(results):
    ax = plt.subplots()[1]
    assert results.plot("error", ax=ax) is results.plot("error", quantile=0.9, ax=ax) is ax
    assert len({container[0].get_color() for container in ax.containers}) == 4
    with pytest.warns(UserWarning, match="log axes cannot show"):
        results.plot(["error", "sign"], where={"a": [1]}, scale="log")


@pytest.mark.filterwarnings("error")
def test_a_comparison_with_a_missing_output_is_missing():
    study = Study(lambda rng, n: {"e": np.nan if rng.random() < 0.3 else 0.5}, {"n": [1]}, reps=50)
    results = study.run(n_jobs=1)
    gaps = results.frame.e.isna().sum()
    derived = results.assign(
        ok=lambda f: f.e < 1,
        log=lambda f: np.log(f.e),
        negative=lambda f: (f.log < 0).astype(float),
        lost=lambda f: f.e.isna(),
    )
    rows = derived.summary().set_index("output").loc[["ok", "negative", "lost"]]
    assert rows.estimate.tolist() == [1, 1, gaps / 50]
    assert rows.failed.tolist() == [gaps, gaps, 0]
    with pytest.warns(UserWarning, match="'e' is missing in some replicates"):
        results.assign(ok=results.frame.e < 1)


def test_an_expected_rate_of_no_output_is_named():
    study = Study(lambda rng, n: {"e": rng.random()}, {"n": SIZES}, reps=5, expected={"typo": -1})
    with pytest.warns(UserWarning, match="'typo', which is no output"):
        study.run(n_jobs=1).rates("e")
