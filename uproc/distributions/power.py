"""A density on the line that meets the variance condition with any chosen exponent."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from uproc._checks import Floats, Seed, as_count, as_number
from uproc._migrations import public
from uproc.distributions.base import Distribution
from uproc.truth.panels import FRACTIONS

_HALVINGS = 2.0 ** np.arange(-80, 1)
_KNOTS = np.concatenate([-_HALVINGS[::-1], [0], _HALVINGS])


@public("uproc.distributions")
@dataclass(frozen=True, eq=False)
class Power(Distribution):
    """The density (β + 1)/2 · |x|^β on [−1, 1], with β = 2(α − 1)/(2 − α).

    With two intervals it meets the variance condition with exponent α, and the excess risk of the
    minimiser falls as n^(−1/(2 − α)).

    Parameters
    ----------
    alpha : float
        Above 0 and at most 1, which gives the uniform distribution.

    Examples
    --------
    >>> from uproc.distributions import Power
    >>> from uproc.families import Intervals
    >>> Power(0.5).optimum(Intervals(2))
    Optimum(partition=Cuts([0.0]), risk=0.15, exact=True)
    """

    alpha: float
    _dimension, _kind = 1, "power"

    def __post_init__(self) -> None:
        alpha = as_number(self.alpha, "alpha")
        if not 0 < alpha <= 1:
            raise ValueError(f"alpha must be above 0 and at most 1, not {self.alpha}")
        object.__setattr__(self, "alpha", alpha)

    def sample(self, n: int, *, rng: Seed = None) -> Floats:
        """Draw independent points. See `Distribution.sample`."""
        return self._quantiles(np.random.default_rng(rng).random(as_count(n, "n", least=0)))

    def from_cube(self, U: Floats) -> Floats:
        """The quantiles. See `Distribution`."""
        return self._quantiles(np.array(U, float))

    def _quantiles(self, u: Floats) -> Floats:
        """They overwrite `u`."""
        u *= 2
        u -= 1
        if self.alpha < 1:
            size = np.abs(u)
            size **= (2 - self.alpha) / self.alpha - 1
            u *= size
        return u

    @property
    def _key(self) -> Hashable:
        return type(self), self.alpha

    def _corners(self) -> tuple[Floats, Floats]:
        return np.array([[-1.0]]), np.array([[1.0]])

    def _knots(self, order: int) -> Floats:
        return _KNOTS

    def _masses(self, edges: Floats) -> Floats:
        exponent, left = self.alpha / (2 - self.alpha), edges[:-1, None]
        step = np.diff(edges)[:, None] * FRACTIONS
        with np.errstate(divide="ignore", invalid="ignore"):  # In the two panels that touch 0.
            masses = abs(left) ** exponent * abs(np.expm1(exponent * np.log1p(step / left)))
        zero = edges.searchsorted(0.0)
        masses[zero] = step[zero] ** exponent
        return np.asarray(masses / 2)
