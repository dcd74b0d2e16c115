"""Which pairs, or tuples, of rows a sum runs over: all of them, or any form of ``pairs=``."""

import math
from collections.abc import Iterator
from typing import TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Ints, Seed, as_count, check_choice
from uproc._compile import jit

PairsLike: TypeAlias = str | int | ArrayLike
#: An array of rows for each argument of a kernel: ``(first, second)`` for pairs.
Tuples: TypeAlias = tuple[Ints, ...]
MAX_PAIRS = 10**8


@overload
def half_sample(n: int) -> tuple[Ints, Ints]: ...
@overload
def half_sample(n: int, degree: int) -> Tuples: ...
def half_sample(n: int, degree: int = 2) -> Tuples:
    """The tuples (i, i + m, …) for i < m = ⌊n/degree⌋, which share no point."""
    m = n // degree
    return tuple(np.arange(place * m, (place + 1) * m) for place in range(degree))


def as_pairs(pairs: PairsLike, n: int, rng: Seed, degree: int = 2) -> Tuples:
    """The rows of each pair or tuple, for a sample of `n` points."""
    if isinstance(pairs, str):
        check_choice(pairs, "pairs, as a word,", ["half"])
        return half_sample(n, degree)
    indices = np.asarray(pairs)
    if indices.ndim == 0:
        count = as_count(pairs, "pairs", most=MAX_PAIRS)
        return _random_tuples(n, degree, count, np.random.default_rng(rng))
    if indices.ndim != 2 or indices.shape[1] != degree or not len(indices):
        raise ValueError(f"pairs must have shape (N, {degree}) with N ≥ 1, not {indices.shape}")
    if indices.dtype.kind not in "iu":
        raise TypeError(f"pairs must hold row numbers, not values of type {indices.dtype}")
    wrong = ((indices < 0) | (indices >= n)).any(axis=1)
    for place in range(1, degree):
        wrong |= (indices[:, :place] == indices[:, place, None]).any(axis=1)
    if wrong.any():
        at, what = wrong.argmax(), "a pair is two" if degree == 2 else f"a tuple is {degree}"
        raise ValueError(
            f"pairs[{at}] is {indices[at].tolist()}: {what} different rows from 0 to {n - 1}"
        )
    return tuple(rows.astype(np.intp) for rows in indices.T)


def _random_tuples(n: int, degree: int, count: int, rng: np.random.Generator) -> Tuples:
    """Independent tuples of different rows: each row is drawn among those still free."""
    drawn: list[Ints] = []
    for place in range(degree):
        rows = rng.integers(n - place, size=count, dtype=np.intp)
        for taken in drawn if place < 2 else np.sort(drawn, axis=0):
            rows += rows >= taken
        drawn.append(rows)
    return tuple(drawn)


def all_tuples(n: int, degree: int, batch: int) -> Iterator[Tuples]:
    """Every set of `degree` different rows, in lexicographic order, `batch` at a time."""
    current = np.arange(degree)
    for left in range(math.comb(n, degree), 0, -batch):
        rows = np.empty((degree, min(batch, left)), np.intp)
        _next_combinations(current, n, rows)
        yield tuple(rows)


def all_draws(masses: Floats, degree: int, batch: int) -> Iterator[tuple[Tuples, Floats]]:
    """Every multiset of `degree` independent draws of a row, with its probability."""
    held = np.flatnonzero(masses)
    # Stars and bars: i ≤ j ≤ … are the different rows i < j + 1 < … of a longer list.
    for shifted in all_tuples(len(held) + degree - 1, degree, batch):
        tuples = tuple(held[rows - place] for place, rows in enumerate(shifted))
        chance, repeats = math.factorial(degree) * masses[tuples[0]], np.ones(1)
        for place in range(1, degree):
            repeats = np.where(tuples[place] == tuples[place - 1], repeats + 1, 1)
            chance *= masses[tuples[place]] / repeats
        yield tuples, chance


@jit
def _next_combinations(current: Ints, n: int, out: Ints) -> None:
    """Write the `current` combination to each column of `out` in turn, and advance it."""
    degree = len(current)
    for column in range(out.shape[1]):
        for place in range(degree):
            out[place, column] = current[place]
        place = degree - 1
        while place > 0 and current[place] == n - degree + place:
            place -= 1
        current[place] += 1
        for later in range(place + 1, degree):
            current[later] = current[later - 1] + 1
