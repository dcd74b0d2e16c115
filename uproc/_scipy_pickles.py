"""Copying SciPy's ``Normal`` without losing its parameters.

Its ``__new__`` gives a standard normal when it has no arguments, which is how `pickle` and `copy`
call it. So a copy of ``Normal(mu=5)`` has mean 0, in silence (seen in SciPy 1.17).
"""

import copyreg
import sys
from typing import Any


def mend_scipy_pickles() -> None:
    """Have this process copy and pickle that class by its state, if SciPy's stats are loaded."""
    if normal := getattr(sys.modules.get("scipy.stats"), "Normal", None):
        copyreg.pickle(normal, _by_state)


def _by_state(law: object) -> Any:
    return object.__new__, (type(law),), vars(law)
