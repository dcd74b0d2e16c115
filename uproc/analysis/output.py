"""The folder that ``--out`` fills: the labels, two figures and a page."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from uproc._checks import Floats
from uproc.analysis.inference import Analysis
from uproc.analysis.summary import sections
from uproc.partitions.plot import plot_partition
from uproc.report.figures import save_figure, style
from uproc.report.pages import write_page
from uproc.report.selection import plot_selection
from uproc.report.tables import write_csv

_LABELS, _PAGE = "labels.csv", "report.html"
_LABEL_HEADER = re.compile(rb"line(,name)?,label,dropped(,stable_label)?\s*")


def prepare_folder(out: Path, source: Path) -> None:
    """Make the folder before the work starts. Only an earlier analysis may be overwritten."""
    labels, page = out / _LABELS, out / _PAGE
    if labels.exists():
        with labels.open("rb") as file:
            if not _LABEL_HEADER.fullmatch(file.readline(100)) or labels.samefile(source):
                raise ValueError(f"--out would overwrite {labels}: choose another folder")
    elif page.exists():
        raise ValueError(f"--out would overwrite {page}: choose another folder")
    out.mkdir(parents=True, exist_ok=True)


def write_folder(analysis: Analysis, out: Path, source: Path) -> None:
    """Write everything, the labels first."""
    write_csv(_label_table(analysis), out / _LABELS)
    with style():
        selection, partition = Figure(figsize=(5.5, 2.8)), Figure(figsize=(5.5, 4))
        left, right = selection.subplots(1, 2)
        analysis.clusters.stability.plot(left)
        plot_selection(analysis.choice.models, analysis.choice.winner, right)
        caption = _draw_partition(analysis, partition)
        selection_png = save_figure(selection, out / "figures", "selection")
        partition_png = save_figure(partition, out / "figures", "partition")
    write_page(
        out / _PAGE,
        "analysis/page.html",
        title=f"Analysis of {source.name}",
        warnings=analysis.warnings,
        sections=sections(analysis),
        models=analysis.choice.models,
        winner=analysis.choice.winner,
        selection=selection_png,
        partition=partition_png,
        partition_caption=caption,
    )


def _label_table(analysis: Analysis) -> pd.DataFrame:
    """A row for each row of the file, in its order."""
    data = analysis.data
    names = {} if data.row_names is None else {"name": data.row_names}
    table = pd.DataFrame({"line": data.lines, **names})
    selected, stable = (
        pd.Series(labels, np.flatnonzero(data.kept), dtype="Int64")
        for labels in (analysis.labels, analysis.clusters.labels)
    )
    return table.assign(label=selected, dropped=~data.kept, stable_label=stable)


def _draw_partition(analysis: Analysis, figure: Figure) -> str:
    """Draw the selected partition over the rows that it was fitted to, and give the caption."""
    space, rows = analysis.space, analysis.choice.rows
    X: Floats | pd.DataFrame = space.take(rows)
    if not space.precomputed:
        scale = " (standardised)" if space.standardized else ""
        X = pd.DataFrame(X, columns=[name + scale for name in analysis.data.columns])
    ax = plot_partition(X, analysis.choice.fit, ax=figure.subplots())
    if ax.get_ylabel() == "cell":
        figure.set_figheight(2.5)
    caption = f"The selected partition, on the {len(rows):,} rows that it was fitted to."
    if X.shape[1] > 2:
        caption += " The picture is a projection, in which separate cells may overlap."
    return caption
