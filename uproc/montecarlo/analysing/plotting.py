"""The work of the methods of `Results` that draw: `plot`, `figure`, `qq` and `heatmap`."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser

from uproc.montecarlo.analysing.estimates import summarise
from uproc.montecarlo.analysing.laws import LawBySetting, quantile_pairs
from uproc.montecarlo.analysing.panels import (
    PlotOptions,
    axis_name,
    columns_of,
    is_log,
    level_texts,
    looks_of,
    panels_of,
    setting_names,
)
from uproc.montecarlo.analysing.rate_tables import fit_rates
from uproc.montecarlo.analysing.rates import FitOptions
from uproc.montecarlo.analysing.table import ReplicateTable
from uproc.montecarlo.design import SIZE
from uproc.report.charts import draw_heatmap, draw_quantiles
from uproc.report.figures import drawing_on, figure_text, style, text_width
from uproc.report.grid import draw_grid
from uproc.report.legends import add_legend, lay_out
from uproc.report.rounding import to_error
from uproc.report.series import Panel, draw_panel, drawn_on
from uproc.report.wording import BEND_ADVICE, BEND_NOTE, MATHEMATICS, Labels, bends

MAX_PANELS = 100
MAX_QQ_SETTINGS = 12
MAX_HEATMAP_LEVELS = 40
_LEAST_PANEL_INCHES = 1.35


def figure_labels(given: Mapping[Any, str] | None) -> Labels:
    """The option `labels`. A formula that matplotlib cannot set is refused before any drawing."""
    labels = Labels(given)
    for text in labels.texts.values():
        for formula in MATHEMATICS.findall(text):
            try:
                MathTextParser("path").parse(formula)
            except ValueError as error:
                raise ValueError(f"matplotlib cannot set the label {text!r}: {error}") from None
    return labels


def plot(
    table: ReplicateTable,
    outputs: list[str],
    options: PlotOptions,
    labels: Labels,
    legend: bool,
    ax: Axes | None,
) -> Axes:
    """Draw all the outputs on one pair of axes."""
    options.check(outputs)
    first = 0
    if isinstance(ax, Axes):
        drawn = drawn_on(ax)
        first = len([h for h in ax.get_legend_handles_labels()[0] if h not in drawn.guides])
    (panel,) = panels_of(table, outputs, options, [], labels, first=first).values()
    _warn(table, outputs, [] if legend else [panel])
    with drawing_on(ax) as axes:
        draw_panel(axes, panel)
        if legend:
            add_legend(axes)
        else:
            lay_out(axes.figure.figure)
    return axes


def figure(
    table: ReplicateTable,
    outputs: list[str],
    options: PlotOptions,
    labels: Labels,
    legend: bool,
    col: str | None,
    row: str | None,
    venue: str | float,
) -> Figure:
    """Draw a panel for each level of `row` and `col`. Either may be ``"output"``."""
    import matplotlib.pyplot as plt

    options.check(outputs)
    most_columns = min(int(text_width(venue) / _LEAST_PANEL_INCHES), 4)
    if (col is not None and col in (row, options.x)) or row == options.x:
        raise ValueError(f"col, row and x must differ, but are {col!r}, {row!r} and {options.x!r}")
    if len(outputs) > 1 and "output" not in (col, row, *table.factors):
        kinds = {
            (name in table.array_outputs, is_log(table, name, options.of(name))) for name in outputs
        }
        if col is None and (row is None or len(kinds) > 1):
            col = "output"
        elif row is None and len(kinds) > 1:
            row = "output"
    apart = "output" in (col, row) and "output" not in table.factors
    facets = [name for name in (row, col) if name is not None and not (apart and name == "output")]
    table.others(facets, "each of col and row")
    count = len(table.groups(facets)) * (len(outputs) if apart else 1)
    if count > MAX_PANELS:
        raise ValueError(f"that is {count:,} panels, above the limit of {MAX_PANELS}; use where=")
    panels = {}
    for together in [[name] for name in outputs] if apart else [outputs]:
        for levels, panel in panels_of(table, together, options, facets, labels).items():
            places = {None: ("", ""), "output": (together[0], "")}
            places |= dict(zip(facets, levels, strict=True))
            panels[places[row], places[col]] = panel
    _warn(table, outputs, [] if legend else list(panels.values()))
    with style(venue):
        drawn = plt.figure()
        draw_grid(drawn, _arranged(panels, most_columns if row is None else None), legend)
    return drawn


def _arranged(panels: dict[Any, Panel], most_columns: int | None) -> list[list[tuple[str, Panel]]]:
    """The titled panels by row and column, with empty ones where the study has no such setting.

    A panel's key has the level and the title of its row, and those of its column.
    """
    rows, columns = (dict.fromkeys(places) for places in zip(*panels, strict=True))
    empty = replace(next(iter(panels.values())), series=[])
    grid = [
        [(", ".join(filter(None, [i[1], j[1]])), panels.get((i, j), empty)) for j in columns]
        for i in rows
    ]
    if most_columns is None:
        return grid
    step = math.ceil(len(columns) / math.ceil(len(columns) / most_columns))
    return [grid[0][start : start + step] for start in range(0, len(columns), step)]


def qq(
    table: ReplicateTable, output: str, law: LawBySetting, labels: Labels, ax: Axes | None
) -> Axes:
    """Draw the quantiles of every setting against the law's."""
    if (count := len(table.groups(table.factors))) > MAX_QQ_SETTINGS:
        raise ValueError(
            f"that is {count:,} settings, above the limit of {MAX_QQ_SETTINGS}; use where="
        )
    settings, means, points = zip(*quantile_pairs(table, output, law), strict=True)
    quantity = figure_text(labels.get(output))
    if len(settings) > 1 and min(means) > 0:
        points = tuple(one / mean for one, mean in zip(points, means, strict=True))
        quantity += " / its predicted mean"
    names = [", ".join(map(" = ".join, parts)) for parts in setting_names(settings, labels)]
    _warn(table, [output], [])
    with drawing_on(ax) as axes:
        named = [name or "simulation" for name in names]
        draw_quantiles(axes, list(zip(named, looks_of(settings, 0), points, strict=True)), quantity)
    return axes


def heatmap(
    table: ReplicateTable, output: str, x: str, y: str, rate: bool, labels: Labels, ax: Axes | None
) -> Axes:
    """Draw the mean of an output, or its exponent in n, at each pair of levels of two factors."""
    if x == y or (rate and SIZE in (x, y)):
        raise ValueError(f"x and y must be two factors, and with rate=True neither can be {SIZE!r}")
    for factor in table.others([x, y], "each of x and y"):
        if table.frame[factor].nunique() > 1 and not (rate and factor == SIZE):
            raise ValueError(
                f"{factor!r} varies too; choose one level with where={{{factor!r}: ...}}"
            )
    columns, rows = (table.levels(factor) for factor in (x, y))
    if max(len(columns), len(rows)) > MAX_HEATMAP_LEVELS:
        raise ValueError(f"a heat map has at most {MAX_HEATMAP_LEVELS} levels a side; use where=")
    printed, groups = labels.get(output), table.groups([x, y])
    if rate:
        fits, notes = fit_rates(table, output, SIZE, FitOptions())
        cells = fits[["exponent", "low", "high", "lack_of_fit"]].to_numpy()
        found = [(value, (high - low) / 4, bends(p)) for value, low, high, p in cells]
        quantity = f"exponent of {figure_text(printed)} in {axis_name(SIZE, labels)}"
    else:
        values, notes = table.values(output), table.missing(output)
        samples = (values[at][~np.isnan(values[at])] for _, at in groups)
        means = (summarise(sample, boolean=False, quantile=None) for sample in samples)
        found = [(mean.estimate, mean.mcse, False) for mean in means]
        quantity = figure_text(labels.get(output, f"mean {output}"))
    grid = np.full((len(rows), len(columns)), np.nan)
    texts = np.full(grid.shape, "", dtype=object)
    for (setting, _), (value, error, bent) in zip(groups, found, strict=True):
        at = rows.index(setting[y]), columns.index(setting[x])
        text = "" if math.isnan(value) else str(to_error(value, error))
        grid[at], texts[at] = value, f"{text}†" if bent else text
    if not np.isfinite(grid).any():
        raise ValueError(f"no setting has a finite value of {output!r}")
    if any(bent for *_, bent in found):
        quantity += f"\n{BEND_NOTE}"
    for note in notes:
        warnings.warn(note, stacklevel=3)
    with drawing_on(ax) as axes:
        axes.set(xlabel=axis_name(x, labels), ylabel=axis_name(y, labels))
        sides = level_texts(columns, labels), level_texts(rows, labels)
        draw_heatmap(axes, grid, texts, *sides, quantity)
    return axes


def _warn(table: ReplicateTable, outputs: list[str], without_legend: list[Panel]) -> None:
    """Warn of missing replicates, and of bends that no legend will mention."""
    notes = [note for output in outputs for note in table.missing(columns_of(table, output)[0])]
    for one in (one for panel in without_legend for one in panel.series):
        if one.fit and one.fit.bends:
            notes.append(f"{one.name or one.output}: the curve bends; {BEND_ADVICE}")
    for note in notes:
        warnings.warn(note, stacklevel=4)
