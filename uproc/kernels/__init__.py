"""Kernels: the interface that every rule implements, and the user's own."""

from uproc.kernels.kernel import Kernel
from uproc.kernels.listed import Kernels

__all__ = ["Kernel", "Kernels"]
