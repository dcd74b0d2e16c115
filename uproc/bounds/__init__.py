"""Bounds on the risk and the excess risk of the minimiser."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Seed, as_count, as_probability, check_choice
from uproc._results import Fit, MetricLike, Printable
from uproc.bounds.bootstrap import Bootstrap
from uproc.bounds.closed_form import Bernstein, Paper, Rademacher
from uproc.bounds.method import Method, diameter_range
from uproc.families.base import Family, as_family
from uproc.rules import as_problem

_KINDS: list[type[Method]] = [Paper, Rademacher, Bernstein, Bootstrap]
METHODS = {kind.name: kind for kind in _KINDS}
MAX_DRAWS = 10**6


@dataclass(frozen=True, repr=False, eq=False)
class Bound(Printable):
    """Two bounds, each of which holds with probability 1 − δ on its own.

    Attributes
    ----------
    fit : Fit
        The minimiser P̂.
    excess : float
        The bound on W(P̂) − inf W, over the family.
    risk : float
        The bound on W(P̂).
    guarantee : {"finite-sample", "asymptotic", "estimate"}
        Whether they hold at every n, as n grows, or are only estimates of bounds.
    reasons : tuple of str
        Why they are only estimates; empty otherwise.
    terms : dict
        The parts that add up to `excess`.
    """

    fit: Fit
    excess: float
    risk: float
    guarantee: str
    reasons: tuple[str, ...]
    terms: dict[str, float]


def excess_risk_bound(
    X: ArrayLike,
    family: Family,
    *,
    method: str = "rademacher",
    delta: float = 0.05,
    diameter: float | None = None,
    draws: int | None = None,
    metric: MetricLike | None = None,
    rng: Seed = None,
) -> Bound:
    """Minimise the scatter over a family, and bound the risk and the excess risk of the result.

    Parameters
    ----------
    X : array_like of shape (n,) or (n, d)
        Independent draws in random order, or their matrix if `metric` is ``"precomputed"``.
    family : Family
        Fixed before the sample was seen.
    method : {"rademacher", "paper", "bernstein", "bootstrap"}, default "rademacher"
        The last two need `Candidates`, and are far tighter. ``"bootstrap"`` holds only as n grows.
    delta : float, default 0.05
        The probability with which each bound may fail.
    diameter : float, optional
        A bound B on D over the whole space. Without it the largest dissimilarity in the sample
        stands in, and the result is an estimate. ``"bootstrap"`` needs none.
    draws : int, optional
        Draws of the signs (200), or of the bootstrap (1,000, and more for δ below 0.005).
    metric : str or callable, default "euclidean"
        The dissimilarity D.
    rng : seed or numpy.random.Generator, optional
        For the draws and for local searches.

    Returns
    -------
    Bound
        Read its `guarantee` before you quote it.

    References
    ----------
    S. Clémençon, "On U-processes and clustering performance", NIPS 2011, gives ``"paper"``.
    The manual derives the other three.

    Examples
    --------
    >>> import numpy as np, uproc
    >>> from uproc.families import Intervals
    >>> X = np.random.default_rng(0).random(10_000)
    >>> grid = Intervals(2).on_grid(np.arange(1, 200) / 200)
    >>> bound = uproc.excess_risk_bound(X, grid, method="bernstein", diameter=1)
    >>> round(bound.excess, 3), bound.guarantee
    (0.012, 'finite-sample')
    """
    check_choice(method, "method", METHODS)
    kind, family, delta = METHODS[method], as_family(family), as_probability(delta, "delta")
    draws = as_draws(draws)
    problem = as_problem(X, family, metric)
    kind.check(problem)
    value_range = diameter_range(problem.sample, diameter, needed=kind.needs_range)
    bounder = kind(problem, value_range, delta, draws, np.random.default_rng(rng))
    terms, risk = bounder.excess(), bounder.fit.scatter + bounder.margin()
    reasons = tuple(bounder.reasons)
    guarantee = "estimate" if reasons else kind.guarantee
    return Bound(bounder.fit, sum(terms.values()), risk, guarantee, reasons, terms)


def as_draws(draws: int | None) -> int | None:
    """Check `draws`, where None stands for the method's own default."""
    return None if draws is None else as_count(draws, "draws", most=MAX_DRAWS)
