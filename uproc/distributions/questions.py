"""The path under which released pickles hold `Optimum`."""

from uproc.distributions.queries import Optimum

__all__ = ["Optimum"]
