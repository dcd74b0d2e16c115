"""The geometry of a rule: cuts, a half-space or boxes, whatever form it came in."""

import numpy as np

from uproc._checks import Floats
from uproc.distributions.exact.solver import not_exact
from uproc.pairs import tiles
from uproc.pairs.metrics import as_metric
from uproc.partitions import Cuts, HalfSpace, Nearest, Partition, Tree
from uproc.partitions.base import SingleCell


def _checked(rule: Partition, dimension: int) -> Partition:
    if isinstance(rule, Nearest):
        own = rule.centers.shape[1] if rule.centers.ndim == 2 else dimension
    elif isinstance(rule, HalfSpace):
        own = len(rule.normal)
    elif isinstance(rule, Tree):
        own = max(dimension, 1 + max(split.axis for split in _splits(rule)))
    else:
        own = 1 if isinstance(rule, Cuts) and rule.n_cells > 1 else dimension
    if own != dimension:
        raise ValueError(
            f"{rule!r} labels points of dimension {own}, "
            f"but the distribution has dimension {dimension}"
        )
    return rule


def _is_whole(rule: Partition) -> bool:
    return isinstance(rule, SingleCell | Cuts | Nearest) and rule.n_cells == 1


def _splits(tree: Tree | None) -> list[Tree]:
    return [tree, *_splits(tree.left), *_splits(tree.right)] if tree else []


def as_cuts(rule: Partition, *, atoms: bool) -> Floats:
    """The rising cuts that part the line as the rule does; on the cuts too, if it has `atoms`."""
    if isinstance(rule, Cuts):
        return rule.points
    rule = _checked(rule, 1)
    if _is_whole(rule) or isinstance(rule, Tree):
        low, high = as_boxes(rule, 1)
        return np.unique(high[low < high])[:-1]
    if isinstance(rule, HalfSpace):
        cuts = rule.offset / rule.normal
    elif (
        isinstance(rule, Nearest)
        and rule.centers.ndim == 2
        and as_metric(rule.metric).axis_power(1)
    ):
        centres = np.unique(rule.centers)
        cuts = (centres[1:] + centres[:-1]) / 2
    else:
        raise not_exact(f"on the line the truth is exact for Cuts and Nearest, not for {rule!r}")
    if not atoms:
        return cuts
    before = np.nextafter(cuts, -np.inf)
    return np.where(rule(cuts) == rule(before), cuts, before)


def as_half_space(rule: Partition, dimension: int) -> HalfSpace | None:
    """The half-space that parts the space as the rule does, or None for one cell."""
    rule = _checked(rule, dimension)
    if _is_whole(rule):
        return None
    if isinstance(rule, HalfSpace):
        return rule
    if isinstance(rule, Nearest) and rule.centers.ndim == 2:
        centres = np.unique(rule.centers, axis=0)
        if len(centres) == 1:
            return None
        if len(centres) == 2 and as_metric(rule.metric).code in (
            tiles.EUCLIDEAN,
            tiles.SQEUCLIDEAN,
        ):
            normal = centres[1] - centres[0]
            return HalfSpace(normal, normal @ centres.mean(axis=0))
    raise not_exact(
        "under Gaussians the truth is exact for a HalfSpace, or a Euclidean Nearest with two "
        f"centres, not for {rule!r}"
    )


def as_boxes(rule: Partition, dimension: int) -> tuple[Floats, Floats]:
    """The lower and upper corners of the cells, in the order of their labels. Some may be empty."""
    rule = _checked(rule, dimension)
    if not isinstance(rule, Tree) and not _is_whole(rule):
        raise not_exact(f"under boxes the truth is exact for a Tree, not for {rule!r}")
    everywhere = np.full(dimension, np.inf)
    corners = np.array(_leaves(rule if isinstance(rule, Tree) else None, -everywhere, everywhere))
    return corners[:, 0], corners[:, 1]


def _leaves(tree: Tree | None, low: Floats, high: Floats) -> list[tuple[Floats, Floats]]:
    if tree is None:
        return [(low, high)]
    top, bottom = high.copy(), low.copy()
    top[tree.axis], bottom[tree.axis] = min(tree.at, high[tree.axis]), max(tree.at, low[tree.axis])
    return _leaves(tree.left, low, top) + _leaves(tree.right, bottom, high)
