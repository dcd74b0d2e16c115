"""The figure of each claim, drawn from its table alone.

The figure of the claim "a-b" is the function `a_b(figure, table)`, in any module of this package.
"""

from collections.abc import Callable
from importlib import import_module
from pkgutil import iter_modules

import pandas as pd
from matplotlib.figure import Figure


def drawing_of(claim: str) -> Callable[[Figure, pd.DataFrame], None]:
    """The function that draws a claim's figure."""
    name = claim.replace("-", "_")
    modules = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
    return next(vars(each)[name] for each in modules if name in vars(each))  # type: ignore[no-any-return]
