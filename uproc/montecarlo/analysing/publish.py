"""The report on a saved run: tables, figures and one page."""

import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from uproc.montecarlo.analysing.plotting import cell_names, series_of
from uproc.montecarlo.analysing.readable import Fits, estimates_table, fit_outputs, rates_table
from uproc.montecarlo.analysing.results import Results, results_of
from uproc.montecarlo.design import SIZE
from uproc.montecarlo.storing.status import Status, status_of
from uproc.montecarlo.storing.store import Folder
from uproc.report.figures import save_figure, style
from uproc.report.latex import tabular
from uproc.report.pages import write_page
from uproc.report.rate_figure import draw_cells, draw_rates
from uproc.report.tables import write_csv

_COLUMNS_A_TABLE = 4  # Of factors and outputs: what fits the width of a paper.
_ROWS_A_TABLE = 40  # A tabular cannot break across pages.
_CURVES_A_FIGURE, _CELLS_A_FIGURE, _FIGURES_AN_OUTPUT = 6, 30, 10
_ROWS_ON_THE_PAGE = 2000


@dataclass(frozen=True)
class Published:
    """The page that was written, and what it says."""

    page: Path
    status: Status
    fits: Fits


def publish(folder: Folder, venue: str) -> Published:
    """Write the report into the folder's ``report/``."""
    manifest = folder.manifest()
    stored = folder.replicates(manifest)
    results, status = results_of(stored, manifest), status_of(stored, manifest)
    if results.frame.empty:
        raise ValueError(f"{folder.name} holds no replicates yet; run the study first")
    out, outputs, summary = folder.path / "report", results._numeric_outputs(), results.summary()
    measured = [name for name in outputs if not pd.api.types.is_bool_dtype(results.frame[name])]
    fits = fit_outputs(results, measured)
    with style(venue), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(replicates have no|log axes cannot)")  # In the notes.
        figures = _figures(results, summary, fits, out / "figures")
    write_csv(results.frame, out / "replicates.csv")
    write_csv(summary, out / "summary.csv")
    step = max(_COLUMNS_A_TABLE - len(results._factors), 1)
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
        "montecarlo/report.html",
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
    return Published(out / "report.html", status, fits)


def number_columns(table: pd.DataFrame) -> list[str]:
    """The columns that hold more than words."""
    return [name for name in table.columns if not all(isinstance(v, str) for v in table[name])]


def _write_latex(tables: list[pd.DataFrame], what: str, path: Path) -> None:
    blocks = "\\par\\bigskip\n".join(
        tabular(table[start : start + _ROWS_A_TABLE], right)
        for table, right in zip(tables, map(number_columns, tables), strict=True)
        for start in range(0, len(table), _ROWS_A_TABLE)
    )
    path.write_text(f"% {what} Needs \\usepackage{{booktabs}}.\n{blocks}", "utf-8", newline="\n")


def _figures(
    results: Results, summary: pd.DataFrame, fits: Fits, folder: Path
) -> list[tuple[Path, str]]:
    """Save the figures of each output, and give their images and captions."""
    saved, names = [], set[str]()
    sizes = results.frame.get(SIZE, pd.Series())
    by_size = pd.api.types.is_numeric_dtype(sizes) and sizes.nunique() > 1 and sizes.min() > 0
    cells = cell_names([labels for labels, _ in results._groups(results._factors)])
    per_cell = len(summary) // len(cells)
    for output in results._numeric_outputs():
        rows = summary[(summary["output"] == output) & np.isfinite(summary["estimate"])]
        has_rate = output in list(fits.rates.get("output", [])) and rows["estimate"].min() >= 0
        series = series_of(results, output, SIZE) if by_size else []
        count, step = (len(series), _CURVES_A_FIGURE) if by_size else (len(rows), _CELLS_A_FIGURE)
        shown = min(count, step * _FIGURES_AN_OUTPUT)
        for start in range(0, shown, step):
            figure = Figure()
            if by_size:
                draw_rates(figure.subplots(), series[start : start + step], SIZE, log=has_rate)
            else:
                part = rows[start : start + step]
                draw_cells(figure, [cells[row // per_cell] for row in part.index], part, output)
            caption = f"The mean of {output}, with 95% intervals."
            if start + step >= shown < count:
                caption += f" The tables have {count - shown:,} more than are drawn."
            saved.append((save_figure(figure, folder, _file_name(output, names)), caption))
    return saved


def _file_name(output: str, taken: set[str]) -> str:
    """A name that every file system takes, and that differs from the others in more than case."""
    name = stem = re.sub(r"[^A-Za-z0-9_-]+", "-", output).strip("-")[:60] or "output"
    number = 1
    while name.lower() in taken or re.fullmatch(r"con|prn|aux|nul|com\d|lpt\d", name.lower()):
        number += 1
        name = f"{stem}-{number}"
    taken.add(name.lower())
    return name
