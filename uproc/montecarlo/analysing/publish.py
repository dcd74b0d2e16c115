"""The report on a saved run: tables, figures and one page."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from uproc.montecarlo.analysing.panels import PlotOptions, panels_of
from uproc.montecarlo.analysing.readable import Fits, estimates_table, fit_outputs, rates_table
from uproc.montecarlo.analysing.results import results_of
from uproc.montecarlo.analysing.table import ReplicateTable
from uproc.montecarlo.design import SIZE, setting_text
from uproc.montecarlo.storing.status import Status, status_of
from uproc.montecarlo.storing.store import Folder
from uproc.report.charts import plot_intervals
from uproc.report.figures import figure_text, save_figure, style
from uproc.report.latex import number_columns, tabular
from uproc.report.legends import add_legend
from uproc.report.pages import write_page
from uproc.report.series import draw_panel
from uproc.report.tables import write_csv
from uproc.report.wording import Labels

_COLUMNS_A_TABLE = 4  # Of factors and outputs: what fits the width of a paper.
_ROWS_A_TABLE = 40  # A tabular cannot break across pages.
_CURVES_A_FIGURE, _SETTINGS_A_FIGURE, _FIGURES_AN_OUTPUT = 6, 30, 10
_ROWS_ON_THE_PAGE = 2000


def publish(folder: Folder, venue: str | float) -> tuple[Path, Status, Fits]:
    """Write the report into the folder's ``report/``, and give its page and what it says."""
    manifest = folder.manifest()
    stored = folder.replicates(manifest)
    results, status = results_of(stored, manifest), status_of(stored, manifest)
    if results.frame.empty:
        raise ValueError(f"{folder.name} holds no replicates yet; run the study first")
    table, out, summary = results.replicate_table, folder.path / "report", results.summary()
    outputs = table.scalar_outputs()
    fits = fit_outputs(results, [name for name in outputs if not table.is_event(name)])
    with style(venue), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*axes cannot show")  # The tables show those estimates.
        figures = _figures(table, summary, out / "figures")
    write_csv(results.frame, out / "replicates.csv")
    write_csv(summary, out / "summary.csv")
    step = max(_COLUMNS_A_TABLE - len(table.factors), 1)
    estimates = [
        estimates_table(results, summary, outputs[start : start + step])
        for start in range(0, len(outputs), step)
    ]
    _write_latex(estimates, "Means, with Monte Carlo standard errors.", out / "summary.tex")
    rates = local = None
    if not fits.rates.empty:
        write_csv(fits.rates, out / "rates.csv")
        write_csv(fits.local, out / "local_rates.csv")
        rates, local = rates_table(fits.rates), rates_table(fits.local)
        _write_latex([rates], "Exponents in n, with 95% intervals.", out / "rates.tex")
    write_page(
        out / "report.html",
        "montecarlo/analysing/report.html",
        title=f"Study: {folder.path.name}",
        manifest=manifest,
        status=status,
        notes=fits.notes,
        rates=rates,
        local=local,
        estimates=estimates,
        figures=figures,
        most_rows=_ROWS_ON_THE_PAGE,
        number_columns=number_columns,
    )
    return out / "report.html", status, fits


def _write_latex(tables: list[pd.DataFrame], what: str, path: Path) -> None:
    blocks = "\\par\\bigskip\n".join(
        tabular(table[start : start + _ROWS_A_TABLE], _footnote(table))
        for table in tables
        for start in range(0, len(table), _ROWS_A_TABLE)
    )
    path.write_text(f"% {what} Needs \\usepackage{{booktabs}}.\n{blocks}", "utf-8", newline="\n")


def _footnote(table: pd.DataFrame) -> str:
    return "Where the curve bends, the exponent is an average." if "lack of fit" in table else ""


def _figures(table: ReplicateTable, summary: pd.DataFrame, folder: Path) -> list[tuple[Path, str]]:
    """Save the figures of each output, and give their images and captions."""
    saved, names = [], set[str]()
    sizes = table.frame.get(SIZE, pd.Series())
    by_size = pd.api.types.is_numeric_dtype(sizes) and sizes.nunique() > 1 and sizes.min() > 0
    for output in [*table.scalar_outputs(), *table.array_outputs]:
        caption = f"The mean of {output}, with 95% intervals."
        if by_size or output in table.array_outputs:
            figures = _series_figures(table, output)
        else:
            figures = _setting_figures(table, summary, output)
        for number, figure in enumerate(islice(figures, _FIGURES_AN_OUTPUT), 1):
            if number == _FIGURES_AN_OUTPUT and next(figures, None):
                caption += " The tables have more than are drawn."
            saved.append((save_figure(figure, folder, _file_name(output, names)), caption))
    return saved


def _series_figures(table: ReplicateTable, output: str) -> Iterator[Figure]:
    """Log-log axes with a fit for a rate, and linear ones for an event or a signed output."""
    event_with_rate = output in table.expected and output in table.frame and table.is_event(output)
    options = PlotOptions(scale="log" if event_with_rate else None)
    most = _CURVES_A_FIGURE * _FIGURES_AN_OUTPUT + 1
    groups = table.groups(table.factors if output in table.array_outputs else table.others([SIZE]))
    rows = np.concatenate([rows for _, rows in groups[:most]])
    first = replace(table, frame=table.frame.iloc[rows])
    (panel,) = panels_of(first, [output], options, [], Labels()).values()
    for start in range(0, len(panel.series), _CURVES_A_FIGURE):
        ax = Figure().subplots()
        draw_panel(ax, replace(panel, series=panel.series[start : start + _CURVES_A_FIGURE]))
        add_legend(ax)
        yield ax.figure.figure


def _setting_figures(table: ReplicateTable, summary: pd.DataFrame, output: str) -> Iterator[Figure]:
    """A line for each setting, for a study that has no size."""
    varying = [factor for factor in table.factors if table.frame[factor].nunique() > 1]
    names = [setting_text({f: one[f] for f in varying}) for one, _ in table.groups(table.factors)]
    rows = summary.iloc[:, len(table.factors) :].query("output == @output")
    rows = rows.assign(name=names, value=rows["estimate"], group="")[np.isfinite(rows["estimate"])]
    for start in range(0, len(rows), _SETTINGS_A_FIGURE):
        figure, part = Figure(), rows.iloc[start : start + _SETTINGS_A_FIGURE]
        figure.set_figheight(0.8 + 0.2 * len(part))
        plot_intervals(part, figure_text(f"mean {output}"), figure.subplots())
        yield figure


def _file_name(output: str, taken: set[str]) -> str:
    """A name that every file system takes, and that differs from the others in more than case."""
    name = stem = re.sub(r"[^A-Za-z0-9_-]+", "-", output).strip("-")[:60] or "output"
    number = 1
    while name.lower() in taken or re.fullmatch(r"con|prn|aux|nul|com\d|lpt\d", name.lower()):
        number += 1
        name = f"{stem}-{number}"
    taken.add(name.lower())
    return name
