"""The best labels when only listed pairs have a weight. Each connected component is solved alone.

The least conceivable total comes from parting every pair of positive weight and joining every pair
of negative weight. Two cells can do that if and only if the signed graph is balanced, in Harary's
sense. Any other component goes to the exact search, tabu search or simulated annealing, by size.
"""

from collections.abc import Iterator

import numpy as np

from uproc._checks import Bools, Floats, Ints
from uproc._compile import jit
from uproc.families.all_partitions import subsets, tabu
from uproc.families.shared.weights import Edges

_MATRIX_POINTS = 1_000
_ANNEALING_STEPS = 2 * 10**8


def best_labels(edges: Edges, n: int, cells: int, rng: np.random.Generator) -> tuple[Ints, bool]:
    """Labels with a small total, and whether it is known to be the least."""
    first, second, weight = edges = _kept(edges, (edges[0] != edges[1]) & (edges[2] != 0))
    component, labels = _two_colouring(edges, n)
    violated, exact = (labels[first] == labels[second]) == (weight > 0), True
    for members, inner in _components(edges, component, violated):
        labels[members], proven = _search_component(inner, len(members), cells, rng)
        exact &= proven
    return labels, exact


def best_subset(edges: Edges, n: int, rng: np.random.Generator) -> tuple[Bools, bool]:
    """Points with a small total on their pairs, and whether it is known to be the least."""
    first, second, weight = edges = _kept(edges, edges[2] != 0)
    inside, exact = np.zeros(n, bool), True
    inside[first[weight < 0]] = inside[second[weight < 0]] = True
    first, second, weight = edges = _kept(edges, inside[first] & inside[second])
    component = _two_colouring(edges, n)[0]
    for members, (i, j, w) in _components(edges, component, weight > 0):
        # Add an anchor point a, split into two cells, and take the cell of a as the subset. For
        # i ≠ j, 2·1{both in it} = 1{i with j} + 1{i with a} + 1{j with a} − 1.
        size = len(members)
        to_anchor = np.bincount(i, w, size) + np.bincount(j, w, size)
        i, j, w = _kept((i, j, w), i != j)
        anchored = np.r_[i, np.arange(size)], np.r_[j, np.full(size, size)], np.r_[w, to_anchor]
        labels, proven = _search_component(anchored, size + 1, 2, rng)
        inside[members], exact = labels[:-1] == labels[-1], exact and proven
    first, second, weight = edges
    return inside & ((weight * (inside[first] & inside[second])).sum() < 0), exact


def _kept(edges: Edges, kept: Bools | Ints) -> Edges:
    return edges[0][kept], edges[1][kept], edges[2][kept]


def _two_colouring(edges: Edges, n: int) -> tuple[Ints, Ints]:
    """Each point's component, and labels that satisfy every pair of the balanced components."""
    from scipy.sparse import coo_array, csgraph

    # Node i + n·label means that point i has that label. A pair links the nodes that satisfy it.
    first, implied = edges[0], edges[1] + n * (edges[2] > 0)
    links = np.concatenate([first, first + n]), np.concatenate([implied, (implied + n) % (2 * n)])
    graph = coo_array((np.ones(2 * len(first)), links), shape=(2 * n, 2 * n))
    zero, one = csgraph.connected_components(graph, directed=False)[1].reshape(2, n)
    return np.minimum(zero, one), (one < zero).astype(np.intp)


def _components(edges: Edges, component: Ints, violated: Bools) -> Iterator[tuple[Ints, Edges]]:
    """The points and the pairs, numbered anew, of each component with a violated pair."""
    owner = component[edges[0]]
    wanted = np.flatnonzero(np.isin(owner, owner[violated]))
    wanted = wanted[np.argsort(owner[wanted], kind="stable")]
    for group in np.split(wanted, np.flatnonzero(np.diff(owner[wanted])) + 1):
        if group.size:
            first, second, weight = _kept(edges, group)
            members = np.union1d(first, second)
            yield members, (members.searchsorted(first), members.searchsorted(second), weight)


def _search_component(
    edges: Edges, n: int, cells: int, rng: np.random.Generator
) -> tuple[Ints, bool]:
    (first, second, weight), cells = edges, min(cells, n)
    unit = np.abs(weight).max()  # Rounding in this unit makes the search ignore the unit of D.
    if n > _MATRIX_POINTS:
        rounded = (weight / unit).astype(np.float32).astype(np.float64)
        labels = _annealed((first, second, rounded), n, cells, rng)
    else:
        matrix = np.zeros((n, n))
        matrix[first, second] = matrix[second, first] = weight
        if subsets.is_small(n, cells):
            return subsets.exact_labels(matrix, cells), True
        labels = tabu.good_labels((matrix / unit).astype(np.float32), cells, rng)
    return labels, bool(((labels[first] == labels[second]) == (weight < 0)).all())


def _annealed(edges: Edges, n: int, cells: int, rng: np.random.Generator) -> Ints:
    """Simulated annealing, whose sweep over all points takes time linear in the number of pairs."""
    first, second, weight = edges
    owner, labels = np.concatenate([first, second]), rng.integers(cells, size=n)
    order = np.argsort(owner, kind="stable")  # The graph, as compressed sparse rows.
    starts = np.append(0, np.bincount(owner, minlength=n).cumsum())
    graph = starts, np.concatenate([second, first])[order], np.tile(weight, 2)[order]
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
