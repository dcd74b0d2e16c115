"""`Results.plot` and `Results.figure`: what they draw, and that it all fits."""

import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.legend import Legend
from matplotlib.text import Text
from scipy import stats

import uproc
from uproc import Law, Results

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
    assert "†" not in ax.containers[0].get_label()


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


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_a_law_is_drawn_as_it_is_and_called_theory():
    laws = {"ridge": Law({-0.5: 7, -1.5: 60}), "lasso": None}
    ax = simulated().plot("error", expected=lambda method: laws[method], fit=False)
    n, heights = ax.lines[-1].get_xydata().T
    assert heights == pytest.approx(7 * n**-0.5 + 60 * n**-1.5)
    assert (len(ax.lines), n[0], n[-1], legend_of(ax)[-1]) == (3, 64, 4096, "theory")


def test_along_another_factor_each_place_has_its_own_law():
    results = simulated(1, 3)
    ax = results.plot("error", x="d", where={"n": 64}, expected=lambda d: Law({-1: d**2}))
    assert ax.lines[-1].get_ydata() == pytest.approx(np.array([1, 4, 9]) / 64)


def test_an_exponent_alone_is_a_guide_that_stays_clear_of_later_series_too():
    results, ax = simulated(1, 3), plt.subplots()[1]
    for d in [1, 3]:
        results.plot("error", where={"d": d}, expected=-2 / 3, ax=ax)
    (guide,) = [line for line in ax.lines if line.get_label() == "slope guide −2/3"]
    x, y = np.log(guide.get_xydata().T)
    assert np.diff(y) / np.diff(x) == pytest.approx(-2 / 3)
    data = np.log(ax.containers[-1][0].get_xydata().T.astype(float))
    assert (y > np.interp(x, *data) + 0.2).all()
    assert legend_of(ax)[-1] == "slope guide"
    assert "theory" not in "".join(legend_of(ax))
    ax.clear()
    assert len(legend_of(results.plot("error", where={"d": 1}, ax=ax))) == 1


@pytest.mark.filterwarnings("ignore:.*bends")
def test_a_legend_rounds_to_its_error_and_names_the_interval():
    results = simulated(2)
    rate = results.rates("error").iloc[0]
    ax = results.plot("error")
    margin = (rate.high - rate.low) / 2
    assert legend_of(ax)[0].endswith(f"slope −{-rate.exponent:.3f} ± {margin:.3f}")
    assert "95% intervals" in ax.get_legend().get_title().get_text()


def test_only_labels_hold_mathematics():
    frame = simulated(2, 2).frame.replace({"lasso": "$x$ (slope = 1)"})
    labels = {"error": r"$\hat L - L^*$ in $", "d": r"$\delta$", "ridge": r"$\ell_2$", "n": "size"}
    figure = Results.from_frame(frame, ["method", "d", "n"]).figure("error", col="d", labels=labels)
    ax, names = figure.axes[0], [text.get_text() for text in figure.legends[0].get_texts()]
    assert (ax.get_title(), ax.get_xlabel()) == (r"$\delta$ = 1", "size")
    assert ax.get_ylabel() == r"$\hat L - L^*$ in \$"
    assert names == [r"method = \$x\$ (slope = 1)", r"$\ell_2$"]
    assert faults_of(figure) == []
    with pytest.raises(ValueError, match="cannot set the label"):
        simulated().plot("error", labels={"error": r"$\nothing$"})


def test_ordered_levels_get_ever_lighter_colours():
    ax = simulated(1, 5).plot("error")
    lightness = [np.dot(to_rgb(bars[0].get_color()), [2, 7, 1]) for bars in ax.containers]
    assert (np.diff(lightness) > 0).all()


@pytest.mark.parametrize("power", [-0.1, -0.4, -1, -3])
@pytest.mark.parametrize("unit", [1, 1e-9])
def test_the_labels_of_an_axis_have_one_form(power, unit):
    frame = pd.DataFrame({"n": np.repeat(SIZES, 2)}).assign(y=lambda f: unit * f.n ** float(power))
    ax = Results.from_frame(frame, "n").plot("y", fit=False, legend=False)
    low, high = ax.get_ylim()
    ticks = [
        t.get_text() for t in ax.get_yticklabels(which="both") if low <= t.get_position()[1] <= high
    ]
    shown = list(filter(None, ticks))
    assert len(set(shown)) == len(shown) >= 2
    assert len({("times" in text, "^" in text) for text in shown}) == 1


@pytest.mark.slow
def test_a_narrow_figure_wraps_its_panels():
    figure = simulated(3, 4).figure("error", col="d", venue=3.25, expected=-0.5)
    assert (figure.get_figwidth(), figure.axes[0].get_gridspec().ncols) == (3.25, 2)
    assert faults_of(figure, rows=2) == []


class Exponential:
    terms = None

    def __init__(self, mean):
        self.mean = mean

    def __call__(self, n):
        return self.mean / n

    def quantile(self, n, q):
        return -np.log1p(-q) * self(n)


@pytest.mark.parametrize(("mean", "least", "most"), [(1, 0.9, 0.995), (1.3, 0, 0.6)])
def test_the_band_of_a_qq_plot_holds_the_right_law_and_not_a_wrong_one(mean, least, most):
    n = np.arange(1, 13).repeat(400)
    frame = pd.DataFrame({"n": n, "y": stats.expon.rvs(size=len(n), random_state=0) / n})
    ax = Results.from_frame(frame, "n").qq("y", Exponential(mean))
    inside = []
    for line, band in zip(ax.lines, ax.collections, strict=False):
        corners = pd.DataFrame(band.get_paths()[0].vertices).groupby(0)[1]
        inside += list((corners.min() <= line.get_ydata()) & (line.get_ydata() <= corners.max()))
    assert least <= np.mean(inside) <= most


def test_a_controlled_output_has_no_quantiles_to_draw():
    results = simulated(1).controlled("error", by="bias")
    for draw in [
        lambda: results.qq("error", Exponential(1)),
        lambda: results.plot("error", quantile=0.5),
    ]:
        with pytest.raises(ValueError, match="only its mean"):
            draw()


def test_a_heat_map_writes_each_value_in_its_cell():
    frame = pd.DataFrame(
        itertools.product([1, 2, 10], "ba", SIZES, [0, 1]), columns=["a", "m", "n", "rep"]
    )
    frame["y"] = frame.n ** -(frame.a / 8 + (frame.m == "b"))
    results = Results.from_frame(frame.query("not (a == 1 and m == 'a')"), ["a", "m", "n"])
    ax = results.heatmap("y", x="a", y="m", rate=True, labels={"a": "A", "b": "B"})
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    assert [cells[0, 0], cells[2, 0], cells[0, 1]] == ["", "−1.25", "−1.125"]
    assert [text.get_text() for text in ax.get_xticklabels()] == ["1", "2", "10"]
    assert faults_of(ax.figure) == []
    means = results.heatmap("y", x="a", y="m", where={"n": 256}).collections[0].get_array()
    assert means[0, 1] == pytest.approx(0.25)
    with pytest.raises(ValueError, match="'n' varies too"):
        results.heatmap("y", x="a", y="m")
