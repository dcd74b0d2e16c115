"""The optimal cuts on the line, by branch and bound.

Each cut keeps a list of bins in which it may still lie. Moving the cuts of an optimum to the left
ends of their bins raises W by at most the bins' slacks, which are of second order. So a dynamic
programme over those ends gives an upper bound, and a lower bound for each bin. Bins that cannot
hold an optimum are dropped and the others are split, until the bounds meet.

With `by_mass`, each cell's scatter is divided by twice its mass. At the power 2 that is k-means.
"""

import numpy as np

from uproc._checks import Floats, Ints, as_count
from uproc.truth import sweeps
from uproc.truth.panels import Panels
from uproc.truth.solver import PROVED, Parts

MAX_CELLS = 64
_FIRST_BINS, _MAX_BINS, _MAX_ROUNDS = 256, 4096, 100


def best_cuts(parts: Parts, power: int, cells: int, by_mass: bool = False) -> tuple[Floats, bool]:
    """The cuts of least W, and whether the bounds met."""
    as_count(cells, "n_cells, for the optimum of this distribution,", most=MAX_CELLS)
    if cells == 1:
        return np.empty(0), True
    if cells == 2 and power == 1:  # One step from anywhere lands on the mean.
        panels = Panels(parts, power, np.empty(0))
        start = panels.right[[panels.mass.argmax()]]
        return start + _steps(parts, power, by_mass, start), True
    cuts, exact = _branch_and_bound(parts, power, by_mass, cells)
    return _polished(parts, power, by_mass, np.unique(cuts)), exact


def _branch_and_bound(parts: Parts, power: int, by_mass: bool, cells: int) -> tuple[Floats, bool]:
    knots = Panels(parts, power, np.empty(0)).edges[1:-1]
    # Bins are measured in knots, which are dense where the distribution needs it.
    marks = np.linspace(0, len(knots) - 1, _FIRST_BINS + 1)
    layers = [np.column_stack([marks[:-1], marks[1:]])] * (cells - 1)
    for _ in range(_MAX_ROUNDS):
        bins = [np.interp(layer, np.arange(len(knots)), knots) for layer in layers]
        panels = Panels(parts, power, np.concatenate(bins))
        ends = [panels.edges.searchsorted(layer) for layer in bins]
        slacks = _slacks(panels, power, by_mass, ends)
        chosen, upper, lowers = _programme(
            panels, power, by_mass, [end[:, 0].copy() for end in ends], slacks
        )
        cuts = np.array([layer[k, 0] for layer, k in zip(bins, chosen, strict=True)])
        if upper - lowers[0].min() <= PROVED * upper:
            return cuts, True
        alive = [lower <= upper * (1 + PROVED / 10) for lower in lowers]
        worst = max(slack[keep].max() for slack, keep in zip(slacks, alive, strict=True))
        layers = [
            _split(layer[keep], slack[keep] >= worst / 4)
            for layer, slack, keep in zip(layers, slacks, alive, strict=True)
        ]
        if max(map(len, layers)) > _MAX_BINS:
            break
    return cuts, False


def _split(bins: Floats, coarse: np.ndarray) -> Floats:
    marks = np.linspace(bins[coarse, 0], bins[coarse, 1], 4, axis=1)
    thirds = np.column_stack([marks[:, :-1].ravel(), marks[:, 1:].ravel()])
    return np.unique(np.concatenate([bins[~coarse], thirds]), axis=0)


def _slacks(panels: Panels, power: int, by_mass: bool, ends: list[Ints]) -> list[Floats]:
    """How much W can rise when an optimal cut moves to the left end of its bin.

    It is 2 · mass · width · a bound on the slope of the difference of the two cells' potentials.
    For k-means, the distance between the two centres takes the place of that slope.
    """
    slacks, count = [], len(panels.mass)
    for k, (low, high) in enumerate(end.T for end in ends):
        first = min(low[0], ends[k - 1][0, 0]) if k else 0
        last = max(high[-1], ends[k + 1][-1, 1]) if k + 1 < len(ends) else count
        near = sweeps.sides(panels.table, np.array([0, first, min(last + 1, count), count]))
        width = panels.edges[high] - panels.edges[low]
        runs = np.column_stack([low, high]).ravel()
        mass = np.add.reduceat(panels.mass, runs)[::2]
        drift = near[low, 0] + panels.mass[low] + near[low, 3]
        if by_mass:  # An optimal cut lies midway between its centres.
            behind, moment = near[low, 0], near[low, 1]
            drift = 2 * (moment / np.where(behind > 0, behind, 1) + width)
        elif power == 2:
            ahead = panels.table[low, 2] + near[low, 4] + near[low, 3] * panels.width[low]
            # At an optimum both cells have one second moment about the cut, so a distant cluster
            # on one side does not count. Cauchy–Schwarz turns that into a bound on first moments.
            second = np.minimum(near[low, 2], near[low, 5])
            balanced = np.sqrt(2 * drift * second) + 2 * drift * width
            drift = 2 * (np.minimum(near[low, 1] + ahead, balanced) + drift * width)
        # A bin that holds one float, as an atom's does, holds no cut but its left end.
        roomy = np.nextafter(panels.edges[low], np.inf) < panels.edges[high]
        slacks.append(2 * mass * width * drift * roomy)
    return slacks


def _programme(
    panels: Panels, power: int, by_mass: bool, starts: list[Ints], slacks: list[Floats]
) -> tuple[list[int], float, list[Floats]]:
    """Bellman's recursion, both ways: the best bin for each cut, its W, and each bin's bound."""
    stages = [np.array([0]), *starts, np.array([len(panels.mass)])]
    upper, lower, before, forward = np.zeros(1), np.zeros(1), [], []
    for k, slack in enumerate([*slacks, np.zeros(1)]):
        costs = sweeps.cell_costs(power, by_mass, panels.table, stages[k], stages[k + 1])
        totals = upper[:, None] + costs
        before.append(totals.argmin(axis=0))
        upper, lower = totals.min(axis=0), (lower[:, None] + costs).min(axis=0) - slack
        forward.append(lower)
    chosen, rest, lowers = [0], np.zeros(1), []
    for k in range(len(starts), 0, -1):
        rest = (
            sweeps.cell_costs(power, by_mass, panels.table, stages[k], stages[k + 1]) + rest
        ).min(axis=1)
        lowers.append(forward[k - 1] + rest)
        rest = rest - slacks[k - 1]
        chosen.append(int(before[k][chosen[-1]]))
    return chosen[:0:-1], float(upper[0]), lowers[::-1]


def _steps(parts: Parts, power: int, by_mass: bool, cuts: Floats) -> Floats:
    """A step for each cut, towards where a point costs the same in both of its cells."""
    panels = Panels(parts, power, cuts)
    ends = panels.ends(cuts[None])[0]
    steps = np.zeros(len(cuts))
    for k, panel in enumerate(ends[1:-1]):
        table = np.insert(panels.table[ends[k] : ends[k + 2]], panel - ends[k], 0, axis=0)
        left, right = sweeps.sides(table, np.array([0, len(table)]))[panel - ends[k]].reshape(2, 3)
        if by_mass:  # Lloyd's step.
            steps[k] = (right[1] / (right[0] or 1) - left[1] / (left[0] or 1)) / 2
        elif slope := power * (left[power - 1] + right[power - 1]):  # Newton's.
            steps[k] = (right[power] - left[power]) / slope
    return steps


def _polished(parts: Parts, power: int, by_mass: bool, cuts: Floats) -> Floats:
    """Solve the first-order conditions: comparing values of W fixes only half of the digits."""
    from scipy.optimize import root

    def risk(points: Floats) -> float:
        panels = Panels(parts, power, points)
        ends = panels.ends(points[None])[0]
        return float(sweeps.cell_costs(power, by_mass, panels.table, ends[:-1], ends[1:]).trace())

    def moved(z: Floats) -> Floats:
        return np.sort(cuts + scale * (z - 1))

    least = risk(cuts)
    # The solver's trial steps are 1e-8 of this scale, and must not vanish in rounding.
    scale = max(least ** (1 / power), 1e-5 * abs(cuts).max()) or 1.0
    found = root(
        lambda z: _steps(parts, power, by_mass, moved(z)) / scale, np.ones(len(cuts)), tol=1e-14
    )
    better = np.unique(moved(found.x))
    return better if risk(better) <= least * (1 + PROVED / 10) else cuts
