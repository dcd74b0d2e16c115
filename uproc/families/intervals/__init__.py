"""The family `Intervals`, and its searches."""

from uproc.families.intervals.family import Intervals

__all__ = ["Intervals"]
