"""The family `AllPartitions`, and its searches."""

from uproc.families.all_partitions.family import AllPartitions

__all__ = ["AllPartitions"]
