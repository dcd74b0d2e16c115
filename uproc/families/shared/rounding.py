"""When two totals, or two coordinates, differ by rounding alone."""

import numpy as np

from uproc._checks import Floats

#: Totals this close, relative to their terms, are a tie.
TIE = 1e-13
#: Running sums are added up afresh once they have held terms this many times the total.
STALE = 1e4
_ROUNDING = 16 * float(np.finfo(float).eps)


def coordinate_noise(rising: Floats, x: Floats) -> Floats:
    """How far rounding may have moved the values `x` of an axis whose sorted values are `rising`.

    A value near zero may be the difference of two ordinary ones, as when a grid is turned.
    """
    quartile = len(rising) // 4
    ordinary = max(abs(rising[quartile]), abs(rising[-1 - quartile]))
    return np.asarray(_ROUNDING * np.maximum(np.abs(x), ordinary))
