"""When two totals, or two coordinates, differ by rounding alone."""

import numpy as np

from uproc._checks import Floats, Ints

#: Two totals tie if they differ by less than this share of their terms.
TIE = 1e-13
#: A running sum is recomputed once it has held terms this many times its present size.
RECOMPUTE_RATIO = 1e4
#: The relative error that a coordinate may have from rounding.
ROUNDING = 16 * float(np.finfo(float).eps)
#: A difference above this share of the distance between neighbours is real, and never rounding.
RESOLUTION = 1e-9


def coordinate_noise(points: Floats, axis: int, order: Ints) -> Floats:
    """How far rounding may have moved each point's coordinate on an axis, which `order` sorts.

    A value near zero may carry the error of a typical one, as it does after a grid is rotated. But
    the error is capped by the spacing of the points, or a tight group far from the origin would
    count as one point.
    """
    x, quartile = points[:, axis], len(order) // 4
    typical = max(abs(x[order[quartile]]), abs(x[order[-1 - quartile]]))
    steps = neighbour_steps(points, order[:: len(order) // 256 + 1])
    spacing = min(np.median(steps) if steps.size else 0.0, x[order[-1]] - x[order[0]])
    return np.asarray(np.minimum(ROUNDING * np.maximum(np.abs(x), typical), RESOLUTION * spacing))


def neighbour_steps(points: Floats, order: Ints) -> Floats:
    """The largest difference of coordinates between each point and the next in `order`."""
    return np.asarray(np.abs(np.diff(points[order], axis=0)).max(axis=1))


def balancing_powers(points: Floats) -> Ints:
    """For each axis, the power of two that scales its spread to about 1, with no rounding."""
    rising, quartile = np.sort(points, axis=0), len(points) // 4
    middle, whole = rising[-1 - quartile] - rising[quartile], rising[-1] - rising[0]
    return np.asarray(-np.frexp(np.where(middle > 1e-30 * whole, middle, whole))[1])


def cancellation(weights: Floats) -> float:
    """The most by which Σ |weight| can exceed Σ weight, over any subset of these weights."""
    return -2 * float(np.minimum(weights, 0).sum())
