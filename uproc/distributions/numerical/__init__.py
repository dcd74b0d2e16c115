"""The truth of any distribution, by randomised quasi-Monte Carlo."""

import warnings
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numba.extending import is_jitted

from uproc._checks import Floats, Seed, as_count, first_caller_outside
from uproc._migrations import public
from uproc.arguments import of_partitions
from uproc.core.rule import RuleList
from uproc.distributions.base import Distribution, Query, draw, lay_nodes
from uproc.distributions.cache import Cache, metric_key
from uproc.distributions.exact.shapes import check_rule
from uproc.distributions.numerical.cells import CellQuadrature
from uproc.distributions.numerical.nodes import SCRAMBLES, Nodes, check_tail
from uproc.distributions.numerical.tuples import TupleQuadrature
from uproc.distributions.own_risk import is_users
from uproc.pairs.metrics import Metric, as_metric
from uproc.pairs.sample import MAX_COORDINATE, Sample
from uproc.partitions.kernel_class import PartitionKernels

MAX_POINTS, MAX_COORDINATES = 2**20, 2**26
#: A metric in plain Python is called for each pair, so this many points take minutes.
MAX_INTERPRETED_POINTS = 2**12
_NODES, _SOLVERS = Cache(16), Cache(8)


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
        A built-in one, or a subclass that has only `sample`.
    points : int, default 65,536
        The most points of the quadrature, from 256 to 2²⁰. Powers of two are best. The set-up
        grows with its square.
    rng : seed or numpy.random.Generator, default 0
        For the points.

    Warns
    -----
    UserWarning
        If an excess is within two standard errors of zero, so that `points` is too few for it; or
        if it is negative. No excess is ever clipped.

    See Also
    --------
    Atoms : A data set as the population, with exact answers.

    Notes
    -----
    The points are eight independent scrambles of Sobol' points, and each part of a mixture has its
    own. A subclass gives independent draws, which are less accurate. Only pairs from two different
    scrambles count, so a risk is unbiased, and the jackknife over scrambles gives its error.

    The first excess over a family finds its optimum and the potentials of that rule. This set-up
    takes seconds, and is kept in the folder ``UPROC_CACHE`` (by default the user's cache folder)
    for all workers and later runs. After it, an excess costs only the points that changed cell.

    A user's kernel is evaluated on a fixed set of 8 · `points` tuples, and a score on all pairs.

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
    _inexact_references = True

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

    def __getstate__(self) -> dict[str, Any]:
        return {"distribution": self.distribution, "points": self.points, "_seed": self._seed}

    @property
    def _key(self) -> Hashable:
        known = None if is_users(self.distribution.sample) else self.distribution._key
        if known is None:
            # A user's distribution is known by its points. A few show if it has been changed since.
            probe = draw(self.distribution, 2_048, np.random.default_rng(0)).tobytes()
            if vars(self).get("_probed", [None])[0] != probe:
                vars(self)["_probed"] = probe, self._lay(0).digest()
            known = vars(self)["_probed"][1]
        return type(self), known, self.points, self._seed

    @cached_property
    def _dimension(self) -> int:
        known = self.distribution._dimension
        return known or draw(self.distribution, 2, np.random.default_rng(0)).shape[1]

    def _lay(self, place: int) -> Nodes:
        """The nodes for one argument of a kernel; partitions use the first for both."""
        streams = np.random.default_rng([self._seed, place]).spawn(SCRAMBLES)
        laid = [lay_nodes(self.distribution, self.points // SCRAMBLES, each) for each in streams]
        points, masses = map(np.concatenate, zip(*laid, strict=True))
        if abs(points).max() > MAX_COORDINATE:
            raise ValueError(f"the distribution has values beyond {MAX_COORDINATE:g}: rescale it")
        return Nodes(np.ascontiguousarray(points), masses / SCRAMBLES)

    def _laid(self, place: int) -> Nodes:
        return _NODES.recall((self._key, place), lambda: self._lay(place))

    def _solver(self, metric: Metric) -> CellQuadrature:
        def build() -> CellQuadrature:
            if _is_interpreted(metric) and self.points > MAX_INTERPRETED_POINTS:
                raise ValueError(
                    f"a metric in plain Python would be called {self.points**2:.0e} times: compile "
                    f"it with numba.njit, or use points={MAX_INTERPRETED_POINTS}"
                )
            if power := metric.axis_power(1):
                self._check_moment(power)
            nodes = self._laid(0)
            others = np.random.default_rng(0).permutation(len(nodes.masses))
            check_tail(Sample(nodes.points, metric).paired(np.arange(len(others)), others), "D")
            return CellQuadrature(nodes.points.copy(), nodes.masses, metric, SCRAMBLES)

        return _SOLVERS.recall((self._key, metric_key(metric)), build)

    def _kernel_solver(self, degree: int) -> TupleQuadrature:
        def build() -> TupleQuadrature:
            return TupleQuadrature([self._laid(place) for place in range(degree)], self._seed)

        return _SOLVERS.recall((self._key, degree), build)

    def _metric_key(self, metric: Metric | None) -> Hashable | None:
        if metric is not None and _is_interpreted(metric):  # Or every excess would search anew.
            return metric.spec, self._solver(metric).digest
        return super()._metric_key(metric)

    def _check_rules(self, rules: RuleList[Any], metric: Metric | None) -> None:
        for fitted in rules.columns:
            if (own := fitted if isinstance(fitted, int) else len(fitted)) != self._dimension:
                raise ValueError(
                    f"this fit was made in dimension {own}, "
                    f"but the distribution has dimension {self._dimension}"
                )
        few = Sample(self._laid(0).points[:2].copy(), as_metric(None))
        if of_partitions(rules):
            for rule in rules:
                check_rule(rule, self._dimension)
            next(PartitionKernels(rules, few).labels())
        else:
            rules.on(few)

    def _estimates(self, query: Query, pairs: int = 0, rng: Seed = None) -> tuple[Floats, Floats]:
        solver: Any = self._any_solver(query.metric, query.rules)
        values, errors = np.transpose(solver.estimates(query.rules, query.reference))
        return values, errors

    def _excesses(self, query: Query, reference: object) -> Floats:
        values, errors = self._estimates(query)
        # The messages hold no number of one rule, so that a study shows each of them once.
        if (values < -2 * errors).any():
            warnings.warn(
                "an excess is negative by more than the quadrature's error: this rule beats the "
                "reference. If that is the optimum of the rule's own family, the search missed the "
                "best one: pass optimum(family, rng=...) of another seed. For a signed difference, "
                "use estimate_risk(rule, reference=...)",
                stacklevel=first_caller_outside(),
            )
        if ((abs(values) <= 2 * errors) & (errors > 0)).any():
            warnings.warn(
                f"points={self.points:,} is too few for an excess this small: it lies within two "
                "standard errors of zero, and may be negative. It is not clipped. If that is "
                "common, raise points; estimate_risk(rule, reference=...) gives the error",
                stacklevel=first_caller_outside(),
            )
        return values

    def _nodes(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        return lay_nodes(self.distribution, count, rng)

    def _check_moment(self, order: int) -> None:
        self.distribution._check_moment(order)

    def _corners(self) -> tuple[Floats, Floats]:
        return self.distribution._corners()

    def _diameter(self, metric: Metric) -> float:
        return self.distribution.diameter(metric=metric)

    def __repr__(self) -> str:
        return f"Numerical({self.distribution!r}, points={self.points}, rng={self._seed})"


def _is_interpreted(metric: Metric) -> bool:
    return callable(metric.spec) and not (metric.name or is_jitted(metric.spec))
