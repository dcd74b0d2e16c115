"""`Distribution`: the public methods, and the hooks through which a subclass answers them."""

from abc import ABC, abstractmethod
from typing import Any
from collections.abc import Callable, Hashable

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Seed, as_count, as_points
from uproc._results import EqualByKey, Estimate, Fit, MetricLike, Numbers, one_or_many
from uproc.distributions.cache import Cache, metric_key
from uproc.distributions.exact.boxes import diameter_of_boxes
from uproc.distributions.exact.line import LineSolver
from uproc.distributions.exact.line_optimum import PROVED
from uproc.distributions.exact.solver import Parts, Solver, not_exact
from uproc.distributions.queries import Optimum, read_query, read_rules
from uproc.distributions.simulation import simulate_risks
from uproc.families import Candidates, Intervals
from uproc.families.base import Family, as_family
from uproc.kernels.family import family_key, family_metric
from uproc.kernels.kernel_class import first_least
from uproc.pairs.metrics import Metric, as_metric
from uproc.partitions import Cuts, Partition
from uproc.partitions.rules import PartitionLike, Rules

_OPTIMA, _RISKS = Cache(512), Cache(256)
_MOST_RISKS_KEPT = 10**4
# Risks that are relatively closer than this leave their difference too few digits.
_CLOSE = 1e-4


class Distribution(EqualByKey, ABC):
    """A distribution of points. Subclass it and write `sample`, and `estimate_risk` works.

    The other methods are exact: they raise NotImplementedError where they have no formula, and
    never simulate. In each, `partition` is a rule, a `Fit`, a fitted model or a function. Many come
    as `Candidates` or a list, and add a first axis to the result. `metric` defaults to that of a
    `Fit`, else to ``"euclidean"``.
    """

    # The solver of mixtures of this kind, above one dimension.
    _formulas: Callable[[Parts, Metric], Solver] | None = None

    @abstractmethod
    def sample(self, n: int, *, rng: Seed = None) -> Floats:
        """Draw independent points.

        Parameters
        ----------
        n : int
            How many.
        rng : seed or numpy.random.Generator, optional
            The only source of randomness. The library always passes a Generator.

        Returns
        -------
        ndarray
            Of shape (n,) on the line, else (n, d).
        """

    def risk(self, partition: PartitionLike, *, metric: MetricLike | None = None) -> Numbers:
        """The risk W = E D(X, X') · 1{X and X' share a cell}, to a relative 1e-9.

        Parameters
        ----------
        partition, metric
            See `Distribution`.

        Returns
        -------
        float or ndarray of shape (M,)
            W of each partition.

        Examples
        --------
        >>> from uproc.distributions import Uniform
        >>> from uproc.partitions import Cuts
        >>> Uniform().risk([Cuts([]), Cuts([0.5])])
        array([0.33333333, 0.08333333])
        """
        rules, _, resolved = self._read(partition, None, metric)
        return one_or_many(self._risks(rules, resolved).copy(), rules.many)

    def projection(
        self, partition: PartitionLike, X: ArrayLike, *, metric: MetricLike | None = None
    ) -> Floats:
        """Hoeffding's projection g(x) = E h(x, X') − W.

        Parameters
        ----------
        partition, metric
            See `Distribution`.
        X : array_like of shape (n,) or (n, d)
            Any points, in the support or not.

        Returns
        -------
        ndarray of shape (n,) or (M, n)
            g at each point.
        """
        rules, _, resolved = self._read(partition, None, metric)
        points = as_points(X, least=1)
        check_dimension(self, points)
        values = self._solver(resolved).conditional_risks(rules, points)
        values -= self._risks(rules, resolved)[:, None]
        return values if rules.many else values[0]

    def variances(
        self,
        partition: PartitionLike,
        *,
        reference: PartitionLike | Family | None = None,
        metric: MetricLike | None = None,
    ) -> tuple[Numbers, Numbers]:
        """The two parts of Var W_n = 4ζ₁/n + 2ζ₂/(n(n − 1)).

        Parameters
        ----------
        partition, metric
            See `Distribution`.
        reference : partition or Family, optional
            With it, the kernel is h − h_reference. A family stands for its exact optimum.

        Returns
        -------
        zeta1, zeta2 : float or ndarray of shape (M,)
            The variance of the projection, and the variance of the kernel less twice that.

        Examples
        --------
        >>> from uproc.distributions import Uniform
        >>> from uproc.partitions import Cuts
        >>> [round(1 / zeta, 6) for zeta in Uniform().variances(Cuts([]))]
        [180.0, 22.5]
        """
        rules, other, resolved = self._read(partition, reference, metric)
        solver = self._solver(resolved)
        mean, zeta1, square = np.array([solver.moments(rule, other) for rule in rules]).T
        zetas = np.maximum([zeta1, square - mean**2 - 2 * zeta1], 0.0)
        return one_or_many(zetas[0], rules.many), one_or_many(zetas[1], rules.many)

    def optimum(
        self, family: Family, *, metric: MetricLike | None = None, rng: Seed = None
    ) -> Optimum:
        """The partition of a family with the least risk. It is cached by value.

        Parameters
        ----------
        family : Family
            Where to search.
        metric : str or callable, default "euclidean"
            The dissimilarity D.
        rng : seed or numpy.random.Generator, optional
            For a local search under `Atoms`.

        Returns
        -------
        Optimum
            Its `exact` is False unless no partition of the family can do better.

        Examples
        --------
        >>> from uproc.distributions import Uniform
        >>> from uproc.families import Intervals
        >>> Uniform().optimum(Intervals(2))
        Optimum(partition=Cuts([0.5]), risk=0.0833333, exact=True)
        """
        family = as_family(family)
        return self._optimum(family, self._metric(family_metric(family, metric)), rng)

    def excess_risk(
        self,
        partition: PartitionLike,
        reference: PartitionLike | Family,
        *,
        metric: MetricLike | None = None,
    ) -> Numbers:
        """W(partition) − W(reference), which keeps its digits when the two are close.

        Parameters
        ----------
        partition, metric
            See `Distribution`.
        reference : partition or Family
            A family stands for its optimum, and is refused if that is not exact.

        Returns
        -------
        float or ndarray of shape (M,)
            The excess of each partition.

        Examples
        --------
        >>> from uproc.distributions import Uniform
        >>> from uproc.families import Intervals
        >>> from uproc.partitions import Cuts
        >>> Uniform().excess_risk(Cuts([0.75]), Intervals(2))
        0.0625
        """
        if type(reference) is Intervals and reference.n_cells == 2:  # What most trials ask.
            rule, name = partition, "euclidean"
            if type(partition) is Fit:
                rule, name = partition.partition, partition.metric  # type: ignore[assignment]
            absolute = (name if metric is None else metric) in ("euclidean", "cityblock")
            one_cut = absolute and type(rule) is Cuts and len(rule.points) == 1
            if one_cut and (known := self._excess_of_cut(rule.points.item())) is not None:
                return known
        rules, other, resolved = self._read(partition, reference, metric)
        if other is None:
            raise TypeError("reference must be a partition or a family, not None")
        least = self._risks(Rules([other], many=False), resolved)[0]
        values = self._risks(rules, resolved) - least
        for index in np.flatnonzero(abs(values) < _CLOSE * abs(least)):
            rule = rules.rules[index]
            values[index] = 0.0 if rule == other else self._solver(resolved).difference(rule, other)
            if isinstance(reference, Family) and -PROVED * least < values[index] < 0:
                values[index] = 0.0  # Another optimum, up to rounding.
        return one_or_many(values, rules.many)

    def diameter(self, *, metric: MetricLike | None = None) -> float:
        """The largest dissimilarity B between two points of the support.

        Parameters
        ----------
        metric : str or callable, default "euclidean"
            The dissimilarity D.

        Returns
        -------
        float
            B, or infinity.
        """
        return self._diameter(self._metric(metric))

    def estimate_risk(
        self,
        partition: PartitionLike,
        *,
        reference: PartitionLike | Family | None = None,
        pairs: int = 10**6,
        metric: MetricLike | None = None,
        rng: Seed = None,
    ) -> Estimate:
        """Estimate W by simulation, for any rule and metric.

        Parameters
        ----------
        partition, metric
            See `Distribution`. Many partitions share the same pairs.
        reference : partition or Family, optional
            With it, estimate W(partition) − W(reference) on the same pairs, so that a small
            difference is not drowned. A family stands for its exact optimum.
        pairs : int, default 1,000,000
            How many independent pairs to draw. Memory does not grow with it.
        rng : seed or numpy.random.Generator, optional
            For the pairs.

        Returns
        -------
        Estimate
            Unbiased. Its `stderr` needs D to have a variance, and some pairs that count.

        Examples
        --------
        >>> from uproc.distributions import Uniform
        >>> estimate = Uniform().estimate_risk(lambda x: x > 0.5, rng=0)
        >>> round(estimate.value, 3), round(estimate.stderr, 4)
        (0.083, 0.0001)
        """
        rules, other, resolved = self._read(partition, reference, metric)
        pairs, stream = as_count(pairs, "pairs", least=2), np.random.default_rng(rng)
        if power := resolved.axis_power(1):
            self._check_moment(power)
        results = simulate_risks(lambda n: draw(self, n, stream), rules, other, resolved, pairs)
        return Estimate(*(one_or_many(result, rules.many) for result in results))

    def _read(
        self, partition: PartitionLike, reference: PartitionLike, metric: MetricLike | None
    ) -> tuple[Rules, Partition | None, Metric]:
        """The rules, the one rule that the reference stands for, and the metric."""
        rules, other, name = read_query(partition, reference, metric)
        resolved = self._metric(name)
        if isinstance(other, Family):
            best = self._optimum(other, resolved, 0)
            if not best.exact:
                raise ValueError(
                    f"the optimum over {other!r} is not exact here, so the family cannot be the "
                    "reference: pass optimum(family).partition to compare with the best one found"
                )
            (other,) = read_rules(best)
        return rules, other, resolved

    def _risks(self, rules: Rules, metric: Metric) -> Floats:
        """W of each rule, in an array that is shared with later callers."""
        key = self._key, rules.key if len(rules) <= _MOST_RISKS_KEPT else None, metric_key(metric)
        return _RISKS.recall(key, lambda: self._solver(metric).risks(rules))

    def _optimum(self, family: Family, metric: Metric, rng: Seed) -> Optimum:
        # Drawn whether or not a search follows, so that the caller's stream never depends on that.
        if rng is not None and type(rng) is not int:
            rng = np.random.default_rng(rng).integers(2**63)
        slot: list[tuple[Seed, Optimum]] = _OPTIMA.slot(
            (self._key, family_key(family), metric_key(metric))
        )
        for seed, found in slot[:]:
            if found.exact or seed == rng:
                return found
        if type(family) is Candidates:
            values = self._risks(read_rules(family), metric)
            index = first_least(values)
            best = Optimum(family[index], float(values[index]), True)
        else:
            solver, rule, exact = self._solver(metric), self._known_optimum(family, metric), True
            if rule is None:
                rule, exact = solver.search(family, np.random.default_rng(rng))
            best = Optimum(rule, float(solver.risks(Rules([rule], many=False))[0]), exact)
        slot[:] = [(rng, best)]
        return best

    @property
    def _dimension(self) -> int | None:
        return None

    def _metric(self, metric: MetricLike | None) -> Metric:
        return as_metric(metric)

    def _solver(self, metric: Metric) -> Solver:
        formulas = LineSolver if self._dimension == 1 else self._formulas
        if formulas is None:
            raise not_exact(f"{type(self).__name__} has no exact formulas")
        return formulas([(1.0, self)], metric)

    def _known_optimum(self, family: Family, metric: Metric) -> Partition | None:
        """The optimum, where it has a closed form."""
        return None

    def _excess_of_cut(self, cut: float) -> float | None:
        """The excess over the best single cut under |x − x'|, where it has a closed form."""
        return None

    def _check_moment(self, order: int) -> None:
        """Refuse if E |X|^order is known to be infinite."""
        return None

    def _corners(self) -> tuple[Floats, Floats]:
        """The lower and upper corners of boxes that have the diameter of the support."""
        raise NotImplementedError(
            f"the support of {type(self).__name__} is not known, so neither is the diameter: "
            "give a bound the number itself, as diameter="
        )

    def _diameter(self, metric: Metric) -> float:
        return diameter_of_boxes(*self._corners(), metric)


def check_dimension(truth: Distribution, points: Floats) -> None:
    """Refuse points that cannot come from the distribution."""
    if truth._dimension not in (None, points.shape[1]):
        raise ValueError(
            f"X has dimension {points.shape[1]}, "
            f"but the distribution has dimension {truth._dimension}"
        )


def draw(truth: Distribution, n: int, rng: np.random.Generator) -> Floats:
    """A sample of shape (n, d), checked because `sample` may be a user's own."""
    name = f"{type(truth).__name__}.sample({n})"
    points = as_points(truth.sample(n, rng=rng), name)
    if len(points) != n:
        raise ValueError(f"{name} must give {n} points, not {len(points)}")
    return np.require(points, requirements="W")
