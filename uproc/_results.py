"""Result types that more than one layer uses."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from uproc._checks import Floats, Ints

if TYPE_CHECKING:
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
    """

    value: Numbers
    stderr: Numbers


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Printable):
    """The partition that `minimize_scatter` found.

    Where it stands for a partition, `X` must have the columns that it was fitted on.

    Attributes
    ----------
    partition : Partition
        The rule, which also labels new points.
    labels : ndarray of int
        The cell of each sample point.
    scatter : float
        The mean of the kernel over the pairs that were minimised: W_n, unless some were chosen.
    exact : bool
        Whether the search proves that no partition of the family does better.
    metric : str or callable
        The dissimilarity. It is the default wherever this fit stands for a partition.
    """

    partition: "Partition"
    labels: Ints
    scatter: float
    exact: bool
    metric: MetricLike
    _columns: Columns | None = field(default=None, repr=False)
