"""The set-ups that several claims share."""

import math
from fractions import Fraction
from functools import partial
from typing import Any, TypeAlias

import numpy as np

import uproc
from uproc.distributions import Atoms, Distribution, Numerical, Uniform
from uproc.families import Family, Intervals
from uproc.paper.lab import Lab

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


def rough_constant(curvature: float, jump_variance: float) -> float:
    """The constant of N^(−2/3), for an excess a·u² and a noise σ·B(u)/√N: a and σ²."""
    return float(CHERNOFF * jump_variance ** (2 / 3) / curvature ** (1 / 3))


def sizes(first: int = 7, last: int = 14) -> list[int]:
    """The powers of two from 2^first to 2^last."""
    return [2**k for k in range(first, last + 1)]


def fitted_excess(truth: Distribution, X: Any, family: Family = ONE_CUT, **options: Any) -> float:
    """The excess risk of the minimiser on X. The options are those of `minimize_scatter`."""
    return float(truth.excess_risk(uproc.minimize_scatter(X, family, **options), family))


def excess_and_control(
    truth: Numerical, family: Family, law: uproc.Law, rng: Rng, n: int
) -> Outputs:
    """The excess risk of the minimiser, and the law's control variate on the same sample."""
    X = truth.sample(n, rng=rng)
    return {"excess": fitted_excess(truth, X, family, rng=rng), "control": law.control(X)}


def predict_and_simulate(
    lab: Lab, distribution: Distribution, family: Family, reps: dict[int, int]
) -> tuple[uproc.Law, uproc.Results]:
    """The predicted law, and a study of `excess_and_control` with these replicates of each size."""
    truth = Numerical(distribution, points=2**14 if lab.quick else 2**16, rng=lab.seed)
    law = uproc.predict_law(truth, family, rng=lab.seed)
    trial, grid = partial(excess_and_control, truth, family, law), {"n": list(reps)}
    return law, lab.run(trial, grid, reps=lambda n: reps[n], quick=30, name="excess")


def three_atoms(n: int) -> Atoms:
    """Atoms whose two cuts differ in risk by O(1/√n), too little for n points to tell apart."""
    tilt = TILT / math.sqrt(n)
    return Atoms([-1, 0, 1], [1 / 3 - tilt, 1 / 3, 1 / 3 + tilt])
