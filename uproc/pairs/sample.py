"""A checked sample together with its dissimilarity."""

import warnings
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Bools, Floats, Ints, as_points, first_caller_outside
from uproc._results import Columns, MetricLike
from uproc._threads import map_threads
from uproc.pairs.matrix import as_matrix, looks_like_matrix
from uproc.pairs.metrics import Metric, Precomputed, as_metric, is_precomputed

MAX_COORDINATE = 1e100
_PAIRS_AT_ONCE = 2**16


class Sample:
    """Points of shape (n, d), which compiled code may read, and their metric.

    `original` is the form in which a user's own rule or model gets the points. Under a precomputed
    matrix, `points` holds row numbers and `original` holds those rows of the matrix.
    """

    #: The index of the user's data frame; None for anything else.
    index: Any = None

    def __init__(
        self, points: Floats, metric: Metric, original: Any = None, rows: Ints | None = None
    ) -> None:
        self.points, self.metric = points, metric
        self._original, self._rows = original, rows

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, index: Ints | slice) -> "Sample":
        return Sample(self.points[index], self.metric, rows=self.rows[index])

    @property
    def precomputed(self) -> bool:
        """Whether the user's X was a matrix of dissimilarities."""
        return isinstance(self.metric, Precomputed)

    @property
    def has_coordinates(self) -> bool:
        """False if the points are only row numbers, of a precomputed matrix or of a `Lookup`."""
        return self.metric.has_coordinates

    @property
    def original(self) -> Any:
        """The points as the user gave them. A subsample of the line has the shape (n,)."""
        if self._original is not None:
            return self._original
        if isinstance(self.metric, Precomputed):
            return self.metric.matrix[self.rows]
        return self.points[:, 0] if self.points.shape[1] == 1 else self.points

    @property
    def arguments(self) -> Floats:
        """The points as a kernel takes them: of shape (n,) on the line, unless X was a column."""
        flat = self.points.shape[1] == 1 and getattr(self._original, "ndim", 1) == 1
        return self.points[:, 0] if flat else self.points

    @property
    def columns(self) -> Columns | None:
        """The names of the user's columns, or their number; None for a matrix or a subsample."""
        if self._original is None or self.precomputed:
            return None
        return column_names(self._original) or self.points.shape[1]

    @property
    def digest(self) -> int:
        """A checksum that is the same for the same rows in any order."""
        values = self.metric.matrix if isinstance(self.metric, Precomputed) else self.points
        bits = np.ascontiguousarray(values).view(np.uint64)
        return len(self) << 64 | int((bits ^ bits >> 29).sum())

    def snapshot(self) -> "Sample":
        """The same points, safe from any later change to the user's X."""
        copy = Sample(self.points.copy(), self.metric)
        if "sorted_line" in vars(self):
            copy.sorted_line = self.sorted_line
        return copy

    @cached_property
    def rows(self) -> Ints:
        """The row of the user's X that each point came from."""
        return np.arange(len(self)) if self._rows is None else self._rows

    @property
    def axis_power(self) -> int | None:
        """The p for which D is Σ_k |x_k − x'_k|^p, if there is one."""
        return self.metric.axis_power(self.points.shape[1])

    @property
    def line_power(self) -> int | None:
        """The p for which the points lie on the line and D is |x − x'|^p, if there is one."""
        return self.axis_power if self.points.shape[1] == 1 else None

    @cached_property
    def sorted_line(self) -> Floats:
        """The first coordinate, in rising order."""
        return np.sort(self.points[:, 0])

    def block(self, other: "Sample", keep: Bools | None = None) -> Floats:
        """D between these points and the other's, with zeros outside `keep`."""
        values = self.metric.block(self.points, other.points, keep)
        if keep is not None:
            values = np.where(keep, values, 0.0)
        return self._checked(values, lambda i, j: (self.rows[i], other.rows[j]))

    def paired(self, first: Ints, second: Ints) -> Floats:
        """D between the points first[k] and second[k], for each k."""
        first, second = (
            np.require(first, np.intp, ["C", "W"]),
            np.require(second, np.intp, ["C", "W"]),
        )
        parts = map_threads(
            lambda part: self.metric.paired(self.points, first[part], second[part]),
            slices(len(first), _PAIRS_AT_ONCE),
            parallel=self.metric.threaded and len(first) > 8 * _PAIRS_AT_ONCE,
        )
        values = np.concatenate([np.empty(0), *parts])
        return self._checked(values, lambda k: (self.rows[first[k]], self.rows[second[k]]))

    def matrix(self) -> Floats:
        """The n × n matrix of D."""
        out = np.empty((len(self), len(self)))

        def fill(part: slice) -> None:
            out[part] = self[part].block(self)

        map_threads(fill, slices(len(self), 128), parallel=self.metric.threaded and len(self) > 700)
        return out

    def _checked(self, values: Floats, pair_at: Callable[..., tuple[Any, Any]]) -> Floats:
        if self.metric.code is not None or not self.has_coordinates or not values.size:
            return values
        # A formula such as 1 − cos leaves −2e-16 between equal points.
        wrong = ~np.isfinite(values) | (values < -1e-14)
        if wrong.any():
            place = max(np.argwhere(wrong)[:2], key=lambda at: len(set(pair_at(*at))))
            i, j = pair_at(*place)
            raise ValueError(
                f"metric {self.metric!r} gives {values[tuple(place)]} for rows {i} and {j}: "
                "it must be finite and not negative"
            )
        return np.maximum(values, 0.0)


def slices(length: int, step: int) -> list[slice]:
    """Consecutive slices of at most `step` that cover ``range(length)``."""
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def as_sample(X: ArrayLike, metric: MetricLike | None) -> Sample:
    """Check the `X` and the `metric` of a public function."""
    X = as_pandas(X)
    if is_precomputed(metric):
        matrix = as_matrix(X)
        sample = Sample(np.arange(float(len(matrix)))[:, None], Precomputed(matrix), matrix)
        sample.index = pandas_index(X) if np.ndim(X) == 2 else None
        return sample
    check_one_sample(X)
    points = as_points(X, least=2)
    # A user's metric must not change X, and a read-only array would compile everything again.
    if callable(metric) or not points.flags.writeable:
        points = points.copy()
    if max(points.max(), -points.min()) > MAX_COORDINATE:
        raise ValueError(f"X has values beyond {MAX_COORDINATE:g}, where sums overflow: rescale it")
    resolved = as_metric(metric, points)
    if looks_like_matrix(points):
        warnings.warn(
            "X is square and symmetric with a zero diagonal, but its rows are read as points: "
            "pass metric='precomputed' if it holds dissimilarities",
            stacklevel=first_caller_outside(),
        )
    original = X if hasattr(X, "shape") else points.reshape(np.shape(X))
    sample = Sample(points, resolved, original)
    sample.index = pandas_index(X)
    if callable(metric) and not isinstance(metric, Metric):
        _probe_symmetry(sample)
    return sample


def as_pandas(X: Any) -> Any:
    """A table of polars or Arrow as a pandas frame, which users' rules expect; else `X` itself."""
    return X.to_pandas() if hasattr(X, "to_pandas") else X


def check_one_sample(X: object) -> None:
    """Refuse ``(x, y)``, which numpy would read as two points, or not at all."""
    if not isinstance(X, tuple | list) or len(X) != 2:
        return
    shapes: list[tuple[int, ...]] = [getattr(part, "shape", ()) for part in X]
    if all(shapes) and (isinstance(X, tuple) or shapes[0] != shapes[1] or len(shapes[0]) > 1):
        raise ValueError(
            f"X holds two samples, of {shapes[0][0]:,} and {shapes[1][0]:,} rows, but one sample "
            "is needed. Stack them, with a label as the last column: np.column_stack(["
            "np.concatenate([x, y]), np.repeat([0, 1], [len(x), len(y)])]). If their rows are "
            "paired, pass np.column_stack([x, y]); if they are two points, np.array([x, y])"
        )


def column_names(X: object) -> tuple[Hashable, ...] | None:
    """The names of the columns of a data frame; None for anything else."""
    names = getattr(as_pandas(X), "columns", None)
    return None if names is None else tuple(names)


def check_columns(fitted: Columns | None, given: Columns | None) -> None:
    """Refuse columns other than those on which a rule was fitted, where both are known.

    A fitted name of None, as for the response of a model, matches any.
    """
    if fitted is None or given is None:
        return
    before, now = (each if isinstance(each, int) else len(each) for each in (fitted, given))
    if before != now:
        raise ValueError(f"this fit was made in dimension {before}, but X has dimension {now}")
    if isinstance(fitted, tuple) and isinstance(given, tuple):
        for at, (name, found) in enumerate(zip(fitted, given, strict=True)):
            if name is not None and name != found:
                raise ValueError(
                    f"column {at} of X is {found!r}, but this fit was made with {name!r} "
                    "there: reorder the columns, or pass X.to_numpy() to match them by position"
                )


def pandas_index(values: object) -> Any:
    """The index of a data frame or a series; None for anything else."""
    return getattr(values, "index", None) if hasattr(values, "iloc") else None


def _probe_symmetry(sample: Sample) -> None:
    first = np.linspace(0, len(sample) - 2, min(len(sample) - 1, 16)).astype(np.intp)
    forth, back = sample.paired(first, first + 1), sample.paired(first + 1, first)
    uneven = np.flatnonzero(np.abs(forth - back) > 1e-6 * forth.max() + 1e-14)
    if uneven.size:
        i, k = first[uneven[0]], uneven[0]
        raise ValueError(
            f"metric must be symmetric, but gives {forth[k]:.9g} for rows {i} and {i + 1}, "
            f"and {back[k]:.9g} the other way round"
        )
