"""Numbers rounded to their error."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeGuard

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Rounded:
    """Numbers as `text`, all times ten to the `power`, and any words that follow them."""

    text: str
    power: int = 0
    note: str = ""

    def __str__(self) -> str:
        power = " × 10" + str(self.power).translate(_SUPERSCRIPTS) if self.power else ""
        return self.text.replace("-", "−").replace("inf", "∞") + power + self.note


def is_number(value: object) -> TypeGuard[float]:
    """Whether a table's entry is a number, and not a boolean or text."""
    return isinstance(value, int | float) and not isinstance(value, bool)


def with_error(value: float, error: float, note: str = "") -> Rounded:
    """``0.0251 (0.0042)``: both end at the error's second significant digit."""
    (value_text, error_text), power = _to_error([value, error], error)
    return Rounded(value_text + (f" ({error_text})" if math.isfinite(error) else ""), power, note)


def with_interval(value: float, low: float, high: float) -> Rounded:
    """``-0.501 [-0.514, -0.488]``: all end at the second significant digit of the half-width."""
    (value_text, low_text, high_text), power = _to_error([value, low, high], (high - low) / 2)
    return Rounded(f"{value_text} [{low_text}, {high_text}]", power)


def with_margin(value: float, margin: float) -> Rounded:
    """``-0.501 ± 0.013``, or ``-0.50 ± 0.06``: the margin has 4 to 35 units of the last digit."""
    leading = _leading_place(margin / 3.55, 6) if 0 < margin < math.inf else None
    unit = margin if leading is None else 10.0**leading
    (value_text, margin_text), power = _to_error([value, margin], unit, digits=1)
    text = f"{value_text} ± {margin_text}"
    return Rounded(f"({text})" if power else text, power)


def to_error(value: float, error: float) -> Rounded:
    """The value alone, up to its error's first significant digit, and to four digits at most."""
    (text,), power = _to_error([value], error, digits=1)
    return Rounded(text, power) if error > 1e-3 * abs(value) else _to_digits(value, 4)


def exponent_text(exponent: float) -> str:
    """An expected exponent as a simple fraction if it is one, such as ``−2/3``."""
    fraction = Fraction(exponent).limit_denominator(12)
    return (str(fraction) if math.isclose(fraction, exponent) else f"{exponent:.3g}").replace(
        "-", "−"
    )


def shortened(labels: Iterable[object]) -> list[object]:
    """The labels, with floats cut to four digits, or to as many more as keep them all apart."""
    labels = list(labels)
    numbers = {label for label in labels if isinstance(label, int | float)}
    apart = (d for d in range(4, 17) if len({f"{x:.{d}g}" for x in numbers}) == len(numbers))
    digits = next(apart, 17)
    return [_to_digits(label, digits) if isinstance(label, float) else label for label in labels]


def _to_digits(number: float, digits: int) -> Rounded:
    text, _, power = f"{number:.{digits}g}".partition("e")
    return Rounded(text, int(power or 0))


def _to_error(numbers: list[float], error: float, digits: int = 2) -> tuple[list[str], int]:
    """The numbers as text, and a power of ten that they share. With no error, six digits."""
    size = max((abs(x) for x in (numbers[0], error) if math.isfinite(x)), default=0.0)
    leading = _leading_place(size, 6)
    power = 0 if -3 <= leading <= 5 else leading
    unit = 10.0 ** max(power, -323)
    if not size * 1e-12 < error < math.inf:
        return [f"{x / unit if abs(x) > size * 1e-12 or x != x else 0:.6g}" for x in numbers], power
    places = power - _leading_place(error, digits) + digits - 1
    return [f"{round(x / unit, places) + 0.0:.{max(places, 0)}f}" for x in numbers], power


def _leading_place(number: float, digits: int) -> int:
    """The power of ten of the first digit, once the number is rounded to that many."""
    return int(f"{number:.{digits - 1}e}".partition("e")[2])
