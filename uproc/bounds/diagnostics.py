"""Signs in a sample that an assumption of a bound fails."""

import math
import warnings

import numpy as np

from uproc._checks import Floats, Ints, first_caller_outside
from uproc.pairs.sample import Sample

# Rows in random order are called ordered with at most this probability.
FALSE_ALARM = 1e-6
_SHUFFLE = 2_718_281_828
# Three per cent of the points, and five at most, are "a few"; above this share they dominate.
_DOMINANT_SHARE = 0.6


def evidently_ordered(sample: Sample) -> bool:
    """Whether exact sign tests reject that the rows are in random order.

    Each row is paired with the next row, and with the row half the sample away. One test asks if
    it is nearer to that partner than to an unrelated row; Cox and Stuart's asks if a column rises
    towards the partner. No row is used twice in a test, so in random order its signs are
    independent and fair.
    """
    from scipy.special import bdtr

    def distance(first: Ints, second: Ints) -> Floats:
        if sample.precomputed:
            return sample.paired(first, second)[:, None]
        return np.abs(sample.points[first] - sample.points[second])

    m, differences = len(sample) // 2, []
    # A fixed shuffle picks the unrelated rows, so that the answer depends on the sample alone.
    i, tested = np.random.default_rng(_SHUFFLE).permutation(m), m // 3 * 2
    for pairs in np.array([(i, i + m), (2 * i, 2 * i + 1)]):
        (rows, partners), unrelated = pairs[:, :tested], pairs[:, tested:].ravel()[:tested]
        differences.append(distance(rows, partners) - distance(rows, unrelated))
        if not sample.precomputed:
            differences.append(sample.points[pairs[1]] - sample.points[pairs[0]])
    above = np.concatenate([(each > 0).sum(axis=0) for each in differences])
    below = np.concatenate([(each < 0).sum(axis=0) for each in differences])
    p_values = 2 * bdtr(np.minimum(above, below), above + below, 0.5)
    return bool(p_values.min() < FALSE_ALARM / len(p_values))


def warn_of_heavy_tails(projection: Floats) -> None:
    """Warn if a few points carry most of the variance of any row of ĝ."""
    n = projection.shape[1]
    few = min(math.ceil(0.03 * n), 5)
    for row in projection:
        squares = np.partition(row**2, n - few)
        if squares[-few:].sum() > _DOMINANT_SHARE * squares.sum():
            warnings.warn(
                f"most of the variance comes from just {few} of the {n:,} points, so a normal "
                "approximation may cover far less often than it says: use more points, a "
                "dissimilarity that grows more slowly, or method='betting' if it is bounded",
                stacklevel=first_caller_outside(),
            )
            return
