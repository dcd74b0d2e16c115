"""The figures of the choice of a model: by a penalty, and by stability."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from uproc.report.axes import name_ticks
from uproc.report.figures import COLORS, MARKERS, drawing_on, figure_text

_CURVES = ["scatter", "penalty", "criterion"]
_DASHES = ["-", "--", ":", "-."]


def plot_selection(table: pd.DataFrame, winner: int, ax: Axes | None) -> Axes:
    """Curves against the number of cells, a set for each geometry; else a place for each family."""
    geometry = table["family"].str.partition("(")[0]
    by_cells = (
        table["cells"].nunique() > 1
        and not table.assign(g=geometry).duplicated(["g", "cells"]).any()
    )
    table = table.assign(x=table["cells"] if by_cells else range(len(table)))
    groups = (
        list(table.sort_values("x").groupby(geometry, sort=False)) if by_cells else [("", table)]
    )
    with drawing_on(ax) as ax:
        for curve, color, marker in zip(_CURVES, COLORS, MARKERS, strict=False):
            for index, (_, rows) in enumerate(groups):
                dashes = _DASHES[index % len(_DASHES)] if by_cells else "none"
                label = None if index else curve
                ax.plot(rows["x"], rows[curve], color=color, marker=marker, ls=dashes, label=label)
        for index, (name, _) in enumerate(groups if len(groups) > 1 else []):
            ax.plot([], [], color="0.4", ls=_DASHES[index % len(_DASHES)], label=figure_text(name))
        best = table.iloc[winner]
        ax.plot(best["x"], best["criterion"], "ko", fillstyle="none", ms=10, label="selected")
        if by_cells:
            ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        else:
            name_ticks(ax, [figure_text(name[:40]) for name in table["family"]])
        ax.set(xlabel="number of cells" if by_cells else "family", ylabel="mean dissimilarity")
        ax.legend(ncols=2)
    return ax


def plot_strengths(table: pd.DataFrame, stable: int, threshold: float, ax: Axes | None) -> Axes:
    """The prediction strength against the number of cells, with the stable one ringed."""
    with drawing_on(ax) as ax:
        bars = 2 * table["stderr"]
        ax.errorbar(table["cells"], table["strength"], bars, color=COLORS[0], marker="o")
        ax.axhline(threshold, color="0.3", linewidth=0.7, linestyle="--", label="threshold")
        best = table[table["cells"] == stable]
        ax.plot(best["cells"], best["strength"], "ko", fillstyle="none", ms=10, label="stable")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.set(xlabel="number of cells", ylabel="prediction strength", ylim=(-0.03, 1.06))
        ax.legend(loc="lower left")
    return ax
