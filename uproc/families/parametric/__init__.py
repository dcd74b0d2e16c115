"""Kernels with continuous parameters, and their solvers."""

from uproc.families.parametric.family import Parametric
from uproc.families.parametric.sgd import SGD

__all__ = ["SGD", "Parametric"]
