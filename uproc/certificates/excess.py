"""A bound on a rule's excess risk over the best of all partitions, from blocks of the sample.

On any block, the relaxation's bound L lies below the scatter of the best partition of the
population. So the mean of L is at most the least risk W*. docs/proofs.md has the proofs.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Seed, as_count, as_probability
from uproc._migrations import public
from uproc._results import MetricLike, Printable
from uproc._threads import one_blas_thread
from uproc.arguments import Labelled, read_partition, read_sample_to_cluster
from uproc.bounds.betting import Bets
from uproc.bounds.diagnostics import few_points_carry_variance
from uproc.bounds.held_out import is_unfitted, labels_from_part
from uproc.bounds.interval import fitted_reasons
from uproc.bounds.ranges import diameter_range
from uproc.certificates.blocks import (
    LEAST_BLOCKS,
    bound_blocks,
    hoeffding_lower_limit,
    random_blocks,
    scatter_skewness,
    student_upper_limit,
)
from uproc.partitions.forms import as_partitions
from uproc.partitions.kernel_class import PartitionKernels

_LEAST_ROWS = 2 * LEAST_BLOCKS


@public("uproc")
@dataclass(frozen=True, repr=False, eq=False)
class Certificate(Printable):
    """Bounds on a rule's risk, on the least risk of all partitions, and on their difference.

    Attributes
    ----------
    excess : float
        An upper bound on the rule's risk less the least risk.
    risk : float
        An upper bound on the rule's risk.
    optimum : float
        A lower bound on the least risk of all partitions into at most `n_cells` cells.
    guarantee : {"finite-sample", "asymptotic", "estimate"}
        In the first case the three hold together at every n, and `excess` is ``risk - optimum``.
        In the second each holds approximately, by itself, and `excess` is below that difference.
    reasons : tuple of str
        Why they are only estimates; empty otherwise.

    Examples
    --------
    >>> import numpy as np, uproc
    >>> X = np.random.default_rng(0).random(300)
    >>> found = uproc.certify(X, X > 0.5, diameter=1, rng=1)
    >>> found.optimum < 1 / 12 < found.risk, found.guarantee
    (True, 'finite-sample')
    """

    excess: float
    risk: float
    optimum: float
    guarantee: str
    reasons: tuple[str, ...]


def certify(
    X: ArrayLike,
    rule: object,
    *,
    n_cells: int | None = None,
    delta: float = 0.05,
    diameter: float | None = None,
    metric: MetricLike | None = None,
    rng: Seed = None,
) -> Certificate:
    """Bound a rule's excess risk over the best of all partitions, not only those of a family.

    Parameters
    ----------
    X : array_like of shape (n,) or (n, d)
        At least 20 independent draws in any order, or their matrix if `metric` is
        ``"precomputed"``.
    rule : partition, family or unfitted clusterer
        One partition, in any form, that was fixed before `X` was seen. A `Fit` or a scikit-learn
        clusterer that was fitted to these same rows gives an estimate. A family or an unfitted
        clusterer is fitted on a random half of the rows, and that fit is judged on the other half.
    n_cells : int, optional
        The rivals are all partitions into at most this many cells. The default is the rule's own
        number; for labels and functions, that is the number seen in the sample.
    delta : float, default 0.05
        The probability with which a bound may fail.
    diameter : float, optional
        A bound on D over the whole space. With it the certificate holds at every n. Without it the
        certificate rests on a normal approximation, and is much tighter.
    metric : str or callable, optional
        The dissimilarity D. The default is that of a `Fit` or a family, else ``"euclidean"``.
    rng : seed or numpy.random.Generator, optional
        For the blocks, and for the half that is fitted.

    Returns
    -------
    Certificate
        Read its `guarantee` before you quote it.

    See Also
    --------
    optimality_gap : The same for the scatter of one sample.
    excess_risk_bound : The excess over the best rule of one family.

    Notes
    -----
    The shuffled rows are cut into ten or more blocks of about 200, and `optimality_gap` is taken
    on each. Without `diameter`, the bounds are Student's limits for the means of the blocks' gaps,
    scatters and lower bounds; the last two allow for skewness. With it, `optimum` comes from
    Hoeffding's inequality and `risk` from the betting bound, each at level δ/2. Of more than 80,000
    rows, a random 80,000 are used.

    Examples
    --------
    A cut of the uniform at 0.3 has a risk 0.04 above that of the best partition into two cells:

    >>> import numpy as np, uproc
    >>> from uproc.partitions import Cuts
    >>> found = uproc.certify(np.random.default_rng(0).random(1000), Cuts([0.3]), rng=1)
    >>> 0.04 < found.excess < 0.06, found.guarantee
    (True, 'asymptotic')
    """
    delta, generator = as_probability(delta, "delta"), np.random.default_rng(rng)
    if n_cells is not None:
        n_cells = as_count(n_cells, "n_cells")
    if is_unfitted(rule):
        sample, labels, own_cells, counted = _fit_on_half(X, rule, metric, generator)
    else:
        sample, labels, own_cells, counted = read_partition(X, rule, metric)
    if len(sample) < _LEAST_ROWS:
        raise ValueError(f"certify needs at least {_LEAST_ROWS} rows, but X has {len(sample)}")
    limits = diameter_range(sample, diameter, needed=False)
    reasons = [*limits.reasons, *fitted_reasons([rule], sample)]

    blocks = random_blocks(len(sample), generator)
    row_means, lowers = bound_blocks(sample, labels, blocks, n_cells or own_cells)
    scatters = row_means.mean(axis=1)
    if limits.high < math.inf:
        guarantee, rows = "finite-sample", blocks.ravel()
        kernel = PartitionKernels(as_partitions(labels[rows]), sample[rows])
        risk = Bets(kernel, 0.0, limits.high, generator).upper(0, delta / 2)
        pairs = len(blocks) * (blocks.shape[1] // 2)
        # A number of cells K that depends on the sample needs a union bound: Σ 1/(K(K + 1)) = 1.
        level = delta / 2 / (own_cells * (own_cells + 1) if counted and not n_cells else 1)
        optimum = hoeffding_lower_limit(float(lowers.mean()), limits.high, pairs, level)
        excess = risk - optimum
    else:
        guarantee = "asymptotic"
        excess = student_upper_limit(scatters - lowers, delta)
        with one_blas_thread():
            each = [scatter_skewness(sample[rows], labels[rows]) for rows in blocks[:LEAST_BLOCKS]]
        skewness = float(np.mean(each))
        risk = student_upper_limit(scatters, delta, skewness)
        optimum = max(0.0, -student_upper_limit(-lowers, delta, -skewness))
        if few_points_carry_variance(row_means.ravel()):
            reasons.append(
                "few points carry the variance, so Student's limits may be too short: use more "
                "points, or give a diameter"
            )
    return Certificate(excess, risk, optimum, "estimate" if reasons else guarantee, tuple(reasons))


def _fit_on_half(
    X: ArrayLike, method: Any, metric: MetricLike | None, rng: np.random.Generator
) -> Labelled:
    """Fit a family or a clusterer on a random half of the rows, and label the other half."""
    sample = read_sample_to_cluster(X, method, metric)
    if (n := len(sample)) < 2 * _LEAST_ROWS:
        raise ValueError(f"fitting on half of the rows needs at least {2 * _LEAST_ROWS}, not {n}")
    seen, held_out = np.split(rng.permutation(n), [n // 2])
    labels = np.unique(labels_from_part(sample, method, seen, rng), return_inverse=True)[1]
    n_cells = getattr(method, "n_cells", None) or len(np.unique(labels[seen]))
    return Labelled(sample[held_out], labels[held_out], n_cells)
