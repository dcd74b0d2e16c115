"""Signs in a sample that an assumption of a bound fails."""

import math
import warnings
from collections.abc import Iterable

import numpy as np

from uproc._checks import Floats, Ints, first_caller_outside
from uproc.pairs.sample import Sample

# Rows in random order are called ordered with at most this probability.
FALSE_ALARM = 1e-6
_SHUFFLE = 2_718_281_828
#: A normal approximation is not trusted if fewer points than this carry the variance.
FEW_POINTS = 15
# Tails count as heavy if the top 3% of the points, five at most, carry this share of the variance.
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
        if not sample.has_coordinates:
            return sample.paired(first, second)[:, None]
        return np.abs(sample.points[first] - sample.points[second])

    m, differences = len(sample) // 2, []
    # A fixed shuffle picks the unrelated rows, so that the answer depends on the sample alone.
    i, tested = np.random.default_rng(_SHUFFLE).permutation(m), m // 3 * 2
    for pairs in np.array([(i, i + m), (2 * i, 2 * i + 1)]):
        (rows, partners), unrelated = pairs[:, :tested], pairs[:, tested:].ravel()[:tested]
        differences.append(distance(rows, partners) - distance(rows, unrelated))
        if sample.has_coordinates:
            differences.append(sample.points[pairs[1]] - sample.points[pairs[0]])
    above = np.concatenate([(each > 0).sum(axis=0) for each in differences])
    below = np.concatenate([(each < 0).sum(axis=0) for each in differences])
    p_values = 2 * bdtr(np.minimum(above, below), above + below, 0.5)
    return bool(p_values.min() < FALSE_ALARM / len(p_values))


def effective_points(values: Floats) -> Floats:
    """How many of the values along the last axis carry their variance: (Σ d²)² / Σ d⁴.

    Here d is the deviation from the mean. The count is about N if N values stand equally far from
    all the others, a third of the values if they are normal, and 0 if they are all equal.
    """
    spread = np.ptp(values, axis=-1, keepdims=True)
    squares = (
        (values - values.mean(axis=-1, keepdims=True)) / np.where(spread, spread, np.inf)
    ) ** 2
    fourth_powers = np.einsum("...i,...i->...", squares, squares)
    return np.asarray(squares.sum(axis=-1) ** 2 / np.where(fourth_powers, fourth_powers, 1))


def few_points_carry_variance(values: Floats) -> bool:
    """Whether too few of these values carry their variance to trust a normal law for their mean."""
    return bool(effective_points(values) < FEW_POINTS)


def warn_of_heavy_tails(projections: Iterable[Floats]) -> None:
    """Warn if a few points carry most of the variance of any of these unbounded projections."""
    for row in projections:
        n = len(row)
        few = min(math.ceil(0.03 * n), 5)
        squares = np.partition(row**2, n - few)
        if squares[-few:].sum() > _DOMINANT_SHARE * squares.sum():
            warnings.warn(
                f"most of the variance comes from just {few} of the {n:,} points, and nothing "
                "bounds the values, so the risk may rest on points far beyond those seen: give a "
                "diameter or a range, or use more points or a dissimilarity that grows more slowly",
                stacklevel=first_caller_outside(),
            )
            return
