"""The kinds of panel that the figures share."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

THEORY: dict[str, Any] = {"color": "0.15", "linestyle": (0, (4, 3)), "linewidth": 0.8}
_GUIDE: dict[str, Any] = {"color": "0.3", "linestyle": (0, (5, 1.2, 1, 1.2)), "linewidth": 0.8}
_ABOVE: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0}
_NAMES = {
    "paper": "the paper's",
    "rademacher": "Rademacher",
    "bernstein": "Bernstein",
    "upright": "upright lattice",
    "turned": "turned lattice",
}
_COLORS = [f"C{index}" for index in range(8)]
_MARKERS = "os^DvP"


def series_of(table: pd.DataFrame, panel: str) -> Iterator[pd.DataFrame]:
    """The rows of each series of a panel, in the table's order."""
    return (rows for _, rows in table[table["panel"] == panel].groupby("series", sort=False))


def name_of(rows: pd.DataFrame) -> str:
    """A series' name as a reader knows it, where the table has the name of an option."""
    name = str(rows["series"].iloc[0])
    return _NAMES.get(name, name)


def points(ax: Axes, rows: pd.DataFrame, label: str | None, *, x: str = "n", **style: Any) -> str:
    """Draw estimates with their 95% intervals in the next colour and marker; return the colour."""
    index, estimate = len(ax.containers), rows["estimate"]
    bars = np.maximum([estimate - rows["low"], rows["high"] - estimate], 0)
    style = {"color": f"C{index}", "marker": _MARKERS[index], "linestyle": "none"} | style
    ax.errorbar(rows[x], estimate, yerr=bars, elinewidth=0.8, label=label, zorder=3, **style)
    return str(style["color"])


def legend(ax: Axes, dashed: str | None = None, *, above: bool = True, **options: Any) -> None:
    """A legend of the series in the order drawn; `dashed` labels the lines of theory."""
    handles: list[Any] = [*ax.containers, *ax.lines]
    handles = [handle for handle in handles if not str(handle.get_label()).startswith("_")]
    handles += [Line2D([], [], label=dashed, **THEORY)] if dashed else []
    if above:
        options |= _ABOVE
    ax.legend(handles=handles, handlelength=1.5, labelspacing=0.3, **options)


def rate_panel(
    ax: Axes,
    table: pd.DataFrame,
    names: Sequence[str],
    ylabel: str,
    colors: Sequence[Any] = _COLORS,
    *,
    guides: bool = True,
    **options: Any,
) -> None:
    """Each rate: its estimates, and the fitted line with its exponent.

    A stated exponent with a stated constant is a dashed line of theory. Alone, it is a slope guide.
    """
    guided: dict[Fraction, list[pd.DataFrame]] = {}
    for index, (rows, name) in enumerate(zip(series_of(table, "rate"), names, strict=True)):
        first = rows.iloc[0]
        margin = first["exponent_high"] - first["exponent"]
        places = max(-math.floor(math.log10(margin / 3.55)), 0) if 0 < margin < math.inf else 3
        slope = f"slope {first['exponent']:.{places}f} ± {margin:.{places}f}"
        slope += "†" if first["lack_of_fit"] < 0.01 else ""
        stated = Fraction(first["stated_exponent"]).limit_denominator(20)
        ax.plot(rows["n"], rows["fitted"], color=colors[index], alpha=0.7)
        if rows["theory"].notna().any():
            ax.plot(rows["n"], rows["theory"], **THEORY)
            slope += f" ({stated})"
        elif guides:
            guided.setdefault(stated, []).append(rows)
        slope = slope.replace("-", "−")
        points(ax, rows, f"{name}: {slope}" if name else slope, color=colors[index])
    for index, (stated, series) in enumerate(guided.items()):
        _slope_guide(ax, pd.concat(series), stated, above=index == 0)
    rates = table[table["panel"] == "rate"]
    size_axis(ax, rates["n"].sort_values())
    ax.set(yscale="log", ylabel=ylabel)
    if (rates["lack_of_fit"] < 0.01).any():
        ax.plot([], [], " ", label="† bends: an average slope")
    legend(
        ax, "theory (its slope in brackets)" if rates["theory"].notna().any() else None, **options
    )


def _slope_guide(ax: Axes, rows: pd.DataFrame, exponent: Fraction, above: bool) -> None:
    """A short named line, above the right end of falling estimates or below their left end."""
    x, slope = np.log(rows["n"]), float(exponent)
    ends = x.min() + np.ptp(x) * np.array([0.5, 0.85] if above else [0.15, 0.5])
    lines = [(np.log(one["n"]), np.log(one["fitted"])) for _, one in rows.groupby("series")]
    offsets = np.array([np.interp(ends, *line) - slope * ends for line in lines])
    gap = 0.13 * max(np.ptp(np.log(ax.dataLim.intervaly)), abs(slope) * np.ptp(x))
    heights = slope * ends + (offsets.max() + gap if above else offsets.min() - gap)
    ax.plot(np.exp(ends), np.exp(heights), label="slope guide" if above else None, **_GUIDE)
    ax.annotate(
        str(exponent).replace("-", "−"),
        (np.exp(ends.mean()), np.exp(heights.mean())),
        (2, 2) if above else (-2, -2),
        textcoords="offset points",
        ha="left" if above else "right",
        va="bottom" if above else "top",
        color="0.3",
        fontsize=8,
    )


def size_axis(ax: Axes, sizes: "pd.Series[Any]") -> None:
    """A logarithmic x axis, with ticks at the sizes themselves."""
    ticks = sizes.unique()[:: 1 if sizes.nunique() < 7 else 2]
    ax.set(xscale="log", xlabel="sample size $n$")
    ax.set_xticks(ticks, [f"{n:.0f}" for n in ticks])
    ax.set_xticks(sizes.unique(), [], minor=True)


def constant_panel(ax: Axes, table: pd.DataFrame, colors: Sequence[Any] = _COLORS) -> None:
    """Each estimate over its theoretical value, with the band that a constant must lie in."""
    series = list(series_of(table, "rate"))
    for index, rows in enumerate(series):
        ratios = rows[["estimate", "low", "high"]].div(rows["theory"], axis=0)
        shift = 1.1 ** (index - (len(series) - 1) / 2)  # So that error bars do not overlap.
        points(ax, ratios.assign(n=rows["n"] * shift), None, color=colors[index])
    band = ax.axhspan(0.9, 1.1, color="0.93", zorder=0, label="within 10% of theory")
    ax.axhline(1, **THEORY)
    size_axis(ax, rows["n"])
    ax.set_ylabel("simulation / theory")
    ax.legend(handles=[band], handlelength=1.5, **_ABOVE)


def quantile_panel(ax: Axes, table: pd.DataFrame, scale: float = 1) -> None:
    """A Q-Q plot of simulated against theoretical quantiles, both times `scale`."""
    [rows] = series_of(table, "quantiles")
    rows = rows.assign(
        **{each: rows[each] * scale for each in ["theory", "estimate", "low", "high"]}
    )
    points(ax, rows, "simulation, from 1% to 99%", x="theory")
    ax.plot(rows["theory"], rows["theory"], **THEORY)
    legend(ax, "equal to theory")


def variance_panel(ax: Axes, table: pd.DataFrame, x: str, first_term: str) -> None:
    """A simulated variance, its formula, and the formula's leading term."""
    [rows] = series_of(table, "variance")
    points(ax, rows, "simulation", x=x)
    ax.plot(rows[x], rows["theory"], **THEORY)
    ax.plot(rows[x], rows["first_term"], color="0.5", linestyle=":", label=first_term)
    size_axis(ax, rows[x])
    ax.set_yscale("log")
    legend(ax, "exact formula")
