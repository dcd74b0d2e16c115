"""The figure of estimates with their intervals: a forest plot."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from uproc.report.figures import COLORS, drawing_on, figure_text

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
