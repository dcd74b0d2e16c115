"""The analysis: score the given labels, select a model, and measure its risk on other rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from uproc._checks import Ints
from uproc._results import Fit
from uproc._threads import thread_count
from uproc.analysis.scores import Score, score
from uproc.analysis.space import Space
from uproc.bounds.ranges import diameter_range
from uproc.families import Family
from uproc.minimize import minimize_scatter
from uproc.pairs.matrix import looks_like_matrix
from uproc.pairs.sample import as_sample
from uproc.readers.dataset import Dataset
from uproc.selection import Selection, select_model

SELECTION_ROWS = 5_000
DRAWS = 20
DELTA = 0.05
_LEAST_ROWS = 3  # For the jackknife.
_WORTH_PROCESSES = 4_000  # Rows times cells.
_MOST_WORKERS = 4  # Each holds a matrix, and the most cells set the time anyway.

Progress = Callable[[str, float], None]  # What starts now, and the share of the work that is done.


@dataclass(frozen=True)
class HeldOut:
    """The risk of a partition, measured on rows to which it was not fitted."""

    score: Score
    fitted_rows: int
    refitted: bool  # If so, the choice of the model saw some of the measured rows.


@dataclass(frozen=True)
class Choice:
    """The penalised selection, over all numbers of cells."""

    models: pd.DataFrame
    winner: int  # A row of `models`.
    fit: Fit
    rows: Ints
    reasons: list[str]  # Why the winning criterion is only an estimate of a bound.


@dataclass(frozen=True)
class Analysis:
    """All that ``uproc analyze`` found."""

    data: Dataset
    space: Space
    seed: int
    scores: dict[str, Score]
    choice: Choice
    held_out: HeldOut | None
    labels: Ints
    warnings: list[str]


def run_analysis(
    data: Dataset,
    *,
    cells: Sequence[int],
    metric: str = "euclidean",
    standardize: bool = False,
    diameter: float | None = None,
    seed: int = 0,
    progress: Progress = lambda *_: None,
) -> Analysis:
    """Analyse `data`, offering each of the rising numbers of `cells`."""
    n = len(data.values)
    if n < _LEAST_ROWS:
        raise ValueError(f"the analysis needs at least {_LEAST_ROWS} rows, but the file has {n}")
    space = Space(data, metric, standardize)
    shuffling, selecting, scoring, measuring = np.random.SeedSequence(seed).spawn(4)
    # Files are often sorted, but the penalty pairs row i with row i + n/2 as independent draws.
    order = np.random.default_rng(shuffling).permutation(n)
    rows = order[:SELECTION_ROWS]
    if diameter is not None and len(rows) < n and not space.precomputed:
        extremes = np.concatenate([space.X.argmin(axis=0), space.X.argmax(axis=0)])
        diameter_range(as_sample(space.take(extremes), space.metric), diameter, needed=True)

    selections = _select(space, rows, cells, diameter, selecting, progress)
    models = pd.concat([each.table for each in selections], ignore_index=True)
    criteria = [each.table["criterion"][each.index] for each in selections]
    place = int(np.argmin(criteria))
    best = selections[place]
    reasons = list(dict.fromkeys(reason for each in selections for reason in each.reasons))
    if standardize:
        reasons.append("the columns were standardised on the same rows")

    progress("labelling every row and measuring the risk", 0.9)
    labels = space.label(best.fit, rows)
    held_out = _hold_out(space, best, labels, order, np.random.default_rng(measuring))
    scores = {}
    for name, codes in data.labels.items():
        progress(f"scoring {name}", 0.95)
        # One stream for all, so that they are compared on the same pairs.
        scores[name] = score(space.X, codes, space.metric, np.random.default_rng(scoring))
    warnings = _warnings(data, space)
    if len(cells) > 1 and place == len(cells) - 1:
        warnings.append(
            f"the winner has the most cells on offer, {cells[-1]}: more may win, so widen --cells"
        )
    winner = place * len(best.table) + best.index
    choice = Choice(models, winner, best.fit, rows, reasons)
    return Analysis(data, space, seed, scores, choice, held_out, labels, warnings)


def _select(
    space: Space,
    rows: Ints,
    cells: Sequence[int],
    diameter: float | None,
    seed: np.random.SeedSequence,
    progress: Progress,
) -> list[Selection[Family]]:
    """A selection for each number of cells, so that progress can show.

    No penalty depends on the families with other numbers, so together they are one selection.
    """
    X, falling, selections = space.take(rows), cells[::-1], []
    options = {"delta": DELTA, "diameter": diameter, "draws": DRAWS, "metric": space.metric}
    # Local searches spend much of their time in Python, which threads cannot share.
    slow = X.shape[1] > 1 and len(X) * sum(cells[:-1]) > _WORTH_PROCESSES
    workers = min(thread_count(), len(cells), _MOST_WORKERS) if slow else 1
    finished = Parallel(workers, return_as="generator", batch_size=1)(
        delayed(select_model)(X, space.families(count), rng=seed, **options) for count in falling
    )
    for done, count in enumerate(falling):
        progress(f"fitting {count} cell{'s' * (count > 1)}", 0.9 * sum(falling[:done]) / sum(cells))
        selections.append(next(finished))
    return selections[::-1]


def _hold_out(
    space: Space,
    best: Selection[Family],
    labels: Ints,
    order: Ints,
    rng: np.random.Generator,
) -> HeldOut | None:
    """Refit on half of the rows, unless the selection itself used no more than half."""
    split = min(len(order) // 2, SELECTION_ROWS)
    if split < _LEAST_ROWS:
        return None
    fitted, measured = order[:split], order[split:]
    refitted = split < SELECTION_ROWS
    if refitted:
        fit = minimize_scatter(space.take(fitted), best.family, metric=space.metric, rng=rng)
        labels = space.label(fit, fitted)
    measure = score(space.take(measured), labels[measured], space.metric, rng)
    return HeldOut(measure, len(fitted), refitted)


def _warnings(data: Dataset, space: Space) -> list[str]:
    if space.precomputed:
        return []
    if looks_like_matrix(data.values):
        return [
            "the table is square and symmetric with a zero diagonal, but its rows were read as "
            "points: give --metric precomputed if it holds dissimilarities"
        ]
    variances = space.X.var(axis=0)
    if space.fitted or np.count_nonzero(variances) < 2 or variances.max() < 0.95 * variances.sum():
        return []
    return [
        f"the column {data.columns[variances.argmax()]!r} holds "
        f"{variances.max() / variances.sum():.2%} of the variance, so the others hardly count: "
        "--standardize gives each the same weight"
    ]
