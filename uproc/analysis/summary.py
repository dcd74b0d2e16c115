"""An analysis in words, for the terminal and the page alike, and as JSON."""

import math
import textwrap
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from typing import Any

import numpy as np
import pandas as pd

from uproc.analysis.inference import DELTA, DRAWS, Analysis
from uproc.analysis.scores import SAMPLED_PAIRS, Score
from uproc.readers.tables import listed
from uproc.report.pages import cell_text
from uproc.report.tables import aligned_lines

_LEVEL = f"{1 - DELTA:.0%}"


@dataclass(frozen=True)
class Section:
    """Paragraphs around an optional table, in which one row may stand out."""

    title: str
    before: list[str]
    table: pd.DataFrame | None = None
    after: tuple[str, ...] = ()
    marked: int | None = None


def sections(analysis: Analysis) -> list[Section]:
    """The sections of the report, in order."""
    given = [_given_labels(analysis)] if analysis.scores else []
    return [_data(analysis), *given, _selection(analysis), _risk(analysis)]


def as_text(analysis: Analysis) -> str:
    """The sections for a terminal."""
    blocks = []
    for section in sections(analysis):
        lines = [section.title, "-" * len(section.title), *map(_wrapped, section.before)]
        if section.table is not None:
            rows = aligned_lines(section.table.map(cell_text), "<" + ">" * section.table.shape[1])
            if section.marked is not None:
                rows[section.marked + 1] += "  <- selected"
            lines += ["", *rows, ""]
        blocks.append("\n".join([*lines, *map(_wrapped, section.after)]).rstrip())
    return "\n\n".join(blocks)


def as_json(analysis: Analysis) -> dict[str, Any]:
    """The numbers, for programs."""
    data, held_out = analysis.data, analysis.held_out
    models = analysis.choice.models.to_dict("records")
    risk = None
    if held_out is not None:
        low, high = held_out.score.interval(DELTA)
        risk = {**_score_as_json(held_out.score), "low": low, "high": high}
    return {
        "n": len(data.values),
        "columns": data.columns,
        "dropped_rows": int((~data.kept).sum()),
        "labels": {name: _score_as_json(score) for name, score in analysis.scores.items()},
        "models": models,
        "selected": models[analysis.choice.winner],
        "selection_rows": len(analysis.choice.rows),
        "guarantee": "estimate" if analysis.choice.reasons else "finite-sample",
        "reasons": analysis.choice.reasons,
        "held_out": risk,
    }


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
    return notes


def _score_as_json(score: Score) -> dict[str, float]:
    added = {} if score.pairs_stderr is None else {"pairs_stderr": score.pairs_stderr}
    return {"scatter": score.scatter, "stderr": score.stderr, **added}


def _data(analysis: Analysis) -> Section:
    data, space = analysis.data, analysis.space
    rows = f"{len(data.values):,} of {len(data.kept):,}"
    if space.precomputed:
        used = f"Used {rows} points of a matrix of dissimilarities."
    else:
        columns = f"{len(data.columns):,} column{'s' * (len(data.columns) > 1)}"
        scale = "standardised columns" if space.standardized else "columns as they are"
        used = (
            f"Used {rows} rows and {columns}: {listed(data.columns, 60)}. "
            f"The dissimilarity is {space.name}, on the {scale}."
        )
    return Section("Data", [used, *data.notes, *shortcuts(analysis)])


def _given_labels(analysis: Analysis) -> Section:
    rows = []
    for name, score in analysis.scores.items():
        row = {
            "labels": listed([name]),
            "groups": len(np.unique(analysis.data.labels[name])),
            "scatter": f"{score.scatter:.7g}",
            "standard error": score.stderr,
        }
        if score.pairs_stderr is not None:
            row |= {"from the rows": score.rows_stderr, "from the pairs": score.pairs_stderr}
        rows.append(row)
    meaning = (
        "The scatter is the mean over all pairs of rows of their dissimilarity, counted only where "
        "they share a group. Lower is tighter, but splitting a group always lowers it."
    )
    caveat = "The standard error holds for labels that were not fitted to these rows."
    return Section("Your labels", [meaning], pd.DataFrame(rows), (caveat,))


def _selection(analysis: Analysis) -> Section:
    winner = analysis.choice.models.iloc[analysis.choice.winner]
    method = (
        f"The criterion is the least scatter found in a family plus its Rademacher penalty "
        f"({DRAWS} draws). The penalty is random: among close criteria, a --seed other than "
        f"{analysis.seed} may pick another."
    )
    sizes = ", ".join(str(size) for size in np.bincount(analysis.labels) if size)
    choice = (
        f"Selected {winner['family']}; rows in each cell: {sizes}. The penalty picks the finest "
        "partition that this many rows support. It does not estimate a true number of clusters."
    )
    bound = _rounded_up(winner["criterion"])
    claim = f"the risk of the selected partition (its scatter on new rows) is at most {bound}"
    if analysis.choice.reasons:
        guarantee = (
            f"An estimate, not a guarantee: {claim}, at the nominal {_LEVEL} level. It is no "
            f"guarantee because {'; '.join(analysis.choice.reasons)}."
        )
    else:
        guarantee = (
            f"Finite-sample guarantee: with {_LEVEL} confidence, {claim}. This assumes that the "
            "rows are independent draws from one population, in which no dissimilarity exceeds "
            "the diameter that you gave."
        )
    if winner["penalty"] > winner["scatter"] and analysis.held_out is not None:
        guarantee += " This bound is mostly penalty: the held-out risk below is far sharper."
    return Section(
        "Model selection",
        [method],
        analysis.choice.models,
        (choice, guarantee),
        analysis.choice.winner,
    )


def _risk(analysis: Analysis) -> Section:
    title, held_out = "Risk on held-out rows", analysis.held_out
    if held_out is None:
        return Section(title, ["Not measured: that takes at least 6 rows."])
    score, family = held_out.score, analysis.choice.models["family"][analysis.choice.winner]
    fitted, measured = f"{held_out.fitted_rows:,}", f"{score.rows:,}"
    subject = (
        f"{family}, refitted on {fitted} random rows and measured on the other {measured},"
        if held_out.refitted
        else f"The selected partition, measured on the {measured} rows that it never saw,"
    )
    value, low, high = (_to_error(x, score.stderr) for x in (score.scatter, *score.interval(DELTA)))
    lines = [
        f"{subject} has risk {value}, with an approximate {_LEVEL} interval of {low} to {high}."
    ]
    if score.pairs_stderr is not None:
        lines.append(
            f"It was measured on {SAMPLED_PAIRS:,} random pairs. The interval covers both errors: "
            f"{score.rows_stderr:.2g} from the rows, and {score.pairs_stderr:.2g} from the pairs."
        )
    lines.append(
        "The interval assumes independent rows, and is too short for a few hundred of them with a "
        "heavy tail."
    )
    caveats = []
    if held_out.refitted:
        caveats.append("is for the refitted partition, not the one fitted in the selection")
        if len(analysis.choice.models) > 1:
            caveats.append("ignores that the choice of the family saw measured rows too")
    if analysis.space.fitted:
        caveats.append("takes the scales of the columns, which come from all rows, as fixed")
    if caveats:
        lines[-1] += f" It {'; it '.join(caveats)}."
    return Section(title, lines)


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
