"""Figures of the excess risk."""

from functools import partial

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from uproc.paper.figures.panels import (
    constant_panel,
    rate_panel,
    series_of,
    variance_panel,
)

EXCESS = "mean excess risk"


def _with_constants(figure: Figure, table: pd.DataFrame, names: list[str]) -> None:
    """Rates on the left, and their ratios to theory on the right."""
    left, right = figure.subplots(1, 2)
    rate_panel(left, table, names, EXCESS)
    constant_panel(right, table)


slow_rate = partial(_with_constants, names=["three atoms"])
plane = partial(_with_constants, names=["rectangle"])
k_means = partial(_with_constants, names=["two means"])


def fast_rates(figure: Figure, table: pd.DataFrame) -> None:
    """The four rates and their constants."""
    figure.set_figheight(3.2)
    alphas = [rows["series"].iloc[0].split()[-1] for rows in series_of(table, "rate")]
    names = [rf"$\alpha = {alpha}$" for alpha in alphas]
    ordered = list(mpl.colormaps["viridis"](np.linspace(0, 0.85, len(names))))
    left, right = figure.subplots(1, 2)
    rate_panel(left, table, names, EXCESS, ordered)
    constant_panel(right, table, ordered)


def half_sample(figure: Figure, table: pd.DataFrame) -> None:
    """The excess risk on the half-sample pairs, and on all pairs."""
    figure.set_figheight(2.9)
    rate_panel(figure.subplots(), table, ["half-sample pairs", "all pairs"], EXCESS, ncols=2)


def controls(figure: Figure, table: pd.DataFrame) -> None:
    """Two quantities of order 1/n, beside the false rate 1/√n."""
    figure.set_figheight(2.9)
    names = ["excess risk", r"$\sup\,|\,\mathrm{remainder}\,|$"]
    rate_panel(figure.subplots(), table, names, "mean over samples", ncols=2)


def incomplete(figure: Figure, table: pd.DataFrame) -> None:
    """The variance against the number of pairs, and the two rates."""
    left, right = figure.subplots(1, 2)
    variance_panel(left, table, "pairs", r"all pairs, $\mathrm{Var}\,W_n$")
    left.set(xlabel=f"random pairs $N$, of {table['n'].iloc[0]} points", ylabel="variance")
    rate_panel(right, table, ["$N = n$", "$N = n^{1.5}$"], EXCESS)
