"""Bounds on the risk and the excess risk of the minimiser."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Seed, as_count, as_probability, check_choice
from uproc._migrations import public
from uproc._results import MetricLike, Printable
from uproc.arguments import as_family, read_problem
from uproc.bounds.betting import Betting
from uproc.bounds.bootstrap import Bootstrap
from uproc.bounds.closed_form import Bernstein, Paper, Rademacher
from uproc.bounds.method import Method, method_name
from uproc.core.family import Family
from uproc.core.fit import Fit

METHODS: dict[str, type[Method]] = {
    kind.name: kind for kind in (Paper, Rademacher, Bernstein, Bootstrap, Betting)
}
MAX_DRAWS = 10**6


@public("uproc")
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
    method : str
        The `method`, followed by what this sample needed: ``"+shuffled"`` if its rows were
        evidently in some order, or the corrections that `Interval` lists.

    Examples
    --------
    >>> import numpy as np, uproc
    >>> from uproc.families import Intervals
    >>> bound = uproc.excess_risk_bound(np.random.default_rng(0).random(1000), Intervals(2), rng=1)
    >>> bound.guarantee, bound.reasons
    ('estimate', ("no diameter was given, so the sample's largest dissimilarity stands in",))
    """

    fit: Fit
    excess: float
    risk: float
    guarantee: str
    reasons: tuple[str, ...]
    terms: dict[str, float]
    method: str = "not recorded"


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
    """Minimise the U-statistic over a family, and bound the risk and excess risk of the result.

    Parameters
    ----------
    X : array_like of shape (n,) or (n, d)
        Independent draws, or their matrix if `metric` is ``"precomputed"``.
    family : family of partitions or of kernels
        Fixed before the sample was seen.
    method : {"rademacher", "paper", "betting", "bernstein", "bootstrap"}, default "rademacher"
        The last three need a finite list, `Candidates` or `Kernels`, and are far tighter.
        ``"betting"`` is the tightest that holds at every n; ``"bootstrap"`` holds only as n grows.
        ``"paper"`` is for partitions alone.
    delta : float, default 0.05
        The probability with which each bound may fail.
    diameter : float, optional
        A bound B on D over the whole space. Without it the largest dissimilarity in the sample
        stands in, and the result is an estimate. ``"bootstrap"`` needs none. A kernel that uses no
        metric declares its `range` instead.
    draws : int, optional
        How often the random signs are drawn (by default 200), or the bootstrap (by default 1,000,
        and more for δ below 0.005).
    metric : str or callable, optional
        The dissimilarity D. The default is the family's own, which for partitions is Euclidean.
    rng : seed or numpy.random.Generator, optional
        For the draws, the split of ``"betting"``, local searches, and any shuffle.

    Returns
    -------
    Bound
        Read its `guarantee` before you quote it.

    Warns
    -----
    UserWarning
        With ``"bootstrap"``, if a few points carry most of the variance of the minimiser's risk,
        and no `diameter` or `range` bounds it.

    See Also
    --------
    certify : A bound on the excess over all partitions, which needs no exact search.
    risk_interval, compare : Two-sided intervals, for rules that are already fitted.

    References
    ----------
    S. Clémençon, "On U-processes and clustering performance", NIPS 2011, gives ``"paper"``.
    The manual derives the others.

    Examples
    --------
    >>> import numpy as np, uproc
    >>> from uproc.families import Intervals
    >>> X = np.random.default_rng(0).random(1000)
    >>> grid = Intervals(2).on_grid(np.arange(1, 200) / 200)
    >>> bound = uproc.excess_risk_bound(X, grid, method="betting", diameter=1, rng=1)
    >>> round(bound.excess, 3), bound.guarantee
    (0.018, 'finite-sample')
    """
    check_choice(method, "method", METHODS)
    kind, family, delta = METHODS[method], as_family(family), as_probability(delta, "delta")
    draws = as_draws(draws)
    problem = read_problem(X, family, metric)
    kind.check(problem, delta, draws)
    bounder = kind(problem, diameter, delta, draws, np.random.default_rng(rng))
    terms, risk = bounder.excess(), bounder.fit.value + bounder.margin()
    reasons = tuple(bounder.reasons)
    guarantee = "estimate" if reasons else kind.guarantee
    used = method_name(method, bounder.corrections)
    return Bound(bounder.fit, sum(terms.values()), risk, guarantee, reasons, terms, used)


def as_draws(draws: int | None) -> int | None:
    """Check `draws`, where None stands for the method's own default."""
    return None if draws is None else as_count(draws, "draws", most=MAX_DRAWS)
