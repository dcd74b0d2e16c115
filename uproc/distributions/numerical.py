"""The truth of any distribution, by randomised quasi-Monte Carlo."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from uproc._checks import Floats, Seed, as_count
from uproc._migrations import public
from uproc._results import MetricLike
from uproc.distributions.base import Distribution
from uproc.truth.cache import digest_of
from uproc.truth.nodes import check_cube, dimension_of, lay_nodes
from uproc.truth.solver import Parts

MAX_POINTS, MAX_COORDINATES = 2**20, 2**26


@public("uproc.distributions")
@dataclass(frozen=True, eq=False, repr=False, init=False)
class Numerical(Distribution):
    """Any distribution, with its truth for every rule, metric and family by quadrature.

    It samples as `distribution` does. `risk`, `projection`, `variances`, `optimum` and
    `excess_risk` are estimates on one fixed set of points, so their errors largely cancel in a
    difference. `estimate_risk` gives the same numbers with their standard errors, and ignores its
    `pairs` and `rng`. The optimum is never `exact`, and may stand as a reference all the same.

    Parameters
    ----------
    distribution : Distribution
        A built-in one, or a subclass. With `from_cube`, a subclass gets more accurate answers.
    points : int, default 65,536
        The most points of the quadrature, from 256 to 2²⁰. Powers of two are best. The set-up
        grows with its square.
    rng : seed or numpy.random.Generator, default 0
        For the points.

    Warns
    -----
    UserWarning
        If `points` is too few for an excess or for a U-process, or if a rule clearly beats its
        reference. No excess is ever clipped.

    See Also
    --------
    Atoms : A data set as the population, with exact answers.

    Notes
    -----
    The points are eight independent scrambles of Sobol' points, and each part of a mixture has its
    own. A subclass without `from_cube` gives independent draws. Each answer is the mean of eight
    unbiased estimates, whose spread gives its standard error. That of an excess over a family, or
    over its `Optimum`, also allows for the error of the optimum.

    The first excess over a family of partitions finds its optimum, and lays denser points near its
    boundaries. This set-up takes seconds, and is kept in the folder ``UPROC_CACHE`` (by default the
    user's cache folder) for all workers and later runs. After it, an excess takes milliseconds.

    A user's kernel is evaluated on up to 8 · `points` fixed tuples, and a loss of one row on
    `points` rows.

    Examples
    --------
    >>> from uproc.distributions import Gaussian, Mixture, Numerical
    >>> from uproc.families import Voronoi
    >>> from uproc.partitions import Nearest
    >>> truth = Numerical(Mixture([Gaussian([0, 0], 1), Gaussian([3, 0], 1)]), points=2**12)
    >>> round(truth.optimum(Voronoi(2)).risk, 2)
    0.85
    >>> round(truth.excess_risk(Nearest([[0, 0], [3, 2]]), Voronoi(2)), 2)
    0.11
    """

    distribution: Distribution
    points: int
    _seed: int
    _kind = "numerical"

    def __init__(self, distribution: Distribution, *, points: int = 2**16, rng: Seed = 0) -> None:
        if not isinstance(distribution, Distribution):
            raise TypeError(
                f"distribution must be a Distribution, not {type(distribution).__name__}: wrap a "
                "law of scipy.stats in Continuous and data in Atoms, or subclass Distribution"
            )
        if isinstance(distribution, Numerical):
            distribution = distribution.distribution
        points = as_count(points, "points", least=256, most=MAX_POINTS)
        seed = rng if type(rng) is int else int(np.random.default_rng(rng).integers(2**63))
        as_count(seed, "rng", least=0)
        vars(self).update(distribution=distribution, points=points, _seed=seed)
        if points * self._dimension > MAX_COORDINATES:
            raise ValueError(
                f"{points:,} points of dimension {self._dimension:,} are above the limit of "
                f"{MAX_COORDINATES:,} coordinates: use fewer points"
            )

    def sample(self, n: int, *, rng: Seed = None) -> Floats:
        """Draw independent points of `distribution`. See `Distribution.sample`."""
        return self.distribution.sample(n, rng=rng)

    def diameter(self, *, metric: MetricLike | None = None) -> float:
        """That of `distribution`. See `Distribution.diameter`."""
        return self.distribution.diameter(metric=metric)

    def __getstate__(self) -> dict[str, Any]:
        return {"distribution": self.distribution, "points": self.points, "_seed": self._seed}

    @property
    def _key(self) -> Hashable:
        return type(self), self.distribution._key or self._digest(), self.points, self._seed

    def _digest(self) -> str:
        """A user's distribution is known by its nodes. A few show whether it has changed since."""
        probe = digest_of(*lay_nodes(self.distribution, 2_048, np.random.default_rng(0)))
        digests: dict[str, str] = vars(self).setdefault("_digests", {})
        if probe not in digests:
            for _, part in self._parts:
                if part._kind is None and part.from_cube:
                    check_cube(part)
            nodes = lay_nodes(self.distribution, self.points, np.random.default_rng(1))
            digests[probe] = digest_of(*nodes)
        return digests[probe]

    @cached_property
    def _dimension(self) -> int:
        return dimension_of(self.distribution)

    @property
    def _parts(self) -> Parts:
        return self.distribution._parts

    @property
    def _columns(self) -> tuple[Hashable, ...] | None:  # type: ignore[override]
        return self.distribution._columns

    def _check_moment(self, order: int) -> None:
        self.distribution._check_moment(order)

    def __repr__(self) -> str:
        return f"Numerical({self.distribution!r}, points={self.points}, rng={self._seed})"
