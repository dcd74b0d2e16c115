"""`Results.plot` and `Results.figure`: what they draw, and that it all fits."""

import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.legend import Legend
from matplotlib.text import Text

import uproc
from uproc import Results

METHODS = ["ridge", "lasso", "elastic net", "forest", "boosting", "nearest", "spline", "oracle"]
SIZES = [64, 256, 1024, 4096]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def simulated(series=2, panels=1):
    """Power laws, of which the first bends."""
    rng = np.random.default_rng(0)
    grid = itertools.product(range(series), range(1, panels + 1), SIZES, range(60))
    frame = pd.DataFrame(grid, columns=["method", "d", "n", "rep"])
    k, noise = frame.pop("method"), rng.normal(size=len(frame))
    mean = frame.d * (k + 1) * frame.n ** (-0.5 - k / 16) + (k == 0) * 60 / frame.n**1.5
    frame["method"] = np.array(METHODS)[k]
    frame = frame.assign(
        error=mean * (1 + noise / 5), covered=abs(noise) < 1.96, bias=noise / frame.n
    )
    return Results.from_frame(frame, ["method", "d", "n"])


def texts_of(figure):
    """Every text that is drawn, with its box."""
    drawn, draw = [], Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            drawn.append((text.get_text(), text.get_window_extent(renderer).frozen()))

    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", record)
        figure.draw_without_rendering()
    return drawn


def faults_of(figure, rows=1):
    texts, page = texts_of(figure), figure.bbox.padded(0.5)
    faults = [
        f"{text!r} is clipped"
        for text, box in texts
        if not (page.contains(*box.p0) and page.contains(*box.p1))
    ]
    for (one, box), (other, its_box) in itertools.combinations(texts, 2):
        faults += [f"{one!r} overlaps {other!r}"] * bool(
            box.padded(-0.5).overlaps(its_box.padded(-0.5))
        )
    least = min(ax.get_position().height for ax in figure.axes)
    return faults + [f"the axes keep {rows * least:.0%}"] * bool(rows * least < 0.5)


def of_panels(series, panels, venue):
    return simulated(series, panels).figure("error", col="d", venue=venue, expected=-0.5)


def in_own_subplots(series, venue):
    with uproc.style(venue) if venue else plt.rc_context():
        figure, axes = plt.subplots(1, 2)
        for d, ax in enumerate(axes, 1):
            simulated(series, 2).plot("error", where={"d": d}, expected=-0.5, ax=ax)
    return figure


def test_the_check_of_a_figure_finds_each_fault():
    figure, _ = plt.subplots(gridspec_kw={"bottom": 0.6})
    for x, text in [(0.5, "one"), (0.5, "other"), (0.99, "far out")]:
        figure.text(x, 0.2, text)
    assert faults_of(figure) == [
        "'far out' is clipped",
        "'one' overlaps 'other'",
        "the axes keep 28%",
    ]


def some_slow(cases, quick):
    return [pytest.param(*case, marks=[pytest.mark.slow] * (case not in quick)) for case in cases]


@pytest.mark.parametrize(
    ("series", "panels", "venue"),
    some_slow(
        itertools.product(range(1, 9), range(1, 5), ["neurips", "jmlr"]),
        [(8, 4, "neurips"), (1, 4, "neurips")],
    ),
)
def test_a_figure_of_panels_fits(series, panels, venue):
    figure = of_panels(series, panels, venue)
    assert figure.get_figwidth() == {"neurips": 5.5, "jmlr": 6}[venue]
    assert (len(figure.axes), len(figure.findobj(Legend))) == (panels, 1)
    assert faults_of(figure) == []


@pytest.mark.parametrize(
    ("series", "venue"),
    some_slow(
        itertools.product(range(1, 9), ["neurips", "jmlr", None]), [(8, "neurips"), (8, None)]
    ),
)
def test_plots_in_the_users_own_subplots_fit(series, venue):
    figure = in_own_subplots(series, venue)
    assert faults_of(figure) == []
    assert figure.get_figheight() == pytest.approx(
        {"neurips": 3.08, "jmlr": 3.36, None: 4.8}[venue]
    )


@pytest.mark.parametrize(("series",), some_slow([(k,) for k in range(1, 9)], [(8,)]))  # noqa: PT006
def test_a_lone_plot_fits(series):
    assert faults_of(simulated(series).plot("error", expected=-0.5).figure) == []


def test_margins_that_the_user_set_are_left_alone():
    figure, ax = plt.subplots()
    figure.subplots_adjust(left=0.3)
    simulated(3).plot("error", ax=ax)
    assert figure.subplotpars.left == 0.3
    assert faults_of(figure) == []


def test_a_bend_is_said_in_the_legend_or_else_in_a_warning():
    results = simulated()
    legend = results.plot("error").get_legend()
    assert ["†" in text.get_text() for text in legend.get_texts()] == [False, True]
    assert "† bends" in legend.get_title().get_text()
    assert "† bends" in results.figure("error").legends[0].get_title().get_text()
    with pytest.warns(UserWarning, match="ridge: the curve bends"):
        assert results.plot("error", legend=False).get_legend() is None


def test_a_correction_draws_both_terms_and_theory_takes_the_series_colour():
    results = simulated()
    ax = results.plot(
        "error", where={"method": "ridge"}, correction=-1.5, expected=-0.5, constant=1
    )
    points, fit, theory = ax.lines
    n = fit.get_xdata()
    assert fit.get_ydata() == pytest.approx(n**-0.5 + 60 * n**-1.5, rel=0.06)
    assert theory.get_ydata() == pytest.approx(theory.get_xdata() ** -0.5)
    assert theory.get_color() == points.get_color()
    assert "bends" not in ax.containers[0].get_label()


@pytest.mark.parametrize(
    ("output", "options", "scale", "levels"),
    [
        ("covered", {"line": 0.95}, "linear", [0.95]),
        ("bias", {}, "linear", []),
        ("error", {"scale": "linear"}, "linear", []),
        ("error", {"fit": False}, "log", []),
    ],
)
def test_only_a_rate_gets_log_axes_and_a_slope(output, options, scale, levels):
    ax = simulated(1).plot(output, **options)
    assert (ax.get_yscale(), ax.get_ylabel()) == (scale, f"mean {output}")
    assert [line.get_ydata()[0] for line in ax.lines[1:]] == levels
    assert "slope" not in ax.containers[0].get_label()


def test_outputs_of_different_kinds_get_rows_of_their_own():
    figure = simulated(3, 2).figure(["error", "covered"], col="d", line={"covered": 0.95})
    assert [ax.get_yscale() for ax in figure.axes] == ["log", "log", "linear", "linear"]
    assert [ax.get_title() for ax in figure.axes] == ["d = 1", "d = 2"] * 2
    assert [ax.lines[-1].get_ydata()[0] == 0.95 for ax in figure.axes] == [False, False, True, True]
    assert faults_of(figure, rows=2) == []


def test_a_factor_of_text_gives_a_place_to_each_level():
    ax = simulated(3).plot("bias", x="method", where={"n": 64})
    assert [text.get_text() for text in ax.get_xticklabels()] == sorted(METHODS[:3])


def test_an_array_output_is_drawn_as_a_curve_with_its_band():
    values = np.random.default_rng(0).normal(size=(40, 12)).cumsum(axis=1)
    frame = pd.DataFrame(values, columns=[f"walk[{i}]" for i in range(12)]).assign(n=[1, 2] * 20)
    results = Results.from_frame(frame[sorted(frame)], ["n"])
    ax = results.plot("walk")
    assert ax.lines[1].get_xydata() == pytest.approx(np.c_[:12, values[1::2].mean(axis=0)])
    band = ax.collections[1].get_paths()[0].vertices
    last = results.summary().query("n == 2 and output == 'walk[11]'")
    assert set(band[band[:, 0] == 11, 1]) == {last.low.item(), last.high.item()}
    assert "outputs=['walk[0..11]']" in repr(results)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scale": "logit"}, "'log', 'linear'"),
        ({"line": 0}, "pass scale='linear'"),
        ({"line": {"eror": 1}}, "line must name outputs"),
        ({"col": "n"}, "must differ"),
        ({"row": "p"}, "one of the factors"),
        ({"x": "p"}, "one of the factors"),
        ({"venue": "nature"}, "'neurips', 'jmlr'"),
        ({"correction": -1, "where": {"n": SIZES[:3]}}, "at least 4 sizes"),
    ],
)
def test_a_bad_option_is_refused_before_a_figure_is_made(options, message):
    with pytest.raises(ValueError, match=message):
        simulated().figure("error", **options)
    assert not plt.get_fignums()
