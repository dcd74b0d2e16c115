"""The user's own labels: ranked, and set beside the selected partition."""

import warnings
from dataclasses import dataclass

import numpy as np

from uproc._checks import Ints
from uproc.analysis.space import Space
from uproc.bounds.comparison import compare

#: The most rows on which the gaps are measured.
COMPARED_ROWS = 20_000


@dataclass(frozen=True)
class Ranked:
    """A labelling's paired difference from the best one, and its agreement with the selected."""

    gap: float
    gap_low: float
    gap_high: float
    could_be_best: bool
    adjusted_rand: float


def rank_labellings(
    space: Space, given: dict[str, Ints], selected: Ints, order: Ints, rng: np.random.Generator
) -> dict[str, Ranked]:
    """The labellings, least scatter first."""
    agreement = {name: adjusted_rand(labels, selected) for name, labels in given.items()}
    if len(given) < 2:
        return {name: Ranked(0.0, 0.0, 0.0, True, agreement[name]) for name in given}
    rows = order[:COMPARED_ROWS]
    with warnings.catch_warnings():  # The report shows the numbers of groups, and says so itself.
        warnings.filterwarnings("ignore", "these partitions have different numbers of cells")
        rules = {name: labels[rows] for name, labels in given.items()}
        table = compare(space.take(rows), rules, metric=space.metric, rng=rng).table
    gaps = table[["name", "gap", "gap_low", "gap_high", "could_be_best"]].to_numpy().tolist()
    return {
        name: Ranked(gap, low, high, best, agreement[name]) for name, gap, low, high, best in gaps
    }


def adjusted_rand(first: Ints, second: Ints) -> float:
    """Hubert and Arabie's index: 1 for equal partitions, and 0 on average for unrelated ones."""

    def pairs_together(labels: Ints) -> int:
        counts = np.unique(labels, return_counts=True)[1]
        return int((counts * (counts - 1) // 2).sum())

    both = pairs_together(first.astype(np.int64) * (int(second.max()) + 1) + second)
    a, b, pairs = pairs_together(first), pairs_together(second), len(first) * (len(first) - 1) // 2
    room = (a + b) * pairs - 2 * a * b
    return 2 * (both * pairs - a * b) / room if room else 1.0
