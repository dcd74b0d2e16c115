"""The analysis: score the given labels, select a model, and measure its risk on other rows."""

import signal
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config

from uproc._checks import Ints
from uproc._threads import allow_worker_renewal, thread_count
from uproc.analysis import cell_counts
from uproc.analysis.cell_counts import CellCount, Halves
from uproc.analysis.clusters import Clusters, stable_clusters
from uproc.analysis.gap import SelectedGap, selected_gap
from uproc.analysis.labellings import Ranked, rank_labellings
from uproc.analysis.scores import DELTA, Score, score
from uproc.analysis.space import Space
from uproc.bounds.ranges import diameter_range
from uproc.core.fit import Fit
from uproc.families import Family
from uproc.minimize import minimize_scatter
from uproc.pairs.matrix import looks_like_matrix
from uproc.pairs.sample import as_sample
from uproc.process import within_scatter
from uproc.readers.dataset import Dataset
from uproc.selection import Selection, select_model

SELECTION_ROWS = 5_000
DRAWS = 20
_LEAST_ROWS = 3  # For the jackknife.
_WORTH_PROCESSES = 20_000  # Rows times cells.
_MOST_PROCESSES = 4  # Each holds a matrix, and the most cells set the time anyway.
_MOST_SENT = 5e7  # Bytes. A larger X costs more to send to workers than they gain.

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
    rivals: list[int]  # Other numbers of cells, within Monte Carlo error of the winner.
    one_cell: float  # The scatter of these rows with no clustering.


@dataclass(frozen=True)
class Analysis:
    """All that ``uproc analyze`` found."""

    data: Dataset
    space: Space
    seed: int
    scores: dict[str, Score]
    ranking: dict[str, Ranked]
    halves: Halves | None
    by_cells: list[CellCount]
    clusters: Clusters
    choice: Choice
    held_out: HeldOut | None
    gap: SelectedGap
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
    streams = np.random.SeedSequence(seed).spawn(7)
    shuffling, selecting, scoring, measuring, counting, clustering, bounding = streams
    # Files are often sorted, but the penalty pairs row i with row i + n/2 as independent draws.
    order = np.random.default_rng(shuffling).permutation(n)
    rows = order[:SELECTION_ROWS]
    if diameter is not None and len(rows) < n and not space.precomputed:
        extremes = np.concatenate([space.X.argmin(axis=0), space.X.argmax(axis=0)])
        diameter_range(as_sample(space.take(extremes), space.metric), diameter, needed=True)

    halves = Halves.of(space, order) if n >= cell_counts.LEAST_ROWS else None
    seeds = selecting, counting
    selections, by_cells = _each_count(space, rows, halves, cells, diameter, seeds, progress)
    models = pd.concat([each.table for each in selections], ignore_index=True)
    criteria = [each.table["criterion"][each.index] for each in selections]
    place = int(np.argmin(criteria))
    best = selections[place]
    reasons = list(dict.fromkeys(reason for each in selections for reason in each.reasons))
    if standardize:
        reasons.append("the columns were standardised on the same rows")

    progress("finding the stable number of cells", 0.7)
    clusters = stable_clusters(space, order, cells, clustering)
    progress("labelling every row and measuring the risk", 0.9)
    labels = space.label(best.fit, rows)
    held_out = _hold_out(space, best, labels, order, np.random.default_rng(measuring))
    gap = selected_gap(space, labels, cells[place], DELTA, np.random.default_rng(bounding))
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
    one_cell = float(within_scatter(space.take(rows), np.zeros(len(rows)), metric=space.metric))
    rivals = _rivals(cells, selections, place)
    choice = Choice(models, winner, best.fit, rows, reasons, rivals, one_cell)
    ranking = rank_labellings(space, data.labels, labels, order, np.random.default_rng(scoring))
    return Analysis(
        data,
        space,
        seed,
        scores,
        ranking,
        halves,
        by_cells,
        clusters,
        choice,
        held_out,
        gap,
        labels,
        warnings,
    )


def _each_count(
    space: Space,
    rows: Ints,
    halves: Halves | None,
    cells: Sequence[int],
    diameter: float | None,
    seeds: tuple[np.random.SeedSequence, np.random.SeedSequence],
    progress: Progress,
) -> tuple[list[Selection[Family]], list[CellCount]]:
    """A selection and the measurements for each number of cells, the slowest first.

    No penalty depends on the families with other numbers, so together they are one selection.
    """
    X, falling = space.take(rows), list(cells[::-1])
    select = partial(
        select_model,
        X,
        delta=DELTA,
        diameter=diameter,
        draws=DRAWS,
        metric=space.metric,
        rng=seeds[0],
    )
    tasks: list[Callable[[], object]] = [partial(select, space.families(k)) for k in falling]
    if halves:
        level = DELTA / len(cells)  # So that the certificates hold together, for any choice of K.
        tasks += [
            partial(cell_counts.measure, halves, k, diameter, level, seeds[1]) for k in falling
        ]

    # Local searches spend much of their time in Python, which threads cannot share.
    slow = X.shape[1] > 1 and len(X) * sum(cells[:-1]) > _WORTH_PROCESSES and X.nbytes < _MOST_SENT
    results = _run(tasks, min(thread_count(), _MOST_PROCESSES) if slow else 1)
    found = []
    for step in ["fitting", "measuring"] if halves else ["fitting"]:
        for count in falling:
            name = "1 cell" if count == 1 else f"{count} cells"
            progress(f"{step} {name}", 0.7 * len(found) / len(tasks))
            found.append(next(results))
    found.extend(results)  # This lets joblib finish.
    return found[: len(cells)][::-1], found[len(cells) :][::-1]


def _run(tasks: list[Callable[[], object]], processes: int) -> Iterator[Any]:
    """The result of each task in turn. Workers leave Ctrl-C to this process."""
    allow_worker_renewal()
    ignore_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)
    with parallel_config("loky", inner_max_num_threads=1, initializer=ignore_interrupts):
        pool = Parallel(processes, return_as="generator", batch_size=1, max_nbytes=None)
    return iter(pool(delayed(task)() for task in tasks))


def _rivals(cells: Sequence[int], selections: list[Selection[Family]], place: int) -> list[int]:
    """The numbers of cells whose criterion is within two standard errors of the winner's."""
    criteria = np.array([each.table["criterion"][each.index] for each in selections])
    errors = 2 * np.array([each._complexity_stderr for each in selections])  # The penalty has 2R.
    close = criteria - criteria[place] < 2 * np.hypot(errors, errors[place])
    return [
        count for count, near in zip(cells, close, strict=True) if near and count != cells[place]
    ]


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
