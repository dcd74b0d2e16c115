"""The analysis: score the given labels, select a model, and measure its risk on other rows."""

import signal
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config

from uproc._checks import Floats, Ints
from uproc._threads import allow_worker_renewal, thread_count
from uproc.analysis.clusters import Clusters, stable_clusters
from uproc.analysis.gap import SelectedGap, selected_gap
from uproc.analysis.held_out import HeldOut, fit_and_measure
from uproc.analysis.scores import DELTA, Ranked, Score, rank_labellings, score
from uproc.analysis.space import Space
from uproc.bounds.ranges import diameter_range
from uproc.core.fit import Fit
from uproc.families import Family
from uproc.pairs.matrix import looks_like_matrix
from uproc.pairs.sample import as_sample
from uproc.process import within_scatter
from uproc.readers.dataset import Dataset
from uproc.selection import Selection, select_model

#: The most rows that any partition is fitted to, and that each number of cells is measured on.
FITTED_ROWS, MEASURED_ROWS = 5_000, 20_000
DRAWS = 20
_LEAST_ROWS = 3  # For the jackknife.
# Worker processes pay off above this many rows times cells, unless X has more bytes than that.
_WORTH_PROCESSES, _MOST_BYTES_SENT = 20_000, 5e7
_MOST_PROCESSES = 4  # Each holds a matrix, and the largest number of cells sets the time anyway.

Progress = Callable[[str, float], None]  # What starts now, and the share of the work that is done.
Tasks = dict[tuple[str, int], Callable[[], Any]]  # By their step and cells, the slowest first.


@dataclass(frozen=True)
class Choice:
    """The penalised selection, over all numbers of cells."""

    models: pd.DataFrame
    winner: int  # A row of `models`.
    family: Family
    fit: Fit
    rows: Ints
    reasons: list[str]  # Why the winning criterion is only an estimate of a bound.
    rivals: list[int]  # Other numbers of cells, within two standard errors of the winner.
    one_cell: float  # The scatter of these rows with no clustering.


@dataclass(frozen=True)
class Analysis:
    """All that ``uproc analyze`` found."""

    data: Dataset
    space: Space
    scores: dict[str, Score]
    ranking: dict[str, Ranked]
    by_cells: dict[int, HeldOut]  # In the family `Space.flexible`. Empty for a tiny file.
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
    rows, half = order[:FITTED_ROWS], min(n // 2, FITTED_ROWS)
    if diameter is not None and len(rows) < n and not space.precomputed:
        extremes = np.concatenate([space.X.argmin(axis=0), space.X.argmax(axis=0)])
        diameter_range(as_sample(space.take(extremes), space.metric), diameter, needed=True)

    X, shuffled = space.take(rows), space.subset(order[: half + MEASURED_ROWS])
    select = partial(select_model, X, delta=DELTA, diameter=diameter, draws=DRAWS, rng=selecting)
    tasks: Tasks = {
        ("fitting", k): partial(select, space.families(k), metric=space.metric) for k in cells[::-1]
    }
    measured = cells if half >= _LEAST_ROWS else []
    delta = DELTA / len(cells)  # The certificates then hold together, for any choice of K.
    for k in measured[::-1]:
        tasks["measuring", k] = partial(
            fit_and_measure, shuffled, half, space.flexible(k), counting, diameter, delta
        )
    found = _run(tasks, _processes(X, cells), progress)
    choice = _choose(space, rows, {k: found["fitting", k] for k in cells})
    by_cells = {k: found["measuring", k] for k in measured}

    progress("finding the stable number of cells", 0.7)
    clusters = stable_clusters(space, order, cells, clustering)
    progress("labelling every row and measuring the risk", 0.9)
    labels, held_out = space.label(choice.fit, rows), None
    if half == FITTED_ROWS:  # The selection saw at most half of the rows, so no refit is needed.
        others, rng = order[half:], np.random.default_rng(measuring)
        held_out = HeldOut(score(space.take(others), labels[others], space.metric, rng))
    elif measured:
        held_out = fit_and_measure(shuffled, half, choice.family, measuring)
    gap = selected_gap(space, labels, choice.family.n_cells, np.random.default_rng(bounding))
    scores = {}
    for name, codes in data.labels.items():
        progress(f"scoring {name}", 0.95)
        # One stream for all, so that they are compared on the same pairs.
        scores[name] = score(space.X, codes, space.metric, np.random.default_rng(scoring))
    ranking = rank_labellings(
        space, data.labels, labels, order, diameter, np.random.default_rng(scoring)
    )
    warnings = _warnings(data, space)
    if len(cells) > 1 and choice.family.n_cells == cells[-1]:
        warnings.append(
            f"the winner has the most cells on offer, {cells[-1]}: more may win, so widen --cells"
        )
    return Analysis(
        data, space, scores, ranking, by_cells, clusters, choice, held_out, gap, labels, warnings
    )


def _processes(X: Floats, cells: Sequence[int]) -> int:
    """Local searches spend much of their time in Python, which threads cannot share."""
    slow = X.shape[1] > 1 and len(X) * sum(cells[:-1]) > _WORTH_PROCESSES
    return min(thread_count(), _MOST_PROCESSES) if slow and X.nbytes < _MOST_BYTES_SENT else 1


def _run(tasks: Tasks, processes: int, progress: Progress) -> dict[tuple[str, int], Any]:
    """The result of each task. Workers leave Ctrl-C to this process."""
    allow_worker_renewal()
    ignore_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)
    with parallel_config("loky", inner_max_num_threads=1, initializer=ignore_interrupts):
        pool = Parallel(processes, return_as="generator", batch_size=1, max_nbytes=None)
    results, found = iter(pool(delayed(task)() for task in tasks.values())), {}
    for done, (step, cells) in enumerate(tasks):
        progress(f"{step} {cells} {'cell' if cells == 1 else 'cells'}", 0.7 * done / len(tasks))
        found[step, cells] = next(results)
    next(results, None)  # This lets joblib finish.
    return found


def _choose(space: Space, rows: Ints, by_cells: dict[int, Selection[Family]]) -> Choice:
    """Join the selections of each number of cells, whose penalties do not depend on each other."""
    cells, selections = np.array(list(by_cells)), list(by_cells.values())
    criteria = np.array([each.table["criterion"][each.index] for each in selections])
    errors = 2 * np.array([each._complexity_stderr for each in selections])  # The penalty has 2R.
    best = selections[place := int(criteria.argmin())]
    close = criteria - criteria[place] < 2 * np.hypot(errors, errors[place])
    reasons = list(dict.fromkeys(reason for each in selections for reason in each.reasons))
    if space.standardized:
        reasons.append("the columns were standardised on the same rows")
    return Choice(
        models=pd.concat([each.table for each in selections], ignore_index=True),
        winner=place * len(best.table) + best.index,
        family=best.family,
        fit=best.fit,
        rows=rows,
        reasons=reasons,
        rivals=cells[close & (cells != cells[place])].tolist(),
        one_cell=float(within_scatter(space.take(rows), np.zeros(len(rows)), metric=space.metric)),
    )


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
