"""Risks by simulation."""

from collections.abc import Callable
from itertools import chain

import numpy as np

from uproc._checks import Floats
from uproc.distributions.queries import Rule, RuleList, listed
from uproc.pairs.chosen import half_sample
from uproc.pairs.metrics import Metric, as_metric
from uproc.pairs.sample import Sample
from uproc.partitions.kernel_class import PartitionKernels
from uproc.partitions.rules import Rules


def simulate_risks(
    draw: Callable[[int], Floats],
    rules: RuleList,
    reference: Rule | None,
    metric: Metric | None,
    pairs: int,
) -> tuple[Floats, Floats]:
    """The mean of h, or of h − h_reference, on independent tuples, and its standard error."""
    every = listed([reference, *rules], rules) if reference else rules
    degree = 2 if isinstance(every, Rules) else every.degree
    done, batch, mean, squares = 0, 1024, np.zeros(len(rules)), np.zeros(len(rules))
    while done < pairs:
        count = min(batch, pairs - done)
        sample = Sample(draw(degree * count), as_metric(metric))
        kernels = PartitionKernels(every, sample) if isinstance(every, Rules) else every.on(sample)
        rows = chain.from_iterable(kernels.values(half_sample(len(sample), degree)))
        baseline = next(rows) if reference else 0.0
        for row, values in enumerate(kernel - baseline for kernel in rows):
            step = values.mean() - mean[row]
            mean[row] += step * count / (done + count)
            squares[row] += count * (values.var() + step**2 * done / (done + count))
        done += count
        batch = max(1024, 2**17 // sample.points.shape[1])
    return mean, np.sqrt(squares / (pairs - 1) / pairs)
