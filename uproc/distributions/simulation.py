"""Risks by simulation."""

from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np

from uproc._checks import Floats
from uproc.core.rule import RuleList
from uproc.distributions.queries import Rule, listed
from uproc.pairs.chosen import half_sample
from uproc.pairs.metrics import Metric, as_metric
from uproc.pairs.sample import Sample


def simulate_risks(
    draw: Callable[[int], Floats],
    rules: RuleList[Any],
    reference: Rule | None,
    metric: Metric | None,
    pairs: int,
) -> tuple[Floats, Floats]:
    """The mean of h, or of h − h_reference, on independent tuples, and its standard error."""
    every = listed([reference, *rules], rules) if reference else rules
    degree = every.degree
    done, batch, mean, squares = 0, 1024, np.zeros(len(rules)), np.zeros(len(rules))
    while done < pairs:
        count = min(batch, pairs - done)
        sample = Sample(draw(degree * count), as_metric(metric))
        kernels = every.on(sample)
        rows = chain.from_iterable(kernels.values(half_sample(len(sample), degree)))
        baseline = next(rows) if reference else 0.0
        for row, values in enumerate(kernel - baseline for kernel in rows):
            step = values.mean() - mean[row]
            mean[row] += step * count / (done + count)
            squares[row] += count * (values.var() + step**2 * done / (done + count))
        done += count
        batch = max(1024, 2**17 // sample.points.shape[1])
    return mean, np.sqrt(squares / (pairs - 1) / pairs)
