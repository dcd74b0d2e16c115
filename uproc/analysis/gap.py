"""How far the selected partition lies above the best of all partitions of the file's rows."""

from dataclasses import dataclass

import numpy as np

from uproc._checks import Ints
from uproc.analysis.scores import DELTA
from uproc.analysis.space import Space
from uproc.certificates.blocks import LEAST_BLOCKS, bound_blocks, student_upper_limit
from uproc.pairs.sample import as_sample

PROVEN_ROWS, BLOCK_ROWS = 1_000, 250
# The relaxation is cut short at this many steps times rows, to stay a small part of the analysis.
_EFFORT = 60_000


@dataclass(frozen=True)
class SelectedGap:
    """A bound on a partition's scatter less the least scatter with at most `cells` cells."""

    cells: int
    scatter: float
    at_most: float
    proven: bool  # Otherwise it is a confidence limit, and `scatter` is a mean over the blocks.


def selected_gap(space: Space, labels: Ints, cells: int, rng: np.random.Generator) -> SelectedGap:
    """The proven gap of a small file; for a large one, Student's limit from random blocks.

    A random block's scatter is unbiased for the file's, under any partition. So the mean gap of
    such blocks is at least the file's, even though the partition was fitted to these rows.
    """
    n = len(labels)
    if proven := n <= PROVEN_ROWS:
        blocks = np.arange(n)[None]
    else:
        blocks = np.array([rng.choice(n, BLOCK_ROWS, replace=False) for _ in range(LEAST_BLOCKS)])
    rows, places = np.unique(blocks, return_inverse=True)
    sample, places = as_sample(space.take(rows), space.metric), places.reshape(blocks.shape)
    steps = min(_EFFORT // min(n, PROVEN_ROWS), 300)
    row_means, lowers = bound_blocks(sample, labels[rows], places, cells, steps)
    gaps = row_means.mean(axis=1) - lowers
    at_most = float(gaps[0]) if proven else student_upper_limit(gaps, DELTA)
    return SelectedGap(cells, float(row_means.mean()), at_most, proven)
