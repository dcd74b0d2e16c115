"""Sums of |x − x'|^p, p = 1 or 2, within cells of any shape, in one pass over sorted points.

Each step adds only non-negative terms, so nothing cancels, however far apart the cells lie.
"""

import numpy as np
from numpy.typing import NDArray

from uproc._checks import Floats, Ints
from uproc._compile import jit


@jit
def add_sums_behind(
    power: int, x: Floats, mass: Floats, labels: NDArray[np.integer], order: Ints, out: Floats
) -> None:
    """To each point, add mass · |x − x'|^p over the points of its cell that `order` visits first.

    `order` sorts `x`, in either direction. `labels` and `out` have a row for each labelling.
    """
    for row in range(len(labels)):
        state = np.zeros((np.intp(labels[row].max()) + 1, 4))
        for rank in range(len(order)):
            i = np.uintp(order[rank])  # Unsigned indices need no check for wrapping around.
            k = np.uintp(labels[row, i])
            last, behind, linear, square = state[k, 0], state[k, 1], state[k, 2], state[k, 3]
            gap = abs(x[i] - last)
            square += gap * (2 * linear + behind * gap)
            linear += behind * gap
            out[row, i] += linear if power == 1 else square
            state[k, 0], state[k, 1] = x[i], behind + mass[i]
            state[k, 2], state[k, 3] = linear, square
