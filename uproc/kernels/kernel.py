"""One symmetric kernel, as a rule."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import is_jitted
from numpy.typing import ArrayLike

from uproc._checks import Floats, accepts, as_count, as_floats, as_points
from uproc._migrations import public
from uproc.core.fit import Fit
from uproc.core.kernel_class import Joined, KernelClass
from uproc.core.rule import Rule, RuleList
from uproc.kernels.compiled import compiled_kernel
from uproc.kernels.function import FunctionKernel
from uproc.pairs.metrics import as_metric
from uproc.pairs.sample import Sample, as_pandas, check_columns, check_one_sample, column_names

MAX_DEGREE = 4


@public("uproc")
class Kernel(Rule):
    """A loss h of one row, of a pair of rows, or of a tuple. It stands wherever a partition does.

    Parameters
    ----------
    function : callable
        It takes `degree` arrays of rows, and gives a value for each tuple of rows. The arrays have
        shape (N,) if `X` is flat, and (N, d) otherwise. A numba-compiled function takes single
        rows of shape (d,) instead, and gives one number. A response is the last column.
    degree : {1, 2, 3, 4}, default 2
        The number of arguments. With 1, the U-statistic is an ordinary mean. A function of pairs
        must be symmetric, and each pair is tried both ways round. One of more arguments is
        averaged over their orders.
    range : (float, float), optional
        Bounds on h over the whole space. It does the job of `diameter`: without it, a bound on
        the risk is an estimate. A value outside it is refused.

    Attributes
    ----------
    function, degree, range
        As given.

    See Also
    --------
    Kernels : A finite family of kernels.
    uproc.ranking.Score : The kernel of the ranking loss.
    uproc.families.Parametric : A family with continuous parameters.

    Notes
    -----
    A sum over all tuples calls the function degree! times for each. Above degree 2 it is refused
    beyond 10¹⁰ evaluations, or 10¹¹ compiled ones; for pairs, beyond 10¹². Pass ``pairs=`` then.

    Examples
    --------
    The unbiased estimates of the variance and of the third central moment:

    >>> import uproc
    >>> uproc.u_statistic([1, 2, 6], uproc.Kernel(lambda a, b: (a - b) ** 2 / 2))
    7.0
    >>> third = uproc.Kernel(lambda a, b, c: a**3 - 3 * a**2 * b + 2 * a * b * c, degree=3)
    >>> uproc.u_statistic([1, 2, 6], third)
    27.0
    """

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        degree: int = 2,
        range: tuple[float, float] | None = None,
    ) -> None:
        self._degree, self._range = as_degree(degree), as_range(range)
        if not callable(function):
            raise TypeError(f"function must be callable, not {function!r}")
        if not accepts(function, self._degree):
            raise TypeError(_wrong_arguments(function, self._degree))
        self._function = function

    @property
    def function(self) -> Callable[..., Any]:
        """The function, as given."""
        return self._function

    @property
    def degree(self) -> int:
        """The number of arguments."""
        return self._degree

    @property
    def range(self) -> tuple[float, float] | None:
        """The declared bounds on the values."""
        return self._range

    def __call__(self, *rows: ArrayLike) -> Floats:
        """The checked, symmetric kernel on each tuple of rows.

        Parameters
        ----------
        *rows : array_like of shape (N,) or (N, d)
            One array for each argument.

        Returns
        -------
        ndarray of shape (N,)
            h of each tuple.
        """
        for each in rows:
            check_columns(self.columns, column_names(each))
        arrays = [np.atleast_1d(as_floats(each, "each argument")) for each in rows]
        if len(arrays) != self.degree or len({each.shape for each in arrays}) > 1:
            raise ValueError(
                f"this kernel takes {self.degree} arrays of one shape, "
                f"not shapes {[each.shape for each in arrays]}"
            )
        sample = kernel_sample(np.concatenate(arrays), least=0)
        tuples = tuple(np.arange(len(sample)).reshape(self.degree, -1))
        return np.ravel(next(self.on(sample).values(tuples)))

    def on(self, sample: Sample, name: str = "the kernel") -> FunctionKernel:
        """The kernel on a sample, where messages call it `name`. A subclass may sum faster."""
        if is_jitted(self._function):
            return compiled_kernel(self._function, self._degree, self._range, sample, name)
        return FunctionKernel(self._function, self._degree, self._range, sample, name)

    @staticmethod
    def _kernel_class(rules: "RuleList[Kernel]", sample: Sample) -> KernelClass:
        return Joined(each_on(rules, sample))

    def __repr__(self) -> str:
        name = getattr(self._function, "__name__", repr(self._function))
        degree = "" if self._degree == 2 else f", degree={self._degree}"
        limits = "" if self._range is None else f", range={self._range}"
        return f"Kernel({name}{degree}{limits})"


def each_on(rules: RuleList[Kernel], sample: Sample) -> list[FunctionKernel]:
    """Each of the kernels, on this sample."""
    for fitted in rules.columns:
        check_columns(fitted, sample.columns)
    if not rules.flat and sample.arguments.ndim == 1:
        sample = Sample(sample.points, sample.metric, sample.points)
    return [
        kernel.on(sample, f"kernel {index}" if rules.many else "the kernel")
        for index, kernel in enumerate(rules)
    ]


def kernel_in(item: object) -> Kernel | None:
    """The kernel that this is, or that this `Fit` found; None for anything else."""
    rule = item.rule if isinstance(item, Fit) else item
    return rule if isinstance(rule, Kernel) else None


def kernel_sample(X: ArrayLike, *, least: int = 2) -> Sample:
    """Check the `X` that comes with kernels, which never use the sample's metric."""
    check_one_sample(X)
    X = as_pandas(X)
    points = as_points(X, least=least).copy()
    original = X if hasattr(X, "shape") else points.reshape(np.shape(X))
    return Sample(points, as_metric(None), original)


def as_degree(degree: object) -> int:
    """Check a `degree`."""
    return as_count(degree, "degree", most=MAX_DEGREE)


def as_range(given: ArrayLike | None) -> tuple[float, float] | None:
    """Check a `range`."""
    if given is None:
        return None
    ends = np.asarray(given)
    if ends.shape != (2,) or ends.dtype.kind not in "fiu" or not np.isfinite(ends).all():
        raise ValueError(f"range must be two finite numbers (low, high), or None, not {given!r}")
    if ends[0] >= ends[1]:
        raise ValueError(f"range must be (low, high) with low below high, not {given!r}")
    return float(ends[0]), float(ends[1])


def _wrong_arguments(function: Callable[..., Any], degree: int) -> str:
    takes = "1 argument" if degree == 1 else f"{degree} arguments"
    start = f"a kernel of degree {degree} takes {takes}, but this function"
    for count in range(2, MAX_DEGREE + 1):
        if accepts(function, count):
            return f"{start} takes {count}: pass degree={count}"
    if accepts(function, 1):
        return (
            f"{start} takes 1: if it is a loss of one row, pass degree=1; if it labels points, "
            "pass it as it is, or list it in Candidates; if it scores them, use uproc.ranking.Score"
        )
    return f"{start} needs other ones: fix the rest with functools.partial"
