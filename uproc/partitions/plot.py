"""A picture of a partition over its points."""

from typing import Any

import numpy as np
from matplotlib.artist import setp
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from uproc._checks import Floats, Ints
from uproc.pairs.matrix import Lookup
from uproc.pairs.metrics import as_metric, is_precomputed
from uproc.pairs.sample import Sample, as_sample
from uproc.partitions.base import Partition
from uproc.partitions.forms import PartitionLike, as_partitions
from uproc.partitions.geometric import Cuts, HalfSpace, Tree
from uproc.partitions.kernel_class import PartitionKernels
from uproc.partitions.nearest import Nearest
from uproc.report.figures import COLORS, MARKERS, drawing_on, figure_text

_MAX_POINTS = 20_000
_MAX_MATRIX_ROWS = 2_000
_MAX_LEGEND_CELLS = 12
_RESOLUTION = 400
_BOUNDARY: dict[str, Any] = {"color": "0.25", "linewidth": 0.7}


def plot_partition(X: ArrayLike, partition: PartitionLike, *, ax: Axes | None = None) -> Axes:
    """Draw the points, with a colour and a marker for each cell.

    On the line each cell gets a row. In the plane the points are drawn as they are. In both, the
    boundaries of a rule from `uproc.partitions` are drawn too. Above two dimensions the axes are
    the two leading principal components, and for a fit to a precomputed matrix or a `Lookup`, the
    two leading coordinates of classical scaling.

    Parameters
    ----------
    X : array_like of shape (n,) or (n, d)
        The points, or the matrix if `partition` was fitted to one. A data frame names the axes.
    partition : rule, Fit, fitted model, function or labels
        One partition.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure in uproc's style.

    Returns
    -------
    matplotlib.axes.Axes
        Above 20,000 points (2,000 for a matrix), it shows that many, and its title says so.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> import numpy as np
    >>> import uproc
    >>> from uproc.partitions import Tree
    >>> X = np.random.default_rng(0).random((200, 2))
    >>> ax = uproc.plot_partition(X, Tree(0, 0.5, right=Tree(1, 0.5)))
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['0', '1', '2']
    >>> plt.close(ax.figure)
    """
    rules = as_partitions(partition)
    if rules.many:
        raise ValueError(f"plot_partition draws one partition, not {len(rules)}: call it for each")
    (rule,) = rules
    metric = getattr(partition, "metric", None)
    matrix = is_precomputed(metric) or isinstance(metric, Lookup)
    sample = as_sample(X, metric if matrix else None)
    labels, n = next(PartitionKernels(rules, sample).labels())[0].astype(np.intp), len(sample)
    names = _cell_names(partition, labels)
    shown = np.arange(n)
    if n > (most := _MAX_MATRIX_ROWS if matrix else _MAX_POINTS):
        shown = np.sort(np.random.default_rng(0).choice(n, most, replace=False))
    points, titles = _coordinates(sample[shown], X)
    on_line = points.shape[1] == 1
    with drawing_on(ax) as ax:
        _draw_cells(ax, points, labels[shown], names)
        ax.set_xlabel(titles[0])
        ax.set_ylabel("cell" if on_line else titles[1])
        if not matrix and sample.points.shape[1] <= 2:
            _draw_boundaries(ax, rule, on_line)
        if len(shown) < n:
            ax.set_title(f"{len(shown):,} of {n:,} points")
        if not on_line and len(names) <= _MAX_LEGEND_CELLS:
            legend = ax.legend(title="cell", loc="upper left", bbox_to_anchor=(1, 1))
            setp(legend.legend_handles, sizes=[16])  # type: ignore[arg-type]
    return ax


def _cell_names(partition: PartitionLike, labels: Ints) -> dict[int, str]:
    """The name of each cell: its number, or the user's own label."""
    cells, rows = np.unique(labels, return_index=True)
    given = not hasattr(partition, "predict") and np.ndim(partition) == 1
    names = np.asarray(partition)[rows] if given else cells
    return {int(cell): figure_text(name) for cell, name in zip(cells, names, strict=True)}


def _coordinates(sample: Sample, X: ArrayLike) -> tuple[Floats, list[str]]:
    """The points, their principal components or their classical scaling, and the axes' names."""
    if not sample.has_coordinates:
        from scipy.linalg import eigh

        matrix, n = sample.matrix(), len(sample)
        gram = (matrix / (matrix.max() or 1)) ** 2 * -0.5
        gram -= gram.mean(axis=0)
        gram -= gram.mean(axis=1)[:, None]
        values, vectors = eigh(gram, subset_by_index=[n - 2, n - 1])
        lengths = np.sqrt(np.maximum(values, 0)) * matrix.max()
        return (vectors * lengths)[:, ::-1], [f"principal coordinate {k}" for k in (1, 2)]
    points = sample.points
    if points.shape[1] <= 2:
        default = ["$x$"] if points.shape[1] == 1 else ["$x_0$", "$x_1$"]
        name = getattr(X, "name", None)
        columns = getattr(X, "columns", [] if name is None else [name])
        return points, [figure_text(column) for column in columns] or default
    vectors, lengths, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    shares = lengths**2 / ((lengths**2).sum() or 1)
    titles = [f"component {k + 1} ({shares[k]:.0%} of the variance)" for k in (0, 1)]
    return vectors[:, :2] * lengths[:2], titles


def _draw_cells(ax: Axes, points: Floats, labels: Ints, names: dict[int, str]) -> None:
    on_line = points.shape[1] == 1
    for row, (cell, name) in enumerate(names.items()):
        inside = points[labels == cell]
        ax.scatter(
            inside[:, 0],
            np.full(len(inside), row) if on_line else inside[:, 1],
            s=80 if on_line else np.clip(4_000 / len(points), 1.5, 16),
            color=COLORS[cell % len(COLORS)],
            marker="|" if on_line else MARKERS[cell % len(MARKERS)],
            linewidths=0.6 if on_line else 0,
            label=name,
            rasterized=len(points) > 5_000,
        )
    if on_line:
        step = -(-len(names) // _MAX_LEGEND_CELLS)
        ax.set_yticks(range(0, len(names), step), list(names.values())[::step])
        ax.set_ylim(-0.6, len(names) - 0.4)
    elif (spans := np.ptp(points, axis=0)).max() < 5 * spans.min():
        ax.set_aspect("equal")  # Distances then look as they are.


def _draw_boundaries(ax: Axes, rule: Partition, on_line: bool) -> None:
    box = np.array([ax.get_xlim(), ax.get_ylim()])
    if isinstance(rule, Cuts):
        ax.vlines(rule.points, *box[1], **_BOUNDARY)
    elif isinstance(rule, Tree):
        _draw_tree(ax, rule, np.sort(box))
    elif isinstance(rule, HalfSpace):
        normal = np.append(rule.normal, 0)[:2]
        middle = box.mean(axis=1)
        foot = middle + normal * (rule.offset - normal @ middle) / (normal @ normal)
        along = np.array([-normal[1], normal[0]]) * np.ptp(box) / np.abs(normal).max()
        ax.axline(tuple(foot), tuple(foot + along), **_BOUNDARY)
    elif isinstance(rule, Nearest) and rule.n_cells > 1:
        x, y = (np.linspace(low, high, _RESOLUTION) for low, high in box)
        if on_line:
            ax.vlines(x[1:][np.diff(rule(x)) != 0], *box[1], **_BOUNDARY)
        else:
            _draw_voronoi(ax, rule, x, y)
    ax.set(xlim=box[0], ylim=box[1])


def _draw_tree(ax: Axes, tree: Tree | None, box: Floats) -> None:
    if tree is None:
        return
    at = np.clip(tree.at, *box[tree.axis])
    if at == tree.at:
        (ax.hlines if tree.axis else ax.vlines)(at, *box[1 - tree.axis], **_BOUNDARY)
    for end, side in [(1, tree.left), (0, tree.right)]:
        part = box.copy()
        part[tree.axis, end] = at
        _draw_tree(ax, side, part)


def _draw_voronoi(ax: Axes, rule: Nearest, x: Floats, y: Floats) -> None:
    """The zero contour of each centre's distance, less that of the nearest other centre."""
    metric = as_metric(rule.metric)
    step = 1 if metric.threaded and rule.n_cells <= 32 else 4
    x, y = x[::step], y[::step]
    mesh = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    distances = metric.block(rule.centers, mesh)
    first, second = np.sort(distances, axis=0)[:2]
    for own in distances:
        margin = (own - np.where(own == first, second, first)).reshape(len(y), len(x))
        if (margin < 0).any() and (margin > 0).any():
            ax.contour(x, y, margin, [0], colors="0.25", linewidths=0.7)
