"""Figures of the constants of the excess risk, and of its laws of two terms."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from uproc.paper.figures.panels import (
    THEORY,
    legend,
    points,
    quantile_panel,
    rate_panel,
    series_of,
    size_axis,
)
from uproc.paper.figures.rates import EXCESS


def mixture(figure: Figure, table: pd.DataFrame) -> None:
    """One fit, and the rate."""
    left, right = figure.subplots(1, 2, width_ratios=[1, 1.25])
    [sample] = series_of(table, "sample")
    for (_, rows), color in zip(sample.groupby("cell"), ["C1", "C2", "C3"], strict=False):
        left.plot(rows["x"], rows["y"], ".", color=color, markersize=2.5)
    left.set(aspect="equal", xlabel="$x_1$", ylabel="$x_2$")
    left.set_title(f"three Voronoi cells, $n = {len(sample)}$")
    [rows] = series_of(table, "law")
    right.plot(rows["n"], rows["theory"], label="predicted law", **THEORY)
    rate_panel(right, table, [""], EXCESS, guides=False)


def predicted(figure: Figure, table: pd.DataFrame) -> None:
    """The law with both its terms, and its quantiles at the largest size."""
    figure.set_figheight(3.0)
    left, right = figure.subplots(1, 2)
    [rows] = series_of(table, "law")
    points(left, rows, "simulation")
    left.plot(rows["n"], rows["theory"], label="predicted law", **THEORY)
    left.plot(rows["n"], rows["first_term"], ":", color="C1", label="its $1/n$ term")
    rough = rows["theory"] - rows["first_term"]
    left.plot(rows["n"], rough, "-.", color="C2", label="its $n^{-2/3}$ term")
    size_axis(left, rows["n"])
    left.set(yscale="log", ylabel=EXCESS)
    legend(left, ncols=2)
    n = rows["n"].max()
    quantile_panel(right, table, scale=n)
    right.set_xlabel(rf"predicted quantile of $n\;\times$ excess, $n = {n:.0f}$")
    right.set_ylabel("simulated quantile")


def cells(figure: Figure, table: pd.DataFrame) -> None:
    """The constant against the number of cells."""
    ax = figure.subplots()
    simulated, theory = series_of(table, "cells")
    points(ax, simulated, f"simulation at $n = {simulated['n'].iloc[0]:.0f}$", x="cells")
    ax.plot(theory["cells"], theory["estimate"], **THEORY)
    ax.set(xlabel="number of cells $K$", ylabel=r"$n\;\times$ mean excess risk", ylim=(0, 0.11))
    legend(ax, r"theory: $(K-1)(K+4)\,/\,18K^2$", above=False, loc="lower right")


def _laws(ax: Axes, table: pd.DataFrame, names: list[str], scaled: bool) -> None:
    """Estimates on their formulas; if `scaled`, times n, so that 1/n is level."""
    for rows, name in zip(series_of(table, "law"), names, strict=True):
        heights = ["estimate", "low", "high", "theory", "first_term"]
        rows = rows.assign(**{each: rows[each] * rows["n"] ** scaled for each in heights})
        color = points(ax, rows, name)
        ax.plot(rows["n"], rows["theory"], **THEORY)
        if rows["first_term"].any() and not np.allclose(rows["first_term"], rows["theory"]):
            ax.plot(
                rows["n"], rows["first_term"], ":", color=color, label=f"{name}: $1/n$ term alone"
            )
    size_axis(ax, table["n"].sort_values())


def misaligned(figure: Figure, table: pd.DataFrame) -> None:
    """Each Gaussian with its best split and its best partition, and what the gap costs."""
    figure.set_figheight(2.7)
    axes = figure.subplot_mosaic("aL;bL", width_ratios=[1, 2.3])
    for name, r, color in [("a", 0, "C0"), ("b", 0.5, "C1")]:
        _gaussian(axes[name], r, color)
    axes["b"].legend(loc="upper center", bbox_to_anchor=(0.5, 0), handlelength=1.5)
    _laws(axes["L"], table, ["aligned, $r = 0$", "tilted, $r = 1/2$"], scaled=True)
    axes["L"].set(ylabel=r"$n\;\times$ mean excess risk", ylim=(0, None))
    legend(axes["L"], "theory, with both terms", above=False, loc="upper left")


def _gaussian(ax: Axes, r: float, color: str) -> None:
    variances, directions = np.linalg.eigh([[1, r], [r, 0.5]])
    x, y = directions[:, -1]
    for reach in (2, 4):
        width, height = reach * np.sqrt(variances[::-1])
        angle = float(np.degrees(np.arctan2(y, x)))
        ax.add_patch(Ellipse((0, 0), width, height, angle=angle, color=color, alpha=0.25, lw=0))
    ax.plot([0, 0], [-1.6, 1.6], color="0.15", linewidth=0.9, label="best split")
    ax.plot([1.6 * y, -1.6 * y], [-1.6 * x, 1.6 * x], "--", color=color, label="best partition")
    ax.set(aspect="equal", xlim=(-2.3, 2.3), ylim=(-1.7, 1.7))
    ax.set_axis_off()


def ranking(figure: Figure, table: pd.DataFrame) -> None:
    """The excess risk on all pairs, and on the half-sample pairs."""
    figure.set_figheight(2.9)
    ax = figure.subplots()
    _laws(ax, table, ["all pairs", "half-sample pairs"], scaled=False)
    ax.set(yscale="log", ylabel="mean excess ranking risk")
    legend(ax, "theory", above=False, loc="upper right")
