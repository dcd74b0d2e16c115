"""Learning-rate experiments for clustering, ranking and other pairwise risks.

The public names are those in ``__all__`` here and in `uproc.partitions`, `uproc.families`,
`uproc.distributions`, `uproc.ranking` and `uproc.estimators`. Every other module is private.
"""

import lazy_loader

from uproc import _migrations  # noqa: F401  Old pickles need its import hook.
from uproc._version import __version__  # noqa: F401

# Each name loads on first use, so that a worker pays only for what its trial needs.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = sorted({*_names} - {"distributions", "estimators", "families", "partitions", "ranking"})
