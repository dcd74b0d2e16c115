"""The work of `Results.plot` and `Results.figure`: which panels there are, and where."""

import math
import warnings
from dataclasses import replace

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from uproc.montecarlo.analysing.panels import PlotOptions, columns_of, is_log, panels_of
from uproc.montecarlo.analysing.table import ReplicateTable
from uproc.report.bends import BEND_ADVICE
from uproc.report.figures import drawing_on, style
from uproc.report.grid import draw_grid
from uproc.report.legends import add_legend, lay_out
from uproc.report.series import Panel, draw_panel

MAX_PANELS = 100
_MOST_COLUMNS = 4


def plot(
    table: ReplicateTable, outputs: list[str], options: PlotOptions, legend: bool, ax: Axes | None
) -> Axes:
    """Draw all the outputs on one pair of axes."""
    options.check(outputs)
    (panel,) = panels_of(table, outputs, options, []).values()
    _warn(table, outputs, [] if legend else [panel])
    with drawing_on(ax) as axes:
        drawn = len(axes.get_legend_handles_labels()[0])
        if drawn and len(outputs) == 1:
            panel = replace(panel, series=[one.named(one.output) for one in panel.series])
        draw_panel(axes, panel, range(drawn, drawn + len(panel.series)))
        if legend:
            add_legend(axes)
        else:
            lay_out(axes.figure.figure)
    return axes


def figure(
    table: ReplicateTable,
    outputs: list[str],
    options: PlotOptions,
    legend: bool,
    col: str | None,
    row: str | None,
    venue: str,
) -> Figure:
    """Draw a panel for each level of `row` and `col`. Either may be ``"output"``."""
    import matplotlib.pyplot as plt

    options.check(outputs)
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
        for levels, panel in panels_of(table, together, options, facets).items():
            titles = {None: "", "output": ""} | dict(zip(facets, levels, strict=True))
            places = titles | ({"output": together[0]} if apart else {})
            panels[places[row], places[col]] = (
                ", ".join(filter(None, [titles[row], titles[col]])),
                panel,
            )
    _warn(table, outputs, [] if legend else [panel for _, panel in panels.values()])
    with style(venue):
        drawn = plt.figure()
        draw_grid(drawn, _arranged(panels, wrap=row is None), legend)
    return drawn


def _arranged(
    panels: dict[tuple[str, str], tuple[str, Panel]], wrap: bool
) -> list[list[tuple[str, Panel]]]:
    """The panels by row and column, with empty ones where the study has no such setting."""
    ordered = list(panels.values())
    if wrap:
        step = math.ceil(len(ordered) / math.ceil(len(ordered) / _MOST_COLUMNS))
        return [ordered[start : start + step] for start in range(0, len(ordered), step)]
    rows, columns = (dict.fromkeys(places) for places in zip(*panels, strict=True))
    empty = replace(ordered[0][1], series=[])
    return [[panels.get((i, j), (f"{i}, {j}", empty)) for j in columns] for i in rows]


def _warn(table: ReplicateTable, outputs: list[str], unlabelled: list[Panel]) -> None:
    """Of missing replicates, and of bends that no legend will mention."""
    notes = [note for output in outputs for note in table.missing(columns_of(table, output)[0])]
    for one in (one for panel in unlabelled for one in panel.series):
        if one.fit and one.fit.bends:
            notes.append(f"{one.named(one.output).name}: the curve bends; {BEND_ADVICE}")
    for note in notes:
        warnings.warn(note, stacklevel=4)
