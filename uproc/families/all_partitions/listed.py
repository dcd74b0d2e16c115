"""The best labels when only listed pairs have a weight: each connected component on its own.

A component is solved if every pair in it has what its sign asks for, which a walk finds whenever
two cells can give it. The others are searched, exactly if they are small.
"""

from collections.abc import Iterator

import numpy as np

from uproc._checks import Bools, Floats, Ints
from uproc._compile import jit
from uproc.families.all_partitions import subsets, tabu
from uproc.families.local import Edges

_MATRIX_POINTS = 1_000
_ANNEALING_STEPS = 2 * 10**8


def best_labels(edges: Edges, n: int, cells: int, rng: np.random.Generator) -> tuple[Ints, bool]:
    """Labels with a small total, and whether it is known to be the least."""
    first, second, weight = edges = _only(edges, (edges[0] != edges[1]) & (edges[2] != 0))
    component, labels = _walk(*_neighbours(edges, n))
    unmet, exact = (labels[first] == labels[second]) == (weight > 0), True
    for members, inner in _components(edges, component, unmet):
        labels[members], proven = _connected(inner, len(members), cells, rng)
        exact &= proven
    return labels, exact


def best_subset(edges: Edges, n: int, rng: np.random.Generator) -> tuple[Bools, bool]:
    """Points with a small total on their pairs, and whether it is known to be the least."""
    first, second, weight = edges = _only(edges, edges[2] != 0)
    inside, exact = np.zeros(n, bool), True
    inside[first[weight < 0]] = inside[second[weight < 0]] = True
    first, second, weight = edges = _only(edges, inside[first] & inside[second])
    component = _walk(*_neighbours(edges, n))[0]
    for members, (i, j, w) in _components(edges, component, weight > 0):
        # The subset is the cell of one more point, a, out of two cells. Then, for i ≠ j,
        # 2·1{both in it} = 1{i with j} + 1{i with a} + 1{j with a} − 1.
        size = len(members)
        to_anchor = np.bincount(i, w, size) + np.bincount(j, w, size)
        i, j, w = _only((i, j, w), i != j)
        anchored = np.r_[i, np.arange(size)], np.r_[j, np.full(size, size)], np.r_[w, to_anchor]
        labels, proven = _connected(anchored, size + 1, 2, rng)
        inside[members], exact = labels[:-1] == labels[-1], exact and proven
    first, second, weight = edges
    return inside & ((weight * (inside[first] & inside[second])).sum() < 0), exact


def _only(edges: Edges, kept: Bools | Ints) -> Edges:
    return edges[0][kept], edges[1][kept], edges[2][kept]


def _components(edges: Edges, component: Ints, unmet: Bools) -> Iterator[tuple[Ints, Edges]]:
    """The points and the pairs, numbered anew, of each component with an unmet pair."""
    owner = component[edges[0]]
    wanted = np.flatnonzero(np.isin(owner, owner[unmet]))
    wanted = wanted[np.argsort(owner[wanted], kind="stable")]
    for group in np.split(wanted, np.flatnonzero(np.diff(owner[wanted])) + 1):
        if group.size:
            first, second, weight = _only(edges, group)
            members = np.union1d(first, second)
            yield members, (members.searchsorted(first), members.searchsorted(second), weight)


def _connected(edges: Edges, n: int, cells: int, rng: np.random.Generator) -> tuple[Ints, bool]:
    (first, second, weight), cells = edges, min(cells, n)
    rounded = (weight / np.abs(weight).max()).astype(np.float32)  # Alike in any unit of D.
    if n > _MATRIX_POINTS:
        labels = _annealed((first, second, rounded.astype(np.float64)), n, cells, rng)
    elif subsets.is_small(n, cells):
        matrix = np.zeros((n, n))
        matrix[first, second] = matrix[second, first] = weight
        return subsets.exact_labels(matrix, cells), True
    else:
        single = np.zeros((n, n), np.float32)
        single[first, second] = single[second, first] = rounded
        labels = tabu.good_labels(single, cells, rng)
    return labels, bool(((labels[first] == labels[second]) == (weight < 0)).all())


def _neighbours(edges: Edges, n: int) -> tuple[Ints, Ints, Floats]:
    """Where each point's neighbours start, the neighbours, and the weights to them."""
    first, second, weight = edges
    owner = np.concatenate([first, second])
    order = np.argsort(owner, kind="stable")
    starts = np.append(0, np.bincount(owner, minlength=n).cumsum())
    return starts, np.concatenate([second, first])[order], np.tile(weight, 2)[order]


def _annealed(edges: Edges, n: int, cells: int, rng: np.random.Generator) -> Ints:
    """A sweep costs only as much as there are pairs, where a tabu move would cost n."""
    graph, labels, weight = _neighbours(edges, n), rng.integers(cells, size=n), edges[2]
    sweeps = int(np.clip(_ANNEALING_STEPS // (2 * len(weight) + (20 + cells) * n), 50, 1_000))
    hot = max(np.sqrt(2 * (weight**2).sum() / n), abs(weight.sum()) / n / cells)
    for temperature in np.geomspace(hot, hot / 100, sweeps):
        _sweep(*graph, labels, cells, rng.exponential(temperature, n))
    for _ in range(sweeps):
        if not _sweep(*graph, labels, cells, np.zeros(n)):
            break
    return labels


@jit
def _sweep(
    starts: Ints, others: Ints, weights: Floats, labels: Ints, cells: int, slack: Floats
) -> int:
    """Move each point to its best other cell, if that costs less than its slack."""
    sums, moved = np.empty(cells), 0
    for i in range(len(labels)):
        sums[:] = 0.0
        for slot in range(starts[i], starts[i + 1]):
            sums[labels[others[slot]]] += weights[slot]
        own = labels[i]
        least = sums[own] + slack[i]
        for step in range(1, cells):
            cell = own + step - (cells if own + step >= cells else 0)
            if sums[cell] < least:
                labels[i], least = cell, sums[cell]
        moved += int(labels[i] != own)
    return moved


@jit
def _walk(starts: Ints, others: Ints, weights: Floats) -> tuple[Ints, Ints]:
    """Each point's component, and two cells that meet the signs of a spanning forest."""
    n = len(starts) - 1
    component, labels, stack = np.full(n, -1), np.zeros(n, np.intp), np.empty(n, np.intp)
    for root in range(n):
        height = 0
        if component[root] < 0:
            component[root], stack[0], height = root, root, 1
        while height:
            height -= 1
            i = stack[height]
            for slot in range(starts[i], starts[i + 1]):
                j = others[slot]
                if component[j] < 0:
                    component[j], labels[j] = root, labels[i] ^ int(weights[slot] > 0)
                    stack[height] = j
                    height += 1
    return component, labels
