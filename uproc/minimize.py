"""The empirical risk minimiser."""

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Seed
from uproc._results import MetricLike
from uproc.arguments import as_family, read_problem
from uproc.core.family import Family
from uproc.core.fit import Fit
from uproc.pairs.chosen import PairsLike, as_pairs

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
    return minimize_risk(X, family, pairs=pairs, metric=metric, rng=rng)


def minimize_risk(
    X: ArrayLike,
    family: Family,
    *,
    pairs: PairsLike | None = None,
    metric: MetricLike | None = None,
    rng: Seed = None,
) -> Fit:
    """Find the rule of any family whose kernel has the least U-statistic.

    Parameters
    ----------
    X : array_like of shape (n,) or (n, d)
        The sample. A response, where the family has one, is the last column.
    family : family of partitions or of kernels
        Such as `Intervals`, `Kernels`, `ranking.LinearScores` or `Parametric`.
    pairs : "half", int or array_like of shape (N, degree), optional
        Minimise over the half-sample tuples, over this many drawn at random, or over these tuples
        of rows. The default is all of them.
    metric : str or callable, optional
        The dissimilarity, for a family that uses one, as in `minimize_scatter`.
    rng : seed or numpy.random.Generator, optional
        For random tuples and local searches.

    Returns
    -------
    Fit
        Its `rule` and `value`, and whether the search was `exact`.

    See Also
    --------
    minimize_scatter : The same, in the words of clustering.

    Examples
    --------
    >>> import uproc
    >>> def missed(by):
    ...     return lambda a, b: abs(abs(a - b) - by)
    >>> uproc.minimize_risk([0, 1, 4], uproc.Kernels([missed(1), missed(3), missed(5)])).value
    1.0
    """
    if pairs is None and isinstance(family, Family) and (fit := family._fit_unchecked(X, metric)):
        return fit
    family = as_family(family)
    unused = rng is None and pairs is None and not family._random
    generator = _UNUSED if unused else np.random.default_rng(rng)
    problem = read_problem(X, family, metric)
    if pairs is None:
        return problem.fit(generator)
    return problem.fit(generator, as_pairs(pairs, len(problem.sample), generator, problem.degree))
