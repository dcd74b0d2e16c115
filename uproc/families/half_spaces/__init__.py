"""The family `HalfSpaces`, and its searches."""

from uproc.families.half_spaces.family import HalfSpaces

__all__ = ["HalfSpaces"]
