"""Every split of the plane by a line, from a rotational sweep (the circular sequence of orders).

As a direction makes half a turn, the order of the points along it changes by swaps of neighbours,
and each pair swaps once. A swap changes one split, whose total follows in O(1). Only neighbours
ever swap, so rounding of the angles cannot corrupt the order. But rounding can produce a split that
no line makes, such as a zigzag through collinear points, so a split counts only if it has a margin.
"""

import math
from collections.abc import Callable

import numpy as np

from uproc._checks import Bools, Floats, Ints
from uproc._compile import jit
from uproc.families.shared.rounding import (
    RESOLUTION,
    ROUNDING,
    TIE,
    balancing_powers,
    coordinate_noise,
    neighbour_steps,
)
from uproc.families.shared.scan import Scan
from uproc.families.shared.weights import merged, pair_keys
from uproc.families.weighted import WeightedPairs
from uproc.partitions.geometric import heights

MAX_POINTS = 30_000
_SWAPS_AT_ONCE = 2**15
_NO_WEIGHT, _NO_SWAP = -1, -2
# The sweep is exact while its errors stay below this share of what they must tell apart.
_COARSEST = 1e-5

# For the points that swap: the row of each swap's weights, and a table with those rows.
_Weigh = Callable[[Ints, Ints], tuple[Ints, Floats]]
# What the compiled loop carries from one batch of swaps to the next: see `Sweep._half_turn`.
_State = tuple[Floats, Floats, Ints, Floats, Floats, Floats, Floats, Floats, bool]


class Sweep:
    """The sweep of two or more distinct points, in lexicographic order.

    `exact` turns False where the digits of a float do not suffice: for a tight group of points far
    from the others, or for a few listed weights that dwarf the rest.
    """

    def __init__(self, points: Floats) -> None:
        if len(points) > MAX_POINTS:
            raise ValueError(
                f"the exact search of half-planes visits every pair of {len(points):,} distinct "
                f"points, above the limit of {MAX_POINTS:,}: use fewer points, or Voronoi(2), "
                "whose Euclidean cells are half-planes found by local search"
            )
        self._powers, self.exact = balancing_powers(points), True
        centred, noise = points - np.median(points, axis=0), np.empty(points.shape)
        for axis, order in enumerate(points.argsort(axis=0, kind="stable").T):
            error, steps = ROUNDING * np.abs(centred[:, axis]), neighbour_steps(points, order)
            noise[:, axis] = np.maximum(coordinate_noise(points, axis, order), error / 4)
            apart = steps > RESOLUTION * np.median(steps)
            self.exact &= not (apart & (_COARSEST * steps < error[order[1:]])).any()
        self._points, self._centred, self._noise = np.ldexp([points, centred, noise], self._powers)

    def best(self, pairs: WeightedPairs, *, one_cell: bool) -> tuple[Floats, Bools]:
        """A unit normal and the points above the best line, or those of the best half-plane."""
        n, edges = len(pairs), merged(pairs).listed
        if edges is None:
            found = self._half_turn(*_complete(pairs), one_cell)
        else:
            found = self._listed_turn(pair_keys(*edges[:2], n), edges[2][None], one_cell)
        _, angle, count, lower = found[:, 0]
        direction = np.array([math.cos(angle), math.sin(angle)])
        above = np.ones(n, bool)
        above[np.argsort(heights(self._centred, direction))[: int(count)]] = False
        normal = np.ldexp(direction, self._powers - self._powers.max())
        return normal / math.hypot(*normal), ~above if lower else above

    def least_totals(self, keys: Ints, weights: Floats, *, one_cell: bool) -> Floats:
        """The least total for each row of weights on the pairs with these rising `pair_keys`."""
        return np.asarray(self._listed_turn(keys, weights, one_cell)[0])

    def _listed_turn(self, keys: Ints, weights: Floats, one_cell: bool) -> Floats:
        best = self._half_turn(*_listed(keys, weights, len(self._points)), one_cell)
        if (sizes := np.abs(weights)).any():
            typical = np.maximum(
                np.abs(best[0]), np.quantile(sizes[sizes > 0], 0.1, method="lower")
            )
            self.exact &= bool((TIE * sizes.sum(axis=1) <= _COARSEST * typical).all())
        return best

    def _half_turn(self, sums: Floats, scale: Floats, weigh: _Weigh, one_cell: bool) -> Floats:
        """The best split under each set of weights, as a column of four numbers.

        They are its total, its angle, the number of points below it, and whether those are the
        cell. sums[0, i] is the weight from point i to those before it, and sums[1, i] to the rest.
        """
        n, count = sums.shape[1:]
        totals = np.zeros((2, n + 1, count))  # Before and after each gap.
        totals[0, 1:], totals[1, :-1] = sums[0].cumsum(0), sums[1, ::-1].cumsum(0)[::-1]
        best = np.zeros((4, count))
        best[0] = totals[0, n]
        if one_cell:
            best[0], best[2] = np.minimum(best[0], 0), np.where(best[0] < 0, 0, n)
        order, opened = np.arange(n), np.zeros(n)  # The angle since which each gap has its split.
        state = self._centred, self._noise, order, opened, sums, totals, best, TIE * scale, one_cell

        leaves = 1 << (n - 1).bit_length()
        queue = np.arange(n), np.full(2 * leaves, np.inf), np.zeros(2 * leaves, np.intp)
        pairs = n * (n - 1) // 2
        for done in range(0, pairs, _SWAPS_AT_ONCE):
            swaps, angles = _next_swaps(
                self._points, *queue, min(_SWAPS_AT_ONCE, pairs - done), done
            )
            _score_and_swap(swaps[0], angles, *weigh(swaps[1], swaps[2]), state)
        ends = np.arange(1, n), np.full(n - 1, np.pi), np.full(n - 1, _NO_SWAP)
        _score_and_swap(*ends, np.empty((0, count)), state)
        return best


def _complete(pairs: WeightedPairs) -> tuple[Floats, Floats, _Weigh]:
    """The arguments of `_half_turn` where every pair has a weight."""
    labels, mass = np.zeros(len(pairs), np.intp), pairs.masses
    sums = np.array(Scan(pairs, np.arange(float(len(pairs)))[None]).sums(labels, labels))

    def weigh(first: Ints, second: Ints) -> tuple[Ints, Floats]:
        weight = pairs.sample.paired(first, second) * mass[first] * mass[second]
        return np.arange(len(first)), weight[:, None]

    return sums.reshape(2, -1, 1), sums[0].sum(axis=1), weigh


def _listed(keys: Ints, weights: Floats, n: int) -> tuple[Floats, Floats, _Weigh]:
    """The arguments of `_half_turn` for rows of weights on listed pairs."""
    sums, table = np.empty((2, n, len(weights))), np.ascontiguousarray(weights.T)
    for out, ends in zip(sums, np.divmod(keys, n)[::-1], strict=True):
        out.T[:] = [np.bincount(ends, row, n) for row in weights]

    def weigh(first: Ints, second: Ints) -> tuple[Ints, Floats]:
        wanted = first * n + second
        rows = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
        return np.where(keys[rows] == wanted, rows, _NO_WEIGHT), table

    return sums, np.abs(weights).sum(axis=1), weigh


@jit
def _next_swaps(
    points: Floats, order: Ints, due: Floats, winner: Ints, count: int, done: int
) -> tuple[Ints, Floats]:
    """The gap, the two points and the angle of the next swaps, from a kinetic tournament tree."""
    swaps, angles = np.empty((3, count), np.intp), np.empty(count)
    n, leaves = len(order), len(due) // 2
    start, stop = 1, 1 if done else n  # The gaps whose neighbours are new.
    for swap in range(count + 1):
        for gap in range(start, stop):
            i, j, node = order[gap - 1], order[gap], leaves + gap
            dx, dy = points[j, 0] - points[i, 0], points[j, 1] - points[i, 1]
            due[node], winner[node] = math.atan2(abs(dx), -dy) if i < j else np.inf, gap
            while node > 1:
                child = (node & ~1) + int(due[node | 1] < due[node & ~1])
                node //= 2
                due[node], winner[node] = due[child], winner[child]
        if swap < count:
            gap = winner[1]
            i, j = order[gap - 1], order[gap]
            swaps[0, swap], swaps[1, swap], swaps[2, swap], angles[swap] = gap, i, j, due[1]
            order[gap - 1], order[gap] = j, i
            start, stop = max(gap - 1, 1), min(gap + 2, n)
    return swaps, angles


@jit
def _has_margin(points: Floats, noise: Floats, order: Ints, gap: int, angle: float) -> bool:
    cos, sin = math.cos(angle), math.sin(angle)
    below, above = -np.inf, np.inf
    for place in range(len(order)):
        i = order[place]
        height = cos * points[i, 0] + sin * points[i, 1]
        error = (abs(cos) * noise[i, 0] + abs(sin) * noise[i, 1]) / 2
        if place < gap:
            below = max(below, height + error)
        else:
            above = min(above, height - error)
    return bool(below < above)


@jit
def _score_and_swap(gaps: Ints, angles: Floats, rows: Ints, weights: Floats, state: _State) -> None:
    """Score the split that each swap ends, for every set of weights, then make the swap."""
    points, noise, order, opened, sums, totals, best, ties, one_cell = state
    costs = np.empty(len(ties))
    for swap in range(len(gaps)):
        gap, row, better = gaps[swap], rows[swap], 0
        for s in range(len(ties)):
            before, after = totals[0, gap, s], totals[1, gap, s]
            costs[s] = min(before, after) if one_cell else before + after
            better += int(costs[s] < best[0, s] - ties[s])
        angle = (opened[gap] + angles[swap]) / 2
        if better and angles[swap] > opened[gap] and _has_margin(points, noise, order, gap, angle):
            for s in range(len(ties)):
                if costs[s] < best[0, s] - ties[s]:
                    best[0, s], best[1, s], best[2, s] = costs[s], angle, gap
                    best[3, s] = one_cell and totals[0, gap, s] < totals[1, gap, s]
        if row == _NO_SWAP:
            continue
        i, j = order[gap - 1], order[gap]
        order[gap - 1], order[gap], opened[gap] = j, i, angles[swap]
        for s in range(len(ties) if row >= 0 else 0):
            sums[0, i, s] += weights[row, s]
            sums[1, i, s] -= weights[row, s]
            sums[0, j, s] -= weights[row, s]
            sums[1, j, s] += weights[row, s]
        for s in range(len(ties)):
            totals[0, gap, s] = totals[0, gap - 1, s] + sums[0, j, s]
            totals[1, gap, s] = totals[1, gap + 1, s] + sums[1, i, s]
