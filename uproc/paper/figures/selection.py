"""Figures of model selection."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from uproc.paper.figures.panels import legend, name_of, points, series_of, size_axis


def _shares(ax: Axes, table: pd.DataFrame, panel: str, ylabel: str) -> None:
    for index, rows in enumerate(series_of(table, panel)):
        shifted = rows.assign(n=rows["n"] * 1.05**index)  # So that points do not overlap.
        points(ax, shifted, name_of(rows), linestyle=":")
    size_axis(ax, rows["n"])
    ax.set(ylim=(-0.05, 1.05), ylabel=ylabel)
    legend(ax)


def number_of_cells(figure: Figure, table: pd.DataFrame) -> None:
    """The mean criterion, and how often each penalty picks three cells."""
    left, right = figure.subplots(1, 2)
    for rows in series_of(table, "selection"):
        points(left, rows, rows["series"].iloc[0], x="cells", linestyle="-")
    left.set(xticks=rows["cells"], xlabel="number of cells $K$")
    left.set_ylabel(f"mean at $n = {rows['n'].iloc[0]}$")
    [winner] = series_of(table, "winner")
    points(left, winner, "winner's true risk", x="cells", color="0.15", marker="x", markersize=6)
    legend(left, ncols=2, columnspacing=1)
    _shares(right, table, "three picked", "probability of picking $K = 3$")


def geometry(figure: Figure, table: pd.DataFrame) -> None:
    """The best cells of each family on the turned lattice, and how often half-planes win."""
    *maps, right = figure.subplots(1, 3, width_ratios=[1, 1, 1.3])
    figure.set_figheight(2.4)
    maps[1].sharey(maps[0])
    for ax, rows in zip(maps, series_of(table, "turned"), strict=True):
        for (_, cell), color, marker in zip(rows.groupby("cell"), ["C2", "C3"], "os", strict=True):
            ax.plot(cell["x"], cell["y"], marker, color=color, markersize=3)
        title = f"best of {rows['series'].iloc[0]}\n$W = {rows['risk'].iloc[0]:.4f}$"
        ax.set(aspect="equal", title=title, xlabel="$x_1$")
    maps[0].set_ylabel("$x_2$")
    maps[1].tick_params(labelleft=False)
    _shares(right, table, "half-planes picked", "share won by half-planes")


def covertype(figure: Figure, table: pd.DataFrame) -> None:
    """Our scatters and agreements beside the published ones."""
    left, right = figure.subplots(1, 2, width_ratios=[1.6, 1])
    ours, paper = series_of(table, "scatter")
    for column, name, color in [("criterion", "criterion", "C1"), ("estimate", "scatter", "C0")]:
        left.plot(ours["cells"], ours[column], ".-", color=color, label=f"{name}, ours")
    for column, label in [("criterion", "paper"), ("estimate", None)]:
        left.plot(paper["cells"], paper[column], "kx", markeredgewidth=0.7, label=label)
    best = ours.nsmallest(1, "criterion")
    left.plot(best["cells"], best["criterion"], "ko", fillstyle="none", ms=9, label="selected")
    left.set(xticks=[1, 5, 10, 15, 20], xlabel="number of cells $K$", ylabel="mean dissimilarity")
    legend(left, above=False, ncols=2)
    rows = table[table["panel"] == "agreement"]
    places = np.arange(len(rows))
    points(right, rows.assign(place=places - 0.08), "ours", x="place")
    right.plot(places + 0.08, rows["paper"], "kx", markeredgewidth=0.7, label="paper")
    right.set_xticks(places, ["5000\nrandom pairs", "100\nrandom rows"])
    right.set(xlim=(-0.5, 1.5), ylim=(0, 1.05), ylabel="agreement with all pairs")
    legend(right, above=False, loc="lower left", frameon=True)
