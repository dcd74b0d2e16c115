"""One panel of estimates with their intervals, their fitted laws, and what theory says of them."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import offset_copy

from uproc._checks import Floats
from uproc.report.axes import THEORY_STYLE, log_ticks, name_ticks, slope_guides
from uproc.report.figures import wrapped

_LABEL_CHARACTERS = 26  # What fits along the height of a low panel.
_DODGE_POINTS = 1.5


@dataclass(frozen=True)
class FittedLine:
    """A fitted law: its (size, height) rows, and its exponent as a number and as rounded text."""

    line: Floats
    exponent: float
    text: str
    bends: bool


@dataclass(frozen=True)
class Series:
    """One curve. Its `points` have the columns size, estimate, low and high.

    Each of the `parts` of its name is a factor with its level, or one text alone. `theory` has a
    row (size, height) for each point of a line in which nothing was fitted. An expected exponent
    without a constant is a `guide`.
    """

    output: str
    parts: list[list[str]]
    points: pd.DataFrame
    look: dict[str, Any]
    fit: FittedLine | None = None
    theory: Floats | None = None
    guide: float | None = None

    @property
    def name(self) -> str:
        """Such as ``loss, d = 2``. It is empty for the only series of a panel."""
        return ", ".join(" = ".join(part) for part in self.parts)

    def outline(self) -> list[Floats]:
        """Every line that bounds what is drawn of the series, as (size, height) rows."""
        lines = [self.points[["size", end]].to_numpy() for end in ("estimate", "low", "high")]
        lines += [self.fit.line] if self.fit else []
        lines += [] if self.theory is None else [self.theory]
        return [line[np.isfinite(line[:, 1]) & (line[:, 1] > 0)] for line in lines]


@dataclass(frozen=True)
class Panel:
    """What one pair of axes shows. All its text is ready for matplotlib."""

    series: list[Series]
    x: str
    y: str
    log_x: bool
    log_y: bool
    band: bool = False  # Lines with bands, in place of points with bars.
    lines: Sequence[float] = ()  # Levels to mark, such as a nominal coverage.
    categories: Sequence[str] = ()  # The names of the places 0, 1, ... where x is not a number.


@dataclass
class Drawn:
    """The series on one pair of axes, from all the calls that drew on it."""

    series: list[Series] = field(default_factory=list)
    handles: list[Any] = field(default_factory=list)
    guides: list[Artist] = field(default_factory=list)
    band: bool = False


def drawn_on(ax: Axes) -> Drawn:
    """What `draw_panel` has drawn on these axes since they were last cleared."""
    drawn: Drawn = vars(ax).get("_uproc_drawn", Drawn())
    present = {id(handle) for handle in [*ax.containers, *ax.lines]}
    if not all(id(handle) in present for handle in drawn.handles):
        drawn = Drawn()
    vars(ax)["_uproc_drawn"] = drawn
    return drawn


def draw_panel(ax: Axes, panel: Panel) -> None:
    """Draw the series, and label the axes."""
    drawn = drawn_on(ax)
    drawn.band = panel.band
    ax.set(xscale="log" if panel.log_x else "linear", yscale="log" if panel.log_y else "linear")
    for place, series in enumerate(panel.series):
        points, color = _visible(series, panel), series.look["color"]
        if points.empty:
            continue
        if panel.band:
            size, dashes = points["size"], series.look["linestyle"]
            (handle,) = ax.plot(size, points["estimate"], color=color, linestyle=dashes)
            ax.fill_between(size, points["low"], points["high"], color=color, alpha=0.25, lw=0)
        else:  # On a linear axis, bars would hide each other.
            dodge = 0 if panel.log_y else _DODGE_POINTS * (place - (len(panel.series) - 1) / 2)
            handle = _draw_points(ax, points, series, panel, dodge)
        if series.fit:
            ax.plot(*series.fit.line.T, color=color, alpha=0.7)
        if series.theory is not None:
            apart = panel.categories or len(series.theory) == 1
            marks: dict[str, Any] = (
                {"linestyle": "none", "marker": "_", "markersize": 12} if apart else {}
            )
            ax.plot(*series.theory.T, color=color, **THEORY_STYLE | marks)
        slope = f"slope {series.fit.text}" if series.fit else ""
        handle.set_label(": ".join(filter(None, [series.name, slope])) or series.output)
        drawn.series.append(series)
        drawn.handles.append(handle)
    for level in panel.lines:
        ax.axhline(level, color="0.3", linewidth=0.7, zorder=1)
    _draw_guides(ax, drawn)
    log_ticks(ax)
    if panel.categories:
        name_ticks(ax, panel.categories)
    elif panel.band:
        ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    ax.set(xlabel=wrapped(panel.x, _LABEL_CHARACTERS), ylabel=wrapped(panel.y, _LABEL_CHARACTERS))


def _visible(series: Series, panel: Panel) -> pd.DataFrame:
    points = series.points
    shown = np.isfinite(points["estimate"]) & np.isfinite(points["size"])
    if panel.log_y:
        shown &= points["estimate"] > 0
    if not shown.all():
        sizes = ", ".join(f"{size:.12g}" for size in points["size"][~shown][:10])
        axes = "log axes" if panel.log_y else "the axes"
        name = series.name or series.output
        warnings.warn(f"{name}: {axes} cannot show the estimate at size {sizes}", stacklevel=5)
    return pd.DataFrame(points[shown])


def _draw_points(ax: Axes, points: pd.DataFrame, series: Series, panel: Panel, dodge: float) -> Any:
    size, estimate, low, high = points[["size", "estimate", "low", "high"]].to_numpy().T
    floor = 0 if panel.log_y else -np.inf
    below = np.where(low > floor, estimate - low, 0)
    above = np.where(high < np.inf, high - estimate, 0)
    joined = not (series.fit or series.theory is not None or panel.categories)
    look: dict[str, Any] = series.look | {"linestyle": "dotted" if joined else "none"}
    bars = np.maximum([below, above], 0)
    handle = ax.errorbar(size, estimate, yerr=bars, elinewidth=0.8, zorder=3, **look)
    artists = handle.get_children()
    # A bar that reaches the floor or infinity runs off the axes, and must not stretch them.
    far = 1e6 * (np.abs(estimate).max() or 1)
    bottom = estimate * 1e-30 if panel.log_y else estimate - far
    for is_open, ends in [(low <= floor, bottom), (high == np.inf, estimate + far)]:
        for at, start, end in zip(size[is_open], estimate[is_open], ends[is_open], strict=True):
            bar = Line2D([at, at], [start, end], color=look["color"], linewidth=0.8)
            artists.append(ax.add_artist(bar))
    if dodge:
        ax.margins(x=0.1)
        for artist in artists:
            artist.set_transform(offset_copy(ax.transData, ax.figure.figure, dodge, units="points"))
    return handle


def _draw_guides(ax: Axes, drawn: Drawn) -> None:
    """Draw all the slope guides anew, since new series may stand where the old guides were."""
    for artist in drawn.guides:
        artist.remove()
    colors: dict[float, Any] = {}
    for one in drawn.series:
        if one.guide is not None:
            colors[one.guide] = None if one.guide in colors else one.look["color"]
    outlines = [line for one in drawn.series for line in one.outline()]
    drawn.guides = slope_guides(ax, colors, outlines) if ax.get_yscale() == "log" else []
