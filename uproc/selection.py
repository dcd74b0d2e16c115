"""The choice of the number and the geometry of cells, by penalties."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Seed, as_number, as_probability, check_choice
from uproc._results import Fit, MetricLike, Printable
from uproc.bounds import METHODS, as_draws
from uproc.bounds.method import count_cells, diameter_range, family_name, fit_reasons
from uproc.families.base import Family, as_family
from uproc.kernels.family import Problem, family_metric
from uproc.rules import as_problem

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

Penalty = str | Callable[[Family], float]


class _Row(NamedTuple):
    family: str
    cells: int
    scatter: float
    penalty: float
    criterion: float


@dataclass(frozen=True, repr=False, eq=False)
class Selection(Printable):
    """The family with the least scatter plus penalty.

    Attributes
    ----------
    index : int
        The winner's place in the list.
    family : Family
        The winner.
    fit : Fit
        Its minimiser.
    guarantee : {"finite-sample", "asymptotic", "estimate"}
        In what sense the winning criterion bounds the winner's risk with probability 1 − δ.
    reasons : tuple of str
        Why it is only an estimate; empty otherwise.
    """

    index: int
    family: Family
    fit: Fit
    guarantee: str
    reasons: tuple[str, ...]
    _rows: tuple[_Row, ...] = field(repr=False)

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each family, as listed: its name, cells, scatter, penalty and criterion."""
        import pandas as pd

        return pd.DataFrame(list(self._rows))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw scatter, penalty and criterion, with the winner ringed.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.
        """
        from uproc.report.selection import plot_selection

        return plot_selection(self.table, self.index, ax)


def select_model(
    X: ArrayLike,
    families: Iterable[Family],
    *,
    penalty: Penalty = "rademacher",
    delta: float = 0.05,
    diameter: float | None = None,
    draws: int | None = None,
    metric: MetricLike | None = None,
    rng: Seed = None,
) -> Selection:
    """Choose the family whose minimiser has the least scatter plus penalty.

    The risk falls whenever a cell is split, so this picks the finest partition that the sample can
    support. It does not estimate a true number of clusters.

    Parameters
    ----------
    X, delta, diameter, draws, metric, rng
        As in `excess_risk_bound`. The rows must be in random order: shuffle a sorted table.
    families : iterable of Family
        They may differ in the number of cells, in geometry, or both. Ties go to fewer cells, then
        to the first listed; nothing else depends on their order.
    penalty : {"rademacher", "paper", "bernstein", "bootstrap"} or callable, default "rademacher"
        A method of `excess_risk_bound`, or your own function from a family to a number.

    Returns
    -------
    Selection
        The winner, the table of all families, and the guarantee.

    Warns
    -----
    UserWarning
        If the families differ in their number of cells, and the winner has the most.

    Notes
    -----
    A family with K cells is bounded at the level δ / (K (K + 1) G), where G counts the listed
    families with K cells. These levels sum to less than δ.

    Examples
    --------
    >>> import numpy as np, uproc
    >>> from uproc.families import Intervals
    >>> rng = np.random.default_rng(0)
    >>> X = rng.choice([0, 0.45, 0.9], 1000) + rng.uniform(0, 0.1, 1000)
    >>> chosen = uproc.select_model(X, [Intervals(k) for k in range(1, 7)], diameter=1, rng=rng)
    >>> chosen.family, chosen.guarantee
    (Intervals(n_cells=3), 'finite-sample')
    """
    listed = _as_families(families)
    delta, draws = as_probability(delta, "delta"), as_draws(draws)
    if not callable(penalty):
        check_choice(penalty, "penalty, unless it is a function,", METHODS)
    kind = None if callable(penalty) else METHODS[penalty]
    metrics = [family_metric(family, metric) for family in listed]
    if any(each != metrics[0] for each in metrics):
        raise ValueError("these families hold fits of different metrics: say which with metric=")
    sample = as_problem(X, listed[0], metrics[0]).sample
    problems = [Problem(family, sample) for family in listed]
    for problem in problems if kind else []:
        METHODS[str(penalty)].check(problem)
    value_range = diameter_range(sample, diameter, needed=bool(kind and kind.needs_range))
    cells = list(map(count_cells, problems))
    with_as_many = Counter(cells)
    # Every family gets the same stream, so that none depends on its place in the list.
    seed = np.random.default_rng(rng).integers(2**63)

    fits, rows, reasons = [], [], list(value_range.reasons)
    for family, problem, k in zip(listed, problems, cells, strict=True):
        stream = np.random.default_rng(seed)
        if callable(penalty):
            cost = as_number(penalty(family), f"the penalty of {family_name(family)}")
            fit = problem.fit(stream)
            reasons += ["the penalty is a function of your own", *fit_reasons(family, fit)]
        else:
            level = delta / (k * (k + 1) * with_as_many[k])
            method = METHODS[penalty](problem, value_range, level, draws, stream)
            fit, cost = method.fit, method.penalty()
            reasons += method.reasons
            if family.n_cells is None and len(listed) > 1:
                reasons.append("cells were counted on the sample: give Candidates their n_cells")
        fits.append(fit)
        rows.append(_Row(family_name(family), k, fit.scatter, cost, fit.scatter + cost))

    index = _winner(rows)
    if cells[index] == max(cells) > min(cells):
        warnings.warn(
            f"the winner has the most cells on offer, {cells[index]}: a family with more may win",
            stacklevel=2,
        )
    guarantee = kind.guarantee if kind and not reasons else "estimate"
    distinct_reasons = tuple(dict.fromkeys(reasons))
    return Selection(index, listed[index], fits[index], guarantee, distinct_reasons, tuple(rows))


def _as_families(families: Iterable[Family]) -> list[Family]:
    if isinstance(families, Family) or not isinstance(families, Iterable):
        raise TypeError("families must be a list of families: put a single one in brackets")
    listed = [as_family(family, f"families[{index}]") for index, family in enumerate(families)]
    if not listed:
        raise ValueError("families is empty: give at least one")
    return listed


def _winner(rows: list[_Row]) -> int:
    least = min(row.criterion for row in rows)
    tied = [index for index, row in enumerate(rows) if row.criterion <= least + 1e-12 * abs(least)]
    return min(tied, key=lambda index: rows[index].cells)
