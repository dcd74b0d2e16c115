"""A confidence interval for the risk of a fixed rule, or for its difference from another's."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Seed, as_probability, check_choice
from uproc._migrations import public
from uproc._results import MetricLike, Printable
from uproc.arguments import OneRule, read_rules
from uproc.bounds.betting import Bets
from uproc.bounds.jackknife import Jackknife
from uproc.bounds.method import method_name
from uproc.bounds.ranges import value_range
from uproc.core.family import Family
from uproc.core.fit import Fit
from uproc.core.rule import Rule
from uproc.pairs.sample import Sample
from uproc.partitions.forms import as_partition

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GUARANTEES = {"jackknife": "asymptotic", "bootstrap": "asymptotic", "betting": "finite-sample"}
_ONE_RULE = (
    "risk_interval takes one fixed rule: for several, or for a family that is to be fitted on "
    "half of the rows, call compare(X, {name: rule, ...})"
)


@public("uproc")
@dataclass(frozen=True, repr=False, eq=False)
class Interval(Printable):
    """A risk, or a difference of two, with an interval that misses with δ/2 on each side.

    Attributes
    ----------
    value : float
        The U-statistic, or the difference of two.
    low, high : float
        The ends of the interval.
    guarantee : {"finite-sample", "asymptotic", "estimate"}
        Whether it holds at every n, as n grows, or is only an estimate of an interval.
    reasons : tuple of str
        Why it is only an estimate; empty otherwise.
    method : str
        ``"betting"``, or ``"jackknife"`` followed by the corrections that this sample needed:
        ``"+remainder"`` near degeneracy, and ``"+unseen"`` where few points carry the variance.

    Examples
    --------
    >>> import numpy as np, uproc
    >>> X = np.random.default_rng(0).random(1000)
    >>> interval = uproc.risk_interval(X, X > 0.5)
    >>> interval.low < 1 / 12 < interval.high, interval.guarantee, interval.method
    (True, 'asymptotic', 'jackknife')
    """

    value: float
    low: float
    high: float
    guarantee: str
    reasons: tuple[str, ...]
    method: str = "not recorded"

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the value and its interval, labelled by the guarantee.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.
        """
        import pandas as pd

        from uproc.report.charts import plot_intervals

        row = {"name": self.guarantee, "value": self.value, "low": self.low, "high": self.high}
        return plot_intervals(pd.DataFrame([row]).assign(group=""), "value and interval", ax)


def risk_interval(
    X: ArrayLike,
    rule: OneRule | ArrayLike,
    *,
    reference: OneRule | ArrayLike | None = None,
    method: str = "jackknife",
    delta: float = 0.05,
    diameter: float | None = None,
    metric: MetricLike | None = None,
    rng: Seed = None,
) -> Interval:
    """A confidence interval for the risk of a rule, or for its difference from another rule's.

    Parameters
    ----------
    X : array_like of shape (n,) or (n, d)
        Independent draws in any order, or their matrix if `metric` is ``"precomputed"``.
    rule : partition or Kernel
        One rule, in any form, that was fixed before `X` was seen. A `Fit` or a scikit-learn
        clusterer that was fitted to these same rows gives an estimate.
    reference : partition or Kernel, optional
        Another such rule. The interval is then for the risk of `rule` less that of `reference`.
    method : {"jackknife", "betting"}, default "jackknife"
        The first is a normal approximation, lengthened where the sample shows that it would
        cover too rarely. The second holds at every n, and needs `diameter`, or a kernel's `range`.
    delta : float, default 0.05
        The interval may miss with probability δ/2 on each side.
    diameter, metric
        As in `excess_risk_bound`.
    rng : seed or numpy.random.Generator, optional
        For the random split of ``"betting"``.

    Returns
    -------
    Interval
        Read its `guarantee` before you quote it.

    Warns
    -----
    UserWarning
        With ``"jackknife"``, if a few points carry most of the variance of a risk, and no
        `diameter` or `range` says how far out an unseen point can lie.

    See Also
    --------
    compare : Several rules, with gaps that allow for picking the best.

    Examples
    --------
    A cut of the uniform at 0.3 has a risk 0.04 above that of the cut at 0.5:

    >>> import numpy as np, uproc
    >>> from uproc.partitions import Cuts
    >>> X, options = np.random.default_rng(0).random(2000), {"method": "betting", "diameter": 1}
    >>> gap = uproc.risk_interval(X, Cuts([0.3]), reference=Cuts([0.5]), rng=1, **options)
    >>> 0 < gap.low < 0.04 < gap.high, gap.guarantee
    (True, 'finite-sample')
    """
    check_choice(method, "method", ["jackknife", "betting"])
    delta = as_probability(delta, "delta")
    rules = [rule] if reference is None else [rule, reference]
    if any(isinstance(each, Family) for each in rules):
        raise TypeError(_ONE_RULE)
    _, kernels, many = read_rules(X, rule if reference is None else rules, metric)
    if many and reference is None:
        raise TypeError(_ONE_RULE)
    limits = value_range(kernels, kernels.range, diameter, needed=method == "betting")
    used = method
    if method == "jackknife":
        jackknife, critical = Jackknife(kernels, limits), -NormalDist().inv_cdf(delta / 2)
        jackknife.warn_of_heavy_tails(range(len(rules)))
        means = jackknife.means
        value = low = high = means[0] if reference is None else means[0] - means[1]
        if not same_rule(rule, reference):
            margins = jackknife.margins(critical, np.array([0]), None if reference is None else 1)
            low, high = value - margins.below[0], value + margins.above[0]
            used = method_name(method, margins.corrections)
    else:
        means = kernels.means()
        bets = Bets(kernels, limits.low, limits.high, np.random.default_rng(rng))
        if reference is None:
            value, low, high = means[0], bets.lower(0, delta / 2), bets.upper(0, delta / 2)
        else:
            value = means[0] - means[1]
            low, high = -bets.gap(1, 0, delta / 2), bets.gap(0, 1, delta / 2)
    reasons = (*limits.reasons, *fitted_reasons(rules, kernels.sample))
    ends = float(min(low, value)), float(max(high, value))
    guarantee = "estimate" if reasons else GUARANTEES[method]
    return Interval(float(value), *ends, guarantee, reasons, used)


def same_rule(first: object, second: object) -> bool:
    """Whether two rules are known to agree on all points, and not only on the sample."""
    first, second = (rule.rule if isinstance(rule, Fit) else rule for rule in (first, second))
    return (
        first == second if isinstance(first, Rule) and isinstance(second, Rule) else first is second
    )


def fitted_reasons(rules: Sequence[object], sample: Sample) -> list[str]:
    """Why a result is only an estimate, if a rule was evidently fitted to this sample."""

    def fitted_here(rule: Any) -> bool:
        if isinstance(rule, Fit):
            return rule._digest == sample.digest
        model = rule.steps[-1][1] if hasattr(rule, "steps") else rule
        own = getattr(model, "labels_", ())
        if len(own) != len(sample):
            return False
        return np.array_equal(own, as_partition(rule).label_sample(sample))

    reason = "a rule was fitted to these same rows, which flatter it: measure it on other rows"
    return [reason] if any(map(fitted_here, rules)) else []
