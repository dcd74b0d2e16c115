"""The nodes of the quadrature, and a check that they can give a mean."""

import hashlib
import warnings
from typing import NamedTuple

import numpy as np

from uproc._checks import Floats, first_caller_outside

#: Two standard errors from this many cover a normal error 91% of the time.
SCRAMBLES = 8


class Nodes(NamedTuple):
    """The points of each scramble in turn, and their masses, which sum to 1 over them all."""

    points: Floats
    masses: Floats

    def digest(self) -> bytes:
        """Equal for equal nodes."""
        return hashlib.sha256(self.points.tobytes() + self.masses.tobytes()).digest()


def check_tail(values: Floats, name: str) -> None:
    """Refuse values whose mean looks infinite, and warn if their variance does.

    In a tail of index a, the value grows 4^(1/a)-fold each time its rank from the top falls by
    four. Growth at three such steps in a row tells a heavy tail from one far cluster.
    """
    ranks = np.array([16, 64, 256, 1024]) // (1 if len(values) >= 2**14 else 2)
    if len(values) < 2**12:
        return
    top = -np.partition(-np.abs(values), ranks)[ranks]
    if top[-1] == 0 or (top[:-1] < 1.5 * top[1:]).any():
        return
    index = np.log(64) / np.log(top[0] / top[-1])
    if index < 1.25:
        raise ValueError(
            f"the risk is infinite, or too heavy-tailed for a quadrature: {name} has a tail of "
            f"index about {index:.1f}, and a mean needs more than 1. Truncate the distribution, "
            "or bound the loss"
        )
    if index < 2:
        warnings.warn(
            f"{name} has a heavy tail and may have no variance: the quadrature converges slowly, "
            "and its standard errors are too small",
            stacklevel=first_caller_outside(),
        )
