"""The hyperplane of largest margin between two sets of points."""

import math

import numpy as np

from uproc._checks import Bools, Floats
from uproc.partitions.geometric import HalfSpace, heights, midpoint

_MOST_STEPS = 500


def largest_margin(points: Floats, above: Bools, normal: Floats) -> HalfSpace:
    """The hyperplane of largest margin that parts the points as `above` does.

    The first point lies in cell 0. `normal` is a unit vector that is known to part the points,
    and it is kept if rounding spoils the search for a better one.
    """
    if above[0]:
        above, normal = ~above, -normal
    if not above.any():
        height = heights(points, normal)
        return HalfSpace(normal, height.max() + (np.ptp(height) or 1.0))
    low, high = points[~above], points[above]

    def gap(normal: Floats) -> tuple[float, float]:
        return heights(low, normal).max(), heights(high, normal).min()

    bottom, top = gap(normal)
    if len(normal) > 1:
        best = _nearest_direction(low - points[0], high - points[0], normal)
        if (wide := gap(best))[1] - wide[0] >= (top - bottom) * (1 - 1e-9):
            normal, (bottom, top) = best, wide
    return HalfSpace(normal, midpoint(bottom, top))


def _nearest_direction(low: Floats, high: Floats, normal: Floats) -> Floats:
    """The direction of the shortest vector between two convex hulls, by Wolfe's algorithm."""
    from scipy.optimize import nnls

    unit, dimension = max(np.abs(low).max(), np.abs(high).max()), len(normal)
    chords, target, reached = np.empty((0, dimension)), np.eye(1, dimension + 1, dimension)[0], 0.0
    for _ in range(_MOST_STEPS):
        chord = (high[heights(high, normal).argmin()] - low[heights(low, normal).argmax()]) / unit
        if len(chords) and chord @ normal >= reached * (1 - 1e-12):
            break
        before, chords = chords, np.vstack([chords, chord])
        shares = nnls(np.vstack([chords.T, np.ones(len(chords))]), target, maxiter=10**5)[0]
        chords = chords[shares > 0]
        if np.array_equal(chords, before):
            break
        # shares @ chords has the same direction, but loses digits where the margin is thin.
        across = np.linalg.lstsq(chords, np.ones(len(chords)))[0]
        across[np.abs(across) < 1e-15 * np.abs(across).max()] = 0
        if not (length := math.hypot(*across)):
            break
        normal, reached = across / length, 1 / length
    return normal
