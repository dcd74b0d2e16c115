"""A distribution on the line, as short panels on each of which its cdf is smooth.

Every integral is one of the cdf, which is bounded and has no poles, by one Gauss–Legendre rule.
Positions count from a panel's own ends, so a distant origin costs no digits.
"""

from functools import cached_property

import numpy as np
from numpy.polynomial import legendre

from uproc._checks import Floats, Ints
from uproc.pairs.sample import slices
from uproc.truth.solver import Parts


def gauss_legendre(count: int) -> tuple[Floats, Floats]:
    """The nodes and weights of the Gauss–Legendre rule on [0, 1]."""
    roots, weights = legendre.leggauss(count)
    return (roots + 1) / 2, weights / 2


_DEGREE = 15
_ROOTS = legendre.leggauss(_DEGREE + 1)[0]
NODES, _WEIGHTS = gauss_legendre(_DEGREE + 1)
#: Where a law is asked for its cdf, as fractions of a panel.
FRACTIONS = np.append(NODES, 1.0)
#: From values at the nodes to Legendre coefficients.
TO_SERIES = np.linalg.inv(legendre.legvander(_ROOTS, _DEGREE))
_AT_LEFT_END = legendre.legval(-1.0, TO_SERIES)
_SLOPES = legendre.legvander(_ROOTS, _DEGREE - 1) @ legendre.legder(TO_SERIES, scl=2)
_INTEGRAL = legendre.legint(TO_SERIES, lbnd=-1, scl=0.5)


class Panels:
    """The intervals between the knots of a mixture of laws and some cuts, from −∞ to ∞.

    A law gives `_knots(order)`, rising points that span that moment and between which its cdf is
    smooth; and `_masses(edges)`, each panel's mass from its left edge to each of its `FRACTIONS`.

    Panels beyond the knots have no mass and no width. `table` has a row for each: its width w, its
    mass, and over it E(X − left), E(X − left)², E(right − X), E(right − X)² and E|X − X'|.
    """

    def __init__(self, parts: Parts, order: int, cuts: Floats) -> None:
        knots: list[Floats] = [law._knots(order) for _, law in parts]
        self.edges = np.unique(np.concatenate([*knots, cuts.ravel(), [-np.inf, np.inf]]))
        ends = np.clip(self.edges, min(k[0] for k in knots), max(k[-1] for k in knots))
        self.left, self.right = ends[:-1], ends[1:]
        masses = np.zeros((len(self.left), len(FRACTIONS)))
        for (weight, law), own in zip(parts, knots, strict=True):
            first, last = self.edges.searchsorted([own[0], own[-1]])
            masses[first:last] += weight * law._masses(self.edges[first : last + 1])
        self.width, self.mass = self.right - self.left, masses[:, -1]
        self._below, self._above = masses[:, :-1], masses[:, -1:] - masses[:, :-1]

    @cached_property
    def table(self) -> Floats:
        """The width, mass and moments of each panel, in the columns listed above."""
        width, below, above = self.width, self._below, self._above
        table = np.empty((len(width), 7))
        table[:, 0], table[:, 1] = width, self.mass
        with np.errstate(over="ignore"):  # Only in squares, where first moments alone are read.
            table[:, 2] = width * (above @ _WEIGHTS)
            table[:, 3] = width * (width * (above @ (2 * NODES * _WEIGHTS)))
            table[:, 4] = width * (below @ _WEIGHTS)
            table[:, 5] = width * (width * (below @ (2 * (1 - NODES) * _WEIGHTS)))
        table[:, 6] = 2 * width * ((below * above) @ _WEIGHTS)
        return table

    def ends(self, cuts: Floats) -> Ints:
        """For rows of cuts, the panel at which each cell starts, and then the number of panels."""
        ends = np.zeros((len(cuts), cuts.shape[1] + 2), np.intp)
        ends[:, 1:-1], ends[:, -1] = self.edges.searchsorted(cuts), len(self.width)
        return ends

    def node_weights(self) -> Floats:
        """Weights at the nodes that give E φ(X) as φ(left) · mass + ∫ φ' · (the mass above)."""
        return np.asarray(self.mass[:, None] * _AT_LEFT_END + (self._above * _WEIGHTS) @ _SLOPES)

    def own_share(self, power: int, panel: Ints, offset: Floats) -> Floats:
        """E |x − X|^power over the panel of x alone, for x at `offset` from its left end."""
        width, mass, first, second = self.table[panel, :4].T
        if power == 2:
            return np.asarray(second + offset * (mass * offset - 2 * first))
        series, share = _INTEGRAL @ self._below.T, first - mass * offset
        place = np.divide(2 * offset, width, out=np.zeros(len(panel)), where=width > 0) - 1
        for part in slices(len(panel), 2**13):
            area = legendre.legval(place[part], series[:, panel[part]], tensor=False)
            share[part] += 2 * width[part] * area
        return np.asarray(share)
