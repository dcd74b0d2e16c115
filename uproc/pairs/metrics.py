"""Every form of ``metric=``, behind one interface."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import is_jitted

from uproc._checks import Bools, Floats, Ints, first_caller_outside
from uproc._compile import uncached_jit
from uproc._results import MetricLike
from uproc.pairs import tiles

_CODES = {
    "euclidean": tiles.EUCLIDEAN,
    "sqeuclidean": tiles.SQEUCLIDEAN,
    "cityblock": tiles.CITYBLOCK,
}
_ALIASES = {
    **dict.fromkeys(["l2", "euclid", "eu", "e"], "euclidean"),
    **dict.fromkeys(["minkowski", "pnorm", "mi", "m"], "euclidean"),  # SciPy's default p is 2.
    **dict.fromkeys(["chebychev", "cheby", "cheb", "ch"], "chebyshev"),
    **dict.fromkeys(["l1", "manhattan", "cblock", "cb", "c"], "cityblock"),
    **dict.fromkeys(["sqeuclid", "sqe"], "sqeuclidean"),
    **dict.fromkeys(["se", "s"], "seuclidean"),
    **dict.fromkeys(["mahal", "mah"], "mahalanobis"),
    **dict.fromkeys(["matching", "hamm", "ha", "h"], "hamming"),
    **dict.fromkeys(["jacc", "ja", "j"], "jaccard"),
    "co": "correlation",
    "cos": "cosine",
    "js": "jensenshannon",
}
_BOOLEAN = {
    *("dice", "jaccard", "kulczynski1", "rogerstanimoto"),
    *("russellrao", "sokalmichener", "sokalsneath", "yule"),
}


class Metric:
    """A dissimilarity between rows of float64 arrays. Subclasses write `block` or `paired`."""

    #: The canonical name, or the user's function.
    spec: MetricLike
    #: Its code in `tiles`, if compiled code there computes it.
    code: int | None = None
    #: Whether its parameters were fitted to the sample.
    fitted = False
    #: Whether threads may share it, and gain by that.
    threaded = False
    #: False if its points are only row numbers, so that a mean of them has no meaning.
    has_coordinates = True

    @property
    def name(self) -> str | None:
        """A text that determines all its values, for caches; None if there is none."""
        return self.spec if isinstance(self.spec, str) and not self.fitted else None

    def check_points(self, points: Floats, argument: str) -> None:
        """Refuse points on which it is not defined, where that is quick to tell."""

    def block(self, A: Floats, B: Floats, keep: Bools | None = None) -> Floats:
        """The matrix between the rows of `A` and of `B`; entries outside `keep` are arbitrary."""
        out = np.zeros((len(A), len(B)))
        first, second = np.nonzero(np.ones(out.shape, bool) if keep is None else keep)
        out[first, second] = self.paired(np.concatenate([A, B]), first, second + len(A))
        return out

    def paired(self, points: Floats, first: Ints, second: Ints) -> Floats:
        """The value at points[first[k]] and points[second[k]], for each k."""
        out = np.empty(len(first))
        for start in range(0, len(first), 16):  # This is faster than one call for each pair.
            part = slice(start, start + 16)
            out[part] = self.block(points[first[part]], points[second[part]]).diagonal()
        return out

    def axis_power(self, dimension: int) -> int | None:
        """The p for which this is Σ_k |x_k − x'_k|^p in that dimension, if there is one."""
        if self.code == tiles.SQEUCLIDEAN:
            return 2
        on_the_line = dimension == 1 and self.spec in ("euclidean", "chebyshev")
        return 1 if self.code == tiles.CITYBLOCK or on_the_line else None

    @property
    def plain(self) -> Any:
        """What a pickle holds of it, and `metric_from_plain` reads."""
        return self.spec

    def __call__(self, u: Floats, v: Floats) -> float:
        """The value at two points."""
        return float(self.block(np.array([u], float), np.array([v], float))[0, 0])

    def __repr__(self) -> str:
        return f"<{self.spec}, fitted>" if self.fitted else repr(self.spec)


def _for_numba(points: Floats) -> Floats:
    """A writable C-ordered array of float64. Any other type would be compiled for anew."""
    ready = points.dtype == np.float64 and points.flags.carray
    return points if ready else np.array(points, np.float64, order="C")


class _Tiled(Metric):
    code: int
    threaded = True

    def __init__(self, name: str) -> None:
        self.spec, self.code = name, _CODES[name]

    def block(self, A: Floats, B: Floats, keep: Bools | None = None) -> Floats:
        out = np.empty((len(A), len(B)))
        tiles.fill_block(self.code, _for_numba(A), _for_numba(B), out)
        return out

    def paired(self, points: Floats, first: Ints, second: Ints) -> Floats:
        return tiles.paired(self.code, points, first, second)


class _SciPy(Metric):
    threaded = True
    # Whether it is a boolean metric that should still warn of values other than 0 and 1.
    _may_warn = False

    def __init__(
        self, name: str, points: Floats | None, parameters: dict[str, Floats] | None = None
    ) -> None:
        self.spec = name
        self.fitted = name in ("seuclidean", "mahalanobis")
        self._parameters = (parameters or _fit_parameters(name, points)) if self.fitted else {}
        if not self.fitted:
            try:
                self.block(np.ones((1, 1)), np.ones((1, 1)))
            except ValueError:
                raise ValueError(
                    f"unknown metric {name!r}: give a name that scipy.spatial.distance.cdist "
                    "knows, such as 'euclidean', a function of two points, or 'precomputed'"
                ) from None
        self._may_warn = name in _BOOLEAN and points is None
        if name in _BOOLEAN and points is not None:
            _warn_unless_boolean(name, points)

    @property
    def plain(self) -> Any:
        return (self.spec, self._parameters) if self.fitted else self.spec

    def block(self, A: Floats, B: Floats, keep: Bools | None = None) -> Floats:
        from scipy.spatial.distance import cdist

        if self._may_warn:  # Check only B, since A may hold centres.
            self._may_warn = not _warn_unless_boolean(str(self.spec), B)
        values = np.asarray(cdist(A, B, self.spec, **self._parameters), dtype=np.float64)
        if np.isnan(values).any():
            i, j = np.nonzero(np.isnan(values))
            alike = (A[i] == B[j]).all(axis=1)  # 0/0, as for an empty row under braycurtis.
            if self.spec == "jensenshannon":  # The root of −1e-17, between proportional rows.
                alike |= _are_weights(A)[i] & _are_weights(B)[j]
            values[i[alike], j[alike]] = 0.0
        return values


def _warn_unless_boolean(name: str, points: Floats) -> bool:
    others = points[(points != 0) & (points != 1)]
    if others.size:
        warnings.warn(
            f"metric {name!r} reads presence and absence, as 1 and 0, so it means little on values "
            f"such as {others[0]:g}: pass X != 0, or compare amounts by 'braycurtis'",
            stacklevel=first_caller_outside(),
        )
    return bool(others.size)


def _are_weights(rows: Floats) -> Bools:
    return np.asarray((rows >= 0).all(axis=1) & rows.any(axis=1))


def _fit_parameters(name: str, points: Floats | None) -> dict[str, Floats]:
    if points is None:
        raise ValueError(
            f"metric {name!r} fits its parameters to a sample, and there is none here: "
            "give a function of two points that holds them fixed"
        )
    constant = np.flatnonzero(np.ptp(points, axis=0) == 0)
    if constant.size:
        raise ValueError(f"metric {name!r} cannot scale column {constant[0]}, which is constant")
    if name == "seuclidean":
        return {"V": points.var(axis=0, ddof=1)}
    if np.linalg.matrix_rank(np.atleast_2d(np.corrcoef(points.T))) < points.shape[1]:
        raise ValueError("metric 'mahalanobis' needs columns that are not collinear: drop some")
    return {"VI": np.linalg.inv(np.atleast_2d(np.cov(points.T)))}


class _Function(Metric):
    def __init__(self, function: Callable[..., Any]) -> None:
        self.spec = self._function = function

    def paired(self, points: Floats, first: Ints, second: Ints) -> Floats:
        rows = zip(first.tolist(), second.tolist(), strict=True)
        points = points.view()
        points.flags.writeable = False
        values = np.array([self._function(points[i], points[j]) for i, j in rows])
        if values.size != len(first) or values.dtype.kind not in "fiub":
            raise TypeError(f"metric must return one number for two points, not {values[0]!r}")
        return values.astype(np.float64).ravel()


@uncached_jit
def _jitted_block(function: Callable[..., float], A: Floats, B: Floats) -> Floats:
    out = np.empty((len(A), len(B)))
    for i in range(len(A)):
        for j in range(len(B)):
            out[i, j] = function(A[i], B[j])
    return out


@uncached_jit
def call_on_pairs(
    function: Callable[..., float], points: Floats, first: Ints, second: Ints
) -> Floats:
    """A compiled function of two rows, on each of these pairs."""
    out = np.empty(len(first))
    for pair in range(len(first)):
        out[pair] = function(points[first[pair]], points[second[pair]])
    return out


class _Jitted(_Function):
    threaded = True

    def block(self, A: Floats, B: Floats, keep: Bools | None = None) -> Floats:
        return _jitted_block(self._function, _for_numba(A), _for_numba(B))

    def paired(self, points: Floats, first: Ints, second: Ints) -> Floats:
        return call_on_pairs(self._function, points, first, second)


class MatrixMetric(Metric):
    """Looks values up in a matrix. Its points are row numbers, in one column."""

    threaded = True
    has_coordinates = False

    def __init__(self, matrix: Floats) -> None:
        self.matrix = matrix

    def block(self, A: Floats, B: Floats, keep: Bools | None = None) -> Floats:
        """The entries in the rows `A` and the columns `B`."""
        return self.matrix[np.ix_(self._row_numbers(A), self._row_numbers(B))]

    def paired(self, points: Floats, first: Ints, second: Ints) -> Floats:
        """One entry for each pair."""
        return self.matrix[self._row_numbers(points[first]), self._row_numbers(points[second])]

    def _row_numbers(self, points: Floats) -> Ints:
        self.check_points(points, "the points")
        return points[:, 0].astype(np.intp)


class Precomputed(MatrixMetric):
    """The matrix that a user passed as `X`."""

    spec = "precomputed"

    @property
    def plain(self) -> Any:
        """The name and the matrix."""
        return self.spec, self.matrix


def is_precomputed(metric: object) -> bool:
    """Whether `metric` says that X is a matrix of dissimilarities."""
    return isinstance(metric, str) and metric.lower() == "precomputed"


def as_metric(metric: MetricLike | None, points: Floats | None = None) -> Metric:
    """The `Metric` for a name or a function; one with parameters fits them to `points`."""
    if isinstance(metric, Metric):
        if points is not None:
            metric.check_points(points, "X")
        return metric
    if metric is None:
        return _Tiled("euclidean")
    if is_precomputed(metric):
        raise ValueError("metric='precomputed' cannot be used here, since this needs points")
    if isinstance(metric, str):
        name = _ALIASES.get(metric.lower(), metric.lower())
        return _Tiled(name) if name in _CODES else _SciPy(name, points)
    if not callable(metric):
        raise TypeError(f"metric must be a name or a function, not {type(metric).__name__}")
    return _Jitted(metric) if is_jitted(metric) else _Function(metric)


def metric_from_plain(plain: Any) -> Metric:
    """The inverse of `Metric.plain`."""
    if not isinstance(plain, tuple):
        return as_metric(plain)
    name, data = plain
    return Precomputed(data) if is_precomputed(name) else _SciPy(name, None, data)
