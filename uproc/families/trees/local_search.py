"""Iterated local search over trees, and coordinate descent over boxes.

A tree is grown greedily, best leaf first, and each cut is then moved to its best place given the
others. A perturbation replaces a cut at random, and the tree is then grown and refined again.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from uproc._checks import Bools, Ints
from uproc.families.shared.scan import Scan, Split
from uproc.families.shared.weights import subsample
from uproc.families.weighted import WeightedPairs
from uproc.partitions.geometric import Tree, midpoint

_PERTURBATIONS = 30
_BOX_STARTS = 12
_PASSES = 8
# Where all pairs have a weight, the perturbations use a subsample of this size. The key is the
# sample's `axis_power`: a scan is cheapest under the squared distance.
_EXPLORED_POINTS = {None: 600, 1: 600, 2: 4_000}


class _Node(NamedTuple):
    """A `Tree` that is quick to make, and whose cut may lie at ±∞."""

    axis: int
    at: float
    left: "_Node | None" = None
    right: "_Node | None" = None


# The way from the root to a node or a leaf.
_Path = tuple[str, ...]


def good_tree(pairs: WeightedPairs, cells: int, rng: np.random.Generator) -> Tree | None:
    """A tree with at most `cells` leaves that no move of one cut improves."""
    search, size = _Search(pairs, cells), _EXPLORED_POINTS[pairs.sample.axis_power]
    if pairs.listed is not None or len(pairs) <= size:
        return search.finished(search.iterate(rng))
    explored = _Search(subsample(pairs, size, rng)[1], cells).iterate(rng)
    return search.finished(search.descend(explored)[0])


class _Search:
    def __init__(self, pairs: WeightedPairs, cells: int) -> None:
        self._scan, self._cells = Scan(pairs), cells
        self._heights, self._all = self._scan.heights, np.ones(len(pairs), bool)
        # Caches, since a perturbation leaves most leaves and branches as they were.
        self._leaf_splits: dict[bytes, Split] = {}
        self._branches: dict[tuple[_Node, bytes], tuple[_Node | None, float]] = {}
        self._full_grown: dict[_Node | None, _Node | None] = {}

    def iterate(self, rng: np.random.Generator) -> _Node | None:
        """The best tree after repeated perturbations and descents."""
        best, least = self.descend(None)
        for _ in range(_PERTURBATIONS * 16 // max(self._cells, 16)):
            tree, cost = self.descend(self._perturbed(best, rng))
            if not self._scan.improves(least, cost):
                best, least = tree, cost
        return best

    def descend(self, tree: _Node | None) -> tuple[_Node | None, float]:
        """Grow and refine until neither helps."""
        cost = np.inf
        for _ in range(_PASSES):
            before = cost
            if tree not in self._full_grown:
                self._full_grown[tree] = self._grown(tree)
            tree, cost = self._refined(self._full_grown[tree], self._all)
            if not self._scan.improves(cost, before):
                break
        return tree, cost

    def finished(self, tree: _Node | None, members: Bools | None = None) -> Tree | None:
        """The tree with each cut in the middle of its gap, and without cuts that part nothing."""
        if tree is None:
            return None
        members = self._all if members is None else members
        left, right = self._sides(tree, members)
        if not (left.any() and right.any()):
            return self.finished(tree.left if left.any() else tree.right, members)
        x = self._heights[tree.axis]
        at = midpoint(x[left].max(), x[right].min())
        return Tree(tree.axis, at, self.finished(tree.left, left), self.finished(tree.right, right))

    def _grown(self, tree: _Node | None) -> _Node | None:
        """Split the leaf that gains most, until no leaf gains or there are enough."""
        leaves = {
            path: self._best_split(inside) for path, node, inside in self._walk(tree) if not node
        }
        while len(leaves) < self._cells:
            path, gain = None, 0.0
            for candidate, (_, split) in leaves.items():
                if self._scan.improves(split.cost + gain, split.uncut):
                    path, gain = candidate, split.uncut - split.cost
            if path is None:
                break
            members, split = leaves.pop(path)
            node = _Node(split.axis, split.at)
            tree = _replaced(tree, path, node)
            for side, inside in zip(("left", "right"), self._sides(node, members), strict=True):
                leaves[*path, side] = self._best_split(inside)
        return tree

    def _best_split(self, members: Bools) -> tuple[Bools, Split]:
        key = np.packbits(members).tobytes()
        if key not in self._leaf_splits:
            self._leaf_splits[key] = self._scan.split(members)
        return members, self._leaf_splits[key]

    def _refined(self, tree: _Node | None, members: Bools) -> tuple[_Node | None, float]:
        """Move each cut, from the root down, with the cuts below it held fixed."""
        if tree is None:
            return None, self._best_split(members)[1].uncut
        if tree.left is None and tree.right is None:
            split = self._best_split(members)[1]
            return _Node(split.axis, split.at) if np.isfinite(split.at) else None, split.cost
        key = tree, np.packbits(members).tobytes()
        if key not in self._branches:
            self._branches[key] = self._recut(tree, members)
        return self._branches[key]

    def _recut(self, tree: _Node, members: Bools) -> tuple[_Node | None, float]:
        split = self._scan.split(members, self._labels(tree.left)[0], self._labels(tree.right)[0])
        if not np.isfinite(split.at):
            return self._refined(tree.left if split.at > 0 else tree.right, members)
        on_left, on_right = self._sides(_Node(split.axis, split.at), members)
        left, left_cost = self._refined(tree.left, on_left)
        right, right_cost = self._refined(tree.right, on_right)
        return _Node(split.axis, split.at, left, right), left_cost + right_cost

    def _perturbed(self, tree: _Node | None, rng: np.random.Generator) -> _Node | None:
        """Take a cut away, with one or both of its sides, and make another at random."""
        if inner := [(path, node) for path, node, _ in self._walk(tree) if node]:
            path, node = inner[rng.integers(len(inner))]
            tree = _replaced(tree, path, (None, node.left, node.right)[rng.integers(3)])
        places = [place for place in self._walk(tree) if np.count_nonzero(place[2]) > 1]
        if not places:
            return tree
        path, below, members = places[rng.integers(len(places))]
        axis = int(rng.integers(len(self._heights)))
        at = float(rng.choice(self._heights[axis][members]))
        sides = (below, None) if rng.integers(2) else (None, below)
        return _replaced(tree, path, _Node(axis, at, *sides))

    def _walk(
        self, tree: _Node | None, members: Bools | None = None, path: _Path = ()
    ) -> Iterator[tuple[_Path, _Node | None, Bools]]:
        members = self._all if members is None else members
        yield path, tree, members
        if tree:
            left, right = self._sides(tree, members)
            yield from self._walk(tree.left, left, (*path, "left"))
            yield from self._walk(tree.right, right, (*path, "right"))

    def _sides(self, node: _Node, members: Bools) -> tuple[Bools, Bools]:
        right = members & (self._heights[node.axis] > node.at)
        return members ^ right, right

    def _labels(self, tree: _Node | None, first: int = 0) -> tuple[Ints | int, int]:
        """The leaf of every point, counted from `first`, and the next free number."""
        if tree is None:
            return first, first + 1
        left, middle = self._labels(tree.left, first)
        right, after = self._labels(tree.right, middle)
        return np.where(self._heights[tree.axis] > tree.at, right, left), after


def _replaced(tree: _Node | None, path: _Path, new: _Node | None) -> _Node | None:
    if not path:
        return new
    assert tree is not None
    if path[0] == "left":
        return tree._replace(left=_replaced(tree.left, path[1:], new))
    return tree._replace(right=_replaced(tree.right, path[1:], new))


def good_box(pairs: WeightedPairs, faces: int, rng: np.random.Generator) -> Bools:
    """A box of little weight: each face in turn moves to its best place, given the others."""
    scan = Scan(pairs)
    best, least = np.zeros(len(pairs), bool), 0.0
    for start in range(_BOX_STARTS):
        sides = np.ones((faces, len(pairs)), bool)
        if start:  # Random faces around a random point.
            centre = rng.integers(len(pairs))
            for side in sides[1 : 2 + rng.integers(3)]:
                x = scan.heights[rng.integers(len(scan.heights))]
                at = rng.choice(x)
                side[:] = x <= at if x[centre] <= at else x > at
        cost = np.inf
        for _ in range(_PASSES):
            before = cost
            for side in sides:
                side[:] = True
                side[:], cost = scan.side(np.logical_and.reduce(sides))
            if not scan.improves(cost, before):
                break
        if scan.improves(cost, least):
            best, least = np.logical_and.reduce(sides), cost
    return best
