"""Families of partitions, each with its search; and `Centroids` and `Parametric`, of kernels.

A family with K cells holds the partitions with at most K.
"""

from uproc.core.family import Family
from uproc.core.objective import Objective
from uproc.families.all_partitions import AllPartitions
from uproc.families.candidates import Candidates
from uproc.families.centroids.distortion import Distortion
from uproc.families.centroids.family import Centroids
from uproc.families.half_spaces import HalfSpaces
from uproc.families.intervals import Intervals
from uproc.families.parametric.family import Parametric
from uproc.families.parametric.sgd import SGD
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
