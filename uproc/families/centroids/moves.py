"""The compiled local search for k-means and k-groups, on points with positive weights.

`data` holds coordinates under the squared Euclidean distance, or a matrix of any dissimilarity D
if `is_matrix`. The cost of a labelling is Σ_k Σ_{i<j in cell k} w_i w_j D_ij / W_k, where W_k is
the mass of cell k. It equals the weighted sum of the losses from each point to its barycentre.
"""

import numpy as np

from uproc._checks import Floats, Ints
from uproc._compile import inline_jit, jit, vector_jit

#: A move must gain this share of the point's cost, so that rounding cannot make a cycle.
_LEAST_GAIN = 1e-12
MAX_PASSES = 10_000
#: A descent gives up if this many more passes like the last could not reach its goal.
_HOPEFUL_PASSES = 15
_REMOTE = 1e150


@inline_jit
def _to_centres(points: Floats, i: int, centres: Floats, out: Floats) -> float:
    """Write the squared distances from point i to the centres, and give the second least."""
    least = second_least = np.inf
    for k in range(0, len(centres), 4):
        a = b = c = d = 0.0
        for axis in range(points.shape[1]):
            x = points[i, axis]
            a += (x - centres[k, axis]) ** 2
            b += (x - centres[k + 1, axis]) ** 2
            c += (x - centres[k + 2, axis]) ** 2
            d += (x - centres[k + 3, axis]) ** 2
        out[k], out[k + 1], out[k + 2], out[k + 3] = a, b, c, d
        for square in (a, b, c, d):
            larger = square if square > least else least
            second_least = larger if larger < second_least else second_least
            least = square if square < least else least
    return second_least


@inline_jit
def _cost_of_staying(loss: float, mass: float, weight: float) -> float:
    """What a cell would save by losing a point, per unit of its weight. The last point stays."""
    return loss * mass / (mass - weight) if mass - weight > 1e-9 * weight else -np.inf


@inline_jit
def _best_other(losses: Floats, masses: Floats, own: int, weight: float) -> tuple[int, float]:
    """The other cell whose cost would rise least by taking a point, and that rise per weight."""
    best, joining = own, np.inf
    for k in range(len(masses)):
        cost = losses[k] * masses[k] / (masses[k] + weight)
        if k != own and cost < joining:
            best, joining = k, cost
    return best, joining


@jit
def cell_masses(weights: Floats, labels: Ints, cells: int) -> Floats:
    """The weight in each cell."""
    masses = np.zeros(cells)
    for i in range(len(labels)):
        masses[labels[i]] += weights[i]
    return masses


@vector_jit
def cell_means(points: Floats, weights: Floats, labels: Ints, cells: int) -> Floats:
    """The weighted mean of each cell, and then remote centres up to a multiple of four."""
    masses = cell_masses(weights, labels, cells)
    centres = np.zeros(((cells + 3) // 4 * 4, points.shape[1]))
    for k in range(cells, len(centres)):
        centres[k, 0] = _REMOTE
    for i in range(len(points)):
        k, share = labels[i], weights[i] / masses[labels[i]]
        for axis in range(points.shape[1]):
            centres[k, axis] += share * points[i, axis]
    return centres


@vector_jit
def nearest_centre(points: Floats, centres: Floats) -> Ints:
    """The nearest of the centres that `cell_means` gave."""
    labels, squares = np.empty(len(points), np.intp), np.empty(len(centres))
    for i in range(len(points)):
        _to_centres(points, i, centres, squares)
        labels[i] = squares.argmin()
    return labels


@vector_jit
def _descend_on_points(
    points: Floats, weights: Floats, labels: Ints, cells: int, goal: float, tolerance: float
) -> float:
    """Hartigan's moves. A point is passed over until the centres have moved by its margin."""
    (n, d), masses = points.shape, cell_masses(weights, labels, cells)
    centres, cost = cell_means(points, weights, labels, cells), 0.0
    for i in range(n):
        k, square = labels[i], 0.0
        for axis in range(d):
            square += (points[i, axis] - centres[k, axis]) ** 2
        cost += weights[i] * square
    losses, travelled, due = np.empty(len(centres)), np.zeros(cells), np.zeros(n)
    visit_all, shifts = True, np.empty(cells)
    for _ in range(MAX_PASSES):
        before, gain, lightest = centres.copy(), 0.0, masses.min()
        for i in range(n):
            own, weight = labels[i], weights[i]
            if due[i] > travelled[own] and not visit_all:
                continue
            # A lower bound on the cost of joining another cell settles most points.
            joining = _to_centres(points, i, centres, losses) * lightest / (lightest + weight)
            other, staying = own, _cost_of_staying(losses[own], masses[own], weight)
            if joining < staying:
                other, joining = _best_other(losses, masses, own, weight)
            if joining >= staying * (1 - _LEAST_GAIN):
                due[i] = travelled[own] + np.sqrt(joining) - np.sqrt(max(staying, 0.0))
                continue
            masses[own] -= weight
            masses[other] += weight
            away, towards = weight / masses[own], weight / masses[other]
            for axis in range(d):
                centres[own, axis] -= away * (points[i, axis] - centres[own, axis])
                centres[other, axis] += towards * (points[i, axis] - centres[other, axis])
            labels[i], due[i] = other, 0.0
            gain += weight * (staying - joining)
        cost -= gain
        settled = gain <= tolerance * abs(cost) or gain * _HOPEFUL_PASSES < cost - goal
        if settled and (visit_all or tolerance > 0):
            break
        visit_all, largest = settled, 0.0
        for k in range(cells):
            square = 0.0
            for axis in range(d):
                square += (centres[k, axis] - before[k, axis]) ** 2
            shifts[k] = np.sqrt(square)
            largest = max(largest, shifts[k])
        # A shift changes a distance by about 1/√d of its length. The last pass checks that guess.
        for k in range(cells):
            travelled[k] += (shifts[k] + largest) / np.sqrt(d)
    return cost


@vector_jit
def _cell_sums(matrix: Floats, weights: Floats, labels: Ints, cells: int) -> Floats:
    """Entry (k, i) is the weighted sum of D from point i to the points of cell k."""
    sums = np.zeros((cells, len(matrix)))
    for j in range(len(matrix)):
        row, total, weight = matrix[j], sums[labels[j]], weights[j]
        for i in range(len(row)):
            total[i] += weight * row[i]
    return sums


@jit
def cell_scatters(sums: Floats, weights: Floats, labels: Ints) -> Floats:
    """Σ_{i<j} w_i w_j D_ij within each cell."""
    scatters = np.zeros(len(sums))
    for i in range(len(labels)):
        scatters[labels[i]] += weights[i] * sums[labels[i], i] / 2
    return scatters


@inline_jit
def _move_by_sums(
    i: int, weight: float, own: int, sums: Floats, scatters: Floats, masses: Floats, losses: Floats
) -> tuple[int, float]:
    """The cell in which point i costs least, and the gain from moving there."""
    for k in range(len(sums)):
        losses[k] = (sums[k, i] - scatters[k] / masses[k]) / masses[k]
    other, joining = _best_other(losses, masses, own, weight)
    staying = _cost_of_staying(losses[own], masses[own], weight)
    if joining >= staying - _LEAST_GAIN * abs(sums[own, i]) / masses[own]:
        return own, 0.0
    return other, weight * (staying - joining)


@jit
def would_move(weights: Floats, labels: Ints, sums: Floats) -> Ints:
    """The points that would gain by a move."""
    masses, scatters = cell_masses(weights, labels, len(sums)), cell_scatters(sums, weights, labels)
    losses, rows, count = np.empty(len(sums)), np.empty(len(labels), np.intp), 0
    for i in range(len(labels)):
        rows[count] = i
        count += _move_by_sums(i, weights[i], labels[i], sums, scatters, masses, losses)[1] > 0
    return rows[:count]


@vector_jit
def move_rows(block: Floats, rows: Ints, weights: Floats, labels: Ints, sums: Floats) -> float:
    """One pass of Hartigan's moves over `rows`, whose rows of D are `block`. It gives the gain."""
    masses, scatters = cell_masses(weights, labels, len(sums)), cell_scatters(sums, weights, labels)
    losses, gain = np.empty(len(sums)), 0.0
    for place in range(len(rows)):
        i = rows[place]
        own, weight = labels[i], weights[i]
        other, gained = _move_by_sums(i, weight, own, sums, scatters, masses, losses)
        if other == own:
            continue
        masses[own] -= weight
        masses[other] += weight
        scatters[own] -= weight * sums[own, i]
        scatters[other] += weight * sums[other, i]
        row, source, target = block[place], sums[own], sums[other]
        for j in range(len(row)):
            source[j] -= weight * row[j]
            target[j] += weight * row[j]
        labels[i] = other
        gain += gained
    return gain


@jit
def _descend_on_matrix(
    matrix: Floats, weights: Floats, labels: Ints, cells: int, goal: float, tolerance: float
) -> float:
    sums, masses = _cell_sums(matrix, weights, labels, cells), cell_masses(weights, labels, cells)
    scatters, rows, cost = cell_scatters(sums, weights, labels), np.arange(len(matrix)), 0.0
    for k in range(cells):
        cost += scatters[k] / masses[k]
    for _ in range(MAX_PASSES):
        gain = move_rows(matrix, rows, weights, labels, sums)
        cost -= gain
        if gain <= tolerance * abs(cost) or gain * _HOPEFUL_PASSES < cost - goal:
            break
    return cost


@jit
def descend(
    data: Floats,
    is_matrix: bool,
    weights: Floats,
    labels: Ints,
    cells: int,
    goal: float,
    tolerance: float,
) -> float:
    """Move single points between cells, none of them empty, and give the cost reached.

    It stops when a pass gains under `tolerance` of the cost, or when `goal` seems out of reach.
    """
    if is_matrix:
        return _descend_on_matrix(data, weights, labels, cells, goal, tolerance)
    return _descend_on_points(data, weights, labels, cells, goal, tolerance)


@vector_jit
def _losses(data: Floats, is_matrix: bool, weights: Floats, labels: Ints, cells: int) -> Floats:
    """Entry (i, k) is the loss from point i to the barycentre of cell k."""
    losses = np.empty((len(data), (cells + 3) // 4 * 4))
    if is_matrix:
        sums, masses = _cell_sums(data, weights, labels, cells), cell_masses(weights, labels, cells)
        scatters = cell_scatters(sums, weights, labels)
        for i in range(len(data)):
            for k in range(cells):
                losses[i, k] = (sums[k, i] - scatters[k] / masses[k]) / masses[k]
    else:
        centres = cell_means(data, weights, labels, cells)
        for i in range(len(data)):
            _to_centres(data, i, centres, losses[i])
    return losses


@inline_jit
def _between(data: Floats, is_matrix: bool, i: int, j: int) -> float:
    if is_matrix:
        return float(data[i, j])
    square = 0.0
    for axis in range(data.shape[1]):
        square += (data[i, axis] - data[j, axis]) ** 2
    return square


@jit
def _draw(odds: Floats, uniform: float) -> int:
    """An index with a chance in proportion to its odds, or −1 if they are all zero."""
    left, chosen = uniform * odds.sum(), -1
    for i in range(len(odds)):
        if odds[i] > 0:
            chosen, left = i, left - odds[i]
            if left < 0:
                break
    return chosen


@vector_jit
def spread_start(
    data: Floats, is_matrix: bool, weights: Floats, uniforms: Floats
) -> tuple[Ints, Floats]:
    """Greedy k-means++: the labels, and the weighted distance from each point to its seed.

    `uniforms` has a row for each cell, and a column for each candidate for its seed. There are
    fewer cells if every point already lies on a seed.
    """
    n = len(data)
    labels, odds = np.zeros(n, np.intp), np.empty(n)
    seed = _draw(weights, uniforms[0, 0])
    for i in range(n):
        odds[i] = weights[i] * _between(data, is_matrix, seed, i)
    tried, kept = np.empty(n), np.empty(n)
    for k in range(1, len(uniforms)):
        least = np.inf
        for candidate in range(uniforms.shape[1]):
            seed, total = _draw(odds, uniforms[k, candidate]), 0.0
            if seed < 0:
                return labels, odds
            for i in range(n):
                tried[i] = min(odds[i], weights[i] * _between(data, is_matrix, seed, i))
                total += tried[i]
            if total < least:
                least, tried, kept = total, kept, tried
        for i in range(n):
            if kept[i] < odds[i]:
                labels[i], odds[i] = k, kept[i]
    return labels, odds


@vector_jit
def _swapped(
    data: Floats, is_matrix: bool, weights: Floats, labels: Ints, losses: Floats, uniforms: Floats
) -> Ints:
    """Split a costly cell about two of its points, and dissolve a cell that is little needed."""
    n, cells = len(data), len(uniforms) - 2
    odds, runner_up, need = np.empty(n), np.empty(n, np.intp), np.zeros(cells)
    for i in range(n):
        own, second = labels[i], np.inf
        for k in range(cells):
            loss = losses[i, k] if k != own else np.inf
            runner_up[i] = k if loss < second else runner_up[i]
            second = min(loss, second)
        odds[i] = weights[i] * max(losses[i, own], 0.0)
        need[own] += weights[i] * (second - losses[i, own])
    one, swapped = _draw(odds, uniforms[cells]), labels.copy()
    split = labels[one]
    for i in range(n):
        odds[i] = weights[i] * _between(data, is_matrix, one, i) if labels[i] == split else 0.0
    other = _draw(odds, uniforms[cells + 1])
    if one < 0 or other < 0:
        return swapped
    dissolved, least = split, np.inf
    for k in range(cells):
        if k != split and need[k] * uniforms[k] < least:
            dissolved, least = k, need[k] * uniforms[k]
    for i in range(n):
        if labels[i] == dissolved:
            swapped[i] = runner_up[i]
        # With two cells, both are split anew.
        if swapped[i] == split and (labels[i] == split or cells == 2):
            to_one, to_other = (
                _between(data, is_matrix, one, i),
                _between(data, is_matrix, other, i),
            )
            swapped[i] = dissolved if to_other < to_one else split
    return swapped


@jit
def _shifted(weights: Floats, labels: Ints, losses: Floats, uniforms: Floats) -> Ints:
    """Move every boundary a little, by adding a random amount to the losses of each cell."""
    cells, shifted = len(uniforms) - 2, labels.copy()
    masses, offsets = cell_masses(weights, labels, cells), np.zeros(cells)
    sizes = cell_masses(np.ones(len(labels)), labels, cells)
    for i in range(len(labels)):
        k = labels[i]
        offsets[k] += 4 * uniforms[cells] * uniforms[k] * losses[i, k] * weights[i] / masses[k]
    for i in range(len(labels)):
        own = best = labels[i]
        for k in range(cells):
            if losses[i, k] + offsets[k] < losses[i, best] + offsets[best]:
                best = k
        if best != own and sizes[own] > 1:
            sizes[own] -= 1
            shifted[i] = best
    return shifted


@jit
def improve(
    data: Floats,
    is_matrix: bool,
    weights: Floats,
    labels: Ints,
    uniforms: Floats,
    patience: int,
    tolerance: float,
) -> tuple[float, Ints]:
    """Descend, then disturb the cells and descend again, until `patience` attempts in a row fail.

    Each attempt uses one row of `uniforms`, which has two more columns than there are cells.
    """
    cells, labels = uniforms.shape[1] - 2, labels.copy()
    cost = descend(data, is_matrix, weights, labels, cells, np.inf, tolerance)
    losses, failures = np.empty((0, 0)), 0
    for attempt in range(len(uniforms)):
        if failures == patience:
            break
        if not failures:
            losses = _losses(data, is_matrix, weights, labels, cells)
        if attempt % 3 == 2:
            trial = _shifted(weights, labels, losses, uniforms[attempt])
        else:
            trial = _swapped(data, is_matrix, weights, labels, losses, uniforms[attempt])
        reached = descend(data, is_matrix, weights, trial, cells, cost, tolerance)
        if reached < cost - tolerance * abs(cost):
            cost, labels, failures = reached, trial, 0
        else:
            failures += 1
    return cost, labels
