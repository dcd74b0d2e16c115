"""`Law`: the mean and the distribution of the excess risk, as functions of the sample size."""

import html
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Seed, as_count, as_floats, as_number, as_probability
from uproc._migrations import public
from uproc.laws.control import Control

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_QUANTILE_DRAWS = 2**17
_MOST_POINTS = 1e300


class Term(NamedTuple):
    """One term, constant · n^exponent, of the mean excess risk."""

    source: str
    exponent: float
    constant: float
    stderr: float
    #: Where it comes from, in words.
    cause: str = ""


class Limit(NamedTuple):
    """The excess is (½ |spreads · Z/√n + offset · n^(exponent/2)|²)^power, with Z standard normal.

    The offset is a row of `offsets`, drawn at random.
    """

    spreads: Floats
    offsets: Floats
    exponent: float = -2 / 3
    power: float = 1.0

    def draws(self, size: int, rng: np.random.Generator) -> Callable[[float], Floats]:
        """A function from n to draws of the excess, which uses the same random numbers at any n."""
        offsets = self.offsets[rng.integers(len(self.offsets), size=size)]
        smooth, mixed = np.zeros(size), np.zeros(size)
        for spread, offset in zip(self.spreads, offsets.T, strict=True):
            shift = spread * rng.standard_normal(size)
            smooth += shift**2
            mixed += 2 * shift * offset
        rough = np.einsum("ij,ij->i", offsets, offsets, dtype=float)

        def at(n: float) -> Floats:
            square = smooth / n + mixed * n ** ((self.exponent - 1) / 2) + rough * n**self.exponent
            return np.asarray((np.maximum(square, 0) / 2) ** self.power)

        return at


@public("uproc")
@dataclass(frozen=True, eq=False, repr=False, init=False)
class Law:
    """How the excess risk of the minimiser falls with the sample size n, for large n.

    `predict_law` computes one. ``Law(terms)`` makes one from your own theorem. That one has the
    mean alone, so it refuses `sample`, `quantile` and `control`.

    Parameters
    ----------
    terms : dict
        From each exponent, which is negative, to its constant, which is positive. The mean excess
        is the sum of constant · n^exponent.

    Attributes
    ----------
    reasons : tuple of str
        The causes for doubt, such as tied optima. It is empty if there are none.

    Examples
    --------
    >>> import uproc
    >>> law = uproc.Law({-1: 0.25, -2 / 3: 0.1})
    >>> print(law)
    E excess ≈ 0.1 n^(−2/3) + 0.25/n
    The two terms are equal at n = 15.6.
    >>> round(law(1000), 6), law.sample_size(0.001251)
    (0.00125, 999)
    """

    reasons: tuple[str, ...]
    # Plain tuples, so that a pickle names no private class: the fields of each Term, of a Limit
    # and of a Control.
    _terms: tuple[tuple[Any, ...], ...]
    _limit: tuple[Any, ...] | None = None
    _control: tuple[Any, ...] | None = None
    # The largest constant of a term in n^(−2/3) that the test for a jump could have missed.
    _hidden: float | None = None

    def __init__(self, terms: Mapping[float, float]) -> None:
        if not isinstance(terms, Mapping):
            raise TypeError(
                "terms must be a dict from exponent to constant, such as {-1: 0.25}, "
                f"not {type(terms).__name__}"
            )
        rows = [
            Term("given", as_number(exponent, "an exponent"), as_number(size, "a constant"), 0.0)
            for exponent, size in terms.items()
        ]
        if not rows or any(row.exponent >= 0 or row.constant <= 0 for row in rows):
            raise ValueError(
                "terms must map negative exponents to positive constants, as {-1: 0.25} does for "
                f"0.25/n, but is {dict(terms)}"
            )
        vars(self).update(_terms=_slowest_first(rows), reasons=())

    @property
    def terms(self) -> "pd.DataFrame":
        """The `source`, `exponent`, `constant` and `stderr` of each term, the slowest first.

        The source is ``"smooth"`` or ``"jump"``, or ``"given"`` in a law that you wrote.
        """
        import pandas as pd

        return pd.DataFrame(self._rows, columns=Term._fields).drop(columns="cause")

    @property
    def exponent(self) -> float:
        """The exponent of the slowest term, which is the rate in the limit."""
        return self._rows[0].exponent

    @property
    def constant(self) -> float:
        """The constant of the slowest term."""
        return self._rows[0].constant

    @property
    def crossover(self) -> float | None:
        """The n at which the two slowest terms are equal; None if there is one term."""
        if len(self._terms) < 2:
            return None
        slow, fast = self._rows[:2]
        with np.errstate(over="ignore"):
            ratio = np.float64(fast.constant / slow.constant)
            return float(ratio ** (1 / (slow.exponent - fast.exponent)))

    def __call__(self, n: ArrayLike) -> Any:
        """The mean excess risk.

        Parameters
        ----------
        n : float or array_like
            Sample sizes.

        Returns
        -------
        float or ndarray
            Of the shape of `n`.
        """
        sizes = _as_sizes(n)
        means = np.sum([row.constant * sizes**row.exponent for row in self._rows], axis=0)
        return means if sizes.ndim else float(means)

    def sample(self, n: float, size: int, *, rng: Seed = None) -> Floats:
        """Draw the excess risks of many fits, without fitting.

        Parameters
        ----------
        n : float
            The sample size of each fit.
        size : int
            How many excess risks to draw.
        rng : seed or numpy.random.Generator, optional
            For the draws.

        Returns
        -------
        ndarray of shape (size,)
            Their mean tends to ``law(n)``.
        """
        at = self._draws(as_count(size, "size", least=0), rng)
        return at(float(_as_sizes(as_number(n, "n"))))

    def quantile(self, n: ArrayLike, q: ArrayLike) -> Any:
        """The excess risk that a fit stays below with probability `q`.

        It comes from 131,072 fixed draws, which add an error of about 1% between the median and
        q = 0.99.

        Parameters
        ----------
        n : float or array_like
            Sample sizes.
        q : float or array_like
            Probabilities, strictly between 0 and 1.

        Returns
        -------
        float or ndarray
            Of the shape that `n` and `q` broadcast to.
        """
        sizes, levels = np.broadcast_arrays(_as_sizes(n), as_floats(q, "q"))
        if ((levels <= 0) | (levels >= 1)).any():
            raise ValueError(f"q must lie strictly between 0 and 1, not {q!r}")
        at, found = self._draws(_QUANTILE_DRAWS, 0), np.empty(sizes.shape)
        for size in np.unique(sizes):
            found[sizes == size] = np.quantile(at(size), levels[sizes == size])
        return found if found.ndim else float(found)

    def sample_size(self, excess: float, *, probability: float | None = None) -> int:
        """The least n at which the mean excess risk, or a quantile of it, is at most `excess`.

        Parameters
        ----------
        excess : float
            The excess risk that you can accept.
        probability : float, optional
            With it, a fit must stay below `excess` with this probability.

        Returns
        -------
        int
            By the law, which is a limit: an answer below a few hundred is only a rough guide.
        """
        from scipy.optimize import brentq

        if (target := as_number(excess, "excess")) <= 0:
            raise ValueError(f"excess must be positive, not {excess}")
        if probability is not None:
            level = as_probability(probability, "probability")
            at = self._draws(_QUANTILE_DRAWS, 0)

        def above(n: float) -> float:
            return float(self(n) if probability is None else np.quantile(at(n), level)) - target

        if above(1.0) <= 0:
            return 1
        if above(_MOST_POINTS) > 0:
            raise ValueError(f"an excess of {target:g} needs more than {_MOST_POINTS:g} points")
        root = brentq(lambda log: above(math.exp(log)), 0, math.log(_MOST_POINTS), xtol=1e-14)
        nearest = round(math.exp(root))
        return nearest if above(float(nearest)) <= 0 else nearest + 1

    def control(self, X: ArrayLike) -> float:
        """A number of mean zero that follows the excess risk of the fit to this sample.

        Return it from a trial beside the excess, and `Results.controlled` uses it to shorten the
        intervals. Its mean is zero whether or not the law is right, so it cannot bend a study
        towards the prediction. It follows the smooth term, so it gains little where jumps rule.

        Parameters
        ----------
        X : array_like of shape (n,) or (n, d)
            A sample of the distribution that the law was predicted for.

        Returns
        -------
        float
            Σ_{i≠j} ψ(X_i)ᵀ H⁻¹ ψ(X_j)/(2n²), where H is the Hessian of the risk, and the mean of
            ψ over the sample is the gradient of the empirical risk.
        """
        if self._control is None:
            raise ValueError(_mean_alone("control"))
        return Control(*self._control).value(X)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the mean excess risk against n: each term, and their sum.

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

        n = np.geomspace(100, np.clip(30 * (self.crossover or 0), 1e5, 1e12), 100)
        with drawing_on(ax) as ax:
            for index, row in enumerate(self._rows):
                power = _exponent_text(row.exponent).replace("−", "-")
                label = f"{row.source} term, {row.constant:.3g} $n^{{{power}}}$"
                color = COLORS[index % len(COLORS)]
                ax.loglog(n, row.constant * n**row.exponent, "--", color=color, label=label)
            if len(self._terms) > 1:
                ax.loglog(n, self(n), color="black", label="their sum")
            ax.set(xlabel="sample size $n$", ylabel="mean excess risk")
            ax.legend()
        return ax

    @property
    def _rows(self) -> list[Term]:
        return [Term(*row) for row in self._terms]

    def _draws(self, size: int, rng: Seed) -> Callable[[float], Floats]:
        if self._limit is None:
            raise ValueError(_mean_alone("distribution"))
        return Limit(*self._limit).draws(size, np.random.default_rng(rng))

    def _remarks(self) -> list[str]:
        remarks = []
        if self.crossover is not None:
            terms = "two terms" if len(self._terms) == 2 else "two slowest terms"
            size = float(f"{self.crossover:.3g}")
            remarks.append(f"The {terms} are equal at n = {size:,.10g}.")
        if self._hidden == 0:
            remarks.append("No jump was found.")
        elif self._hidden is not None:
            remarks.append(
                f"No jump was found. A term below {self._hidden:.1g} n^(−2/3) could hide in the "
                "quadrature's error."
            )
        return remarks + [f"Doubt: {reason}." for reason in self.reasons]

    def _formula(self) -> str:
        return "E excess ≈ " + " + ".join(map(_term_text, self._rows))

    def __repr__(self) -> str:
        causes = [
            f"  {row.source}: {row.constant:.4g} ± {row.stderr:.1g}, {row.cause}"
            for row in self._rows
            if row.cause
        ]
        return "\n".join([self._formula(), *causes, *self._remarks()])

    def _repr_html_(self) -> str:
        formula, *remarks = (
            f"<p>{html.escape(x)}</p>" for x in [self._formula(), *self._remarks()]
        )
        return "".join([formula, self.terms.to_html(index=False), *remarks])


def predicted_law(
    terms: Sequence[Term],
    limit: Limit,
    control: Control,
    hidden: float | None,
    reasons: Sequence[str],
) -> Law:
    """A law with its distribution and its control."""
    law = Law({term.exponent: term.constant for term in terms})
    vars(law).update(_terms=_slowest_first(terms), _limit=tuple(limit), _control=tuple(control))
    vars(law).update(_hidden=hidden, reasons=tuple(reasons))
    return law


def _slowest_first(terms: Sequence[Term]) -> tuple[tuple[Any, ...], ...]:
    return tuple(tuple(term) for term in sorted(terms, key=lambda term: -term.exponent))


def _as_sizes(n: ArrayLike) -> Floats:
    sizes = as_floats(float(n) if type(n) is int else n, "n")
    if (sizes <= 0).any():
        raise ValueError(f"n must be positive, not {sizes.min():g}")
    return sizes


def _mean_alone(lacking: str) -> str:
    return f"a Law made from its terms has the mean alone, and no {lacking}: use predict_law"


def _exponent_text(exponent: float) -> str:
    fraction = Fraction(exponent).limit_denominator(12)
    text = str(fraction) if abs(fraction - exponent) < 1e-9 else f"{exponent:.3g}"
    return text.replace("-", "−")


def _term_text(term: Term) -> str:
    power = "/n" if term.exponent == -1 else f" n^({_exponent_text(term.exponent)})"
    return f"{term.constant:.3g}{power}"
