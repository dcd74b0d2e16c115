"""An analysis in words, for the terminal and the page alike."""

import math
import textwrap
from dataclasses import dataclass, field
from decimal import ROUND_CEILING, Context

import numpy as np
import pandas as pd

from uproc.analysis.clusters import CLUSTERED_ROWS, STABILITY_ROWS, THRESHOLD
from uproc.analysis.gap import SelectedGap
from uproc.analysis.inference import Analysis
from uproc.analysis.scores import COMPARED_ROWS, DELTA, SAMPLED_PAIRS, Score
from uproc.families import Centroids
from uproc.readers.tables import comma_list
from uproc.report.pages import cell_text
from uproc.report.rounding import with_interval
from uproc.report.tables import aligned_lines

_LEVEL = f"{1 - DELTA:.0%}"


@dataclass(frozen=True)
class Section:
    """Paragraphs around an optional table, some of whose rows have a mark."""

    title: str
    before: list[str]
    table: pd.DataFrame | None = None
    after: tuple[str, ...] = ()
    marks: dict[int, str] = field(default_factory=dict)


def sections(analysis: Analysis) -> list[Section]:
    """The sections of the report, in order."""
    given = [_given_labels(analysis)] if analysis.scores else []
    return [_data(analysis), *given, _numbers_of_cells(analysis), _selected(analysis)]


def as_text(analysis: Analysis) -> str:
    """The sections for a terminal."""
    blocks = []
    for section in sections(analysis):
        lines = [f"== {section.title} ==", *map(_wrapped, section.before)]
        if section.table is not None:
            rows = aligned_lines(section.table.map(cell_text), "<" + ">" * section.table.shape[1])
            for row, mark in section.marks.items():
                rows[row + 1] += f"  <- {mark}"
            lines += ["", *rows, ""]
        blocks.append("\n".join([*lines, *map(_wrapped, section.after)]).rstrip())
    return "\n\n".join(blocks)


def shortcuts(analysis: Analysis) -> list[str]:
    """What was done on a sample because the file is large."""
    n, used = len(analysis.labels), len(analysis.choice.rows)
    notes = []
    if used < n:
        notes.append(
            f"The model was selected on {used:,} of the {n:,} rows, drawn at random. The scatters "
            "and penalties are those of these rows; every row is labelled."
        )
    if any(score.pairs_stderr is not None for score in analysis.scores.values()):
        notes.append(
            f"All pairs would take too long, so the labels were scored on {SAMPLED_PAIRS:,} random "
            "pairs. The standard error combines that from the rows with that added by the pairs."
        )
    if len(analysis.scores) > 1 and n > COMPARED_ROWS:
        notes.append(f"The labels were ranked, and their gaps measured, on {COMPARED_ROWS:,} rows.")
    if n > STABILITY_ROWS:
        notes.append(f"The stable K is that of {STABILITY_ROWS:,} random rows.")
    if n > CLUSTERED_ROWS and analysis.clusters.stability.cells > 1:
        notes.append(f"Its cells were fitted to {CLUSTERED_ROWS:,} rows, and label every row.")
    return notes


def _data(analysis: Analysis) -> Section:
    data, space = analysis.data, analysis.space
    rows = f"{len(data.values):,} of {len(data.kept):,}"
    if space.precomputed:
        used = f"Used {rows} points of a matrix of dissimilarities."
    else:
        columns = "1 column" if len(data.columns) == 1 else f"{len(data.columns):,} columns"
        scale = "standardised columns" if space.standardized else "columns as they are"
        used = (
            f"Used {rows} rows and {columns}: {comma_list(data.columns, 60)}. "
            f"The dissimilarity is {space.name}, on the {scale}."
        )
    return Section("Data", [used, *data.notes, *shortcuts(analysis)])


def _given_labels(analysis: Analysis) -> Section:
    rows: list[dict[str, object]] = []
    several = len(analysis.ranking) > 1
    for name, ranked in analysis.ranking.items():
        score = analysis.scores[name]
        row = {
            "labels": comma_list([name]),
            "groups": len(np.unique(analysis.data.labels[name])),
            "scatter": f"{score.scatter:.7g}",
            "standard error": f"{score.stderr:.2g}",
        }
        if score.pairs_stderr is not None:
            row |= {"from the rows": score.rows_stderr, "from the pairs": score.pairs_stderr}
        if several:
            gap = with_interval(ranked.gap, ranked.gap_low, ranked.gap_high) if rows else ""
            row[f"gap [{_LEVEL}]"] = str(gap)
        rows.append(row | {"agreement": f"{ranked.adjusted_rand:.2f}"})
    meaning = (
        "The scatter is the mean over all pairs of rows of their dissimilarity, counted only where "
        "they share a group. Lower is tighter, but more groups lower it by that alone."
    )
    after = (
        "Errors hold for labels that were not fitted to these rows. The agreement "
        "is the adjusted Rand index with the selected partition: 1 if equal, 0 by chance."
    )
    if several:
        gaps = "The gaps are paired differences from the first row, and their intervals hold"
        after = f"{gaps} together. {after}"
    return Section("Your labels", [meaning], pd.DataFrame(rows), (after,))


def _numbers_of_cells(analysis: Analysis) -> Section:
    choice, stability = analysis.choice, analysis.clusters.stability
    criteria = choice.models.groupby("cells")["criterion"].min()
    picked, before, after = choice.family.n_cells, [], []
    table = pd.DataFrame({"cells": criteria.index})
    marks = {list(criteria.index).index(picked): "selected"}
    if risks := list(analysis.by_cells.values()):
        geometry = type(analysis.space.flexible(1)).__name__
        before.append(
            f"{geometry} cells, fitted on {risks[0].fitted_rows:,} random rows. Their risk is "
            f"their scatter on {risks[0].score.rows:,} others."
        )
        table[f"held-out risk [about {_LEVEL}]"] = [_interval(each.score) for each in risks]
        if bounds := [each.certificate for each in risks if each.certificate is not None]:
            table["at most"] = [_bound(bound, choice.one_cell) for bound in bounds]
            after.append(_certificates(analysis))
        table["strength"] = [f"{strength:.2f}" for strength in stability.table["strength"]]
        table["valleys"] = np.where(stability.table["valleys"] > 0.5, "yes", "no")
        for row in np.flatnonzero(criteria.index == stability.cells).tolist():
            marks[row] = "stable, selected" if row in marks else "stable"
        after.insert(0, _stable(analysis))
    table["criterion"] = criteria.to_numpy()
    penalty = (
        f"The penalty picks K = {picked}: the finest partition that this many rows support, by the "
        "least criterion, which is no estimate of a true number of clusters."
    )
    if choice.rivals:
        penalty += (
            f" It is within Monte Carlo error of K = {', '.join(map(str, choice.rivals))}, so "
            "another --seed may pick differently."
        )
    after.insert(1, penalty)
    return Section("The number of cells, K", before, table, tuple(after), marks)


def _stable(analysis: Analysis) -> str:
    clusters = analysis.clusters
    sizes = ", ".join(str(size) for size in np.bincount(clusters.labels) if size)
    text = (
        f"The stable K is {clusters.stability.cells}: the most cells that fits to two halves of "
        f"the rows agree on, with a prediction strength of {THRESHOLD} or more, and of which every "
        f"two are parted by a valley of the density. Those fits are of "
        f"{type(clusters.family).__name__}"
    )
    if not isinstance(clusters.family, Centroids):
        text += ", since Centroids needs a dissimilarity of negative type, which this one is not"
    return f"{text}; rows in each cell: {sizes}."


def _certificates(analysis: Analysis) -> str:
    if analysis.space.fitted:
        return (
            "'At most' is the betting bound on each risk. It is an estimate, not a guarantee, "
            "since the scales of the columns were fitted to the held-out rows too."
        )
    return (
        f"'At most' is a finite-sample certificate: with {_LEVEL} confidence it holds for every K "
        "at once, if the rows are independent and no dissimilarity can exceed your diameter."
    )


def _selected(analysis: Analysis) -> Section:
    winner = analysis.choice.models.iloc[analysis.choice.winner]
    sizes = ", ".join(str(size) for size in np.bincount(analysis.labels) if size)
    lines = [f"{winner['family']}; rows in each cell: {sizes}. {_held_out(analysis)}"]
    return Section(
        "The selected partition", [*lines, _gap(analysis.gap), _criterion_as_bound(analysis)]
    )


def _gap(gap: SelectedGap) -> str:
    rivals = "1 cell" if gap.cells == 1 else f"{gap.cells} cells"
    share = min(gap.at_most / gap.scatter, 1) if gap.scatter else 0
    percent = math.ceil(round(1000 * share, 6)) / 10  # Rounded up, but not from a mere 1e-15.
    basis = "proven" if gap.proven else f"at about {_LEVEL}, from random blocks"
    return (
        f"It lies at most {percent:g}% of its scatter above the best of all partitions into "
        f"{rivals} ({basis})."
    )


def _held_out(analysis: Analysis) -> str:
    if (held_out := analysis.held_out) is None:
        return "Not measured on held-out rows: that takes at least 6 rows."
    score, fitted = held_out.score, held_out.fitted_rows
    subject = (
        f"Refitted on {fitted:,} random rows and measured on the other {score.rows:,},"
        if fitted
        else f"Measured on the {score.rows:,} rows that it never saw,"
    )
    text = f"{subject} its risk is {_interval(score)}."
    if score.pairs_stderr is not None:
        text += (
            f" That is on {SAMPLED_PAIRS:,} random pairs. The interval covers both errors: "
            f"{score.rows_stderr:.2g} from the rows, and {score.pairs_stderr:.2g} from the pairs."
        )
    return text


def _criterion_as_bound(analysis: Analysis) -> str:
    choice = analysis.choice
    bound = float(choice.models["criterion"][choice.winner])
    if bound >= choice.one_cell:
        return (
            "As a bound on the risk, its criterion is uninformative: it exceeds the scatter of no "
            f"clustering at all, {cell_text(choice.one_cell)}."
        )
    claim = f"its risk is at most its criterion, {_rounded_up(bound)}"
    if choice.reasons:
        return (
            f"An estimate, not a guarantee: {claim}, at the nominal {_LEVEL} level. It is no "
            f"guarantee because {'; '.join(choice.reasons)}."
        )
    return (
        f"Finite-sample guarantee: with {_LEVEL} confidence, {claim}, if the rows are independent "
        "and no dissimilarity can exceed your diameter."
    )


def _interval(score: Score) -> str:
    value, low, high = (_to_error(x, score.stderr) for x in (score.scatter, score.low, score.high))
    return f"{value} [{low}, {high}]"


def _bound(bound: float, one_cell: float) -> str:
    return _rounded_up(bound) if bound < one_cell else "uninformative"


def _rounded_up(bound: float) -> str:
    """Four digits, and never below the bound."""
    return cell_text(float(Context(4, ROUND_CEILING).create_decimal(str(bound))))


def _to_error(value: float, stderr: float) -> str:
    """As many digits as two of the standard error allow."""
    if not (value > 0 and stderr > 1e-12 * value):
        return cell_text(value)
    digits = math.floor(math.log10(value)) - math.floor(math.log10(stderr)) + 2
    return f"{float(f'{value:.{max(digits, 2)}g}'):.12g}"


def _wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, 96, break_long_words=False, break_on_hyphens=False)
