"""The empirical risk minimiser."""

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Seed
from uproc._results import Fit, MetricLike
from uproc.families.base import Family, as_family
from uproc.kernels.family import searches_at_random
from uproc.pairs.chosen import PairsLike, as_pairs
from uproc.rules import as_problem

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
    unused = rng is None and pairs is None and not searches_at_random(family)
    generator = _UNUSED if unused else np.random.default_rng(rng)
    problem = as_problem(X, family, metric)
    if pairs is None:
        return problem.fit(generator)
    return problem.fit(generator, as_pairs(pairs, len(problem.sample), generator, problem.degree))
