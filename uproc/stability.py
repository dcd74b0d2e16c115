"""The number of clusters: the most cells that are reproducible and parted by valleys."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Bools, Floats, Ints, Seed, as_count, as_number
from uproc._migrations import public
from uproc._results import MetricLike
from uproc.arguments import read_sample_to_cluster
from uproc.bounds.held_out import as_clustered, is_unfitted, labels_from_part
from uproc.core.family import Family
from uproc.pairs.sample import Sample

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

MAX_CELLS, MAX_SPLITS = 1_000, 10_000
#: A valley is located with this many rows of each cell, and tested on this many other rows.
_LOCATING_ROWS, _TESTING_ROWS = 100, 4_000
_TEST_LEVEL = 0.05
#: The places at which a valley is sought, as shares of the way from one cell to the other.
_PLACES = np.linspace(0, 1, 21)
_SQUARED_METRICS = ("sqeuclidean", "cosine", "correlation")


@public("uproc")
@dataclass(frozen=True, repr=False, eq=False)
class Stability:
    """The largest number of cells that are reproducible and parted by valleys.

    Attributes
    ----------
    cells : int
        That number; 1 if none on offer is both.
    table : pandas.DataFrame
        For each number of `cells`, its `strength` and the `stderr` from the random splits. The
        sample's own randomness comes on top of that. `valleys` is the share of the splits in which
        every two cells are parted by a valley; it must be above one half.

    Examples
    --------
    >>> import uproc
    >>> from uproc.families import Intervals
    >>> X = [0.0, 0.1, 0.2, 0.3, 0.4, 0.5] * 3 + [9.0, 9.1, 9.2, 9.3, 9.4, 9.5] * 3
    >>> uproc.stable_cells(X, Intervals, cells=[1, 2], rng=0).table.strength.tolist()
    [1.0, 1.0]
    """

    cells: int
    table: "pd.DataFrame"
    _threshold: float = 0.8

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the strength of each number of cells, with two standard errors, and the threshold.

        A cross marks each number whose cells are not parted by valleys.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.
        """
        from uproc.report.figures import drawing_on
        from uproc.report.selection import plot_strengths

        with drawing_on(plot_strengths(self.table, self.cells, self._threshold, ax)) as ax:
            # A table that was stored by release 0.2.0 has no valleys.
            if "valleys" in self.table and len(joined := self.table.query("valleys <= 0.5")):
                ax.plot(joined["cells"], joined["strength"], "kx", ms=9, label="no valley")
                ax.legend(loc="lower left")
        return ax

    def __repr__(self) -> str:
        table = self.table.to_string(index=False, float_format="%.3f")
        return f"Stability(cells={self.cells})\n{table}"

    def _repr_html_(self) -> str:
        table = self.table.to_html(index=False, float_format="{:.3f}".format)
        return f"<p>Stability(cells={self.cells})</p>{table}"


def stable_cells(
    X: ArrayLike,
    model: Callable[[int], Any],
    *,
    cells: Iterable[int] = range(1, 9),
    threshold: float = 0.8,
    splits: int = 10,
    metric: MetricLike | None = None,
    rng: Seed = None,
) -> Stability:
    """Estimate the number of clusters.

    It is the most cells on which fits to two halves of the sample agree, and of which every two
    are parted by a valley of the density.

    Parameters
    ----------
    X : array_like of shape (n,) or (n, d)
        The sample, or its matrix if `metric` is ``"precomputed"``.
    model : callable
        ``model(K)`` gives a family or an unfitted scikit-learn clusterer with K cells, so
        `Centroids`, `Voronoi` and ``KMeans`` all serve. A clusterer without ``predict`` gives a new
        row the label of the nearest row that it saw. In a pipeline, distances are taken after the
        transforms. With a matrix, a clusterer needs ``metric="precomputed"`` itself.
    cells : iterable of int, default 1 to 8
        The numbers of cells on offer.
    threshold : float, default 0.8
        The strength to be reached.
    splits : int, default 10
        How often the rows are split at random.
    metric : str or callable, optional
        The dissimilarity D. The default is ``"sqeuclidean"`` for `Centroids`, else ``"euclidean"``.
    rng : seed or numpy.random.Generator, optional
        For the splits and the fits.

    Returns
    -------
    Stability
        The choice, the `table` of strengths, and ``plot()``. It is a heuristic, not a guarantee.

    See Also
    --------
    select_model : The finest partition that the sample can support, which is another question.

    Notes
    -----
    K cells are fitted on each half. For each cell of one half, take the share of its pairs that the
    other half's rule also keeps together. The strength is the least of these, averaged over both
    directions and the splits. It is 0 for a half that has fewer than K cells of two points or more.

    As n grows, any K with a unique optimum becomes strong, even within a single group. So the
    cells of the first half must also be parted by valleys, in most of the splits. A valley is
    located on that half, and confirmed on the other: by sign tests at the 5% level, or because the
    two cells lie farther apart than they are wide.

    The scatter favours cells of equal size. So where groups differ much in size, use
    `Centroids`: a family of partitions would split the large group and join the small ones.

    References
    ----------
    R. Tibshirani and G. Walther, "Cluster validation by prediction strength", Journal of
    Computational and Graphical Statistics 14, 2005.

    Examples
    --------
    >>> import numpy as np, uproc
    >>> from uproc.families import Intervals
    >>> rng = np.random.default_rng(0)
    >>> X = rng.choice([0, 10, 20], 300) + rng.normal(size=300)
    >>> uproc.stable_cells(X, Intervals, rng=rng).cells
    3
    """
    import pandas as pd

    if not callable(model) or not isinstance(cells, Iterable):
        raise TypeError(
            "model must be a function of the number of cells, such as Voronoi or KMeans "
            "themselves, and cells a list, such as range(1, 9)"
        )
    counts = sorted({as_count(count, "each of cells", most=MAX_CELLS) for count in cells})
    if not counts:
        raise ValueError("cells is empty: give at least one number of cells")
    if not 0 < (threshold := as_number(threshold, "threshold")) <= 1:
        raise ValueError(f"threshold must be above 0 and at most 1, not {threshold}")
    splits, largest = as_count(splits, "splits", most=MAX_SPLITS), model(counts[-1])
    if not (isinstance(largest, Family) or is_unfitted(largest)):
        raise TypeError(
            f"model({counts[-1]}) must give Centroids, a family of partitions or an unfitted "
            f"scikit-learn clusterer, not {largest!r}"
        )
    sample = read_sample_to_cluster(X, largest, metric)
    # Every K gets the same splits, and none depends on which others are on offer.
    seeds = np.random.default_rng(rng).integers(2**63, size=splits)
    rows = [(k, *_check_splits(sample, model, k, seeds)) for k in counts]
    table = pd.DataFrame(rows, columns=["cells", "strength", "stderr", "valleys"])
    passed = table["cells"][(table["strength"] >= threshold) & (table["valleys"] > 0.5)]
    return Stability(int(max(passed, default=1)), table, threshold)


def _check_splits(
    sample: Sample, model: Callable[[int], Any], cells: int, seeds: Ints
) -> tuple[float, float, float]:
    """The mean strength over the splits, its standard error, and the share that has valleys."""
    n = len(sample)
    strengths, valleys = np.full((2, len(seeds)), float(cells == 1))
    if 1 < cells <= n // 4:
        unfitted = model(cells)
        for split, rng in enumerate(map(np.random.default_rng, seeds)):
            first, second = np.split(rng.permutation(n), [n // 2])
            space, last_step = as_clustered(sample, unfitted, first, rng)
            a = labels_from_part(space, last_step, first, rng)
            b = labels_from_part(sample, unfitted, second, rng)
            strengths[split] = (
                _least_share(a[first], b[first], cells) + _least_share(b[second], a[second], cells)
            ) / 2
            valleys[split] = _all_parted(space, a, first, second, rng)
    stderr = strengths.std(ddof=1) / math.sqrt(len(seeds)) if len(seeds) > 1 else math.nan
    return strengths.mean(), stderr, valleys.mean()


def _least_share(own: Ints, other: Ints, cells: int) -> float:
    """The least share of the pairs of a cell of `own` that `other` keeps together too."""
    own, other = (np.unique(labels, return_inverse=True)[1] for labels in (own, other))
    counts = np.zeros((own.max() + 1, other.max() + 1))
    np.add.at(counts, (own, other), 1)
    sizes = counts.sum(axis=1)
    if np.count_nonzero(paired := sizes > 1) < cells:
        return 0.0
    return float(((counts * (counts - 1)).sum(axis=1)[paired] / (sizes**2 - sizes)[paired]).min())


def _all_parted(
    sample: Sample, labels: Ints, first: Ints, second: Ints, rng: np.random.Generator
) -> bool:
    """Whether the rows `second` confirm a valley between every two cells of the rows `first`."""
    labels = np.unique(labels, return_inverse=True)[1]
    members = [first[labels[first] == k][:_LOCATING_ROWS] for k in range(labels.max() + 1)]
    if len(members) < 2 or not all(map(len, members)):
        return False
    rows = np.concatenate([*members, second[:_TESTING_ROWS]])
    everyone, labels = sample[rows], labels[rows]
    cell = labels[: sum(map(len, members))]
    # The mean, the least and the largest squared distance from each row to each cell's members.
    mean, least, largest = np.empty((3, len(members), len(rows)))
    for k, own in enumerate(members):
        squares = sample[own].block(everyone)
        if sample.metric.spec not in _SQUARED_METRICS:
            squares **= 2
        mean[k], largest[k] = squares.mean(axis=0), squares.max(axis=0)
        squares[np.arange(len(own)), np.flatnonzero(cell == k)] = squares.max()  # Omit the row.
        least[k] = squares.min(axis=0)
    return all(
        _far_apart(least, largest, labels, a, b)
        or _dip_between_means(mean, cell, a, b, rng)
        or _gap_between_edges(least, cell, a, b)
        for a, b in combinations(range(len(members)), 2)
    )


def _far_apart(least: Floats, largest: Floats, labels: Ints, a: int, b: int) -> bool:
    """Whether each row of two cells is nearer to all of its own than to any of the other.

    This settles small groups, which have too few rows for a sign test.
    """
    in_a, in_b = labels == a, labels == b
    return bool((largest[a] < least[b])[in_a].all() and (largest[b] < least[a])[in_b].all())


def _dip_between_means(mean: Floats, cell: Ints, a: int, b: int, rng: np.random.Generator) -> bool:
    """Whether a ball between the means of two cells holds fewer rows than one about either mean.

    That cannot be so under a log-concave density. `cell` labels the locating rows, which come
    first among the columns of `mean`.
    """
    in_a, in_b = np.flatnonzero(cell == a), np.flatnonzero(cell == b)
    # The squared distance to a mean of points y is E D²(x, y) − ½ E D²(y, y′).
    to_a, to_b = mean[a] - mean[a, in_a].mean() / 2, mean[b] - mean[b, in_b].mean() / 2
    length = to_a[in_b].mean() - to_b[in_b].mean()  # Squared, between the two means.
    t = _PLACES[:, None]
    to_places = (1 - t) * to_a + t * to_b - t * (1 - t) * length
    # Each row draws its own radius. A sharp edge would find valleys in the grid of rounded data.
    radii = [np.quantile(squares, [0.5, 0.9]) for squares in (to_a[in_a], to_b[in_b])]
    low, high = np.sqrt(np.maximum(np.minimum(*radii), 0) + 1e-12 * abs(length))
    inside = to_places <= (low + (high - low) * rng.random(len(to_a))) ** 2
    return _middle_is_emptier(inside, len(cell), ratio=1)


def _gap_between_edges(least: Floats, cell: Ints, a: int, b: int) -> bool:
    """Whether few rows are about as near to one cell as to the other.

    This finds the gaps that balls miss: between curved cells, between cells of very different
    widths, and in hundreds of dimensions. It distorts the density, so the gap must be deep.
    """
    margin = least[a] - least[b]
    start, stop = (np.median(margin[: len(cell)][cell == k]) for k in (a, b))
    inside = np.abs(margin - np.array([[start], [0], [stop]])) < (stop - start) / 6
    in_either = np.minimum(least[a], least[b]) == least.min(axis=0)
    return _middle_is_emptier(inside & in_either, len(cell), ratio=2)


def _middle_is_emptier(inside: Bools, locating: int, ratio: float) -> bool:
    """Whether sign tests find over `ratio` times as many rows at each end as at the emptiest place.

    ``inside[p, i]`` says that row i is near place p. The first `locating` rows choose the emptiest
    place between the ends, and only the other rows are tested.
    """
    from scipy.special import bdtr

    counts = inside[1:-1, :locating].sum(axis=1)
    emptiest = 1 + np.flatnonzero(counts == counts.min())
    middle, ends = inside[emptiest[len(emptiest) // 2], locating:], inside[[0, -1], locating:]
    only_middle, only_end = (middle & ~ends).sum(axis=1), (ends & ~middle).sum(axis=1)
    return bool((bdtr(only_middle, only_middle + only_end, 1 / (1 + ratio)) <= _TEST_LEVEL).all())
