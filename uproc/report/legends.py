"""A legend for one panel that hides no data, and leaves the axes half of their row's height."""

from collections.abc import Callable, Iterator
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.gridspec import SubplotParams
from matplotlib.layout_engine import ConstrainedLayoutEngine, TightLayoutEngine
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox, offset_copy

from uproc.report.axes import GUIDE_STYLE, THEORY_STYLE
from uproc.report.figures import wrapped
from uproc.report.rounding import exponent_text
from uproc.report.series import Series, drawn_on
from uproc.report.wording import BEND_NOTE

_SMALL_FONTS = (7.0, 6.0)
_PAD_POINTS = 9  # The margins of a row, and the gap above a legend.
_MARGINS = ("left", "right", "bottom", "top", "wspace", "hspace")
TIGHT: dict[str, Any] = {
    "labelspacing": 0.25,
    "handlelength": 1.4,
    "handletextpad": 0.4,
    "columnspacing": 1.2,
    "borderpad": 0.1,
    "borderaxespad": 0,
    "frameon": False,
    "alignment": "left",
}


def line_keys(series: list[Series]) -> list[Line2D]:
    """The legend's entries for the lines of theory and the slope guides, where there are any."""
    keys = []
    if any(one.theory is not None for one in series):
        keys.append(Line2D([], [], color="0.15", label="theory", **THEORY_STYLE))
    if any(one.guide is not None for one in series):
        keys.append(Line2D([], [], label="slope guide", **GUIDE_STYLE))
    return keys


def notes_on(series: list[Series], band: bool) -> list[str]:
    """What the intervals are, and what a dagger means."""
    fits = [one.fit for one in series if one.fit]
    marks = "bands: pointwise" if band else "bars and slopes:" if fits else "bars:"
    notes = [f"{marks} 95% intervals"] if series else []
    return [*notes, BEND_NOTE] if any(fit.bends for fit in fits) else notes


def guide_note(one: Series, series: list[Series]) -> str:
    """Which slope guide belongs to a series. A panel's only guide is named on the axes."""
    several = len({other.guide for other in series} - {None}) > 1
    return f" (guide {exponent_text(one.guide)})" if several and one.guide is not None else ""


def add_legend(ax: Axes) -> None:
    """Name everything labelled on the axes: inside them, beside them or below, as room allows."""
    figure = ax.figure.figure
    if not ax.get_legend_handles_labels()[0]:
        return
    if old := ax.get_legend():
        old.remove()
    movable = lay_out(figure)
    room = ax.bbox.frozen()
    for form in _forms(ax):
        box = ax.legend(loc="best", **form | {"borderaxespad": 0.3}).get_window_extent()
        if (
            box.width < room.width
            and box.height < room.height
            and not (movable and _hides(ax, box))
        ):
            return
        if movable and len(figure.axes) == 1:
            beside = ax.legend(loc="center left", bbox_to_anchor=(1.02, 0.5), **form)
            box = beside.get_window_extent()
            if box.width < 0.45 * figure.bbox.width and box.height < room.height:
                break
    else:
        if movable:
            _add_below(ax)
    lay_out(figure)


def _hides(ax: Axes, box: Bbox) -> bool:
    """Whether a legend with this box would cover a line, a bar, a band or a text."""
    paths = [line.get_path().transformed(line.get_transform()) for line in ax.lines]
    paths += [p.transformed(c.get_transform()) for c in ax.collections for p in c.get_paths()]
    return any(path.intersects_bbox(box.padded(3), filled=False) for path in paths) or any(
        text.get_window_extent().overlaps(box) for text in ax.texts
    )


def _forms(ax: Axes) -> Iterator[dict[str, Any]]:
    """The arguments of ever smaller legends that say the same."""
    drawn = drawn_on(ax)
    series, notes = drawn.series, notes_on(drawn.series, drawn.band)
    ours = {id(artist) for artist in [*drawn.handles, *drawn.guides]}
    others = [handle for handle in ax.get_legend_handles_labels()[0] if id(handle) not in ours]
    others += line_keys(series)
    size = FontProperties(size=mpl.rcParams["legend.fontsize"]).get_size_in_points()

    def form(names: list[str], slope: str, titles: list[str], size: float) -> dict[str, Any]:
        labels = [
            ": ".join(filter(None, [name, slope + one.fit.text if one.fit else ""]))
            + guide_note(one, series)
            for name, one in zip(names, series, strict=True)
        ]
        return TIGHT | {
            "handles": [*drawn.handles, *others],
            "labels": [*labels, *(handle.get_label() for handle in others)],
            "fontsize": size,
            "title": "\n".join(titles) or None,
            "title_fontsize": size,
        }

    alone = len(series) == 1 and series[0].fit
    names = [one.name or ("" if alone else one.output) for one in series]
    yield form(names, "slope ", notes, size) | {"labelspacing": 0.4, "borderpad": 0.4}
    # What every entry would repeat moves to the title.
    factors = {tuple(tuple(part[:-1]) for part in one.parts) for one in series}
    heading = ["slope"] if any(one.fit for one in series) else []
    if len(factors) == 1 and len(series[0].parts) == 1:
        names, heading = [one.parts[0][-1] for one in series], series[0].parts[0][:-1] + heading
    titles = ["; ".join(filter(None, [": ".join(heading), "95% intervals"])), *notes[1:]]
    for smaller in [size, *(small for small in _SMALL_FONTS if small < size)]:
        yield form(names, "", titles if series else [], smaller)
    yield form(names, "", titles if series else [], smaller) | {
        "labelspacing": 0.05,
        "columnspacing": 0.6,
    }


def _add_below(ax: Axes) -> None:
    """Below the x label, in the largest form that fits. If none does, the figure grows."""
    figure, spec = ax.figure.figure, ax.get_subplotspec()
    if old := ax.get_legend():
        old.remove()
    outer, points = ax.get_tightbbox(), figure.dpi / 72
    assert outer is not None
    share = len(spec.rowspan) / spec.get_gridspec().nrows if spec else 1
    spare = (  # What the legend may take before the axes fall below half of their row.
        share * ax.figure.bbox.height / 2 - (outer.height - ax.bbox.height) - _PAD_POINTS * points
    )
    drop = (ax.bbox.y0 - outer.y0) / points + 2
    below = offset_copy(ax.transAxes, figure, y=-drop, units="points")

    def place(at: float = 0.5, loc: str = "upper center", **form: Any) -> Legend:
        form |= {"loc": loc, "bbox_to_anchor": (at, 0), "bbox_transform": below}
        return ax.legend(**form)

    width = 0.93 * (ax.bbox.x1 - outer.x0)  # It may reach under the y label.
    for unwrapped in _forms(ax):
        form = within_width(place, unwrapped, width)
        box = place(**form).get_window_extent()
        if box.height <= spare and "ncols" in form:
            break
    if box.height > spare:
        figure.set_figheight(figure.get_figheight() + 2 * (box.height - spare) / share / figure.dpi)
    if box.width > ax.bbox.width:
        place(1, "upper right", **form)


def within_width(make: Callable[..., Legend], form: dict[str, Any], width: float) -> dict[str, Any]:
    """The legend's arguments, with the most columns that fit, or else with its lines wrapped."""

    def measure(**changes: Any) -> float:
        legend = make(**form | changes)
        found = legend.get_window_extent().width
        legend.remove()
        return float(found)

    single = measure()
    if single <= width:
        most = min(len(form["labels"]), int(width / single) + 2)
        columns = next(k for k in range(most, 0, -1) if k == 1 or measure(ncols=k) <= width)
        rows = -(-len(form["labels"]) // columns)
        return form | {"ncols": -(-len(form["labels"]) // rows)}
    texts = [*form["labels"], form["title"] or ""]
    characters = max(len(line) for text in texts for line in text.split("\n"))
    changes: dict[str, Any] = {}
    while single > width and characters > 10:
        characters = min(int(characters * width / single), characters - 1)
        *labels, title = (wrapped(text, max(characters, 10)) for text in texts)
        changes = {"labels": labels, "title": title or None}
        single = measure(**changes)
    return form | changes


def lay_out(figure: Figure) -> bool:
    """Fit the axes around their text, unless the user has placed them. Says whether it did."""
    if isinstance(
        engine := figure.get_layout_engine(), ConstrainedLayoutEngine | TightLayoutEngine
    ):
        engine.execute(figure)
        return True
    margins = [getattr(figure.subplotpars, name) for name in _MARGINS]
    default = [getattr(SubplotParams(), name) for name in _MARGINS]
    on_grid = not figure.subfigs and all(ax.get_subplotspec() for ax in figure.axes)
    if not on_grid or margins != vars(figure).get("_uproc_margins", default):
        return False
    for _ in range(2):  # A legend's overhang changes as the axes move.
        TightLayoutEngine(pad=0.3, w_pad=1).execute(figure)
    vars(figure)["_uproc_margins"] = [getattr(figure.subplotpars, name) for name in _MARGINS]
    return True
