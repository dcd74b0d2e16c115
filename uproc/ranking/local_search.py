"""Local search for the weights of three or more features.

It starts from least squares. Each step is the exact sweep of a plane through the present weights
and one more direction: a feature's own, or a random one. Where the pairs are too many for that, the
steps see a sample of them, and Nelder and Mead's method then goes on with the complete loss.
"""

import numpy as np

from uproc._checks import Floats
from uproc.families.shared.rounding import TIE, balancing_powers
from uproc.partitions.geometric import heights
from uproc.ranking.comparisons import AllComparisons, Comparisons
from uproc.ranking.sweep import best_weights

_MOST_SWEPT_PAIRS = 2**18
# On few pairs the loss has many local minima, and more starts cost little.
_FEW_PAIRS, _RANDOM_STARTS = 2**13, 3
# For each feature: the steps in a row that may fail, all steps, and evaluations of the loss.
_PATIENCE, _MOST_STEPS, _MOST_EVALUATIONS = 6, 40, 60


def good_weights(features: Floats, comparisons: Comparisons, rng: np.random.Generator) -> Floats:
    """Unit weights with a large agreement."""
    powers = balancing_powers(features)
    scaled = np.asfortranarray(np.ldexp(features - np.median(features, axis=0), powers))
    start = comparisons.least_squares(scaled)
    if isinstance(comparisons, AllComparisons) and comparisons.count > _MOST_SWEPT_PAIRS:
        swept = _sweep_planes(scaled, comparisons.sampled(_MOST_SWEPT_PAIRS, rng), start, rng)
        weights = _nelder_mead(scaled, comparisons, [start, swept])
    else:
        extra = _RANDOM_STARTS if comparisons.count <= _FEW_PAIRS else 0
        starts = [start, *rng.normal(size=(extra, len(start)))]
        ends = [_sweep_planes(scaled, comparisons, each, rng) for each in starts]
        weights = max(ends, key=lambda each: comparisons.agreement(heights(scaled, each)))
    return _unit(np.ldexp(weights, powers - powers.max()))


def _sweep_planes(
    features: Floats, comparisons: Comparisons, weights: Floats, rng: np.random.Generator
) -> Floats:
    dimension, weights, failures = len(weights), _unit(weights), 0
    scores = heights(features, weights)
    best = comparisons.agreement(scores)
    for step in range(_MOST_STEPS * dimension):
        axis = np.eye(1, dimension, step // 2 % dimension)[0]
        other = axis if step % 2 else rng.normal(size=dimension)
        plane = np.column_stack([scores, heights(features, other)])
        (kept, added), _ = best_weights(plane, comparisons)
        moved = _unit(kept * weights + added * other)
        new_scores = heights(features, moved)
        gain = comparisons.agreement(new_scores) - best
        if gain >= 0:  # A step that gains nothing still centres the weights on their plateau.
            weights, scores, best = moved, new_scores, best + gain
        failures = 0 if gain > TIE * comparisons.scale else failures + 1
        if failures >= _PATIENCE * dimension:
            break
    return weights


def _nelder_mead(features: Floats, comparisons: Comparisons, starts: list[Floats]) -> Floats:
    from scipy.optimize import minimize

    def loss(weights: Floats) -> float:
        return -comparisons.agreement(heights(features, weights))

    start, (n, dimension) = _unit(min(starts, key=loss)), features.shape
    # The minimiser moves by about 1/√n from sample to sample.
    simplex = start + np.eye(dimension + 1, dimension, -1) * 2 / np.sqrt(n)
    options = {"initial_simplex": simplex, "maxfev": _MOST_EVALUATIONS * dimension}
    return np.asarray(minimize(loss, start, method="Nelder-Mead", options=options).x)


def _unit(weights: Floats) -> Floats:
    """The weights, scaled to length 1; the first axis if they are all zero."""
    if not weights.any():
        return np.eye(1, len(weights)).ravel()
    weights = weights / np.abs(weights).max()
    return np.asarray(weights / np.sqrt((weights**2).sum()))
