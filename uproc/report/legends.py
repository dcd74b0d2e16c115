"""A legend for one panel that leaves the axes at least half of their row's height."""

import re
import textwrap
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
from matplotlib.transforms import offset_copy

from uproc.report.bends import BEND_ADVICE, BEND_NOTE
from uproc.report.series import THEORY_STYLE

_MOST_INSIDE = 2  # A longer legend goes outside the axes, where it hides no point.
_SMALL_FONTS = (7.0, 6.0)
_PAD_POINTS = 9  # The margins of a row, and the gap above a legend.
_THEORY = re.compile(r" \(theory ([^)]*)\)")  # As `Series.label` writes it.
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


def theory_key() -> Line2D:
    """The legend's entry for the dashed lines."""
    return Line2D([], [], color="0.15", label="theory", **THEORY_STYLE)


def add_legend(ax: Axes) -> None:
    """Name everything labelled on the axes: inside them, beside them or below, as room allows."""
    figure, (handles, labels) = ax.figure.figure, ax.get_legend_handles_labels()
    if not handles:
        return
    if old := ax.get_legend():
        old.remove()
    movable = lay_out(figure)
    room = ax.bbox.frozen()
    for form in _forms(handles, labels):
        few = len(form["handles"]) <= _MOST_INSIDE and "title" not in form
        if few or not movable:
            box = ax.legend(loc="best", **form).get_window_extent()
            if box.width < room.width and box.height < room.height:
                return
        if movable and len(figure.axes) == 1:
            box = ax.legend(
                loc="center left", bbox_to_anchor=(1.02, 0.5), **form
            ).get_window_extent()
            if box.width < 0.45 * figure.bbox.width and box.height < room.height:
                break
    else:
        if movable:
            _add_below(ax, handles, labels)
    lay_out(figure)


def _forms(handles: list[Any], labels: list[str]) -> Iterator[dict[str, Any]]:
    """The arguments of ever smaller legends that say the same."""
    theory = any("(theory " in label for label in labels)
    bent = any(label.endswith(", bends") for label in labels)
    size = FontProperties(size=mpl.rcParams["legend.fontsize"]).get_size_in_points()

    def form(labels: list[str], titles: list[str], size: float) -> dict[str, Any]:
        title = {"title": "\n".join(titles), "title_fontsize": size} if titles else {}
        return TIGHT | {"handles": handles, "labels": labels, "fontsize": size} | title

    roomy = form(labels + ["theory"] * theory, [f"bends: {BEND_ADVICE}"] * bent, size)
    keys = handles + [theory_key()] * theory
    yield roomy | {"handles": keys, "labelspacing": 0.6, "borderpad": 0.4}
    labels, title = _abridged(labels)
    titles = [title] * bool(title) + [BEND_NOTE] * bent
    for smaller in [size, *(small for small in _SMALL_FONTS if small < size)]:
        yield form(labels, titles, smaller)
    yield form(labels, titles, smaller) | {"labelspacing": 0.05, "columnspacing": 0.6}


def _abridged(labels: list[str]) -> tuple[list[str], str]:
    """Labels of one line each, and a title with what they all said."""
    factor, theories = labels[0].partition(" = ")[0], set(_THEORY.findall("".join(labels)))
    shared = all(label.startswith(f"{factor} = ") for label in labels) and "," not in factor
    slope = "slope" * any("\nslope" in label for label in labels)
    if len(theories) == 1 and all(_THEORY.search(label) for label in labels):
        slope += f" (theory {theories.pop()}, dashed)"
        labels = [_THEORY.sub("", label) for label in labels]
    elif theories:
        slope += " (theory, dashed)"
    short = [
        _THEORY.sub(r" (\1)", label.removeprefix(f"{factor} = " * shared))
        .replace("\nslope", ":")
        .replace(", bends", "†")
        for label in labels
    ]
    return short, ": ".join(filter(None, [factor * shared, slope.strip()]))


def _add_below(ax: Axes, handles: list[Any], labels: list[str]) -> None:
    """Below the x label, in the largest form that fits. If none does, the figure grows."""
    figure, spec = ax.figure.figure, ax.get_subplotspec()
    if old := ax.get_legend():
        old.remove()
    outer, points = ax.get_tightbbox(), figure.dpi / 72
    assert outer is not None
    share = len(spec.rowspan) / spec.get_gridspec().nrows if spec else 1
    spare = (
        share * ax.figure.bbox.height / 2 - (outer.height - ax.bbox.height) - _PAD_POINTS * points
    )
    drop = (ax.bbox.y0 - outer.y0) / points + 2
    below = offset_copy(ax.transAxes, figure, y=-drop, units="points")

    def place(at: float = 0.5, loc: str = "upper center", **form: Any) -> Legend:
        form |= {"loc": loc, "bbox_to_anchor": (at, 0), "bbox_transform": below}
        return ax.legend(**form)

    width = 0.93 * (ax.bbox.x1 - outer.x0)  # It may reach under the y label.
    for unwrapped in _forms(handles, labels):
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
    texts = [*form["labels"], form.get("title", "")]
    characters = max(len(line) for text in texts for line in text.split("\n"))
    changes: dict[str, Any] = {}
    while single > width and characters > 10:
        characters = min(int(characters * width / single), characters - 1)
        *labels, title = (_wrapped(text, max(characters, 10)) for text in texts)
        changes = {"labels": labels, "title": title or None}
        single = measure(**changes)
    return form | changes


def _wrapped(text: str, characters: int) -> str:
    return "\n".join(textwrap.fill(line, characters) for line in text.split("\n"))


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
