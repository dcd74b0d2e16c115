"""One panel of estimates with their intervals, and the laws that were fitted to them."""

import math
import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import Locator, LogFormatterSciNotation, MaxNLocator
from matplotlib.transforms import offset_copy

from uproc._checks import Floats
from uproc.report.figures import COLORS, MARKERS, figure_text

THEORY_STYLE: dict[str, Any] = {"linestyle": (0, (4, 3)), "linewidth": 0.8}
_LABEL_CHARACTERS = 26  # What fits along the height of a low panel.
_DODGE_POINTS = 1.5


@dataclass(frozen=True)
class Law:
    """A sum of powers of the size, as (constant, exponent) pairs, the leading one first."""

    terms: tuple[tuple[float, float], ...]

    def __call__(self, sizes: Floats) -> Floats:
        """The law's value at each size."""
        return np.asarray(sum(constant * sizes**exponent for constant, exponent in self.terms))

    @property
    def exponent(self) -> float:
        """The exponent of the leading term."""
        return self.terms[0][1]


@dataclass(frozen=True)
class Fitted(Law):
    """A fitted law, with the interval of its exponent, and whether the estimates bend away."""

    low: float
    high: float
    bends: bool

    def slope_text(self) -> str:
        """The exponent with its interval, which for two terms is not symmetric."""
        margin = (self.high - self.low) / 2
        digits = 4 if 0 < margin < 0.001 else 3
        if len(self.terms) == 1:
            text = f"{self.exponent:.{digits}f} ± {margin:.{digits}f}"
        elif math.isfinite(margin) and not self.low <= self.terms[1][1] <= self.high:
            digits -= margin > 0.02
            text = "{1:.{0}f} [{2:.{0}f}, {3:.{0}f}]".format(
                digits, self.exponent, self.low, self.high
            )
        else:
            text = "inconclusive"
        return text.replace("-", "−")


@dataclass(frozen=True)
class Series:
    """One curve. Its `points` have the columns size, estimate, low and high."""

    output: str
    name: str
    points: pd.DataFrame
    fit: Fitted | None = None
    theory: Law | None = None

    def named(self, prefix: str) -> Self:
        """The same series, with `prefix` before its name."""
        return replace(self, name=", ".join(filter(None, [prefix, self.name])))

    def label(self) -> str:
        """Its name, and on a second line its slope."""
        if self.fit is None:
            return figure_text(self.name or self.output)
        slope = f"slope {self.fit.slope_text()}"
        if self.theory:
            slope += f" (theory {self.theory.exponent:.3g})".replace("-", "−")
        return "\n".join(filter(None, [figure_text(self.name), slope + ", bends" * self.fit.bends]))


@dataclass(frozen=True)
class Panel:
    """What one pair of axes shows."""

    series: list[Series]
    x: str
    y: str
    log_x: bool
    log_y: bool
    band: bool = False  # Lines with bands, in place of points with bars.
    lines: Sequence[float] = ()  # Levels to mark, such as a nominal coverage.
    categories: Sequence[str] = ()  # The names of the places 0, 1, ... where x is not a number.


def series_style(index: int) -> dict[str, Any]:
    """The colour and the marker of the series with this number."""
    return {"color": COLORS[index % len(COLORS)], "marker": MARKERS[index % len(MARKERS)]}


def draw_panel(ax: Axes, panel: Panel, styles: Sequence[int]) -> None:
    """Draw the series, in the styles with these numbers, and label the axes."""
    ax.set(xscale="log" if panel.log_x else "linear", yscale="log" if panel.log_y else "linear")
    for place, (series, style) in enumerate(zip(panel.series, styles, strict=True)):
        points, look = _visible(series, panel), series_style(style)
        if points.empty:
            continue
        if panel.band:
            _draw_band(ax, points, series.label(), look["color"])
        else:  # On a linear axis, bars would hide each other.
            dodge = 0 if panel.log_y else _DODGE_POINTS * (place - (len(styles) - 1) / 2)
            _draw_points(ax, points, series, look, panel, dodge)
            _draw_laws(ax, series, points["size"].to_numpy(), look["color"], panel.log_y)
    for level in panel.lines:
        ax.axhline(level, color="0.3", linewidth=0.7, zorder=1)
    _mark_sizes(ax, panel)
    if panel.log_y:
        ax.yaxis.set_minor_formatter(_SparseLogFormatter())
    ax.set_xlabel(
        f"${panel.x}$"
        if len(panel.x) == 1 and panel.x.isascii() and panel.x.isalpha()
        else wrapped(panel.x)
    )
    ax.set_ylabel(wrapped(panel.y))


def wrapped(text: str, characters: int = _LABEL_CHARACTERS) -> str:
    """A user's text as a label of short lines."""
    return "\n".join(map(figure_text, textwrap.wrap(text, characters)))


def draw_settings(figure: Figure, labels: list[str], points: pd.DataFrame, output: str) -> None:
    """One estimate a line, for a study that has no size."""
    figure.set_figheight(0.8 + 0.2 * len(labels))
    ax, estimate = figure.subplots(), points["estimate"]
    bars = np.array([estimate - points["low"], points["high"] - estimate])
    ax.errorbar(estimate, range(len(labels)), xerr=bars, fmt="o", elinewidth=0.8)
    ax.set_yticks(range(len(labels)), [figure_text(label) for label in labels])
    ax.set(xlabel=figure_text(f"mean {output}"), ylim=(len(labels) - 0.5, -0.5))


def _visible(series: Series, panel: Panel) -> pd.DataFrame:
    points = series.points
    shown = np.isfinite(points["estimate"]) & np.isfinite(points["size"])
    if panel.log_y:
        shown &= points["estimate"] > 0
    if not shown.all():
        sizes = ", ".join(f"{size:.12g}" for size in points["size"][~shown][:10])
        axes = "log axes" if panel.log_y else "the axes"
        name = series.named(series.output).name
        warnings.warn(f"{name}: {axes} cannot show the estimate at size {sizes}", stacklevel=5)
    return pd.DataFrame(points[shown])


def _draw_band(ax: Axes, points: pd.DataFrame, label: str, color: str) -> None:
    ax.plot(points["size"], points["estimate"], color=color, label=label)
    ax.fill_between(points["size"], points["low"], points["high"], color=color, alpha=0.25, lw=0)


def _draw_points(
    ax: Axes, points: pd.DataFrame, series: Series, look: dict[str, Any], panel: Panel, dodge: float
) -> None:
    size, estimate, low, high = points[["size", "estimate", "low", "high"]].to_numpy().T
    floor = 0 if panel.log_y else -np.inf
    below = np.where(low > floor, estimate - low, 0)
    above = np.where(high < np.inf, high - estimate, 0)
    artists = ax.errorbar(
        size,
        estimate,
        yerr=np.maximum([below, above], 0),
        linestyle="none" if series.fit or panel.categories else "dotted",
        elinewidth=0.8,
        label=series.label(),
        zorder=3,
        **look,
    ).get_children()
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


def _draw_laws(ax: Axes, series: Series, sizes: Floats, color: str, log_y: bool) -> None:
    for law, look in [(series.fit, {"alpha": 0.7}), (series.theory, THEORY_STYLE)]:
        if law is not None:
            straight = log_y and len(law.terms) == 1
            grid = np.geomspace(sizes[0], sizes[-1], 2 if straight else 50)
            ax.plot(grid, law(grid), color=color, **look)


def _mark_sizes(ax: Axes, panel: Panel) -> None:
    sizes = sorted({size for one in panel.series for size in one.points["size"]})
    if panel.categories:
        crowded = len(panel.categories) * max(map(len, panel.categories)) > 20
        look: dict[str, Any] = (
            {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        )
        ax.set_xticks(range(len(panel.categories)), map(figure_text, panel.categories), **look)
        ax.set_xlim(-0.5, len(panel.categories) - 0.5)
    elif panel.band:
        ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    elif panel.log_x and sizes and sizes[-1] < 100 * sizes[0]:
        # Over less than two decades, matplotlib's own labels are few, or run into each other.
        ax.xaxis.set_major_locator(_SizeLocator(sizes))
        ax.xaxis.set_major_formatter("{x:.7g}")
        ax.set_xticks([], minor=True)


class _SizeLocator(Locator):
    """Ticks at as many of the sizes as have room for their labels."""

    def __init__(self, sizes: list[float]) -> None:
        self.sizes = sizes

    def __call__(self) -> list[float]:
        axis: Any = self.axis
        low, high = axis.get_view_interval()
        # matplotlib counts the labels that fit as if each had about five digits.
        width = (max(len(f"{size:.7g}") for size in self.sizes) + 1) / 4.5
        gap = abs(math.log(high / low)) * width / max(axis.get_tick_space(), 1)
        marks = self.sizes[:1]
        for size in self.sizes[1:]:
            if math.log(size / marks[-1]) > gap:
                marks.append(size)
        return marks


class _SparseLogFormatter(LogFormatterSciNotation):
    """matplotlib's minor labels, without the 3 and 6 that crowd a low axis of about a decade."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        axis: Any = self.axis
        low, high = axis.get_view_interval()
        crowded = high > 5 * low and round(10 ** (math.log10(x) % 1)) in (3, 6)
        return "" if crowded else super().__call__(x, pos)
