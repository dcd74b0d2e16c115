"""A user's own labels, functions and fitted models, wrapped as rules."""

import warnings
from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uproc._checks import Floats, Ints, as_points, first_caller_outside, is_missing
from uproc.pairs.sample import Sample, as_pandas, check_columns, column_names, pandas_index
from uproc.partitions.base import Partition


def _checked_labels(labels: Any, name: str) -> NDArray[Any]:
    array = np.asarray(labels)
    if array.dtype.kind in "US" and not isinstance(labels, np.ndarray):
        array = np.array(labels, dtype=object)  # Or NaN among strings would become "nan".
    if array.ndim != 1:
        raise ValueError(f"{name} must have shape (n,), not {array.shape}")
    if array.dtype.kind == "O":
        missing = np.array([is_missing(label) for label in array], dtype=bool)
    else:
        missing = array != array
    if isinstance(labels, np.ma.MaskedArray):
        missing = missing | labels.mask
    if missing.any():
        raise ValueError(f"{name} has a missing label, first in row {missing.argmax()}")
    if array.dtype.kind == "f" and (array != array.round()).any():
        count = len(np.unique(array))
        if count > max(len(array) / 2, 5):
            warnings.warn(
                f"{name} has {count:,} different fractions for {len(array):,} points, and each "
                "makes a cell of its own: if they are scores, compare them with a threshold",
                stacklevel=first_caller_outside(),
            )
    return array


def _encode(labels: NDArray[Any], codes: dict[Hashable, int]) -> Ints:
    """Number the labels from 0, adding new ones to `codes`."""
    if labels.dtype.kind == "O":
        return np.array([codes.setdefault(label, len(codes)) for label in labels], np.intp)
    values, inverse = np.unique(labels, return_inverse=True)
    numbers = [codes.setdefault(value, len(codes)) for value in values.tolist()]
    return np.array(numbers, np.intp)[inverse]


def _are_small_counts(labels: NDArray[Any]) -> bool:
    whole = labels.dtype.kind in "iub"
    return whole and labels.min(initial=0) >= 0 and labels.max(initial=0) < 2**16


def _warn_if_reordered(ours: Any, theirs: Any) -> None:
    """Compare the pandas index of some labels with that of X, where both have one."""
    if (
        ours is not None
        and theirs is not None
        and not ours.equals(theirs)
        and ours.isin(theirs).all()
    ):
        warnings.warn(
            "labels are matched to X by position, but their index is that of X in another "
            "order: pass labels.loc[X.index], or labels.to_numpy() if position is meant",
            stacklevel=first_caller_outside(),
        )


class SampleLabels(Partition):
    """The labels of one sample. They say nothing of other points."""

    def __init__(self, labels: ArrayLike, points: Floats | None = None) -> None:
        array = _checked_labels(labels, "labels")
        self._labels = array.astype(np.intp) if _are_small_counts(array) else _encode(array, {})
        self._points, self._index = points, pandas_index(labels)

    @property
    def n_cells(self) -> int:
        """The number of different labels."""
        return int(np.count_nonzero(np.bincount(self._labels)))

    def of(self, sample: Sample) -> "SampleLabels":
        """These labels, as a rule that knows this sample's points and refuses all others."""
        points = sample.original if sample.precomputed else sample.points.copy()
        return SampleLabels(self.label_sample(sample), points)

    def label_points(self, points: Floats) -> Ints:
        if self._points is None or not np.array_equal(points, self._points):
            raise ValueError("labels alone cannot label other points: pass a rule or a model")
        return self._labels.copy()

    def label_sample(self, sample: Sample) -> Ints:
        if self._points is not None:
            return self.label_points(sample.original if sample.precomputed else sample.points)
        if len(self._labels) != len(sample):
            raise ValueError(f"there are {len(self._labels)} labels for {len(sample)} points")
        _warn_if_reordered(self._index, sample.index)
        return self._labels

    def __repr__(self) -> str:
        return f"<{len(self._labels)} labels in {self.n_cells} cells>"


class UserRule(Partition):
    """A function from X to labels, or a fitted model with ``predict``, kept as `source`."""

    def __init__(self, source: Any) -> None:
        self.source = source
        self._codes: dict[Hashable, int] = {}

    @property
    def n_cells(self) -> int | None:
        """The number of cells that the source declares, in scikit-learn's words or ours."""
        model = self.source.steps[-1][1] if hasattr(self.source, "steps") else self.source
        if hasattr(model, "cluster_centers_"):
            return len(model.cluster_centers_)
        for name in ("n_cells", "n_clusters", "n_components"):
            if isinstance(count := getattr(model, name, None), int | np.integer):
                return int(count)
        return None

    def __call__(self, X: ArrayLike) -> Ints:
        """Label points with the source."""
        X = as_pandas(X)
        check_columns(self.columns, column_names(X))
        n = len(as_points(X))
        return self._ask(X if hasattr(X, "shape") else np.asarray(X, dtype=np.float64), n)

    def label_points(self, points: Floats) -> Ints:
        return self._ask(points[:, 0] if points.shape[1] == 1 else points, len(points))

    def label_sample(self, sample: Sample) -> Ints:
        return self._ask(sample.original, len(sample))

    def _ask(self, X: Any, n: int) -> Ints:
        if hasattr(self.source, "predict"):
            answer = self.source.predict(np.asarray(X)[:, None] if X.ndim == 1 else X)
        else:
            answer = self.source(X.copy())
        if np.shape(answer)[:1] == (n,):
            _warn_if_reordered(pandas_index(answer), pandas_index(X))
        if np.shape(answer) == (n, 1):
            answer = np.asarray(answer)[:, 0]
        labels = _checked_labels(answer, f"the answer of {self.source!r}")
        if len(labels) != n:
            raise ValueError(f"{self.source!r} gave {len(labels)} labels for {n} points")
        # A label must mean the same cell in every call, so the codes given out are remembered.
        if _are_small_counts(labels) and all(key == code for key, code in self._codes.items()):
            for label in range(len(self._codes), int(labels.max(initial=0)) + 1):
                self._codes[label] = label
            return labels.astype(np.intp)
        return _encode(labels, self._codes)

    def __repr__(self) -> str:
        return repr(self.source)


def as_given(rule: Any) -> Any:
    """A user's function or model without our wrapper; any other rule as it is."""
    return rule.source if isinstance(rule, UserRule) else rule
