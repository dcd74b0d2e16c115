"""Adaptive panels for a law known only by its cdf: follow the tails, then split rough panels."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.polynomial import legendre

from uproc._checks import Floats
from uproc.truth.panels import FRACTIONS, TO_SERIES

Function: TypeAlias = Callable[[Floats], Floats]
MAX_PANELS = 200_000
# Errors as shares of the moment: of one panel, of all together, and of what is not worth a panel.
_PANEL_ERROR, _TOTAL_ERROR, _NEGLIGIBLE = 1e-13, 2e-10, 1e-18
_AT_ENDS = legendre.legval(np.array([-1.0, 1.0]), TO_SERIES)


def masses_from_tails(
    cdf: Function, sf: Function, median: float, left: Floats, right: Floats
) -> Floats:
    """The masses that `Panels` needs, each from the nearer tail so that it keeps its digits."""
    x = np.column_stack([left, left[:, None] + (right - left)[:, None] * FRACTIONS[:-1], right])
    values, upper = np.empty(x.shape), left >= median
    for side, function, sign in [(~upper, cdf, 1), (upper, sf, -1)]:
        if side.any():
            values[side] = sign * function(x[side])
    return values[:, 1:] - values[:, :1]


@dataclass(frozen=True)
class Tail:
    """One side of a distribution, at distances from the median that double."""

    distances: Floats
    masses: Floats
    #: Where the support ends, if the distances reach that far.
    end: float | None

    def log_terms(self, order: int) -> Floats:
        """log₂ of distance^order · mass beyond. The largest has the size of the moment."""
        return np.asarray(order * np.log2(self.distances) + np.log2(self.masses))

    def is_infinite(self, order: int) -> bool:
        """Whether the moment of that order diverges."""
        terms = self.log_terms(order)
        if self.end is not None or terms[-1] < terms.max() - 10:
            return False
        # A tail that ends at the level of rounding is 1 − cdf, and its last masses are noise.
        sound = terms[self.masses > 1e-9] if self.masses[-1] > 1e-18 else terms
        return min(_fall(sound), _fall(terms)) < 1e-6

    def log_size(self, order: int) -> float:
        """log₂ of about the moment of that order."""
        return float(self.log_terms(order).max(initial=-math.inf))


def _fall(terms: Floats) -> float:
    """The mean drop in a step, over the last few terms."""
    last = terms[-5:]
    return float(last[0] - last[-1]) / (len(last) - 1 or 1)


def follow_tail(beyond: Function, step: float, reach: float) -> Tail:
    """Follow the mass `beyond` a distance until it vanishes, or up to the support's `reach`."""
    distances, masses = np.empty(0), np.empty(0)
    for doublings in np.split(np.arange(-2, 2000), [10, 66]):
        further = np.ldexp(step, doublings)
        further = further[further < min(reach, 1e300)]
        distances = np.append(distances, further)
        masses = np.append(masses, beyond(further) if len(further) else [])
        # A tail computed as 1 − cdf stalls, or turns negative, at the level of rounding.
        stalled = np.append(False, (masses[1:] >= masses[:-1]) & (masses[:-1] < 1e-14))
        vanished = np.flatnonzero(~(masses > 1e-300) | stalled[: len(masses)])
        if vanished.size:
            last = vanished[0]
            abrupt = masses[last] == 0 and (last == 0 or masses[last - 1] > 1e-13)
            return Tail(distances[:last], masses[:last], distances[last] if abrupt else None)
        if len(further) < len(doublings):
            break
        tail = Tail(distances, masses, None)
        if tail.log_terms(4)[-1] < tail.log_size(4) + math.log2(_NEGLIGIBLE):
            return tail
    return Tail(distances, masses, reach if reach < math.inf else None)


def span_of_tail(tail: Tail, order: int, log_size: float) -> Floats | None:
    """The distances that hold all of the moment that matters; None if they cannot be reached."""
    terms = tail.log_terms(order) - log_size
    needed = 2 + np.flatnonzero(terms > math.log2(_NEGLIGIBLE)).max(initial=-1)
    if needed <= len(terms):
        return tail.distances[:needed]
    if tail.end is not None:
        return np.append(tail.distances, tail.end)
    left_out = 2 ** terms[-1] * order / max(_fall(tail.log_terms(order)), 1e-3)
    return tail.distances if left_out < _TOTAL_ERROR else None


def refine(
    masses: Callable[[Floats, Floats], Floats],
    knots: Floats,
    median: float,
    log_sizes: dict[int, float],
) -> Floats | None:
    """Split panels until a polynomial follows the cdf on each; None if that does not happen.

    `log_sizes` has log₂ of the size of each moment whose error counts. The cdf rises, so nothing
    can hide between the nodes, and what hides beyond them shows at the panel's ends.
    """
    left, right, done, total = knots[:-1], knots[1:], [knots[-1:]], 0.0
    while len(left):
        if len(left) + sum(map(len, done)) > MAX_PANELS:
            return None
        values = masses(left, right)
        misses = values[:, :-1] @ np.column_stack([_AT_ENDS, TO_SERIES[-1]])
        misses[:, 1] -= values[:, -1]
        area = np.log2(abs(misses).max(axis=1) / 8) + np.log2(right - left)
        far = np.log2(np.maximum(abs(left - median), abs(right - median)))
        errors = 2 ** np.max([area + (k - 1) * far - size for k, size in log_sizes.items()], axis=0)
        rough = errors > _PANEL_ERROR
        total += errors[~rough].sum()
        if not total < _TOTAL_ERROR:
            return None
        done.append(left[~rough])
        marks = np.linspace(left[rough], right[rough], 9, axis=1)
        left, right = marks[:, :-1].ravel(), marks[:, 1:].ravel()
        left, right = left[left < right], right[left < right]
        if len(left) and (np.diff(marks) > 0).sum(axis=1).min() < 2:  # Floats are too coarse.
            return None
    return np.unique(np.concatenate(done))
