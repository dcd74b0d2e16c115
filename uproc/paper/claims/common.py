"""The set-ups that several claims share."""

import math
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np

import uproc
from uproc.distributions import Atoms, Distribution, Uniform
from uproc.families import Family, Intervals

Rng: TypeAlias = np.random.Generator
Outputs: TypeAlias = dict[str, float | bool | np.ndarray]

UNIFORM = Uniform()
ONE_CUT = Intervals(2)
CUTS = np.arange(1, 200) / 200
GRID = ONE_CUT.on_grid(CUTS)
SLOW, FAST, CUBE_ROOT = Fraction(-1, 2), Fraction(-1), Fraction(-2, 3)
TILT = 0.3
# The variance of Chernoff's distribution (Groeneboom and Wellner, 2001).
CHERNOFF = 0.26355964


class TwoTerms(NamedTuple):
    """The law E excess ≈ smooth / n + rough · n^exponent."""

    smooth: float
    rough: float
    exponent: float

    def __call__(self, n: Any) -> Any:
        """Its value at these sizes."""
        return self.smooth / n + self.rough * n**self.exponent


def rough_constant(curvature: float, jump_variance: float) -> float:
    """The constant of N^(−2/3), for an excess a·u² and a noise σ·B(u)/√N: a and σ²."""
    return float(CHERNOFF * jump_variance ** (2 / 3) / curvature ** (1 / 3))


def sizes(first: int = 7, last: int = 14) -> list[int]:
    """The powers of two from 2^first to 2^last."""
    return [2**k for k in range(first, last + 1)]


def fitted_excess(truth: Distribution, X: Any, family: Family = ONE_CUT, **options: Any) -> float:
    """The excess risk of the minimiser on X. The options are those of `minimize_scatter`."""
    return float(truth.excess_risk(uproc.minimize_scatter(X, family, **options), family))


def three_atoms(n: int) -> Atoms:
    """Atoms whose two cuts differ in risk by O(1/√n), too little for n points to tell apart."""
    tilt = TILT / math.sqrt(n)
    return Atoms([-1, 0, 1], [1 / 3 - tilt, 1 / 3, 1 / 3 + tilt])
