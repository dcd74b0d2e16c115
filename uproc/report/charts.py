"""Two figures of a study that are not estimates against a size: a Q-Q plot and a heat map."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.patches import Patch

from uproc._checks import Floats
from uproc.report.axes import THEORY_STYLE, log_ticks, name_ticks
from uproc.report.legends import TIGHT, lay_out


def draw_quantiles(
    ax: Axes, settings: list[tuple[str, dict[str, Any], pd.DataFrame]], quantity: str
) -> None:
    """Each setting has a name, a look, and the columns predicted, observed, low and high."""
    for name, look, points in settings:
        x, color = points["predicted"], look["color"]
        ax.plot(x, points["observed"], label=name, **look | {"linestyle": "none", "markersize": 3})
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
    width, height = ax.bbox.size * 72 / ax.figure.dpi / values.shape[::-1]  # Of a cell, in points.
    size = min(8, 1.6 * width / max(len(text) for text in texts.flat), 0.8 * height)
    for (i, j), text in np.ndenumerate(texts):
        dark = np.isfinite(values[i, j]) and mesh.norm(values[i, j]) < 0.55
        color = "white" if dark else "black"
        ax.text(j, i, text, ha="center", va="center", fontsize=size, color=color, in_layout=False)
