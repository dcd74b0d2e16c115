"""Derivatives of a function of a vector, by central differences."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from uproc._checks import Floats


def first_differences(function: Callable[[Floats], Floats], at: Floats, step: float) -> Floats:
    """The derivative of an array in each coordinate, along a new last axis."""
    moves = step * np.eye(len(at))
    slopes = [function(at + move) - function(at - move) for move in moves]
    return np.stack(slopes, axis=-1) / (2 * step)


def second_differences(function: Callable[[Floats], Floats], at: Floats, step: float) -> Floats:
    """The Hessian of an array, along two new last axes."""
    moves, centre = step * np.eye(len(at)), np.asarray(function(at))

    def bend(move: Floats) -> Floats:
        return (function(at + move) + function(at - move) - 2 * centre) / step**2

    hessian = np.empty((*centre.shape, len(at), len(at)))
    for i, move in enumerate(moves):
        hessian[..., i, i] = bend(move)
    for i, j in combinations(range(len(at)), 2):
        mixed = bend(moves[i] + moves[j]) - hessian[..., i, i] - hessian[..., j, j]
        hessian[..., i, j] = hessian[..., j, i] = mixed / 2
    return hessian
