"""Risks by simulation."""

from collections.abc import Callable
from itertools import chain

import numpy as np

from uproc._checks import Floats
from uproc.pairs.chosen import half_sample
from uproc.pairs.metrics import Metric
from uproc.pairs.sample import Sample
from uproc.partitions import Partition
from uproc.partitions.kernel_class import PartitionKernels
from uproc.partitions.rules import Rules


def simulate_risks(
    draw: Callable[[int], Floats],
    rules: Rules,
    reference: Partition | None,
    metric: Metric,
    pairs: int,
) -> tuple[Floats, Floats]:
    """The mean of h, or of h − h_reference, on independent pairs, and its standard error."""
    listed = Rules([reference, *rules] if reference else list(rules), many=True)
    done, batch, mean, squares = 0, 1024, np.zeros(len(rules)), np.zeros(len(rules))
    while done < pairs:
        count = min(batch, pairs - done)
        sample, pairs_drawn = Sample(draw(2 * count), metric), half_sample(2 * count)
        rows = chain.from_iterable(PartitionKernels(listed, sample).values(pairs_drawn))
        baseline = next(rows) if reference else 0.0
        for row, values in enumerate(kernel - baseline for kernel in rows):
            step = values.mean() - mean[row]
            mean[row] += step * count / (done + count)
            squares[row] += count * (values.var() + step**2 * done / (done + count))
        done += count
        batch = max(1024, 2**17 // sample.points.shape[1])
    return mean, np.sqrt(squares / (pairs - 1) / pairs)
