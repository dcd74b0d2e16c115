"""The compiled steps of the search over centres."""

import numpy as np

from uproc._checks import Bools, Floats, Ints
from uproc._compile import jit, vector_jit
from uproc.families.local import Edges, Matrix

# In a jump between far clusters huge sums cancel, and their rounding must not pass for a gain.
_DOUBT = 1 + 1e-13
_JUMPS = 4  # Trials that are sample points.


@jit
def rivals(distances: Floats, cell: int) -> tuple[Floats, Ints, Floats]:
    """How near the centre of `cell` must come to take each point, and who has it otherwise.

    Then how far the centre is from that reach.
    """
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
    return reach, rival, distances[cell] - reach


@vector_jit
def listed_totals(
    taken: Bools, first: Ints, second: Ints, inside: Floats, outside: Floats
) -> Floats:
    """For each row of the points that a trial centre takes, the total weight.

    A pair weighs `inside` if the centre takes both its points, and `outside` if it takes neither.
    """
    totals, bits = np.zeros(len(taken)), np.empty(taken.shape[1], np.uint32)
    both, either = np.empty(len(first), np.uint32), np.empty(len(first), np.uint32)
    for top in range(0, len(taken), 32):  # One look at a pair then serves 32 trials.
        rows = taken[top : top + 32]
        bits[:] = 0
        for row in range(len(rows)):
            flags, bit = rows[row], np.uint32(1 << row)
            for i in range(len(bits)):
                bits[i] |= bit if flags[i] else np.uint32(0)
        for pair in range(len(first)):
            one, other = bits[first[pair]], bits[second[pair]]
            both[pair], either[pair] = one & other, one | other
        for row in range(len(rows)):
            total, bit = 0.0, np.uint32(1 << row)
            for pair in range(len(first)):
                joined, parted = inside[pair], outside[pair]
                total += (joined if both[pair] & bit else 0) + (0 if either[pair] & bit else parted)
            totals[top + row] = total
    return totals


@jit
def listed_pulls(
    labels: Ints, cell: int, rival: Ints, edges: Edges, one_cell: bool
) -> tuple[Floats, Floats, Floats]:
    """How much less the total is with each point in `cell` than out of it.

    Then what each pair weighs inside that cell, and with both its points left to their rivals.
    """
    first, second, weight = edges
    pulls, inside, outside = np.zeros(len(labels)), weight.copy(), weight.copy()
    for pair in range(len(first)):
        i, j = np.uintp(first[pair]), np.uintp(second[pair])
        inside[pair] *= cell == 0 or not one_cell
        outside[pair] *= (rival[i] == rival[j]) & ((rival[i] == 0) | (not one_cell))
        gain, loss = -inside[pair], outside[pair]
        pulls[i] += gain if labels[j] == cell else loss
        pulls[j] += gain if labels[i] == cell else loss
    return pulls, inside, outside


@jit
def complete_changes(
    taken: Bools,
    rival: Ints,
    labels: Ints,
    cell: int,
    matrix: Matrix,
    sums: Floats,
    most: int,
) -> Floats:
    """For each trial centre, the change in the total; infinite if it moves over `most` points."""
    changes, inside = np.full(len(taken), np.inf), labels == cell
    moved, new = np.empty(len(labels) + 1, np.intp), np.empty(len(labels), np.intp)
    for trial in range(len(taken)):
        flags, count = taken[trial], 0
        for i in range(len(labels)):
            count += int(flags[i] != inside[i])
        if count > most:
            continue
        count = 0
        for i in range(len(labels)):
            if flags[i] != inside[i]:
                moved[count] = i
                count += 1
        change = 0.0
        for step in range(count):
            i = moved[step]
            old = labels[i]
            new[i] = rival[i] if old == cell else cell
            change += sums[new[i], i] * _DOUBT - sums[old, i]
            for j in moved[:step]:  # The sums took j to be where it was.
                after = int(new[j] == new[i]) - int(new[j] == old)
                change += matrix[i, j] * (after - int(labels[j] == new[i]) + int(labels[j] == old))
        changes[trial] = change
    return changes


@vector_jit
def trial_centres(
    columns: Floats, spread: float, centre: Floats, pulls: Floats, margins: Floats, draws: Floats
) -> Floats:
    """Steps from `centre`, with lengths over three decades; `draws` are uniform on [0, 1).

    Three directions lead towards the points near the boundary that pull, and away from those that
    push, for three widths of "near". Each other step is parallel to a random chord of the sample,
    but for the last few, which jump to a sample point.
    """
    dimension, n = columns.shape
    typical, share = 0.0, 1 / n
    for i in range(n):
        typical += abs(margins[i]) * share
    directions, weights = np.zeros((len(draws), dimension)), np.empty(n)
    for row in range(3):
        by_width = 1 / (typical * 4.0 ** (draws[row, 1] - row - 0.5) + 1e-300)
        for i in range(n):
            weights[i] = pulls[i] / (1 + (margins[i] * by_width) ** 2) ** 2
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


@jit
def move_to_means(points: Floats, mass: Floats, labels: Ints, centres: Floats) -> None:
    """One step of Lloyd's algorithm. The centre of an empty cell stays."""
    held, shift = np.zeros(len(centres)), np.zeros(centres.shape)
    for i in range(len(points)):
        held[labels[i]] += mass[i]
        for k in range(points.shape[1]):
            shift[labels[i], k] += mass[i] * (points[i, k] - centres[labels[i], k])
    for cell in range(len(centres)):
        for k in range(points.shape[1] if held[cell] > 0 else 0):
            centres[cell, k] += shift[cell, k] / held[cell]
