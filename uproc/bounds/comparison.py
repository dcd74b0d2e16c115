"""Several rules ranked on one sample, with gaps that allow for the sample's choice of the best."""

import html
import warnings
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Ints, Seed, as_probability, check_choice
from uproc._migrations import public
from uproc._results import MetricLike
from uproc.arguments import as_family, as_rules, problem_on, read_rules, read_shared_sample
from uproc.bounds.betting import Bets
from uproc.bounds.bootstrap import Multipliers, checked_draws
from uproc.bounds.held_out import is_unfitted, kernels_on_rows, labels_from_part, problem_on_rows
from uproc.bounds.interval import GUARANTEES, fitted_reasons, same_rule
from uproc.bounds.jackknife import Jackknife
from uproc.bounds.method import cells_of, method_name
from uproc.bounds.ranges import value_range
from uproc.core.family import Family
from uproc.core.kernel_class import KernelClass, first_least
from uproc.pairs.sample import as_sample

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@public("uproc")
@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """Rules ranked by their U-statistics on one sample.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each rule, least `value` first. `low` and `high` are that rule's own interval, as
        `risk_interval` gives it. `gap` is its difference from the first row. The intervals from
        `gap_low` to `gap_high` hold together, and `could_be_best` says that one reaches down to 0.
    guarantee : {"finite-sample", "asymptotic", "estimate"}
        Whether the intervals hold at every n, as n grows, or are only estimates.
    reasons : tuple of str
        Why they are only estimates; empty otherwise.
    method : str
        ``"betting"``, or ``"bootstrap"`` followed by the corrections that any of the intervals
        needed, as in `Interval`.

    Examples
    --------
    >>> import numpy as np, uproc
    >>> X = np.random.default_rng(0).random(500)
    >>> uproc.compare(X, {"low": X > 0.2, "middle": X > 0.5}, rng=1).table.name.tolist()
    ['middle', 'low']
    """

    table: "pd.DataFrame"
    guarantee: str
    reasons: tuple[str, ...]
    method: str = "not recorded"

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each rule's gap from the first, with the intervals that hold together.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.
        """
        from uproc.report.charts import plot_intervals

        table = self.table
        groups = np.where(table["could_be_best"], "could be best", "worse than the first")
        gaps = table.assign(value=table["gap"], low=table["gap_low"], high=table["gap_high"])
        return plot_intervals(gaps.assign(group=groups), "risk above the first rule's", ax, line=0)

    def __repr__(self) -> str:
        return f"{self._caption}\n{self.table.to_string(index=False, float_format='%.4g')}"

    def _repr_html_(self) -> str:
        table = self.table.to_html(index=False, float_format="{:.4g}".format)
        return f"<p>{html.escape(self._caption)}</p>{table}"

    @property
    def _caption(self) -> str:
        return f"Comparison ({'; '.join([self.method, self.guarantee, *self.reasons])})"


def compare(
    X: ArrayLike,
    rules: Mapping[Any, Any],
    *,
    method: str = "bootstrap",
    delta: float = 0.05,
    diameter: float | None = None,
    metric: MetricLike | None = None,
    rng: Seed = None,
) -> Comparison:
    """Rank rules by their risk, and say which of them could be the best.

    Parameters
    ----------
    X : array_like of shape (n,) or (n, d)
        Independent draws in any order, or their matrix if `metric` is ``"precomputed"``.
    rules : dict
        Maps names to partitions in any form, labels included, or else to kernels. They must have
        been fixed before `X` was seen. If any is a family or an unfitted scikit-learn clusterer,
        those are fitted on a random half of the rows, and all are scored on the other half. A
        clusterer without ``predict`` gives a new row the label of the nearest row that it saw.
    method : {"bootstrap", "betting"}, default "bootstrap"
        The first holds as n grows. The second holds at every n, and needs `diameter`, or the
        kernels' `range`.
    delta : float, default 0.05
        The probability with which any of the gaps' intervals may miss.
    diameter, metric
        As in `excess_risk_bound`.
    rng : seed or numpy.random.Generator, optional
        For the halves, the fits and the bootstrap.

    Returns
    -------
    Comparison
        With `table` and ``plot()``. Read its `guarantee` before you quote it.

    Warns
    -----
    UserWarning
        If partitions differ in their numbers of cells, since more cells win by that alone; and
        with ``"bootstrap"``, if a few points carry most of the variance of a risk that no
        `diameter` or `range` bounds.

    Notes
    -----
    The sample chooses the first row, so every ordered pair of the M rules is bounded at once: by
    the maximum of their studentised bootstrap differences, or by betting at level δ/(M(M − 1)).
    Where rules are fitted here, the intervals are about those fits, not about their methods.

    Examples
    --------
    >>> import numpy as np, uproc
    >>> from uproc.families import Intervals
    >>> from uproc.partitions import Cuts
    >>> X = np.random.default_rng(0).random(1000)
    >>> rules = {"fitted": Intervals(2), "middle": Cuts([0.5]), "low": Cuts([0.3])}
    >>> table = uproc.compare(X, rules, rng=1).table
    >>> sorted(table.name[table.could_be_best])
    ['fitted', 'middle']
    """
    import pandas as pd

    check_choice(method, "method", ["bootstrap", "betting"])
    delta, generator = as_probability(delta, "delta"), np.random.default_rng(rng)
    names, listed = _read_names(rules)
    kernels, reasons = _scored_kernels(X, names, listed, metric, generator)
    limits = value_range(kernels, kernels.range, diameter, needed=method == "betting")
    if method == "bootstrap":
        draws = checked_draws(kernels, delta, None)
        drawn = Multipliers(Jackknife(kernels, limits), delta, draws, generator)
        reasons += drawn.reasons
        value, (ends, used) = drawn.means, _by_bootstrap(drawn, listed)
    else:
        value, used = kernels.means(), method
        ends = _by_betting(value, Bets(kernels, limits.low, limits.high, generator), delta)

    low, high, gap_low, gap_high = ends
    gap = np.maximum(value - value[first_least(value)], 0)
    table = pd.DataFrame(
        {
            "name": names,
            "value": value,
            "low": np.minimum(low, value),
            "high": np.maximum(high, value),
            "gap": gap,
            "gap_low": np.minimum(gap_low, gap),
            "gap_high": np.maximum(gap_high, gap),
            "could_be_best": np.minimum(gap_low, gap) <= 0,
        }
    ).sort_values("gap", kind="stable", ignore_index=True)
    reasons = [*limits.reasons, *reasons]
    guarantee = "estimate" if reasons else GUARANTEES[method]
    return Comparison(table, guarantee, tuple(reasons), used)


def _by_bootstrap(drawn: Multipliers, rules: list[Any]) -> tuple[Floats, str]:
    """The rows low, high, gap_low and gap_high, with a column for each rule; and the method."""
    jackknife, means = drawn.jackknife, drawn.jackknife.means
    members, best = np.arange(len(means)), first_least(means)
    jackknife.warn_of_heavy_tails(members)
    normal = -NormalDist().inv_cdf(drawn.delta / 2)
    own = jackknife.margins(normal, members)
    gap_low, gap_high = means - means[best], means - means[best]
    others = np.flatnonzero([not same_rule(rule, rules[best]) for rule in rules])
    if len(others):
        largest = np.max([rows.max(axis=0) for rows in drawn.largest_ratios()], axis=0)
        # If no two projections differ, the bootstrap draws only zeros.
        gaps = jackknife.margins(drawn.quantile(largest) or normal, others, best)
        own.corrections.update(gaps.corrections)
        gap_low[others] -= gaps.below
        gap_high[others] += gaps.above
    ends = np.array([means - own.below, means + own.above, gap_low, gap_high])
    return ends, method_name("bootstrap", own.corrections)


def _by_betting(means: Floats, bets: Bets, delta: float) -> Floats:
    """The rows low, high, gap_low and gap_high, with a column for each rule."""
    count, best = len(means), first_least(means)
    ends, level = np.zeros((4, count)), delta / max(count * (count - 1), 1)
    for rule in range(count):
        ends[:2, rule] = bets.lower(rule, delta / 2), bets.upper(rule, delta / 2)
        if rule != best:
            ends[2:, rule] = -bets.gap(best, rule, level), bets.gap(rule, best, level)
    return ends


def _read_names(rules: Mapping[Any, Any]) -> tuple[list[Hashable], list[Any]]:
    if not hasattr(rules, "items"):
        raise TypeError(
            "rules must map names to rules, as in {'ours': fit, 'theirs': labels}, "
            f"not be a {type(rules).__name__}: try dict(enumerate(rules))"
        )
    if not (items := list(rules.items())):
        raise ValueError("rules is empty: give at least one")
    return [name for name, _ in items], [rule for _, rule in items]


def _scored_kernels(
    X: ArrayLike,
    names: list[Hashable],
    rules: list[Any],
    metric: MetricLike | None,
    rng: np.random.Generator,
) -> tuple[KernelClass, list[str]]:
    """The rules' kernels on the rows that score them, and why those give only an estimate."""
    fitted, held_out = rules, None
    if any(map(is_unfitted, rules)):
        fitted, held_out = _fit_on_half(X, rules, metric, rng)
    listed, kernels, _ = read_rules(X, fitted, metric)
    sample = kernels.sample
    cells = {
        name: cells_of(rule.partition, sample)
        for name, rule in zip(names, listed, strict=True)
        if rule.partition is not None
    }
    if len(set(cells.values())) > 1:
        fewest, *_, most = sorted(cells, key=cells.__getitem__)
        warnings.warn(
            f"these partitions have different numbers of cells, {cells[fewest]} in {fewest!r} and "
            f"{cells[most]} in {most!r}, and more cells lower the risk by that alone",
            stacklevel=3,
        )
    if held_out is not None:
        kernels = kernels_on_rows(listed, sample, held_out)
    return kernels, fitted_reasons(rules, sample)


def _fit_on_half(
    X: ArrayLike, rules: list[Any], metric: MetricLike | None, rng: np.random.Generator
) -> tuple[list[Any], Ints]:
    """The rules, with each unfitted one fitted on a random half; and the other half's rows."""
    subjects: list[Any] = [as_family(rule) for rule in rules if isinstance(rule, Family)]
    if fixed := [rule for rule in rules if not is_unfitted(rule)]:
        subjects.append(as_rules(fixed))
        if subjects[-1].metrics:  # The families then use the metric of the fits.
            metric = subjects[-1].metric(metric)
    sample = read_shared_sample(X, subjects, metric, "rules") if subjects else as_sample(X, metric)
    if len(sample) < 8:
        raise ValueError(f"fitting on half of the rows needs at least 8, but X has {len(sample)}")
    seen, held_out = np.split(rng.permutation(len(sample)), [len(sample) // 2])
    # Each gets the same stream, so that no fit depends on its place among the rules.
    seed = rng.integers(2**63)

    def fitted(model: Any) -> Any:
        stream = np.random.default_rng(seed)
        if isinstance(model, Family):
            return problem_on_rows(problem_on(model, sample), seen).fit(stream)
        return labels_from_part(sample, model, seen, stream)

    return [fitted(rule) if is_unfitted(rule) else rule for rule in rules], held_out
