"""Families of rules, each with a search for its best member.

`Centroids` and `Parametric` hold kernels, and the others partitions. A family with K cells also
holds the partitions with fewer.
"""

from uproc.core.family import Family
from uproc.core.objective import Objective
from uproc.families.all_partitions import AllPartitions
from uproc.families.candidates import Candidates
from uproc.families.centroids.distortion import Distortion
from uproc.families.centroids.family import Centroids
from uproc.families.half_spaces import HalfSpaces
from uproc.families.intervals import Intervals
from uproc.families.parametric import SGD, Parametric
from uproc.families.trees import Trees
from uproc.families.voronoi import Voronoi
from uproc.families.weighted import WeightedPairs

__all__ = [
    "SGD",
    "AllPartitions",
    "Candidates",
    "Centroids",
    "Distortion",
    "Family",
    "HalfSpaces",
    "Intervals",
    "Objective",
    "Parametric",
    "Trees",
    "Voronoi",
    "WeightedPairs",
]
