"""The public methods of every distribution."""

from abc import ABC, abstractmethod
from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Seed, as_count, as_points
from uproc._results import Estimate, MetricLike, Numbers, one_or_many
from uproc.distributions import questions
from uproc.distributions.exact.solver import Solver, not_exact
from uproc.distributions.questions import Optimum
from uproc.distributions.simulation import simulate_risks
from uproc.families.base import Family, as_family
from uproc.kernels.family import family_metric
from uproc.pairs.metrics import Metric, as_metric
from uproc.partitions import Partition
from uproc.partitions.rules import PartitionLike

__all__ = ["Distribution", "Optimum"]


class Distribution(ABC):
    """A distribution of points. Subclass it and write `sample`, and `estimate_risk` works.

    The other methods are exact: they raise NotImplementedError where they have no formula, and
    never simulate. In each, `partition` is a rule, a `Fit`, a fitted model or a function. Many come
    as `Candidates` or a list, and add a first axis to the result. `metric` defaults to that of a
    `Fit`, else to ``"euclidean"``.
    """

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
        rules, _, resolved = questions.read(self, partition, None, metric)
        return one_or_many(questions.risks(self, rules, resolved).copy(), rules.many)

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
        rules, _, resolved = questions.read(self, partition, None, metric)
        points = as_points(X, least=1)
        self._check_points(points)
        values = self._solver(resolved).conditional_risks(rules, points)
        values -= questions.risks(self, rules, resolved)[:, None]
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
        rules, other, resolved = questions.read(self, partition, reference, metric)
        solver = self._solver(resolved)
        mean, zeta1, square = np.array([solver.moments(rule, other) for rule in rules]).T
        zetas = np.maximum([zeta1, square - mean**2 - 2 * zeta1], 0.0)
        return one_or_many(zetas[0], rules.many), one_or_many(zetas[1], rules.many)

    def optimum(
        self, family: Family, *, metric: MetricLike | None = None, rng: Seed = None
    ) -> Optimum:
        """The partition of a family with the least risk. Equal questions are answered once.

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
        return questions.optimum(self, family, self._metric(family_metric(family, metric)), rng)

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
        return questions.excess(self, partition, reference, metric)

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
        rules, other, resolved = questions.read(self, partition, reference, metric)
        pairs, stream = as_count(pairs, "pairs", least=2), np.random.default_rng(rng)
        if power := resolved.axis_power(1):
            self._check_moment(power)
        results = simulate_risks(lambda n: self._draw(n, stream), rules, other, resolved, pairs)
        return Estimate(*(one_or_many(result, rules.many) for result in results))

    @property
    def _key(self) -> Hashable | None:
        """Equal for equal distributions; None where that is not known."""
        return None

    @property
    def _dimension(self) -> int | None:
        return None

    def _metric(self, metric: MetricLike | None) -> Metric:
        return as_metric(metric)

    def _solver(self, metric: Metric) -> Solver:
        raise not_exact(f"{type(self).__name__} has no exact formulas")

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
        return questions.diameter_of_boxes(*self._corners(), metric)

    def _check_points(self, points: Floats) -> None:
        if self._dimension not in (None, points.shape[1]):
            raise ValueError(
                f"X has dimension {points.shape[1]}, "
                f"but the distribution has dimension {self._dimension}"
            )

    def _draw(self, n: int, rng: np.random.Generator) -> Floats:
        """A checked sample of shape (n, d)."""
        name = f"{type(self).__name__}.sample({n})"
        points = as_points(self.sample(n, rng=rng), name)
        if len(points) != n:
            raise ValueError(f"{name} must give {n} points, not {len(points)}")
        return np.require(points, requirements="W")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Distribution):
            return NotImplemented
        return self is other or (self._key is not None and self._key == other._key)

    def __hash__(self) -> int:
        return hash(self._key or id(self))
