"""Result types that more than one layer uses."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

import numpy as np

from uproc._checks import Floats, Ints

if TYPE_CHECKING:
    from uproc.kernels import Kernel
    from uproc.partitions import Partition

MetricLike: TypeAlias = str | Callable[..., Any]
# A float for one rule, and an array for many.
Numbers: TypeAlias = float | Floats
# The names of the columns of a data frame, or the number of those of an array.
Columns: TypeAlias = tuple[Hashable, ...] | int


def one_or_many(values: Floats, many: bool) -> Numbers:
    """Drop the first axis of a result when one partition was given."""
    if many:
        return values
    return float(values[0]) if values.ndim == 1 else values[0]


class EqualByKey:
    """Objects of one type are equal if they have the same `_key`, and it is not None."""

    @property
    def _key(self) -> Hashable | None:
        """A cache key, equal for objects that always behave alike; None where that is not known."""
        return None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, EqualByKey):
            return NotImplemented
        same_kind = type(self) is type(other) and self._key is not None
        return self is other or (same_kind and self._key == other._key)

    def __hash__(self) -> int:
        return id(self) if self._key is None else hash(self._key)


class Printable:
    """Prints a dataclass with short numbers and abridged arrays."""

    def __repr__(self) -> str:
        shown = (each.name for each in fields(self) if each.repr)  # type: ignore[arg-type]
        parts = (f"{name}={_short(getattr(self, name))}" for name in shown)
        return f"{type(self).__name__}({', '.join(parts)})"


def _short(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, np.ndarray):
        return np.array2string(value, precision=6, threshold=8, separator=", ")
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_short(item)}" for key, item in value.items()) + "}"
    return repr(value)


@dataclass(frozen=True, repr=False, eq=False)
class Estimate(Printable):
    """A Monte Carlo estimate.

    Attributes
    ----------
    value : float or ndarray
        The estimate, or one for each partition.
    stderr : float or ndarray
        Its standard error.

    Examples
    --------
    >>> import uproc
    >>> uproc.incomplete_scatter([0, 1, 4, 6], [0, 0, 0, 0], pairs="half")
    Estimate(value=4.5, stderr=0.5)
    """

    value: Numbers
    stderr: Numbers


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Printable):
    """The rule that `minimize_risk` or `minimize_scatter` found.

    Where it stands for that rule, `X` must have the columns that it was fitted on. The fit of a
    family of kernels has `rule`, `value` and `exact` alone.

    Attributes
    ----------
    rule : Partition or Kernel
        The minimiser.
    value : float
        The mean of its kernel over the pairs or tuples that were minimised.
    partition : Partition
        The `rule`, which also labels new points.
    labels : ndarray of int
        The cell of each sample point.
    scatter : float
        The `value`: W_n, unless some pairs were chosen.
    exact : bool
        Whether the search proves that no partition of the family does better.
    metric : str or callable
        The dissimilarity. It is the default wherever this fit stands for a partition.

    Examples
    --------
    >>> import uproc
    >>> from uproc.families import Intervals
    >>> fit = uproc.minimize_scatter([0, 1, 4, 6], Intervals(2))
    >>> fit.rule, fit.value, fit.rule([2, 3])
    (Cuts([2.5]), 0.5, array([0, 1]))
    """

    partition: "Partition"
    labels: Ints
    scatter: float
    exact: bool
    metric: MetricLike
    _columns: Columns | None = field(default=None, repr=False)

    @property
    def rule(self) -> "Partition | Kernel":
        """The minimiser."""
        return self.partition

    @property
    def value(self) -> float:
        """The mean of its kernel over the pairs or tuples that were minimised."""
        return self.scatter

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name in ("labels", "scatter", "_digest") and name in self.__getstate__():
                return vars(self)[name]
            raise AttributeError(f"'Fit' object has no attribute {name!r}")

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self)
        if deferred := state.get("_deferred"):
            state.update(deferred())
            state.pop("_deferred", None)
        return state


class KernelFit(Fit):
    """The `Fit` of a family of kernels, which has no cells."""

    _rule: "Kernel"
    _value: float

    @property
    def rule(self) -> "Kernel":
        """The minimiser."""
        return self._rule

    @property
    def value(self) -> float:
        """The mean of the kernel over the pairs or tuples that were minimised."""
        return self._value

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"the Fit of a kernel has rule, value and exact, but no {name!r}")

    def __repr__(self) -> str:
        return f"Fit(rule={self.rule!r}, value={_short(self.value)}, exact={self.exact})"


def partition_fit(
    partition: "Partition",
    exact: bool,
    metric: MetricLike,
    columns: Columns | None,
    measure: Callable[[], tuple[Ints, float, int]],
    *,
    defer: bool,
) -> Fit:
    """A `Fit` whose labels, scatter and digest of the rows are measured now, or on first use."""
    fit = object.__new__(Fit)
    vars(fit).update(partition=partition, exact=exact, metric=metric, _columns=columns)
    vars(fit)["_deferred"] = lambda: zip(["labels", "scatter", "_digest"], measure(), strict=True)
    if not defer:
        fit.__getstate__()
    return fit


def kernel_fit(
    rule: "Kernel", value: float, exact: bool, columns: Columns | None, digest: int
) -> Fit:
    """The `Fit` of a family of kernels, on the rows that have this digest."""
    fit = object.__new__(KernelFit)
    vars(fit).update(_rule=rule, _value=value, exact=exact, _columns=columns, _digest=digest)
    return fit


def fitted_columns(items: Iterable[object]) -> list[Columns]:
    """The different columns on which the fits among these were made."""
    fits = (item for item in items if isinstance(item, Fit))
    return list({fit._columns: None for fit in fits if fit._columns is not None})


def fitted_digest(fit: Fit) -> int | None:
    """The `Sample.digest` of the rows on which the fit was made; a released pickle has none."""
    return getattr(fit, "_digest", None)
