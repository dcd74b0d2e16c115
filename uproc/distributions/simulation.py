"""Risks by simulation."""

from collections.abc import Callable

import numpy as np

from uproc._checks import Floats
from uproc.pairs.metrics import Metric
from uproc.pairs.sample import Sample
from uproc.partitions import Partition
from uproc.partitions.base import label_sample
from uproc.partitions.rules import Rules


def simulate_risks(
    draw: Callable[[int], Floats],
    rules: Rules,
    reference: Partition | None,
    metric: Metric,
    pairs: int,
) -> tuple[Floats, Floats]:
    """The mean of h, or of h − h_reference, on independent pairs, and its standard error."""
    done, batch, mean, squares = 0, 1024, np.zeros(len(rules)), np.zeros(len(rules))
    while done < pairs:
        count = min(batch, pairs - done)
        sample = Sample(draw(2 * count), metric)
        distances = sample.paired(np.arange(count), np.arange(count, 2 * count))
        baseline = _shares_cell(reference, sample) if reference else 0.0
        for row, rule in enumerate(rules):
            values = distances * (_shares_cell(rule, sample) - baseline)
            step = values.mean() - mean[row]
            mean[row] += step * count / (done + count)
            squares[row] += count * (values.var() + step**2 * done / (done + count))
        done += count
        batch = max(1024, 2**17 // sample.points.shape[1])
    return mean, np.sqrt(squares / (pairs - 1) / pairs)


def _shares_cell(rule: Partition, sample: Sample) -> Floats:
    first, second = label_sample(rule, sample).reshape(2, -1)
    return np.asarray(first == second, dtype=np.float64)
