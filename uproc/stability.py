"""The number of cells that two halves of a sample agree on: prediction strength."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Ints, Seed, as_count, as_number
from uproc._results import MetricLike
from uproc.bounds.held_out import is_unfitted, labels_from_part
from uproc.kernels.search import KernelFamily
from uproc.pairs.sample import Sample, as_sample

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

MAX_CELLS, MAX_SPLITS = 1_000, 10_000


@dataclass(frozen=True, repr=False, eq=False)
class Stability:
    """The largest number of cells whose prediction strength reaches the threshold.

    Attributes
    ----------
    cells : int
        That number; 1 if none on offer reaches it.
    table : pandas.DataFrame
        For each number of `cells`, its `strength` and the `stderr` from the random splits. The
        sample's own randomness comes on top of that.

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

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.
        """
        from uproc.report.selection import plot_strengths

        return plot_strengths(self.table, self.cells, self._threshold, ax)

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
    """Choose the most cells on which fits to two halves of the sample agree.

    Parameters
    ----------
    X : array_like of shape (n,) or (n, d)
        The sample, or its matrix if `metric` is ``"precomputed"``.
    model : callable
        ``model(K)`` gives a family or an unfitted scikit-learn clusterer with K cells, so `Voronoi`
        and ``KMeans`` both serve. A clusterer without ``predict`` gives a new row the label of the
        nearest row that it saw.
    cells : iterable of int, default 1 to 8
        The numbers of cells on offer.
    threshold : float, default 0.8
        The strength to be reached.
    splits : int, default 10
        How often the rows are split at random.
    metric : str or callable, default "euclidean"
        The dissimilarity D.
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

    The scatter favours cells of equal size. So where groups differ much in size, a family may
    split the large one and join the small ones, and ``KMeans`` may find more stable cells.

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
    splits, sample = as_count(splits, "splits", most=MAX_SPLITS), as_sample(X, metric)
    # Every K gets the same splits, and none depends on which others are on offer.
    seeds = np.random.default_rng(rng).integers(2**63, size=splits)
    return stability_of({k: strengths(sample, model, k, seeds) for k in counts}, threshold)


def strengths(sample: Sample, model: Callable[[int], Any], cells: int, seeds: Ints) -> Floats:
    """The prediction strength of this many cells, on the split that each seed gives."""
    n = len(sample)
    if cells == 1 or n < 4 * cells:
        return np.full(len(seeds), float(cells == 1))
    if not is_unfitted(unfitted := model(cells)) or isinstance(unfitted, KernelFamily):
        raise TypeError(
            f"model({cells}) must give a family of partitions or an unfitted scikit-learn "
            f"clusterer, not {unfitted!r}"
        )
    found = []
    for rng in map(np.random.default_rng, seeds):
        first, second = np.split(rng.permutation(n), [n // 2])
        a, b = (labels_from_part(sample, unfitted, half, rng) for half in (first, second))
        found.append(_kept(a[first], b[first], cells) + _kept(b[second], a[second], cells))
    return np.asarray(np.divide(found, 2))


def stability_of(by_cells: dict[int, Floats], threshold: float) -> Stability:
    """The table and the choice, from the strengths of each number of cells."""
    import pandas as pd

    rows = [
        (cells, each.mean(), each.std(ddof=1) / math.sqrt(len(each)) if len(each) > 1 else math.nan)
        for cells, each in by_cells.items()
    ]
    stable = max((cells for cells, strength, _ in rows if strength >= threshold), default=1)
    return Stability(stable, pd.DataFrame(rows, columns=["cells", "strength", "stderr"]), threshold)


def _kept(own: Ints, other: Ints, cells: int) -> float:
    """The least share of the pairs of a cell of `own` that `other` keeps together too."""
    own, other = (np.unique(labels, return_inverse=True)[1] for labels in (own, other))
    counts = np.zeros((own.max() + 1, other.max() + 1))
    np.add.at(counts, (own, other), 1)
    sizes = counts.sum(axis=1)
    if np.count_nonzero(paired := sizes > 1) < cells:
        return 0.0
    return float(((counts * (counts - 1)).sum(axis=1)[paired] / (sizes**2 - sizes)[paired]).min())
