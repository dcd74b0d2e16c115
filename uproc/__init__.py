"""Learning-rate experiments for clustering, ranking and other pairwise risks.

The public names are those in ``__all__`` here and in `uproc.partitions`, `uproc.families`,
`uproc.distributions`, `uproc.ranking` and `uproc.estimators`. Every other module is private.
"""

import lazy_loader

from uproc import _migrations  # noqa: F401  Old pickles need its import hook.

__version__ = "0.2.0"

# Each name loads on first use, so that a worker pays only for what its trial needs.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
_MODULES = ["distributions", "estimators", "families", "partitions", "ranking"]
__all__ = [name for name in _names if name not in _MODULES]
