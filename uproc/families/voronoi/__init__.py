"""The family `Voronoi`, and its searches."""

from uproc.families.voronoi.family import Voronoi

__all__ = ["Voronoi"]
