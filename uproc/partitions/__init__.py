"""Rules that label any point: ``P(X)`` gives integers from 0, and ``P.n_cells`` counts cells."""

from uproc.partitions.base import Partition
from uproc.partitions.extension import Extension
from uproc.partitions.geometric import Cuts, HalfSpace, Tree
from uproc.partitions.nearest import Nearest

__all__ = ["Cuts", "Extension", "HalfSpace", "Nearest", "Partition", "Tree"]
