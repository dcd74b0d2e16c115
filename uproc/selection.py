"""The choice of the number and the geometry of cells, by penalties."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Seed, as_number, as_probability, check_choice
from uproc._migrations import Stored, public
from uproc._results import MetricLike, Printable
from uproc.arguments import as_family, problem_on, read_shared_sample
from uproc.bounds.bound import METHODS, as_draws
from uproc.bounds.method import count_cells, family_name, lacks_n_cells, method_name
from uproc.core.family import Family
from uproc.core.fit import Fit

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

AnyFamily = TypeVar("AnyFamily", bound=Family)


class _Row(NamedTuple):
    family: str
    cells: int
    scatter: float
    penalty: float
    criterion: float


@public("uproc")
@dataclass(frozen=True, repr=False, eq=False)
class Selection(Printable, Stored, Generic[AnyFamily]):
    """The family with the least scatter plus penalty.

    Attributes
    ----------
    index : int
        The winner's place in the list.
    family : family
        The winner.
    fit : Fit
        Its minimiser.
    guarantee : {"finite-sample", "asymptotic", "estimate"}
        In what sense the winning criterion bounds the winner's risk with probability 1 − δ.
    reasons : tuple of str
        Why it is only an estimate; empty otherwise.
    method : str
        The `penalty`, followed by what this sample needed, as in `Bound`; or ``"function"``.

    Examples
    --------
    >>> import uproc
    >>> from uproc.families import Intervals
    >>> families = [Intervals(1), Intervals(2), Intervals(3)]
    >>> chosen = uproc.select_model([0, 0, 3, 3], families, penalty=lambda each: each.n_cells / 2)
    >>> chosen.family, chosen.table.criterion.tolist()
    (Intervals(n_cells=2), [2.5, 1.0, 1.5])
    """

    index: int
    family: AnyFamily
    fit: Fit
    guarantee: str
    reasons: tuple[str, ...]
    _rows: tuple[tuple[object, ...], ...] = field(repr=False)
    # The Monte Carlo error of the winner's complexity, or 0 if its penalty has none.
    _complexity_stderr: float = field(default=0.0, repr=False)
    method: str = "not recorded"

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each family, as listed: its name, cells, scatter, penalty and criterion."""
        import pandas as pd

        return pd.DataFrame(list(self._rows), columns=_Row._fields)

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
    families: Iterable[AnyFamily],
    *,
    penalty: str | Callable[[AnyFamily], float] = "rademacher",
    delta: float = 0.05,
    diameter: float | None = None,
    draws: int | None = None,
    metric: MetricLike | None = None,
    rng: Seed = None,
) -> Selection[AnyFamily]:
    """Choose the family whose minimiser has the least scatter plus penalty.

    The risk falls whenever a cell is split, so this picks the finest partition that the sample can
    support. It does not estimate a true number of clusters.

    Parameters
    ----------
    X, delta, diameter, draws, metric, rng
        As in `excess_risk_bound`.
    families : iterable of families, all of partitions or all of kernels
        They may differ in the number of cells, in geometry, or both. Ties go to fewer cells, then
        to the first listed; nothing else depends on their order.
    penalty : str or callable, default "rademacher"
        A `method` of `excess_risk_bound`, or your own function from a family to a number.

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
    families with K cells. These levels sum to less than δ. A family without `n_cells` counts as
    one cell. For kernels, `scatter` in the table is the least U-statistic.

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
    sample = read_shared_sample(X, listed, metric, "families")
    problems = [problem_on(family, sample) for family in listed]
    cells = list(map(count_cells, problems))
    levels = [delta / (k * (k + 1) * cells.count(k)) for k in cells]
    if kind:
        for problem, level in zip(problems, levels, strict=True):
            kind.check(problem, level, draws)
    # Every family gets the same stream, so that none depends on its place in the list.
    seed = np.random.default_rng(rng).integers(2**63)

    fits, rows, errors, corrections = [], [], [], []
    reasons = [] if kind else ["the penalty is a function of your own"]
    for family, problem, k, level in zip(listed, problems, cells, levels, strict=True):
        stream, name = np.random.default_rng(seed), family_name(family)
        if callable(penalty):
            cost = as_number(penalty(family), f"the penalty of {name}")
            fit, error = problem.fit(stream), 0.0
        else:
            method = METHODS[penalty](problem, diameter, level, draws, stream)
            fit, cost, error = method.fit, method.penalty(), method.complexity_stderr
            reasons += method.reasons
            corrections.append(method.corrections)
            if lacks_n_cells(family) and len(listed) > 1:
                reasons.append("cells were counted on the sample: give Candidates their n_cells")
        fits.append(fit)
        errors.append(error)
        rows.append(_Row(name, k, fit.value, cost, fit.value + cost))

    index = _winner(rows)
    if cells[index] == max(cells) > min(cells):
        warnings.warn(
            f"the winner has the most cells on offer, {cells[index]}: a family with more may win",
            stacklevel=2,
        )
    return Selection(
        index,
        listed[index],
        fits[index],
        kind.guarantee if kind and not reasons else "estimate",
        tuple(dict.fromkeys(reasons)),
        tuple(map(tuple, rows)),
        errors[index],
        method_name(kind.name if kind else "function", *corrections),
    )


def _as_families(families: Iterable[AnyFamily]) -> list[AnyFamily]:
    if isinstance(families, Family) or not isinstance(families, Iterable):
        raise TypeError("families must be a list of families: put a single one in brackets")
    listed = list(families)
    for index, family in enumerate(listed):
        as_family(family, f"families[{index}]")
    if not listed:
        raise ValueError("families is empty: give at least one")
    return listed


def _winner(rows: list[_Row]) -> int:
    """The row with the least criterion. A tie goes to fewer cells, and then to the first."""
    least = min(row.criterion for row in rows)
    tied = [index for index, row in enumerate(rows) if row.criterion <= least + 1e-12 * abs(least)]
    return min(tied, key=lambda index: rows[index].cells)
