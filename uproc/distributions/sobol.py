"""Scrambled Sobol' points, carried to a distribution by its quantiles."""

from collections.abc import Callable

import numpy as np

from uproc._checks import Floats


def sobol_nodes(
    count: int, dimension: int, from_cube: Callable[[Floats], Floats], rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """`count` points of one scramble, mapped from the unit cube, and their equal masses."""
    from scipy.stats import qmc

    cube = qmc.Sobol(dimension, bits=30, rng=rng).random_base2((count - 1).bit_length())[:count]
    # The middle of each step, as a coordinate of exactly 0 has an infinite quantile.
    return from_cube(cube + 2.0**-31), np.full(count, 1 / count)
