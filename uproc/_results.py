"""Result types that more than one layer uses."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, fields
from typing import Any, TypeAlias

import numpy as np

from uproc._checks import Floats
from uproc._migrations import public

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
        parts = (f"{name}={short_repr(getattr(self, name))}" for name in shown)
        return f"{type(self).__name__}({', '.join(parts)})"


def short_repr(value: object) -> str:
    """A repr with six digits, and only the ends of a long array."""
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, np.ndarray):
        return np.array2string(value, precision=6, threshold=8, separator=", ")
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {short_repr(item)}" for key, item in value.items()) + "}"
    return repr(value)


@public("uproc")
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
