"""The kinds of panel that the figures share."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter

FALSE_RATE = "the false rate (in brackets)"
THEORY: dict[str, Any] = {"color": "0.15", "linestyle": (0, (4, 3)), "linewidth": 0.8}
_MARKERS = "os^DvP"


def series_of(table: pd.DataFrame, panel: str) -> Iterator[pd.DataFrame]:
    """The rows of each series of a panel, in the table's order."""
    return (rows for _, rows in table[table["panel"] == panel].groupby("series", sort=False))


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
    options |= {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0} if above else {}
    ax.legend(handles=handles, handlelength=1.5, labelspacing=0.3, **options)


def rate_panel(
    ax: Axes, table: pd.DataFrame, names: Sequence[str], ylabel: str, **options: Any
) -> None:
    """Each rate: its estimates, the fitted line with its exponent, and theory as a dashed line."""
    for rows, name in zip(series_of(table, "rate"), names, strict=True):
        first = rows.iloc[0]
        margin = first["exponent_high"] - first["exponent"]
        stated = Fraction(first["stated_exponent"]).limit_denominator(20)
        slope = f"slope {first['exponent']:.3f} ± {margin:.3f} ({stated})".replace("-", "−")
        slope += "†" * bool(first["lack_of_fit"] < 0.01)
        color = points(ax, rows, f"{name}: {slope}" if name else slope)
        ax.plot(rows["n"], rows["fitted"], color=color, alpha=0.7)
        ax.plot(rows["n"], rows["theory"], **THEORY)
    size_axis(ax, table.loc[table["panel"] == "rate", "n"].sort_values())
    log_axis(ax, ylabel)
    dashed = options.pop("dashed", "theory (slope in brackets)")
    if (table["lack_of_fit"] < 0.01).any():
        dashed += "\n† bends: see correction= and local=True"
    legend(ax, dashed, **options)


def size_axis(ax: Axes, sizes: "pd.Series[Any]") -> None:
    """A logarithmic x axis, with ticks at the sizes themselves."""
    ticks = sizes.unique()[:: 1 if sizes.nunique() < 7 else 2]
    ax.set(xscale="log", xlabel="sample size $n$")
    ax.set_xticks(ticks, [f"{n:.0f}" for n in ticks])
    ax.set_xticks(sizes.unique(), [], minor=True)


def log_axis(ax: Axes, label: str) -> None:
    """A logarithmic y axis. One that spans few decades gets more labels, as plain numbers."""
    ax.set(yscale="log", ylabel=label)
    ax.yaxis.set_minor_formatter(NullFormatter())
    low, high = ax.get_ylim()
    if high < 100 * low and low > 1e-4:
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.yaxis.set_major_formatter("{x:g}")


def constant_panel(ax: Axes, table: pd.DataFrame) -> None:
    """Each estimate over its theoretical value, with the band that a constant must lie in."""
    series = list(series_of(table, "rate"))
    for index, rows in enumerate(series):
        ratios = rows[["estimate", "low", "high"]].div(rows["theory"], axis=0)
        shift = 1.1 ** (index - (len(series) - 1) / 2)  # So that error bars do not overlap.
        points(ax, ratios.assign(n=rows["n"] * shift), None)
    ax.axhspan(0.9, 1.1, color="0.93", zorder=0)
    ax.axhline(1, **THEORY)
    size_axis(ax, rows["n"])
    ax.set_ylabel("simulation / theory")


def variance_panel(ax: Axes, table: pd.DataFrame, x: str, first_term: str) -> None:
    """A simulated variance, its formula, and the formula's leading term."""
    [rows] = series_of(table, "variance")
    points(ax, rows, "simulation", x=x)
    ax.plot(rows[x], rows["theory"], **THEORY)
    ax.plot(rows[x], rows["first_term"], color="0.5", linestyle=":", label=first_term)
    size_axis(ax, rows[x])
    ax.set_yscale("log")
    legend(ax, "exact formula")
