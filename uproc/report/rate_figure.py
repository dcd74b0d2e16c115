"""Figures of estimates with their intervals: against size, or setting by setting."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy

from uproc.report.figures import COLORS, MARKERS, figure_text

_MOST_INSIDE = 2  # A longer legend goes outside the axes, where it hides no point.
_THEORY_STYLE: dict[str, Any] = {"linestyle": (0, (4, 3)), "linewidth": 0.8, "color": "0.15"}


@dataclass(frozen=True)
class PowerLaw:
    """The line constant · size^exponent. The `margin` is half the exponent's interval."""

    constant: float
    exponent: float
    margin: float = 0.0


@dataclass(frozen=True)
class Series:
    """One curve. Its `points` have the columns size, estimate, low and high."""

    output: str
    name: str
    points: pd.DataFrame
    fit: PowerLaw | None = None
    theory: PowerLaw | None = None

    def named(self, prefix: str) -> Self:
        """The same series, with `prefix` before its name."""
        return replace(self, name=", ".join(filter(None, [prefix, self.name])))


def draw_settings(figure: Figure, labels: list[str], points: pd.DataFrame, output: str) -> None:
    """One estimate a line, for a study that has no size."""
    figure.set_figheight(0.8 + 0.2 * len(labels))
    ax, estimate = figure.subplots(), points["estimate"]
    bars = [estimate - points["low"], points["high"] - estimate]
    ax.errorbar(estimate, range(len(labels)), xerr=bars, fmt="o", elinewidth=0.8)
    ax.set_yticks(range(len(labels)), [figure_text(label) for label in labels])
    ax.set(xlabel=figure_text(f"mean {output}"), ylim=(len(labels) - 0.5, -0.5))


def draw_rates(
    ax: Axes, series: list[Series], x: str, *, quantile: float | None = None, log: bool = True
) -> None:
    """Draw the series, after any that the axes have. Without `log`, no power laws are drawn."""
    ax.set(xscale="log", yscale="log" if log else "linear")
    if not log:
        shifts = 1.05 ** (np.arange(len(series)) - (len(series) - 1) / 2)  # Keeps bars apart.
        series = [
            Series(one.output, one.name, one.points.assign(size=one.points["size"] * shift))
            for one, shift in zip(series, shifts, strict=True)
        ]
    for index, one in enumerate(series, start=len(ax.containers)):
        _draw(ax, one, COLORS[index % len(COLORS)], MARKERS[index % len(MARKERS)], log)
    _mark_sizes(ax, sorted({size for one in series for size in one.points["size"] if size > 0}))
    outputs = list(dict.fromkeys(one.output for one in series))
    statistic = "mean" if quantile is None else f"{100 * quantile:g}% quantile"
    joint = " " if quantile is None else " of "
    ax.set_xlabel(f"${x}$" if len(x) == 1 and x.isascii() and x.isalpha() else figure_text(x))
    ax.set_ylabel(figure_text(statistic + joint + outputs[0]) if len(outputs) == 1 else statistic)
    handles, labels = ax.get_legend_handles_labels()
    if any(one.theory for one in series):
        handles, labels = [*handles, Line2D([], [], **_THEORY_STYLE)], [*labels, "theory"]
    if len(handles) > _MOST_INSIDE and len(ax.figure.axes) == 1:
        ax.legend(handles, labels, loc="center left", bbox_to_anchor=(1, 0.5), labelspacing=0.8)
    elif len(handles) > _MOST_INSIDE:
        below = offset_copy(ax.transAxes, ax.figure.figure, y=-28, units="points")
        ax.legend(
            handles, labels, loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below
        )
    elif handles:
        ax.legend(handles, labels)


def _mark_sizes(ax: Axes, sizes: list[float]) -> None:
    """Over less than two decades, matplotlib's own labels run into each other."""
    if sizes and sizes[-1] < 100 * sizes[0]:
        marks = sizes[:1]
        for size in sizes[1:]:
            if size / marks[-1] > (sizes[-1] / sizes[0]) ** 0.19:
                marks.append(size)
        ax.set_xticks(marks, [f"{size:.7g}" for size in marks])
        ax.set_xticks([], minor=True)


def _draw(ax: Axes, series: Series, color: str, marker: str, log: bool) -> None:
    points, floor = series.points, 0 if log else -np.inf
    shown = (points["size"] > 0) & (points["estimate"] > floor) & np.isfinite(points["estimate"])
    if not shown.all():
        warnings.warn(
            f"{series.named(series.output).name}: log axes cannot show the estimate at size "
            f"{', '.join(f'{size:.12g}' for size in points['size'][~shown])}",
            stacklevel=4,
        )
    size, estimate, low, high = points[shown][["size", "estimate", "low", "high"]].to_numpy().T
    if not len(size):
        return
    # A bar that reaches zero or infinity runs off the axes, and must not stretch them.
    closed_low, closed_high = (
        np.where(low > floor, low, estimate),
        np.where(high < np.inf, high, estimate),
    )
    ax.errorbar(
        size,
        estimate,
        yerr=np.maximum([estimate - closed_low, closed_high - estimate], 0),
        color=color,
        marker=marker,
        linestyle="none" if series.fit else "dotted",
        elinewidth=0.8,
        label=_label(series),
        zorder=3,
    )
    for open_end, factor in [(low <= floor, 1e-30), (high == np.inf, 1e30)]:
        for at, start in zip(size[open_end], estimate[open_end], strict=True):
            ax.add_artist(Line2D([at, at], [start, start * factor], color=color, linewidth=0.8))
    ends = size[[0, -1]]
    if fit := series.fit:
        ax.plot(ends, fit.constant * ends**fit.exponent, color=color, alpha=0.7)
    if theory := series.theory:
        ax.plot(ends, theory.constant * ends**theory.exponent, **_THEORY_STYLE)


def _label(series: Series) -> str:
    name = figure_text(series.name)
    if series.fit is None:
        return name or figure_text(series.output)
    digits = 4 if 0 < series.fit.margin < 0.001 else 3
    slope = f"slope {series.fit.exponent:.{digits}f} ± {series.fit.margin:.{digits}f}"
    if series.theory:
        slope += f" (theory {series.theory.exponent:.3g})"
    return "\n".join(filter(None, [name, slope.replace("-", "−")]))
