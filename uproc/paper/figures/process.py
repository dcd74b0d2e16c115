"""Figures of the U-process and its complexities."""

import pandas as pd
from matplotlib.figure import Figure

from uproc.paper.figures.panels import (
    legend,
    points,
    quantile_panel,
    rate_panel,
    series_of,
    size_axis,
    variance_panel,
)


def u_process(figure: Figure, table: pd.DataFrame) -> None:
    """Sample paths, and the rate of their supremum."""
    left, right = figure.subplots(1, 2)
    for color, (n, paths) in enumerate(table[table["panel"] == "paths"].groupby("n"), 1):
        for index, rows in enumerate(series_of(paths, "paths")):
            label = None if index else f"$n = {n}$"
            left.plot(rows["cut"], rows["estimate"], color=f"C{color}", linewidth=0.6, label=label)
    left.axhline(0, color="0.15", linewidth=0.5)
    left.set(xlabel="position of the cut", ylabel="$W_n - W$")
    legend(left)
    rate_panel(right, table, [""], r"$\mathrm{E}\,\sup\,|W_n - W|$")


def rademacher(figure: Figure, table: pd.DataFrame) -> None:
    """Both complexities, and the bound that R gives."""
    left, right = figure.subplots(1, 2, sharey=True)
    rate_panel(left, table, [r"$\mathrm{E}\,A$", r"$\mathrm{E}\,R$"], "complexity or deviation")
    names = [r"$2\,\mathrm{E}\,R$", r"$\mathrm{E}\,\sup\,(W - W_n)$"]
    for rows, name, color in zip(series_of(table, "inequality"), names, ["C3", "C2"], strict=True):
        points(right, rows, name, color=color, linestyle=":")
    size_axis(right, rows["n"])
    legend(right)


def unrestricted(figure: Figure, table: pd.DataFrame) -> None:
    """R over all partitions, beside R over intervals."""
    figure.set_figheight(2.9)
    ax = figure.subplots()
    rate_panel(ax, table, ["all partitions"], r"$\mathrm{E}\,R$")
    [rows] = series_of(table, "beside")
    points(ax, rows, "two intervals", linestyle=":")
    legend(ax, ncols=3)


def hoeffding(figure: Figure, table: pd.DataFrame) -> None:
    """The rates of the two parts, the variance, and the remainder's limit law."""
    figure.set_figheight(4.9)
    axes = figure.subplot_mosaic("aa;bc")
    label = r"$\mathrm{E}\,\sup\,|\,\mathrm{part}\,|$"
    rate_panel(axes["a"], table, ["linear", "remainder"], label, ncols=2)
    variance_panel(axes["b"], table, "n", r"linear part alone, $4\zeta_1/n$")
    axes["b"].set_ylabel(r"$\mathrm{Var}\,W_n$ at the middle cut")
    quantile_panel(axes["c"], table)
    axes["c"].set(xlabel="quantile of the limit law", ylabel=r"quantile of $n\;\times$ remainder")
