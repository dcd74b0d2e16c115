"""Where a centre may move to, and what it must beat there."""

import numpy as np

from uproc._checks import Floats, Ints
from uproc._compile import jit, vector_jit

_JUMPS = 4  # Trials that are sample points.


@jit
def nearest_rivals(distances: Floats, cell: int) -> tuple[Floats, Ints]:
    """For each point: the distance to its nearest centre other than `cell`, and that centre."""
    reach = np.full(distances.shape[1], np.inf)
    rival = np.full(distances.shape[1], 1 if cell == 0 else 0)
    for other in range(len(distances)):
        if other != cell:
            row = distances[other]
            for i in range(len(reach)):
                rival[i] += (other - rival[i]) * (row[i] < reach[i])
                reach[i] = min(row[i], reach[i])
    bits = reach.view(np.int64)
    for i in range(len(reach)):
        bits[i] += cell < rival[i]  # The next float up: the first centre wins a tie.
    return reach, rival


@vector_jit
def trial_centres(
    columns: Floats, spread: float, centre: Floats, gains: Floats, margins: Floats, draws: Floats
) -> Floats:
    """Steps from `centre`, with lengths over three decades; `draws` are uniform on [0, 1).

    Half follow a smoothed gradient, at three bandwidths: towards the points near the boundary (of
    small `margins`) that have positive `gains`, and away from the others. The rest are parallel to
    a random chord of the sample, but for the last few, which jump to a sample point.
    """
    dimension, n = columns.shape
    typical, share = 0.0, 1 / n
    for i in range(n):
        typical += abs(margins[i]) * share
    directions, weights = np.zeros((len(draws), dimension)), np.empty(n)
    for row in range(3):
        by_width = 1 / (typical * 4.0 ** (draws[row, 1] - row - 0.5) + 1e-300)
        for i in range(n):
            weights[i] = gains[i] / (1 + (margins[i] * by_width) ** 2) ** 2
        for k in range(dimension):
            total = 0.0
            for i in range(n):
                total += weights[i] * (columns[k, i] - centre[k])
            directions[row, k] = total
    trials = np.empty((len(draws), dimension))
    for row in range(len(draws)):
        i, j = int(draws[row, 1] * n), int(draws[row, 2] * n)
        guided, length = 2 * row < len(draws), 1e-300
        for k in range(dimension):
            trials[row, k] = directions[row % 3, k] if guided else columns[k, i] - columns[k, j]
            length += trials[row, k] ** 2
        step = spread / np.sqrt(length) * 2.0 ** (1 - 11 * draws[row, 0])
        for k in range(dimension):
            jumps = row >= len(draws) - _JUMPS
            trials[row, k] = columns[k, i] if jumps else centre[k] + step * trials[row, k]
    return trials
