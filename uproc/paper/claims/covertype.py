"""The model selection experiment of Clémençon, Bellet and Colin (2016), on Forest Covertype."""

import hashlib
import math
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.cluster import hierarchy

import uproc
from uproc.families import Candidates
from uproc.paper.claims.common import Outputs, Rng
from uproc.paper.findings import Findings, select
from uproc.paper.lab import Lab

Floats = NDArray[np.float64]

FEATURES, ROWS, PAIRS, SUBSAMPLE = 54, 5000, 5000, 100
CELLS = np.arange(1, 21)
PENALTY = 1.1 * np.log2(CELLS)
# As published, from the authors' own draw of rows.
PAPER_SCATTERS = [9.084, 4.362, 3.755, 2.393, 1.924, 1.682, 1.340, 1.016, 0.868, 0.835]
PAPER_CHOICE = 8
PAPER_AGREEMENT = {"random pairs": 1.0, "random rows": 0.57}
SOURCE = "covtype.data.gz of the UCI repository, https://archive.ics.uci.edu/dataset/31/covertype"


def check(table: Floats) -> None:
    """Refuse a table that cannot be this data set."""
    if table.shape[1] not in (FEATURES, FEATURES + 1) or len(table) < ROWS:
        raise ValueError(
            f"Forest Covertype has {FEATURES} features, then the cover type, and the claim needs "
            f"{ROWS:,} rows; but this table has {table.shape[1]} numeric columns and "
            f"{len(table):,} complete rows. Give {SOURCE}"
        )


def standardised_rows(table: Floats, seed: int) -> Floats:
    """The features of 5,000 random rows, with mean 0 and variance 1; constant ones are 0."""
    rows = np.sort(np.random.default_rng(seed).choice(len(table), ROWS, replace=False))
    X = table[rows, :FEATURES]
    scale = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), math.inf)
    return np.asarray((X - X.mean(axis=0)) / scale)


def choices(X: Floats, labels: NDArray[np.intp], models: Candidates, rng: Rng, n: int) -> Outputs:
    """The number of cells that each cheap estimate of the scatter picks."""
    rows = rng.choice(n, SUBSAMPLE, replace=False)
    scatters = {
        "random pairs": uproc.incomplete_scatter(X, models, pairs=PAIRS, rng=rng).value,
        "random rows": uproc.within_scatter(X[rows], labels[:, rows]),
    }
    return {name: CELLS[np.argmin(scatter + PENALTY)] for name, scatter in scatters.items()}


def run(lab: Lab) -> Findings:
    """Select among Ward's partitions on all pairs, and count how often each shortcut agrees."""
    assert lab.data is not None
    found, X = Findings("published"), standardised_rows(lab.data, lab.seed)
    tree = hierarchy.linkage(X, "ward")
    labels = np.array([hierarchy.fcluster(tree, cells, "maxclust") for cells in CELLS])
    scatters = np.asarray(uproc.within_scatter(X, labels))
    best = int(CELLS[np.argmin(scatters + PENALTY)])
    found.equals(f"all pairs pick {PAPER_CHOICE} cells", best, PAPER_CHOICE)
    for series, values in [("ours", scatters), ("paper", np.array(PAPER_SCATTERS))]:
        cells, criterion = CELLS[: len(values)], values + PENALTY[: len(values)]
        found.add("scatter", series, cells=cells, estimate=values, criterion=criterion)

    trial = partial(choices, X, labels, Candidates(labels))
    name = hashlib.sha256(X.tobytes()).hexdigest()[:12]  # Each data set gets its own folder.
    results = lab.run(trial, {"n": [ROWS]}, reps=2000, quick=100, name=name)
    results = results.assign(**{way: results.frame[way] == best for way in PAPER_AGREEMENT})
    by_pairs, by_rows = (results.frame[way] for way in PAPER_AGREEMENT)
    found.at_least(f"{PAIRS} random pairs agree at least 95% of the time", by_pairs, 0.95)
    text = f"all pairs of {SUBSAMPLE} random rows agree less often: the difference is above 0"
    found.at_least(text, by_pairs.astype(float) - by_rows.astype(float), 0)
    for way, published in PAPER_AGREEMENT.items():
        shares = select(results.summary(), output=way)
        found.add_estimates("agreement", way, shares, paper=published)
    return found
