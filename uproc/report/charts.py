"""Figures that are not curves against a size: a forest plot, a Q-Q plot and a heat map."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.patches import Patch

from uproc._checks import Floats
from uproc.report.axes import THEORY_STYLE, log_ticks, name_ticks
from uproc.report.figures import COLORS, drawing_on, figure_text
from uproc.report.legends import TIGHT, lay_out

_ROW_HEIGHT = 0.22  # Inches.


def plot_intervals(
    table: pd.DataFrame, xlabel: str, ax: Axes | None, line: float | None = None
) -> Axes:
    """A line for each row's `name`, `value`, `low` and `high`, coloured by its `group`."""
    own_figure, table = ax is None, table.reset_index(drop=True)
    with drawing_on(ax) as ax:
        for index, (group, rows) in enumerate(table.groupby("group", sort=False)):
            bars = np.array([rows["value"] - rows["low"], rows["high"] - rows["value"]])
            color, marker = [(COLORS[0], "o"), ("0.5", "s")][index]
            ax.errorbar(rows["value"], rows.index, xerr=bars, fmt=marker, color=color, label=group)
        if line is not None:
            ax.axvline(line, color="0.15", linewidth=0.5, zorder=1)
        ax.set_yticks(table.index, [figure_text(str(name)[:40]) for name in table["name"]])
        ax.set(xlabel=xlabel, ylim=(len(table) - 0.5, -0.5))
        if table["group"].any():
            ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)
        if own_figure:
            ax.figure.figure.set_figheight(min(1 + _ROW_HEIGHT * len(table), 30))
    return ax


def draw_quantiles(
    ax: Axes, settings: list[tuple[str, dict[str, Any], pd.DataFrame]], quantity: str
) -> None:
    """Each setting has a name, a look, and the columns predicted, observed, low and high."""
    for name, look, points in settings:
        x, color = points["predicted"], look["color"]
        ax.plot(x, points["observed"], look["marker"], color=color, markersize=3, label=name)
        opacity = 0.25 / len(settings) ** 0.5
        ax.fill_between(x, points["low"], points["high"], color=color, alpha=opacity, lw=0)
    predicted = np.concatenate([points["predicted"] for *_, points in settings])
    ends = [predicted.min(), predicted.max()]
    ax.plot(ends, ends, color="0.15", label="theory", **THEORY_STYLE)
    band = Patch(color="0.5", alpha=0.25, lw=0, label="pointwise 95% band")
    handles = [*ax.get_legend_handles_labels()[0], band]
    ax.legend(handles=handles, loc="upper left", **TIGHT | {"borderaxespad": 0.4})
    ax.set(xlabel=f"predicted quantile of\n{quantity}", ylabel="simulated quantile")
    lay_out(ax.figure.figure)


def draw_heatmap(
    ax: Axes, values: Floats, texts: Any, columns: list[str], rows: list[str], quantity: str
) -> None:
    """Colour a cell for each finite value, and write its text in it. The first row is lowest."""
    finite = np.ma.masked_invalid(values)
    wide = finite.min() > 0 and finite.max() > 30 * finite.min()
    edges = (np.arange(len(names) + 1) - 0.5 for names in (columns, rows))
    mesh = ax.pcolormesh(*edges, finite, norm=LogNorm() if wide else Normalize(), cmap="viridis")
    log_ticks(ax.figure.colorbar(mesh, ax=ax, label=quantity).ax, "y")
    name_ticks(ax, columns)
    ax.set_yticks(range(len(rows)), rows)
    ax.tick_params(length=0)
    lay_out(ax.figure.figure)
    points = 72 / ax.figure.dpi
    width, height = points * ax.bbox.width / len(columns), points * ax.bbox.height / len(rows)
    size = min(8, 1.6 * width / max(len(text) for text in texts.flat), 0.8 * height)
    dark = np.ma.filled(np.ma.masked_array(mesh.norm(finite)) < 0.55, False)
    for (i, j), text in np.ndenumerate(texts):
        color = "white" if dark[i, j] else "black"
        ax.text(j, i, text, ha="center", va="center", fontsize=size, color=color, in_layout=False)
