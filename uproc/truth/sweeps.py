"""Sums of |x − x'|^p over runs of panels. Each step adds only non-negative terms.

A sweep carries what lies behind an edge: its mass, and its first and second moments about that
edge. The columns of `table` are those of `Panels.table`.
"""

import numpy as np

from uproc._checks import Floats, Ints
from uproc._compile import inline_jit, jit

Behind = tuple[float, float, float]


@inline_jit
def _past(behind: Behind, table: Floats, panel: int, column: int) -> Behind:
    """Step over a panel: rightwards with column 4, leftwards with column 2."""
    mass, first, second = behind
    width = table[panel, 0]
    return (
        mass + table[panel, 1],
        first + mass * width + table[panel, column],
        second + width * (2 * first + mass * width) + table[panel, column + 1],
    )


@inline_jit
def _added_cost(power: int, behind: Behind, table: Floats, panel: int) -> float:
    mass, first, second = table[panel, 1], table[panel, 2], table[panel, 3]
    if power == 1:
        return float(table[panel, 6] + 2 * (behind[1] * mass + behind[0] * first))
    own = mass * second - first * first
    return float(2 * (own + behind[2] * mass + 2 * behind[1] * first + behind[0] * second))


@jit
def risks(power: int, table: Floats, ends: Ints) -> Floats:
    """W for each row of `ends`."""
    out = np.zeros(len(ends))
    for row in range(len(ends)):
        for cell in range(ends.shape[1] - 1):
            behind, cost = (0.0, 0.0, 0.0), 0.0
            for panel in range(ends[row, cell], ends[row, cell + 1]):
                cost += _added_cost(power, behind, table, panel)
                behind = _past(behind, table, panel, 4)
            out[row] += cost
    return out


@jit
def cell_costs(power: int, by_mass: bool, table: Floats, starts: Ints, stops: Ints) -> Floats:
    """What the cell from each start to each rising stop adds to W; infinite if it runs back.

    With `by_mass` it is divided by twice the cell's mass, which gives the risk of k-means.
    """
    out = np.full((len(starts), len(stops)), np.inf)
    for row in range(len(starts)):
        behind, cost, reached = (0.0, 0.0, 0.0), 0.0, starts[row]
        for column in range(np.searchsorted(stops, reached), len(stops)):
            for panel in range(reached, stops[column]):
                cost += _added_cost(power, behind, table, panel)
                behind = _past(behind, table, panel, 4)
            out[row, column] = cost / (2 * behind[0]) if by_mass and behind[0] > 0 else cost
            reached = stops[column]
    return out


@jit
def sides(table: Floats, ends: Ints) -> Floats:
    """For each panel, the mass and moments of its cell to its left and right, in six columns."""
    out = np.empty((len(table), 6))
    for cell in range(len(ends) - 1):
        behind = (0.0, 0.0, 0.0)
        for panel in range(ends[cell], ends[cell + 1]):
            out[panel, 0], out[panel, 1], out[panel, 2] = behind
            behind = _past(behind, table, panel, 4)
        behind = (0.0, 0.0, 0.0)
        for panel in range(ends[cell + 1] - 1, ends[cell] - 1, -1):
            out[panel, 3], out[panel, 4], out[panel, 5] = behind
            behind = _past(behind, table, panel, 2)
    return out


@jit
def fill_conditional_risks(
    power: int, table: Floats, ends: Ints, panels: Ints, places: Floats, out: Floats
) -> None:
    """E h(x, X') for each row of `ends` and each point.

    The rows of `places` are a point's distances to both ends of its panel, and that panel's share.
    """
    for row in range(len(ends)):
        held = sides(table, ends[row])
        for i in range(len(panels)):
            k, s, t = panels[i], places[0, i], places[1, i]
            if power == 1:
                rest = held[k, 1] + s * held[k, 0] + held[k, 4] + t * held[k, 3]
            else:
                rest = held[k, 2] + s * (2 * held[k, 1] + s * held[k, 0])
                rest += held[k, 5] + t * (2 * held[k, 4] + t * held[k, 3])
            out[row, i] = rest + places[2, i]
