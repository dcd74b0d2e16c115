"""Measuring the variance condition, which decides how fast the minimiser learns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from uproc._checks import Floats, Seed
from uproc._migrations import public
from uproc._results import MetricLike
from uproc.arguments import as_family, degree_of
from uproc.distributions import Distribution, Numerical
from uproc.families import Family, Intervals
from uproc.laws.predict import projection_jumps
from uproc.minimize import minimize_risk
from uproc.truth.calls import projection_variance

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_FITS_A_SIZE, _FEWEST_RULES = 24, 8
_UPPER_EDGE = 0.9
# An excess counts if it is this many standard errors of the quadrature.
_WELL_ABOVE = 6


@public("uproc")
@dataclass(frozen=True, repr=False, eq=False)
class VarianceCondition:
    """An estimate of the condition ζ₁(h − h*) ≤ constant · excess^alpha, near the optimum h*.

    Attributes
    ----------
    alpha : float
        It is ½ if there is a `jump`. Else it is the slope of log ζ₁ against log excess, which is
        not clipped, so noise may take it above 1.
    constant : float
        The least constant for which the rules of the fit meet the condition.
    exponent : float
        −1/(2 − alpha), the exponent of the excess risk that the condition gives.
    table : pandas.DataFrame
        For each rule tried: the `n` of its sample, its `excess`, its `variance` ζ₁, and whether it
        was `fitted`.
    jump : bool
        Whether points on the best rule's boundary were found to prefer one side of it.

    Examples
    --------
    >>> import uproc
    >>> from uproc.distributions import Uniform
    >>> from uproc.families import Intervals
    >>> found = uproc.variance_condition(Uniform(), Intervals(2), rng=0)
    >>> round(found.exponent, 1), list(found.table)
    (-1.0, ['n', 'excess', 'variance', 'fitted'])
    """

    alpha: float
    constant: float
    exponent: float
    table: "pd.DataFrame"
    jump: bool = False
    _by_quadrature: bool = False

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the variance of each rule against its excess, and the condition's upper edge.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. The default is a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes.
        """
        from uproc.report.figures import COLORS, drawing_on

        shown = self.table[(self.table["excess"] > 0) & (self.table["variance"] > 0)]
        fitted, others = shown[shown["fitted"]], shown[~shown["fitted"]]
        ends = np.array([fitted["excess"].min(), fitted["excess"].max()])
        with drawing_on(ax) as ax:
            ax.loglog(fitted["excess"], fitted["variance"], ".", color=COLORS[0], label="fitted")
            ax.loglog(others["excess"], others["variance"], ".", color="0.7", label="not fitted")
            edge, label = self.constant * ends**self.alpha, rf"$\alpha \approx {self.alpha:.2f}$"
            ax.loglog(ends, edge, color=COLORS[1], label=label)
            ax.set(xlabel="excess risk", ylabel=r"$\zeta_1(h - h^*)$")
            ax.legend(loc="lower right")
        return ax

    def __repr__(self) -> str:
        rules = self.table["fitted"].sum()
        source = (
            "an estimate from the test for a jump"
            if self.jump
            else f"an estimate from {rules} rules"
        )
        truth = ", with the truth by quadrature" if self._by_quadrature else ""
        return (
            f"VarianceCondition(alpha={self.alpha:.3f}, constant={self.constant:.3g}, "
            f"exponent={self.exponent:.3f}): {source}{truth}"
        )

    def _repr_html_(self) -> str:
        return f"<p>{self!r}</p>{self.table.to_html(max_rows=10, index=False)}"


def variance_condition(
    truth: Distribution, family: Family, *, metric: MetricLike | None = None, rng: Seed = None
) -> VarianceCondition:
    """Estimate the exponent α of the variance condition, and the learning rate that it gives.

    Parameters
    ----------
    truth : Distribution
        If it has no exact optimum or variances here, `Numerical` stands in, and the result says so.
    family : family of partitions or of kernels
        One with rules arbitrarily near its optimum, so no finite list.
    metric : str or callable, default "euclidean"
        The dissimilarity D, for partitions.
    rng : seed or numpy.random.Generator, optional
        For the samples and the searches.

    Returns
    -------
    VarianceCondition
        An estimate: it sees only the rules that it tried.

    See Also
    --------
    predict_law : The rate with its constants, and the n at which a jump takes over.

    Notes
    -----
    First comes `predict_law`'s test for a jump. If points on the best rule's boundary prefer one
    side of it, α is ½, although that may show only among rules nearer the optimum than any fit.

    Otherwise α is measured. Minimisers on samples of growing size come ever nearer the optimum, in
    the directions that matter. The third with the least excess are kept; under `Numerical`, two
    thirds of those whose excess is well above the quadrature's error. α is the slope of their upper
    edge: the 0.9 quantile regression (Koenker and Bassett, 1978) of log ζ₁ on log excess. Where a
    rule has several parameters, two seeds may differ by 0.1. The test needs a density and a
    `Family.chart`, so give a family of your own one.

    Examples
    --------
    >>> import uproc
    >>> from uproc.distributions import Power
    >>> from uproc.families import Intervals
    >>> round(uproc.variance_condition(Power(0.5), Intervals(2), rng=0).alpha, 1)
    0.5
    """
    import pandas as pd

    if not isinstance(truth, Distribution):
        raise TypeError(f"truth must be a Distribution, not {type(truth).__name__}")
    family, stream = as_family(family), np.random.default_rng(rng)
    jump = projection_jumps(truth, family, metric)
    if not _knows(truth, family, metric):
        truth = Numerical(truth)
    rows = []
    for n in _sizes(truth, family, metric):
        rows += [_trial(truth, family, metric, n, stream) for _ in range(_FITS_A_SIZE)]
        if not any(row["fitted"] for row in rows[-_FITS_A_SIZE:]):
            break
    table = pd.DataFrame(rows)
    clear = table.loc[table["fitted"], "excess"]
    # α is a limit at the optimum, but a quadrature leaves too few clear rules to go as near.
    nearest = 2 / 3 if isinstance(truth, Numerical) else 1 / 3
    table["fitted"] &= table["excess"] <= clear.drop_duplicates().quantile(nearest)
    excess, variance = np.log(table.loc[table["fitted"], ["excess", "variance"]].to_numpy().T)
    if len(np.unique(excess.round(6))) < _FEWEST_RULES:
        raise ValueError(
            f"only {clear.nunique()} different minimisers have an excess clearly above zero, too "
            "few for a slope: a finite list, or a few atoms, has no rules near its optimum. Under "
            "Numerical, raise points"
        )
    alpha = 0.5 if jump else _upper_slope(excess, variance)
    constant = float(np.exp((variance - alpha * excess).max()))
    exponent = -1 / (2 - alpha)
    return VarianceCondition(alpha, constant, exponent, table, jump, isinstance(truth, Numerical))


def _knows(truth: Distribution, family: Family, metric: MetricLike | None) -> bool:
    """Whether the distribution gives an optimum that may be the reference, and its variances."""
    if isinstance(truth, Numerical):
        return True
    try:
        best = truth.optimum(family) if metric is None else truth.optimum(family, metric=metric)
        if best.exact:
            projection_variance(truth, best, family, metric)
    except NotImplementedError:
        return False
    return best.exact


def _sizes(truth: Distribution, family: Family, metric: MetricLike | None) -> list[int]:
    """As large as the family's search affords: α is a limit, and a small one is reached slowly."""
    if family == Intervals(2) and not isinstance(truth, Numerical):
        return [4**k for k in range(3, 11)]
    # Sums of a metric are compiled, while another kernel is called on every tuple.
    largest = 2**12 if family._metric(metric) is not None or degree_of(family) == 1 else 2**9
    if isinstance(truth, Numerical):  # Its optimum errs as a fit on that many points would.
        largest = min(largest, max(truth.points // 64, 64))
    return [2**k for k in range(4, largest.bit_length())]


def _trial(
    truth: Distribution,
    family: Family,
    metric: MetricLike | None,
    n: int,
    rng: np.random.Generator,
) -> dict[str, float]:
    fit = minimize_risk(truth.sample(n, rng=rng), family, metric=metric, rng=rng)
    if isinstance(truth, Numerical):
        found = truth.estimate_risk(fit, reference=family)
        excess, error = float(found.value), float(found.stderr)
    else:
        excess, error = float(truth.excess_risk(fit, family)), 0.0
    variance = projection_variance(truth, fit, family, metric)
    clear = excess > _WELL_ABOVE * error and variance > 0
    return {"n": n, "excess": excess, "variance": variance, "fitted": clear}


def _upper_slope(x: Floats, y: Floats) -> float:
    """The slope of the quantile regression, as a linear programme."""
    from scipy.optimize import linprog

    count = len(x)
    design = np.column_stack([x - x.mean(), np.ones(count), np.eye(count), -np.eye(count)])
    costs = np.concatenate([[0, 0], np.repeat([_UPPER_EDGE, 1 - _UPPER_EDGE], count)])
    bounds = [(None, None)] * 2 + [(0, None)] * (2 * count)
    return float(linprog(costs, A_eq=design, b_eq=y, bounds=bounds).x[0])
