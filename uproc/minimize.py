"""The empirical risk minimiser."""

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Seed
from uproc._results import Fit, MetricLike
from uproc.families.base import Family, as_family
from uproc.pairs.chosen import PairsLike, as_pairs
from uproc.pairs.sample import Sample, as_sample
from uproc.partitions.base import label_sample
from uproc.partitions.kernel_class import KernelClass
from uproc.partitions.rules import Rules

# Seeding from the system would cost as much as a small search on the line.
_UNUSED = np.random.default_rng(0)


def minimize_scatter(
    X: ArrayLike,
    family: Family,
    *,
    pairs: PairsLike | None = None,
    metric: MetricLike | None = None,
    rng: Seed = None,
) -> Fit:
    """Find the partition of a family with the least within-cell scatter.

    Parameters
    ----------
    X : array_like of shape (n,) or (n, d)
        The sample, or its square or condensed matrix if `metric` is ``"precomputed"``.
    family : Family
        Where to search.
    pairs : "half", int or array_like of shape (N, 2), optional
        Minimise over the half-sample pairs, over this many drawn at random, or over these pairs of
        rows. The default is all pairs.
    metric : str or callable, default "euclidean"
        The dissimilarity D.
    rng : seed or numpy.random.Generator, optional
        For random pairs and local searches.

    Returns
    -------
    Fit
        Its `exact` is False after a local search.

    Examples
    --------
    >>> import uproc
    >>> from uproc.families import Intervals
    >>> uproc.minimize_scatter([0, 1, 4, 6], Intervals(2))
    Fit(partition=Cuts([2.5]), labels=[0, 0, 1, 1], scatter=0.5, exact=True, metric='euclidean')
    """
    family = as_family(family)
    unused = rng is None and pairs is None and not family._random
    generator = _UNUSED if unused else np.random.default_rng(rng)
    return fit_sample(as_sample(X, family._metric(metric)), family, generator, pairs)


def fit_sample(
    sample: Sample, family: Family, rng: np.random.Generator, pairs: PairsLike | None = None
) -> Fit:
    """`minimize_scatter`, on checked arguments."""
    if pairs is None:
        rule, exact = family._minimize(sample, rng)
        labels = label_sample(rule, sample)
        scatter = KernelClass([(sample, Rules([rule], many=False))], many=False).means()[0]
    else:
        first, second = as_pairs(pairs, len(sample), rng)
        distances = sample.paired(first, second)
        rule, exact = family._minimize(sample, rng, listed=(first, second, distances))
        labels = label_sample(rule, sample)
        scatter = (distances * (labels[first] == labels[second])).mean()
    return Fit(rule, labels, float(scatter), exact, sample.metric.spec, sample.columns)
