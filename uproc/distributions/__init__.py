"""Distributions that draw samples and know their own risks, projections and optima."""

from uproc.distributions.atoms import Atoms
from uproc.distributions.base import Distribution
from uproc.distributions.continuous import Continuous
from uproc.distributions.gaussian import Gaussian
from uproc.distributions.mixture import Mixture
from uproc.distributions.numerical import Numerical
from uproc.distributions.power import Power
from uproc.distributions.uniform import Uniform
from uproc.truth.solver import Optimum

__all__ = [
    "Atoms",
    "Continuous",
    "Distribution",
    "Gaussian",
    "Mixture",
    "Numerical",
    "Optimum",
    "Power",
    "Uniform",
]
