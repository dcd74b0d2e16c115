"""The one partition that a certificate is about."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Ints
from uproc._results import MetricLike
from uproc.arguments import of_partitions
from uproc.bounds.held_out import labels_from_part
from uproc.bounds.method import cells_of
from uproc.families import Family
from uproc.pairs.sample import Sample, as_sample
from uproc.partitions.forms import as_partitions
from uproc.partitions.kernel_class import PartitionKernels


class Labelled(NamedTuple):
    """A sample, the cell of each of its points, and the number of cells of the rule."""

    sample: Sample
    labels: Ints
    n_cells: int


def read_partition(X: ArrayLike, partition: object, metric: MetricLike | None) -> Labelled:
    """Check the arguments, and label the sample."""
    rules = as_partitions(partition)
    if rules.many:
        raise TypeError("a certificate is about one partition: call this once for each")
    sample = as_sample(X, rules.metric(metric))
    [labels] = next(PartitionKernels(rules, sample).labels())
    return Labelled(sample, labels.astype(np.intp), cells_of(rules.rules[0], sample))


def fit_on_half(
    X: ArrayLike, model: Any, metric: MetricLike | None, least: int, rng: np.random.Generator
) -> Labelled:
    """Fit a family or a clusterer on a random half, and label the other `least` rows or more."""
    if isinstance(model, Family):
        if not of_partitions(model):
            raise TypeError(f"a certificate is about partitions, but {model!r} holds kernels")
        metric = model._metric(metric)
    sample = as_sample(X, metric)
    if len(sample) < 2 * least:
        raise ValueError(
            f"fitting on half of the rows needs at least {2 * least}, but X has {len(sample)}"
        )
    seen, held_out = np.split(rng.permutation(len(sample)), [len(sample) // 2])
    labels = labels_from_part(sample, model, seen, rng)
    cells, labels = np.unique(labels, return_inverse=True)
    n_cells = getattr(model, "n_cells", None) or len(cells)
    return Labelled(sample[held_out], labels[held_out], n_cells)
