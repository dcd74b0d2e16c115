"""U-statistics, complete and incomplete, and the U-process."""

import math
from typing import TYPE_CHECKING, overload

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Seed
from uproc._results import Estimate, MetricLike, Numbers, one_or_many
from uproc.arguments import ManyRules, OneRule, read_rules
from uproc.pairs.chosen import PairsLike, as_pairs
from uproc.partitions.forms import PartitionLike

if TYPE_CHECKING:
    from uproc.distributions import Distribution


@overload
def within_scatter(
    X: ArrayLike, partition: OneRule, *, metric: MetricLike | None = None
) -> float: ...
@overload
def within_scatter(
    X: ArrayLike, partition: ManyRules, *, metric: MetricLike | None = None
) -> Floats: ...
@overload
def within_scatter(
    X: ArrayLike, partition: object, *, metric: MetricLike | None = None
) -> Numbers: ...
def within_scatter(
    X: ArrayLike, partition: PartitionLike, *, metric: MetricLike | None = None
) -> Numbers:
    """The within-cell scatter W_n: the mean over all pairs of D · 1{the pair shares a cell}.

    Parameters
    ----------
    X : array_like of shape (n,) or (n, d)
        The sample, or its square or condensed matrix if `metric` is ``"precomputed"``.
    partition : rule, Fit, fitted model, function or labels, or many of them
        Many come as `Candidates`, a list, or labels of shape (M, n). A `Kernel` or `Kernels` may
        stand for them, here and in every function that takes a `partition`.
    metric : str or callable, optional
        The dissimilarity D. The default is that of a `Fit`, else ``"euclidean"``.

    Returns
    -------
    float or ndarray of shape (M,)
        W_n of each partition. It is not divided by the sizes of the cells.

    Notes
    -----
    No n × n array is held. On the line, and for ``sqeuclidean`` and ``cityblock`` in any dimension,
    the time is that of sorting each coordinate.

    Examples
    --------
    >>> import uproc
    >>> uproc.within_scatter([0, 1, 4, 6], ["a", "a", "b", "b"])
    0.5
    """
    _, kernels, many = read_rules(X, partition, metric, cells=True)
    return one_or_many(kernels.means(), many)


@overload
def u_statistic(
    X: ArrayLike,
    rule: OneRule,
    *,
    pairs: PairsLike | None = None,
    metric: MetricLike | None = None,
    rng: Seed = None,
) -> float: ...
@overload
def u_statistic(
    X: ArrayLike,
    rule: ManyRules,
    *,
    pairs: PairsLike | None = None,
    metric: MetricLike | None = None,
    rng: Seed = None,
) -> Floats: ...
@overload
def u_statistic(
    X: ArrayLike,
    rule: object,
    *,
    pairs: PairsLike | None = None,
    metric: MetricLike | None = None,
    rng: Seed = None,
) -> Numbers: ...
def u_statistic(
    X: ArrayLike,
    rule: object,
    *,
    pairs: PairsLike | None = None,
    metric: MetricLike | None = None,
    rng: Seed = None,
) -> Numbers:
    """The mean of a rule's kernel over all pairs or tuples of different rows, or over some.

    Parameters
    ----------
    X : array_like of shape (n,) or (n, d)
        The sample. A response, where the kernel has one, is the last column.
    rule : Kernel, partition or Fit, or many of them
        Many come as `Kernels`, `Candidates` or a list. A bare function is a partition: wrap a
        function of pairs in `Kernel`.
    pairs : "half", int or array_like of shape (N, degree), optional
        The ⌊n/degree⌋ tuples that share no point, a number of tuples to draw with replacement, or
        the rows themselves. The default is all tuples.
    metric : str or callable, optional
        For partitions alone, as in `within_scatter`.
    rng : seed or numpy.random.Generator, optional
        For random tuples.

    Returns
    -------
    float or ndarray of shape (M,)
        The statistic of each rule.

    See Also
    --------
    hoeffding_decomposition : The statistic with its standard error.
    incomplete_scatter : The mean over sampled tuples, with the error of sampling them.

    Examples
    --------
    >>> import uproc
    >>> gini = uproc.Kernel(lambda a, b: abs(a - b))
    >>> uproc.u_statistic([0, 1, 4, 6], gini), uproc.u_statistic([0, 1, 4, 6], gini, pairs="half")
    (3.5, 4.5)
    """
    _, kernels, many = read_rules(X, rule, metric)
    tuples = None if pairs is None else as_pairs(pairs, kernels.n, rng, kernels.degree)
    return one_or_many(kernels.means(tuples), many)


def pair_values(
    X: ArrayLike,
    partition: PartitionLike,
    *,
    pairs: PairsLike = "half",
    metric: MetricLike | None = None,
    rng: Seed = None,
) -> Floats:
    """The kernel h_P = D · 1{the pair shares a cell}, on each of some pairs.

    Parameters
    ----------
    X, partition, metric
        As in `within_scatter`.
    pairs : "half", int or array_like of shape (N, 2), default "half"
        The independent pairs (i, i + ⌊n/2⌋), a number of pairs of different rows to draw with
        replacement, or the rows themselves. A kernel of degree k takes tuples of k rows.
    rng : seed or numpy.random.Generator, optional
        For random pairs.

    Returns
    -------
    ndarray of shape (N,) or (M, N)
        Many partitions share the same pairs.

    Examples
    --------
    >>> import uproc
    >>> uproc.pair_values([0, 1, 4, 6], [0, 0, 0, 1])
    array([4., 0.])
    """
    _, kernels, many = read_rules(X, partition, metric)
    tuples = as_pairs(pairs, kernels.n, rng, kernels.degree)
    values = np.concatenate(list(kernels.values(tuples)))
    return values if many else values[0]


def incomplete_scatter(
    X: ArrayLike,
    partition: PartitionLike,
    *,
    pairs: PairsLike,
    metric: MetricLike | None = None,
    rng: Seed = None,
) -> Estimate:
    """Estimate W_n from some of the pairs, in time and memory that do not grow with n².

    Parameters
    ----------
    X, partition, metric
        As in `within_scatter`.
    pairs, rng
        As in `pair_values`. Many partitions share one draw. The ``"half"`` pairs estimate W only
        if the rows are in random order.

    Returns
    -------
    Estimate
        Its `stderr` is that of drawing the pairs, with the sample held fixed; it is NaN for one
        pair. As an estimate of W, the value has the error of W_n as well. Pairs that you list are
        taken to be drawn independently.

    References
    ----------
    S. Clémençon, A. Bellet and I. Colin, "Scaling-up empirical risk minimization: optimization of
    incomplete U-statistics", JMLR 17, 2016.

    Examples
    --------
    >>> import uproc
    >>> estimate = uproc.incomplete_scatter([0, 1, 4, 6], [0, 0, 1, 1], pairs=10**5, rng=0)
    >>> round(estimate.value, 1), round(estimate.stderr, 4)
    (0.5, 0.0024)
    """
    _, kernels, many = read_rules(X, partition, metric)
    tuples = as_pairs(pairs, kernels.n, rng, kernels.degree)
    moments = [(rows.mean(axis=1), rows.var(axis=1)) for rows in kernels.values(tuples)]
    mean, variance = np.concatenate(moments, axis=1)
    stderr = np.sqrt(variance / (len(tuples[0]) - 1 or math.nan))
    return Estimate(one_or_many(mean, many), one_or_many(stderr, many))


@overload
def u_process(
    X: ArrayLike, partition: OneRule, truth: "Distribution", *, metric: MetricLike | None = None
) -> float: ...
@overload
def u_process(
    X: ArrayLike, partition: ManyRules, truth: "Distribution", *, metric: MetricLike | None = None
) -> Floats: ...
@overload
def u_process(
    X: ArrayLike, partition: object, truth: "Distribution", *, metric: MetricLike | None = None
) -> Numbers: ...
def u_process(
    X: ArrayLike,
    partition: PartitionLike,
    truth: "Distribution",
    *,
    metric: MetricLike | None = None,
) -> Numbers:
    """The U-process W_n(P) − W(P).

    Parameters
    ----------
    X, partition, metric
        As in `within_scatter`, but labels alone are refused.
    truth : Distribution
        The distribution of the sample. It must know the risk, as `Numerical` always does.

    Returns
    -------
    float or ndarray of shape (M,)
        The deviation at each partition.

    Examples
    --------
    >>> import uproc
    >>> from uproc.distributions import Uniform
    >>> from uproc.partitions import Cuts
    >>> round(uproc.u_process([0.1, 0.4, 0.9], Cuts([0.5]), Uniform()), 6)  # 1/10 − 1/12
    0.016667
    """
    from uproc.truth.calls import true_risks

    rules, kernels, many = read_rules(X, partition, metric)
    risks = true_risks(truth, rules, kernels)
    return one_or_many(kernels.means() - risks, many)
