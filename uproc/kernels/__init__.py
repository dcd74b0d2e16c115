"""Kernels: the interface that every rule implements, and the user's own."""

from uproc.kernels.listed import Kernels

__all__ = ["Kernels"]
