"""The figures of the bounds and of the certificate."""

import pandas as pd
from matplotlib.figure import Figure

from uproc.paper.figures.panels import THEORY, legend, name_of, points, series_of, size_axis


def bounds(figure: Figure, table: pd.DataFrame) -> None:
    """The mean of each bound beside the floor and the true quantile; and where `betting` misses."""
    figure.set_figheight(2.9)
    left, middle, right = figure.subplots(1, 3)
    for ax, setting in [(left, "uniform"), (middle, "three atoms")]:
        *methods, truth, floor = series_of(table, setting)
        for rows in methods:
            points(ax, rows, name_of(rows), linestyle="-")
        points(ax, truth, name_of(truth), color="0.15", marker=".", linestyle=":")
        label = r"floor, $2B\,\log(M/\delta)\,/\,n$"
        ax.plot(floor["n"], floor["estimate"], color="0.75", linewidth=3, label=label)
        size_axis(ax, truth["n"])
        ax.set(yscale="log", title=setting)
    middle.sharey(left)
    middle.tick_params(labelleft=False)
    left.set_ylabel("mean bound on the excess risk")
    handles = [*ax.containers, ax.lines[-1]]
    figure.legend(handles=handles, loc="outside upper center", ncols=4, columnspacing=1.2)

    for rows, color in zip(series_of(table, "rare point"), ["C4", "0.5"], strict=True):
        label = rows["series"].iloc[0].replace("delta", "δ")
        points(right, rows, label, x="mass", color=color)
    right.axhline(0.95, **THEORY)
    right.set(title="a rare far point", xlabel="its mass", ylabel="coverage of the betting bound")
    legend(right, "95%", above=False, loc="lower right", handletextpad=0.3)


def certificate(figure: Figure, table: pd.DataFrame) -> None:
    """The mean of each certificate as n grows, beside the paper's bound over all partitions."""
    figure.set_figheight(3.0)
    ax = figure.subplots()
    for rows in series_of(table, "growth"):
        points(ax, rows, name_of(rows).replace("cut at", "certificate of cut"), linestyle="-")
    ax.axhline(table["theory"].iloc[0], **THEORY)
    size_axis(ax, table["n"])
    ax.set(yscale="log", ylabel="mean bound on the excess risk")
    legend(ax, "true excess of cut 0.3", ncols=2)
