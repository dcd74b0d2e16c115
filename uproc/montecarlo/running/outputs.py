"""What a trial returns or raises, as the plain values that are stored."""

import math
import sys
import traceback
from collections.abc import Collection, Iterator, Mapping
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from uproc._checks import is_missing

Outputs: TypeAlias = dict[str, Any]
Result: TypeAlias = Outputs | str  # Of one replicate: its outputs, or the text of its exception.

MAX_CURVE = 10_000
_RELATIVE_TOLERANCE = 1e-9
_PLAIN_TYPES = frozenset({float, bool})
_LONGEST_MESSAGE = 2000


def plain_outputs(result: Any, lengths: dict[str, int]) -> Outputs:
    """A trial's result as a new, flat dict of Python scalars.

    `lengths` holds the length of each curve seen so far, and gains the new ones.
    """
    if type(result) is not dict and not _is_labelled(result):
        raise TypeError(
            f"the trial must return a dict, such as {{'error': 0.1}}, not {type(result).__name__}"
        )
    outputs: Outputs = {}
    for name, value in result.items():
        if isinstance(value, float) and name not in outputs:  # A shortcut for the usual case.
            outputs[name] = float(value)
            continue
        for column, scalar in _columns(name, value, lengths):
            if column in outputs:
                raise ValueError(f"two outputs would both be named {column!r}; rename one")
            outputs[column] = scalar
    return outputs


def _is_labelled(value: object) -> bool:
    """Whether a value is a dict or a pandas Series, whose entries are told apart by label."""
    pandas = sys.modules.get("pandas")  # A worker imports it only if the trial does.
    return isinstance(value, Mapping) or (pandas is not None and isinstance(value, pandas.Series))


def _columns(name: str, value: Any, lengths: dict[str, int]) -> Iterator[tuple[str, Any]]:
    if type(value) in _PLAIN_TYPES:
        yield name, value
    elif _is_labelled(value):
        for key, inner in value.items():
            yield from _columns(f"{name}.{key}", inner, lengths)
    elif getattr(value, "ndim", 0) == 1:
        check_length(name, len(value), lengths)
        for at, scalar in enumerate(np.asanyarray(value).tolist()):  # None where it is masked.
            yield f"{name}[{at}]", scalar if type(scalar) is float else _scalar(scalar, name)
    else:
        yield name, _scalar(value, name)


def check_length(name: str, length: int, lengths: dict[str, int]) -> None:
    """Refuse a curve that is empty, too long, or of another length than `lengths` has for it."""
    if not 0 < length <= MAX_CURVE:
        raise ValueError(
            f"output {name!r} has {length:,} values, and a curve must have 1 to {MAX_CURVE:,}; "
            "return it on a fixed grid of points, or return a summary of it"
        )
    if lengths.setdefault(name, length) != length:
        raise ValueError(
            f"output {name!r} has {lengths[name]:,} values in one replicate and {length:,} in "
            "another; give it one length in the whole study, and pad it with NaN"
        )


def _scalar(value: object, name: str) -> float | int | bool | str:
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        if isinstance(value, np.ndarray) and np.ma.is_masked(value):
            return math.nan
        value = value.item() if value.dtype.kind in "biufU" else value
    if isinstance(value, bool):
        return value
    if isinstance(value, str):
        return _storable(value)
    if isinstance(value, int | Integral):
        if not -(2**63) <= int(value) < 2**63:
            raise ValueError(f"output {name!r} does not fit 64 bits; return a float or a string")
        return int(value)
    if isinstance(value, float | Real):
        return float(value)
    shape = getattr(value, "shape", None)
    if shape is None and is_missing(value):
        return math.nan
    raise TypeError(
        f"output {name!r} must be one number, boolean or string, not "
        f"{f'an array of shape {shape}' if shape else type(value).__name__}; return each value "
        "under a name of its own, or a curve as a 1-D numpy array"
    )


def difference(before: Result, after: Result, ignored: Collection[str] = ()) -> str | None:
    """How two results of one replicate differ beyond rounding, or None if they agree."""
    if isinstance(before, str):
        # A message may hold an address or a path, so only the types of two exceptions count.
        if isinstance(after, str) and before.split(":")[0] == after.split(":")[0]:
            return None
        return f"failed with {before}, but now {after if isinstance(after, str) else 'runs'}"
    if isinstance(after, str):
        return f"ran before, but now {after}"
    for name in differing_outputs(before, after):
        if name not in ignored:
            return f"gave {name}={before.get(name)!r}, but now {after.get(name)!r}"
    return None


def differing_outputs(before: Result, after: Result) -> list[str]:
    """The outputs in which two results differ beyond rounding, if both ran."""
    if isinstance(before, str) or isinstance(after, str) or before == after:
        return []
    return sorted(
        name for name in {*before, *after} if not _agree(before.get(name), after.get(name))
    )


def _agree(before: Any, after: Any) -> bool:
    if is_missing(before) or is_missing(after):
        return is_missing(before) and is_missing(after)
    kinds = {type(before), type(after)}
    if float in kinds and str not in kinds:
        return math.isclose(before, after, rel_tol=_RELATIVE_TOLERANCE)
    return bool(before == after)


def exception_text(error: BaseException) -> str:
    """The type and message of an exception, as they are stored."""
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    return _storable(text[:_LONGEST_MESSAGE])


def trial_traceback(error: BaseException) -> str:
    """The traceback of an exception, without the frame that caught it."""
    below = error.__traceback__ and error.__traceback__.tb_next
    return "".join(traceback.format_exception(type(error), error, below)).rstrip()


def _storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()  # Parquet has no lone surrogates.
