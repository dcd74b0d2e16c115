"""When two totals, or two coordinates, differ by rounding alone."""

import numpy as np

from uproc._checks import Floats, Ints

#: Totals this close, relative to their terms, are a tie.
TIE = 1e-13
#: Running sums are added up afresh once they have held terms this many times the total.
STALE = 1e4
ROUNDING = 16 * float(np.finfo(float).eps)
#: A difference above this share of the distance between neighbours is never put down to rounding.
RESOLUTION = 1e-9


def coordinate_noise(points: Floats, axis: int, order: Ints) -> Floats:
    """How far rounding may have moved each point's coordinate on an axis, which `order` sorts.

    A value near zero may be the difference of two ordinary ones, as when a grid is turned. Points
    that lie close together far from the origin have few digits to differ in, and all of them count.
    """
    x, quartile = points[:, axis], len(order) // 4
    ordinary = max(abs(x[order[quartile]]), abs(x[order[-1 - quartile]]))
    steps = neighbour_steps(points, order[:: len(order) // 256 + 1])
    spacing = min(np.median(steps) if steps.size else 0.0, x[order[-1]] - x[order[0]])
    return np.asarray(np.minimum(ROUNDING * np.maximum(np.abs(x), ordinary), RESOLUTION * spacing))


def neighbour_steps(points: Floats, order: Ints) -> Floats:
    """The largest difference of coordinates between each point and the next in `order`."""
    return np.asarray(np.abs(np.diff(points[order], axis=0)).max(axis=1))


def balancing_powers(points: Floats) -> Ints:
    """Powers of two that give the axes like lengths: they keep angles apart, and round nothing."""
    rising, quartile = np.sort(points, axis=0), len(points) // 4
    middle, whole = rising[-1 - quartile] - rising[quartile], rising[-1] - rising[0]
    return np.asarray(-np.frexp(np.where(middle > 1e-30 * whole, middle, whole))[1])


def cancelling(weights: Floats) -> float:
    """How far the terms of a sum of some `weights` can exceed its size: twice the negative ones."""
    return -2 * float(np.minimum(weights, 0).sum())
