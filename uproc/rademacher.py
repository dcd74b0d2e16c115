"""Rademacher complexities on the half-sample pairs."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Seed, Signs, as_count, as_floats, check_choice
from uproc._migrations import public
from uproc._results import MetricLike, Printable
from uproc.arguments import as_family, read_problem
from uproc.core.family import Family
from uproc.core.problem import Problem

DEFAULT_DRAWS = 200
MAX_SIGNS = 2 * 10**9


@public("uproc")
@dataclass(frozen=True, repr=False, eq=False)
class Complexity(Printable):
    """A Rademacher complexity, averaged over draws of the signs.

    Attributes
    ----------
    value : float
        The mean of `values`.
    stderr : float
        Its standard error over the signs, with the sample held fixed; NaN for one draw.
    values : ndarray of shape (S,)
        The supremum for each draw.
    exact : bool
        Whether each is the true supremum. One found by local search may be too small.

    Examples
    --------
    >>> import uproc
    >>> from uproc.families import Intervals
    >>> uproc.rademacher_complexity([0, 5, 1, 8], Intervals(2), signs=[[1, 1], [1, -1]]).values
    array([2. , 1.5])
    """

    value: float
    stderr: float
    values: Floats
    exact: bool


def rademacher_complexity(
    X: ArrayLike,
    family: Family,
    *,
    over: str = "cells",
    draws: int = DEFAULT_DRAWS,
    signs: ArrayLike | None = None,
    metric: MetricLike | None = None,
    rng: Seed = None,
) -> Complexity:
    """How well a family can fit random signs on the m = ⌊n/2⌋ pairs (X_i, X_{i+m}).

    Parameters
    ----------
    X : array_like of shape (n,) or (n, d)
        The sample, or its square or condensed matrix if `metric` is ``"precomputed"``. The pairs
        follow the order of the rows, so shuffle a table that is sorted.
    family : family of partitions or of kernels
        Where the supremum is taken. A kernel counts as a partition of one cell. For a degree k, the
        pairs are the m = ⌊n/k⌋ tuples (X_i, X_{i+m}, X_{i+2m}, …).
    over : {"cells", "partitions"}, default "cells"
        ``"cells"`` gives the paper's A, the supremum of |Σ ε_i D_i 1{pair i lies in C}| / m over
        the cells C. ``"partitions"`` gives R, the supremum of Σ ε_i h_P(pair i) / m.
    draws : int, default 200
        How many times the signs are drawn.
    signs : array_like of shape (S, m), optional
        Your own ±1, in place of random draws.
    metric : str or callable, default "euclidean"
        The dissimilarity D.
    rng : seed or numpy.random.Generator, optional
        For the signs and for local searches.

    Returns
    -------
    Complexity
        The mean over the draws, with its error.

    References
    ----------
    S. Clémençon, "On U-processes and clustering performance", NIPS 2011.

    Examples
    --------
    >>> import uproc
    >>> from uproc.families import Intervals
    >>> uproc.rademacher_complexity([0, 5, 1, 8], Intervals(2), signs=[[1, 1], [1, -1]])
    Complexity(value=1.75, stderr=0.25, values=[2. , 1.5], exact=True)
    """
    check_choice(over, "over", ["cells", "partitions"])
    problem = read_problem(X, as_family(family), metric)
    generator = np.random.default_rng(rng)
    drawn = (
        draw_signs(problem.m, draws, generator) if signs is None else _as_signs(signs, problem.m)
    )
    return complexity_of(problem, over, drawn, generator)


def complexity_of(
    problem: Problem, over: str, signs: Signs, rng: np.random.Generator
) -> Complexity:
    """`rademacher_complexity`, on checked arguments."""
    suprema, exact = problem.suprema(signs, over, rng)
    values = suprema / problem.m
    stderr = values.std(ddof=1) / math.sqrt(len(values)) if len(values) > 1 else math.nan
    return Complexity(float(values.mean()), float(stderr), values, exact)


def draw_signs(m: int, draws: int, rng: np.random.Generator) -> Signs:
    """Independent fair signs, eight from each random byte."""
    count = m * as_count(draws, "draws")
    if count > MAX_SIGNS:
        raise ValueError(
            f"{draws:,} draws on {m:,} pairs make {count:,} signs, above the limit of "
            f"{MAX_SIGNS:,}: use fewer draws"
        )
    words = rng.integers(2**64, size=-(-count // 64), dtype=np.uint64)
    signs = np.unpackbits(words.view(np.uint8), count=count).view(np.int8)
    signs += signs
    signs -= 1
    return signs.reshape(m, -1)


def _as_signs(signs: ArrayLike, m: int) -> Signs:
    as_given = isinstance(signs, np.ndarray) and signs.dtype == np.int8 and not np.ma.isMA(signs)
    values: np.ndarray = np.atleast_2d(signs if as_given else as_floats(signs, "signs"))
    if values.ndim != 2 or values.shape[1] != m or not len(values):
        raise ValueError(
            f"signs must have shape (S, {m}), a column for each half-sample pair, "
            f"not {values.shape}"
        )
    if not _all_signs(values):
        draw, pair = np.argwhere(np.abs(values) != 1)[0]
        raise ValueError(
            f"signs must be +1 or -1, but signs[{draw}, {pair}] is {float(values[draw, pair])}"
        )
    return np.array(values.T, np.int8, order="C")


def _all_signs(values: np.ndarray) -> bool:
    if values.dtype != np.int8:
        return bool((np.abs(values) == 1).all())
    return bool(
        values.min() >= -1 and values.max() <= 1 and np.count_nonzero(values) == values.size
    )
