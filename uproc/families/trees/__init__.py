"""The family `Trees`, and its searches."""

from uproc.families.trees.family import Trees

__all__ = ["Trees"]
