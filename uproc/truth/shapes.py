"""The geometry of a rule: cuts, a half-space or boxes, whatever form it came in."""

import numpy as np

from uproc._checks import Floats
from uproc.pairs import tiles
from uproc.pairs.metrics import as_metric
from uproc.partitions import Cuts, HalfSpace, Nearest, Partition, Tree
from uproc.partitions.base import SingleCell
from uproc.truth.solver import not_exact


def check_rule(rule: Partition, dimension: int) -> None:
    """Refuse a rule whose parameters belong to another dimension."""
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


def _is_one_cell(rule: Partition) -> bool:
    return isinstance(rule, SingleCell | Cuts | Nearest) and rule.n_cells == 1


def _euclidean_centres(rule: Partition) -> Floats | None:
    """The distinct centres, sorted, if the rule's boundaries are their bisectors."""
    if not isinstance(rule, Nearest) or rule.centers.ndim != 2:
        return None
    centres, metric = np.unique(rule.centers, axis=0), as_metric(rule.metric)
    on_the_line = centres.shape[1] == 1 and metric.axis_power(1)
    euclidean = metric.code in (tiles.EUCLIDEAN, tiles.SQEUCLIDEAN)
    return centres if euclidean or on_the_line or len(centres) == 1 else None


def _splits(tree: Tree | None) -> list[Tree]:
    return [tree, *_splits(tree.left), *_splits(tree.right)] if tree else []


def as_cuts(rule: Partition, *, atoms: bool) -> Floats:
    """The rising cuts that part the line as the rule does; on the cuts too, if it has `atoms`."""
    if isinstance(rule, Cuts):
        return rule.points
    check_rule(rule, 1)
    if _is_one_cell(rule) or isinstance(rule, Tree):
        low, high = as_boxes(rule, 1)
        return np.unique(high[low < high])[:-1]
    if isinstance(rule, HalfSpace):
        cuts = rule.offset / rule.normal
    elif (centres := _euclidean_centres(rule)) is not None:
        cuts = (centres[1:, 0] + centres[:-1, 0]) / 2
    else:
        raise not_exact(f"on the line the truth is exact for Cuts and Nearest, not for {rule!r}")
    if not atoms:
        return cuts
    before = np.nextafter(cuts, -np.inf)
    return np.where(rule(cuts) == rule(before), cuts, before)


def as_half_space(rule: Partition, dimension: int) -> HalfSpace | None:
    """The half-space that parts the space as the rule does, or None for one cell."""
    check_rule(rule, dimension)
    if _is_one_cell(rule):
        return None
    if isinstance(rule, HalfSpace):
        return rule
    if isinstance(rule, Tree) and rule.n_cells == 2:
        return HalfSpace(np.arange(dimension) == rule.axis, rule.at)
    if (centres := _euclidean_centres(rule)) is not None and len(centres) <= 2:
        normal = centres[-1] - centres[0]
        return HalfSpace(normal, normal @ centres.mean(axis=0)) if normal.any() else None
    raise not_exact(
        "under Gaussians the truth is exact for a HalfSpace, or a Euclidean Nearest with two "
        f"centres, or a Tree of one split, not for {rule!r}"
    )


def as_boxes(rule: Partition, dimension: int) -> tuple[Floats, Floats]:
    """The lower and upper corners of the cells, in the order of their labels. Some may be empty."""
    check_rule(rule, dimension)
    if not isinstance(rule, Tree) and not _is_one_cell(rule):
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
