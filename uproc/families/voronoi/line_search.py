"""The compiled search for Euclidean cells, when every pair weighs its distance or the square.

One centre at a time moves along a line. Each point crosses the boundary of its cell at the root of
a quadratic, so taking the crossings in order gives the exact total at every place on the line, and
the centre goes to the best. No matrix is held: distances are computed again when a point moves.

`potentials[k, i]` is Σ_j mass_j · D_ij over the points j of cell k. A point's *rival* is its
nearest centre other than the one that moves. `own` and `reach` are its squared distances to the
moving centre and to that rival.
"""

from typing import NamedTuple

import numpy as np

from uproc._checks import Floats, Ints
from uproc._compile import jit, vector_jit
from uproc.families.shared.rounding import RESOLUTION, TIE
from uproc.families.shared.weights import Matrix

_LLOYD_STEPS = 40
_LINES_IN_A_ROW = 3  # For one centre, before the next has its turn.
_GRADIENT_SHARE = 0.6  # The share of the lines that follow a gradient. The others are random.
# The labels, the potentials, and the cell that moves. Then for each point: its nearest other
# centre, its coordinate along the line, and the step at which it crosses the boundary.
_State = tuple[Ints, Floats, int, Ints, Floats, Floats]


class Cloud(NamedTuple):
    """The points, with coordinates of order 1 and a row for each axis."""

    columns: Floats
    #: The same in single precision, which suffices for D and is several times as fast.
    singles: Matrix
    masses: Floats
    #: Whether D is the distance, and not its square.
    root: bool


@jit
def lloyd(columns: Floats, masses: Floats, centres: Floats) -> None:
    """Move the centres by Lloyd's algorithm. An empty cell's centre stays."""
    (dimension, n), cells = columns.shape, len(centres)
    squares, reach, nearest = np.empty(n), np.empty(n), np.zeros(n, np.intp)
    labels, origins = np.full(n, -1), centres.copy()
    held, moments, least = np.zeros(cells), np.zeros((cells, dimension)), TIE * masses.sum()
    for step in range(_LLOYD_STEPS + 1):
        reach[:] = np.inf
        for cell in range(cells):
            _squared_distances(columns, centres[cell], squares)
            _take_nearer(squares, cell, reach, nearest)
        moved = 0
        for i in range(n):
            if nearest[i] != labels[i]:
                for cell, mass in ((nearest[i], masses[i]), (labels[i], -masses[i])):
                    if cell >= 0:
                        held[cell] += mass
                        for k in range(dimension):
                            moments[cell, k] += mass * (columns[k, i] - origins[cell, k])
                labels[i], moved = nearest[i], moved + 1
        if moved <= n // 1_000 or step == _LLOYD_STEPS:
            break
        for cell in range(cells):
            for k in range(dimension if held[cell] > least else 0):
                centres[cell, k] = origins[cell, k] + moments[cell, k] / held[cell]


@vector_jit
def add_potentials(cloud: Cloud, labels: Ints, order: Ints, potentials: Floats) -> None:
    """Fill the potentials of each row of labels. `order` groups the points that all label alike."""
    n = len(order)
    row, group = np.empty(n, np.float32), np.zeros(n)
    for place in range(n):
        i, last = order[place], place == n - 1
        _dissimilarities(cloud, i, row)
        mass = cloud.masses[i]
        for j in range(n):
            group[j] += mass * row[j]
        for start in range(0 if last else len(labels)):
            last |= labels[start, i] != labels[start, order[place + 1]]
        if last:
            for start in range(len(labels)):
                cell = potentials[start, labels[start, i]]
                for j in range(n):
                    cell[j] += group[j]
            group[:] = 0.0


@jit
def descend(
    cloud: Cloud, centres: Floats, labels: Ints, potentials: Floats, draws: Floats
) -> float:
    """Search a line for each row of four uniform `draws`, and give the change in the total."""
    columns, (dimension, n), cells = cloud.columns, cloud.columns.shape, len(centres)
    squares, reach, rivals = np.empty((cells, n)), np.empty(n), np.zeros(n, np.intp)
    direction, along, times = np.empty(dimension), np.empty(n), np.empty(n)
    for cell in range(cells):
        _squared_distances(columns, centres[cell], squares[cell])
    change, limit = 0.0, 1.0
    for line in range(len(draws)):
        cell, draw = line // _LINES_IN_A_ROW % cells, draws[line]
        centre, own = centres[cell], squares[cell]
        if line % _LINES_IN_A_ROW == 0:
            reach[:] = np.inf
            for other in range(cells):
                if other != cell:
                    _take_nearer(squares[other], other, reach, rivals)
        guided = draw[0] < _GRADIENT_SHARE
        if guided:
            _gains(cloud.masses, potentials, cell, rivals, times)
            _gradient(columns, centre, own, reach, 0.5 / 32 ** draw[1], times, direction)
        else:  # Parallel to the line through two random points.
            for k in range(dimension):
                direction[k] = columns[k, int(draw[1] * n)] - columns[k, int(draw[2] * n)]
        state = labels, potentials, cell, rivals, along, times
        _crossing_times(columns, centre, direction, own, reach, state)
        # Scoring m crossings costs m², so the line is followed only as far as a few √n of them.
        most = int(np.sqrt(n) * (4 if guided else 1.3)) + 8
        crossing, limit = _first_crossings(times, most, min(2 * limit, 2.0))
        count, low, high, gain = _best_gap(cloud, state, crossing, limit, 24 if guided else 10)
        # Anywhere in the gap is as good, and a random place may lead off a plateau.
        step = low + (high - low) * (0.05 + 0.9 * draw[3])
        for k in range(dimension):
            centre[k] += step * direction[k]
        for i in range(n):
            own[i] += step * (step - 2 * along[i])
        for i in crossing[:count]:
            new = rivals[i] if labels[i] == cell else cell
            _move_point(cloud, i, potentials[labels[i]], potentials[new])
            labels[i] = new
        change -= gain
    return change


@jit
def _best_gap(
    cloud: Cloud, state: _State, crossing: Ints, limit: float, patience: int
) -> tuple[int, float, float, float]:
    """The gap between crossings with the least total: how many precede it, its ends, and its gain.

    It sorts `crossing` as far as it looks: twice as far as the best gap, and `patience` more.
    """
    labels, potentials, cell, rivals, along, times = state
    columns, masses, new = cloud.columns, cloud.masses, np.empty(len(crossing), np.intp)
    passed = np.empty((len(crossing), len(columns)))  # Their coordinates, side by side.
    best, low, high, best_gain, gain, before, scale = 0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for count in range(len(crossing) + 1):
        first, time = count, limit
        for later in range(count, len(crossing)):
            if times[np.uintp(crossing[later])] < time:
                first, time = later, times[crossing[later]]
        if time - before > RESOLUTION and (count == 0 or gain > best_gain + TIE * scale):
            best, low, high, best_gain = count, before, time, gain
        if time == limit or count > 2 * best + patience:
            break
        i, before = crossing[first], time
        crossing[count], crossing[first] = i, crossing[count]
        for k in range(len(columns)):
            passed[count, k] = columns[k, i]
        old = labels[i]
        new[count] = to = rivals[i] if old == cell else cell
        if to == cell:  # Stop before the centre passes the point and loses it again.
            limit = min(limit, 2 * along[i] - time)
        cost = potentials[to, i] - potentials[old, i]
        for earlier in range(count):  # The potentials still have these in their old cells.
            j, square = crossing[earlier], 0.0
            for k in range(len(columns)):
                square += (passed[count, k] - passed[earlier, k]) ** 2
            sign = int(new[earlier] == to) - int(new[earlier] == old)
            sign -= int(labels[j] == to) - int(labels[j] == old)
            cost += sign * masses[j] * (np.sqrt(square) if cloud.root else square)
        gain, scale = gain - masses[i] * cost, scale + masses[i] * potentials[old, i]
    return best, low, high, best_gain


@jit
def _first_crossings(times: Floats, most: int, limit: float) -> tuple[Ints, float]:
    """The points that cross before a limit, which is lowered until they are at most `most`."""
    while True:
        count = 0
        for i in range(len(times)):
            count += int(times[i] < limit)
        if count <= most or limit < RESOLUTION:
            break
        limit *= max(0.8 * most / count, 0.1)
    crossing, count = np.empty(count, np.intp), 0
    for i in range(len(times)):
        if times[i] < limit:
            crossing[count], count = i, count + 1
    return crossing, limit


@vector_jit
def _crossing_times(
    columns: Floats, centre: Floats, direction: Floats, own: Floats, reach: Floats, state: _State
) -> None:
    """Normalise the direction, and find the first t > 0 with own − 2t·along + t² = reach."""
    (labels, _, cell, _, along, times), length = state, 0.0
    for k in range(len(direction)):
        length += direction[k] ** 2
    along[:] = 0.0
    for k in range(len(direction)):
        direction[k] = direction[k] / np.sqrt(length) if length else 1.0 * (k == 0)
        x, origin, share = columns[k], centre[k], direction[k]
        for i in range(len(x)):
            along[i] += share * (x[i] - origin)
    for i in range(len(times)):
        half, margin = along[i], own[i] - reach[i]
        root, enters = np.sqrt(abs(half * half - margin)), (half > 0) & (half * half > margin)
        times[i] = half + root if labels[i] == cell else half - root if enters else np.inf


@jit
def _gains(masses: Floats, potentials: Floats, cell: int, rivals: Ints, out: Floats) -> None:
    """How much less the total is with each point in `cell` than with its rival."""
    for i in range(len(out)):
        out[i] = masses[i] * (potentials[np.uintp(rivals[i]), i] - potentials[cell, i])


@vector_jit
def _gradient(
    columns: Floats,
    centre: Floats,
    own: Floats,
    reach: Floats,
    bandwidth: float,
    gains: Floats,
    out: Floats,
) -> None:
    """The steepest descent of a smoothed total: towards the points near the boundary that gain."""
    typical = 0.0
    for i in range(len(own)):
        typical += abs(own[i] - reach[i])
    per_width = len(own) / (typical * bandwidth + 1e-100)
    for i in range(len(own)):
        gains[i] /= (1 + ((own[i] - reach[i]) * per_width) ** 2) ** 2
    for k in range(len(out)):
        x, origin, pull = columns[k], centre[k], 0.0
        for i in range(len(x)):
            pull += gains[i] * (x[i] - origin)
        out[k] = pull


@vector_jit
def _move_point(cloud: Cloud, i: int, left: Floats, joined: Floats) -> None:
    row, mass = np.empty(len(left), np.float32), cloud.masses[i]
    _dissimilarities(cloud, i, row)
    for j in range(len(row)):
        weight = mass * row[j]
        left[j] -= weight
        joined[j] += weight


@vector_jit
def _dissimilarities(cloud: Cloud, i: int, out: Matrix) -> None:
    _squared_distances(cloud.singles, cloud.singles[:, i], out)
    for j in range(len(out) if cloud.root else 0):
        out[j] = np.sqrt(out[j])


@vector_jit
def _squared_distances(
    columns: Floats | Matrix, point: Floats | Matrix, out: Floats | Matrix
) -> None:
    out[:] = 0
    for k in range(0, len(point) - 1, 2):  # Taking two axes at a time halves the writes.
        x, y, a, b = columns[k], columns[k + 1], point[k], point[k + 1]
        for j in range(len(out)):
            out[j] += (x[j] - a) * (x[j] - a) + (y[j] - b) * (y[j] - b)
    x, a = columns[-1], point[-1]
    for j in range(len(out) if len(point) % 2 else 0):
        out[j] += (x[j] - a) * (x[j] - a)


@vector_jit
def _take_nearer(squares: Floats, cell: int, reach: Floats, nearest: Ints) -> None:
    for i in range(len(squares)):
        square, least, so_far = squares[i], reach[i], nearest[i]
        nearest[i], reach[i] = (cell, square) if square < least else (so_far, least)
