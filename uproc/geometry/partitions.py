"""The charts of the built-in partitions."""

from collections.abc import Iterator
from functools import singledispatch

import numpy as np

from uproc._checks import Floats
from uproc.geometry.cells import CellChart
from uproc.pairs.metrics import as_metric
from uproc.partitions.geometric import Cuts, HalfSpace, Tree
from uproc.partitions.nearest import Nearest


@singledispatch
def chart_of(rule: object) -> CellChart | None:
    """The chart that moves the parameters of a built-in partition.

    Parameters
    ----------
    rule : Cuts, HalfSpace, Tree or Nearest
        The rule at t = 0.

    Returns
    -------
    CellChart or None
        None for any other rule, and for centres that are row numbers.

    Examples
    --------
    >>> from uproc.geometry import chart_of
    >>> from uproc.partitions import Tree
    >>> chart_of(Tree(0, 1.0, right=Tree(1, 2.0))).rule([0.5, -0.5])
    Tree(0, 1.5, right=Tree(1, 1.5))
    """
    return None


@chart_of.register
def _chart_of_cuts(rule: Cuts) -> CellChart:
    def scores(t: Floats, points: Floats) -> Floats:
        # Cell k + 1 beats cell k by the distance beyond their cut.
        passed = np.concatenate([[0.0], np.cumsum(rule.points + t)])
        return np.asarray((np.arange(rule.n_cells)[:, None] * points[:, 0] - passed[:, None]).T)

    return CellChart(scores, len(rule.points), rule=lambda t: Cuts(rule.points + t))


@chart_of.register
def _chart_of_half_space(rule: HalfSpace) -> CellChart:
    length = float(np.linalg.norm(rule.normal))
    tilts = np.linalg.svd(rule.normal[None])[2][1:]

    def moved(t: Floats) -> HalfSpace:
        return HalfSpace(rule.normal + length * t[1:] @ tilts, rule.offset + length * t[0])

    def scores(t: Floats, points: Floats) -> Floats:
        heights = points @ (rule.normal / length + t[1:] @ tilts) - rule.offset / length - t[0]
        return np.stack([np.zeros(len(points)), heights]).T

    return CellChart(scores, len(rule.normal), rule=moved)


@chart_of.register
def _chart_of_nearest(rule: Nearest) -> CellChart | None:
    if rule.centers.ndim == 1:  # They are row numbers.
        return None
    metric, centres = as_metric(rule.metric), rule.centers
    # The squared distance has the same cells, and is smooth at the centres too.
    flat = metric.spec in ("euclidean", "sqeuclidean")
    scoring = as_metric("sqeuclidean") if flat else metric
    spread = float(np.sqrt(centres.var(axis=0).sum())) or 1.0
    scale = -1 / (4 * spread) if flat else -1.0

    def moved(t: Floats) -> Floats:
        return centres + spread * t.reshape(centres.shape)

    return CellChart(
        lambda t, points: (scale * scoring.block(moved(t), points)).T,
        centres.size,
        rule=lambda t: Nearest(moved(t), metric=rule.metric),
    )


@chart_of.register(Tree)
class _TreeChart(CellChart):
    """One coordinate for each split, in the order of a walk from the root."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        super().__init__(self._depths, tree.n_cells - 1, rule=lambda t: _shifted(tree, iter(t)))

    def logits(self, t: Floats, points: Floats, width: float) -> Floats:
        """A product of sigmoids, since the scores have kinks where two faces meet."""
        leaves = _clearances(_shifted(self._tree, iter(self._given(t))), points)
        return np.stack([-np.logaddexp(0, -np.array(each) / width).sum(0) for each in leaves]).T

    def _depths(self, t: Floats, points: Floats) -> Floats:
        leaves = _clearances(_shifted(self._tree, iter(t)), points)
        return np.stack([np.min(each, axis=0) / 2 for each in leaves]).T


def _shifted(tree: Tree, shifts: Iterator[float]) -> Tree:
    at = tree.at + next(shifts)
    left, right = (side and _shifted(side, shifts) for side in (tree.left, tree.right))
    return Tree(tree.axis, at, left, right)


def _clearances(tree: Tree | None, points: Floats) -> list[list[Floats]]:
    """For each leaf, how far the points lie on its side of each split above it."""
    if tree is None:
        return [[]]
    beyond = points[:, tree.axis] - tree.at
    sides = [(tree.left, -beyond), (tree.right, beyond)]
    return [[own, *below] for side, own in sides for below in _clearances(side, points)]
