"""Voronoi cells."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Ints, as_floats, as_points, frozen
from uproc._migrations import State, public
from uproc._results import MetricLike
from uproc._threads import map_threads
from uproc.pairs import tiles
from uproc.pairs.matrix import as_square
from uproc.pairs.metrics import Metric, Precomputed, as_metric, is_precomputed, metric_from_plain
from uproc.pairs.sample import Sample, slices
from uproc.partitions.base import Partition


@public("uproc.partitions")
@dataclass(frozen=True, eq=False, repr=False, init=False)
class Nearest(Partition):
    """Voronoi cells: a point joins its nearest centre, and the first of them in a tie.

    Parameters
    ----------
    centers : array_like of shape (K,) or (K, d)
        The centres. With ``metric="precomputed"`` they are row numbers of the sample, and the rule
        labels rows of dissimilarities to that sample. With a `uproc.Lookup` they are row numbers
        of its matrix, and so are the points that the rule labels.
    metric : str or callable, default "euclidean"
        What "nearest" means.

    Examples
    --------
    >>> from uproc.partitions import Nearest
    >>> Nearest([[0, 0], [2, 0]])([[0.9, 5], [1.1, -5]])
    array([0, 1])
    """

    centers: Floats
    metric: MetricLike

    def __init__(self, centers: ArrayLike, *, metric: MetricLike = "euclidean") -> None:
        points = frozen(as_points(centers, "centers", least=1))
        if is_precomputed(metric):
            if points.shape[1] > 1 or (points < 0).any() or (points % 1).any():
                raise ValueError("with metric='precomputed', centers must be a list of row numbers")
            has_coordinates = False
        else:
            resolved = as_metric(metric)
            resolved.check_points(points, "centers")
            metric = resolved if resolved.fitted else resolved.spec
            has_coordinates = resolved.has_coordinates
        if not has_coordinates:
            points = points[:, 0].astype(np.intp)
            points.flags.writeable = False
        object.__setattr__(self, "centers", points)
        object.__setattr__(self, "metric", metric)

    @property
    def n_cells(self) -> int:
        """The number of centres."""
        return len(self.centers)

    def __call__(self, X: ArrayLike) -> Ints:
        """Label points, or, with a precomputed metric, rows of dissimilarities to the sample."""
        if is_precomputed(self.metric):
            return self.label_points(as_points(as_square(as_floats(X, "X"))))
        return super().__call__(X)

    @cached_property
    def _metric(self) -> Metric:
        return as_metric(self.metric)

    def label_points(self, points: Floats) -> Ints:
        if is_precomputed(self.metric):
            return self._nearest_column(points, slice(None))
        centres = self.centers.reshape(self.n_cells, -1).astype(np.float64)
        self._metric.check_points(points, "X")
        self._check_dimension(points, centres.shape[1])
        if (code := self._metric.code) is not None:
            rows = np.require(points, requirements=["C", "W"])
            parts = map_threads(
                lambda part: tiles.nearest_rows(code, centres, rows[part]),
                slices(len(rows), max(1024, 2**22 // self.n_cells)),
            )
            return np.concatenate([np.empty(0, np.intp), *parts])
        labels = np.empty(len(points), np.intp)
        for part in slices(len(points), max(1, 2**17 // self.n_cells)):
            distances = self._metric.block(centres, points[part])
            if np.isnan(distances).any():
                centre, row = np.argwhere(np.isnan(distances))[0]
                raise ValueError(
                    f"metric {self._metric!r} gives NaN for row {part.start + row} "
                    f"and centre {centre}"
                )
            labels[part] = distances.argmin(axis=0)
        return labels

    def label_sample(self, sample: Sample) -> Ints:
        if not is_precomputed(self.metric):
            return super().label_sample(sample)
        if not isinstance(sample.metric, Precomputed):
            raise ValueError("this Nearest has row numbers for centres: it needs a precomputed X")
        return self._nearest_column(sample.metric.matrix, sample.rows)

    def _nearest_column(self, matrix: Floats, rows: Ints | slice) -> Ints:
        if self.centers.max() >= matrix.shape[1]:
            raise ValueError(
                f"this Nearest has a centre at row {self.centers.max()} of its sample, "
                f"but X has only {matrix.shape[1]} columns"
            )
        return np.asarray(matrix[:, self.centers.astype(np.intp)][rows].argmin(axis=1))

    @property
    def _key(self) -> Hashable | None:
        name = self.metric if isinstance(self.metric, str) else self._metric.name
        return name and ("Nearest", self.centers.shape, self.centers.tobytes(), name)

    def __getstate__(self) -> State:
        return super().__getstate__() | {"metric": getattr(self.metric, "plain", self.metric)}

    def _restored(self, state: State) -> State:
        fitted = isinstance(metric := state["metric"], tuple)
        return state | {"metric": metric_from_plain(metric) if fitted else metric}

    def __repr__(self) -> str:
        centers = " ".join(np.array2string(self.centers, threshold=24, separator=", ").split())
        metric = "" if self.metric == "euclidean" else f", metric={self.metric!r}"
        return f"Nearest({centers}{metric})"
