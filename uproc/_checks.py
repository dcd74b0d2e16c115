"""Checks of plain arguments, shared by every layer."""

import inspect
import math
from collections.abc import Callable, Collection, Sequence
from numbers import Integral, Real
from typing import TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Bools: TypeAlias = NDArray[np.bool_]
#: ±1, with a row for each half-sample pair and a column for each draw.
Signs: TypeAlias = NDArray[np.int8]
Seed: TypeAlias = (
    "int | np.integer | Sequence[int] | np.random.SeedSequence | np.random.BitGenerator"
    " | np.random.Generator | None"
)


def as_count(value: object, name: str, *, least: int = 1, most: int | None = None) -> int:
    """A whole number between `least` and `most`; ``1e6`` counts as one."""
    if type(value) is not int:
        if isinstance(value, bool) or not isinstance(value, Real):
            raise TypeError(f"{name} must be a whole number, not {type(value).__name__}")
        if not isinstance(value, Integral) and not float(value).is_integer():
            raise TypeError(f"{name} must be a whole number, not {value}")
        value = int(cast(float, value))
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    if most is not None and value > most:
        raise ValueError(f"{name} is {value:,}, above the limit of {most:,}")
    return value


def as_number(value: object, name: str) -> float:
    """A finite real number."""
    if isinstance(value, bool) or not isinstance(value, float | int | Real):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, not {value}")
    return float(value)


def as_probability(value: object, name: str) -> float:
    """A number strictly between 0 and 1."""
    number = as_number(value, name)
    if not 0 < number < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1, not {value}")
    return number


def check_choice(value: object, name: str, choices: Collection[str]) -> None:
    """Refuse anything but one of the `choices`, and list them."""
    if not isinstance(value, str) or value not in choices:
        error = ValueError if isinstance(value, str) else TypeError
        raise error(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def accepts(function: Callable[..., object], count: int) -> bool:
    """Whether the function may be called with this many arguments, as far as it says."""
    if isinstance(function, np.ufunc):  # It would take one more as the place for its result.
        return function.nin == count
    try:
        signature = inspect.signature(getattr(function, "py_func", function), follow_wrapped=False)
    except (TypeError, ValueError):
        return True
    try:
        signature.bind(*range(count))
    except TypeError:
        return False
    return True


def as_floats(values: ArrayLike, name: str) -> Floats:
    """A C-ordered array of finite float64. It may be the caller's own, so never write to it."""
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(np.ma.asarray(values, dtype=np.float64), np.nan)
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} must have rows of equal length") from None
    if array.dtype.kind == "O" and array.ndim:
        array = _objects_to_floats(array, name)
    if array.dtype.kind not in "fiub":
        found = f"values of type {array.dtype}" if array.ndim else type(values).__name__
        raise TypeError(f"{name} must be an array of real numbers, not {found}")
    array = np.asarray(array, dtype=np.float64, order="C")
    if not np.isfinite(array).all():
        first = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0]
        place = f"row {first[0]}" + (f", column {first[1]}" if len(first) > 1 else "")
        raise ValueError(f"{name} holds NaN or infinity, first in {place}: drop or fill it")
    return array


def _objects_to_floats(array: NDArray[np.object_], name: str) -> Floats:
    """Data frames of mixed or nullable columns arrive as objects."""
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError):
        array = np.where(np.vectorize(is_missing)(array), np.nan, array)
    for place, value in np.ndenumerate(array):
        if not isinstance(value, Real | np.bool_):
            column = f", column {place[1]}" if len(place) > 1 else ""
            raise TypeError(f"{name} must hold numbers, but row {place[0]}{column} is {value!r}")
    return array.astype(np.float64)


def is_missing(value: object) -> bool:
    """Whether `value` is None, NaN, or one of pandas' missing values."""
    unequal: object = value != value  # For pandas.NA this is NA again.
    return value is None or not isinstance(unequal, bool | np.bool_) or bool(unequal)


def as_points(X: ArrayLike, name: str = "X", *, least: int = 0) -> Floats:
    """Points as finite float64 of shape (n, d), from shape (n,) or (n, d)."""
    points = as_floats(X, name)
    if points.ndim == 1:
        points = points[:, None]
    if points.ndim != 2 or points.shape[1] == 0:
        raise ValueError(f"{name} must have shape (n,) or (n, d), not {points.shape}")
    if len(points) < least:
        raise ValueError(f"{name} needs at least {least} points, but has {len(points)}")
    return points


def first_caller_outside() -> int:
    """The `stacklevel` at which a warning points to the user's own line."""
    frame, level = inspect.currentframe(), 0
    while frame and frame.f_globals.get("__name__", "").startswith("uproc."):
        frame, level = frame.f_back, level + 1
    return level


def frozen(array: Floats) -> Floats:
    """A read-only copy, for objects that are compared and cached by value."""
    copy = array + 0.0  # Also turns -0.0 into 0.0, which has other bytes.
    copy.flags.writeable = False
    return copy
