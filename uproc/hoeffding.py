"""Hoeffding's decomposition of the U-process."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats
from uproc._migrations import public
from uproc._results import MetricLike, Numbers, Printable, one_or_many
from uproc.arguments import read_rules
from uproc.core.kernel_class import KernelClass
from uproc.partitions.forms import PartitionLike

if TYPE_CHECKING:
    from uproc.distributions import Distribution


@public("uproc")
@dataclass(frozen=True, repr=False, eq=False)
class Decomposition(Printable):
    """W_n = risk + linear + remainder. For many partitions, each field gains a first axis.

    Attributes
    ----------
    statistic : float
        W_n.
    stderr : float
        The jackknife's standard error of W_n.
    projection : ndarray of shape (n,)
        g_P at each sample point, or the jackknife's estimate of it when there is no truth.
    risk : float or None
        W. This and the next two need the truth.
    linear : float or None
        (k/n) Σ g_P(X_i) for a kernel of degree k, of order 1/√n.
    remainder : float or None
        The degenerate part, of order 1/n.

    Examples
    --------
    >>> import uproc
    >>> uproc.hoeffding_decomposition([0, 1, 4, 6], [0, 0, 1, 1]).projection.round(3)
    array([-0.167, -0.167,  0.167,  0.167])
    """

    statistic: Numbers
    stderr: Numbers
    projection: Floats
    risk: Numbers | None = None
    linear: Numbers | None = None
    remainder: Numbers | None = None


def hoeffding_decomposition(
    X: ArrayLike,
    partition: PartitionLike,
    truth: "Distribution | None" = None,
    *,
    metric: MetricLike | None = None,
) -> Decomposition:
    """Split W_n − W into a mean of independent terms and a degenerate remainder.

    Parameters
    ----------
    X, partition, metric
        As in `within_scatter`, with more points than the degree.
    truth : Distribution, optional
        The distribution of the sample. Without it you get W_n, its standard error and the
        estimated projection.

    Returns
    -------
    Decomposition
        Its standard error holds for a partition that was not fitted to this sample.

    Examples
    --------
    >>> import uproc
    >>> from uproc.distributions import Uniform
    >>> from uproc.partitions import Cuts
    >>> parts = uproc.hoeffding_decomposition([0.1, 0.4, 0.9], Cuts([0.5]), Uniform())
    >>> [round(part, 4) for part in (parts.risk, parts.linear, parts.remainder, parts.statistic)]
    [0.0833, 0.0033, 0.0133, 0.1]
    """
    from uproc.truth.calls import true_projections, true_risks

    rules, kernels, many = read_rules(X, partition, metric)
    check_jackknife(kernels)
    degree = kernels.degree
    risk = None if truth is None else true_risks(truth, rules, kernels)
    statistic, projection = kernels.jackknife()
    parts = [statistic, jackknife_stderr(projection, degree), projection]
    if truth is not None and risk is not None:
        projection = true_projections(truth, rules, kernels)
        linear = degree * projection.mean(axis=1)
        parts[2:] = [projection, risk, linear, statistic - risk - linear]
    return Decomposition(*(cast(Any, one_or_many(part, many)) for part in parts))


def check_jackknife(kernels: KernelClass) -> None:
    """Refuse a sample that holds no tuple once a point is left out."""
    if (n := kernels.n) <= kernels.degree:
        raise ValueError(f"the jackknife needs at least {kernels.degree + 1} points, but X has {n}")


def jackknife_stderr(projection: Floats, degree: int) -> Floats:
    """From rows of ĝ: leaving point i out changes a U-statistic by −k ĝ_i / (n − k)."""
    n, squares = projection.shape[1], np.einsum("mi,mi->m", projection, projection)
    return np.asarray(np.sqrt(degree**2 * (n - 1) / (n * (n - degree) ** 2) * squares))
