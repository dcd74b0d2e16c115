"""How far a partition lies above the best of all partitions of the same sample."""

import math
from dataclasses import dataclass

from numpy.typing import ArrayLike

from uproc._checks import as_count
from uproc._migrations import public
from uproc._results import MetricLike, Printable
from uproc._threads import one_blas_thread
from uproc.arguments import read_partition
from uproc.certificates.relaxation import lower_bound
from uproc.report.progress import progress_bar

MAX_POINTS = 3_000


@public("uproc")
@dataclass(frozen=True, repr=False, eq=False)
class Gap(Printable):
    """A partition's within-cell scatter, beside a proven lower bound on that of any partition.

    Attributes
    ----------
    value : float
        The partition's W_n.
    lower : float
        No partition of this sample into at most `n_cells` cells has a W_n below it.
    gap : float
        ``value - lower``, which is the most that any other search could gain.

    Examples
    --------
    >>> import uproc
    >>> found = uproc.optimality_gap([0, 1, 4, 6], [0, 0, 0, 1])
    >>> round(found.value, 2), round(found.lower, 2), round(found.gap, 2)
    (1.33, 0.5, 0.83)
    """

    value: float
    lower: float
    gap: float


def optimality_gap(
    X: ArrayLike, partition: object, *, n_cells: int | None = None, metric: MetricLike | None = None
) -> Gap:
    """Prove how far, at most, a partition's within-cell scatter lies above the least possible.

    Parameters
    ----------
    X : array_like of shape (n,) or (n, d)
        Up to 3,000 points, or their matrix if `metric` is ``"precomputed"``.
    partition : rule, Fit, fitted model, function or labels
        One partition. It may have been fitted to `X`, by any method.
    n_cells : int, optional
        The bound holds for all partitions into at most this many cells. The default is the
        partition's own number. With fewer than that, the gap may be negative.
    metric : str or callable, optional
        The dissimilarity D. The default is that of a `Fit`, else ``"euclidean"``.

    Returns
    -------
    Gap
        With `value`, `lower` and `gap`.

    See Also
    --------
    certify : The same for the risk on new points, from a sample of any size.

    Notes
    -----
    The bound comes from the semidefinite relaxation of the problem. It holds for any symmetric D,
    and allows for rounding. The relaxation is not tight, so even the best partition usually has a
    gap, of up to a few per cent.

    Examples
    --------
    A local search comes within 1% of the best of all partitions into three cells:

    >>> import numpy as np, uproc
    >>> from uproc.families import Voronoi
    >>> X = np.random.default_rng(0).normal(size=(90, 2)) + np.tile(4 * np.eye(3, 2), (30, 1))
    >>> found = uproc.optimality_gap(X, uproc.minimize_scatter(X, Voronoi(3), rng=0))
    >>> found.gap / found.value < 0.01
    True
    """
    sample, labels, own_cells, _ = read_partition(X, partition, metric)
    n_cells = own_cells if n_cells is None else as_count(n_cells, "n_cells")
    if (n := len(sample)) > MAX_POINTS:
        raise ValueError(
            f"X has {n:,} points, above the limit of {MAX_POINTS:,} for optimality_gap: "
            "uproc.certify takes any number, and bounds the excess risk"
        )
    matrix = sample.matrix()
    value = float((matrix[labels[:, None] == labels] / (n * (n - 1))).sum())
    attained = value if own_cells <= n_cells else math.inf
    with one_blas_thread(), progress_bar(n > 500) as bar:
        task = bar.add_task("Bounding the least scatter", total=None, detail="")

        def report(bound: float) -> None:
            bar.update(task, detail=f"at least {bound:.5g}, against {value:.5g}")

        lower = lower_bound(matrix, n_cells, attained, report=report)
    return Gap(value, lower, value - lower)
