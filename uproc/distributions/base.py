"""`Distribution`: what a distribution says of itself, and the methods that ask for its truth."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any

from numpy.typing import ArrayLike

from uproc._checks import Floats, Seed, as_count
from uproc._migrations import public
from uproc._results import EqualByKey, Estimate, MetricLike, Numbers, one_or_many
from uproc.arguments import as_family
from uproc.core.family import Family
from uproc.partitions.forms import PartitionLike
from uproc.truth.calls import excess_of
from uproc.truth.choice import diameter_of
from uproc.truth.query import Query, metric_on, optimum_of
from uproc.truth.solver import Optimum, Parts

# The members that hold only for the samples of the class that writes them.
_DESCRIPTION = [
    "from_cube",
    "cube_dimension",
    "_kind",
    "_key",
    "_parts",
    "_check_moment",
    "_corners",
]


@public("uproc.distributions")
class Distribution(EqualByKey, ABC):
    """A distribution of points. Subclass it and write `sample`, and `estimate_risk` works.

    The other methods are exact: they raise NotImplementedError where they have no formula, and
    never simulate. `Numerical` answers them all by quadrature. A subclass that writes `risk`, for
    one rule, and `optimum` gets `excess_risk`.

    In each method, `partition` is a rule, a `Fit`, a fitted model, a function or a `Kernel`. Many
    come as `Candidates`, `Kernels` or a list, and add a first axis to the result. `metric` defaults
    to that of a `Fit` or an `Optimum`, else to ``"euclidean"``. A `Distortion` has its own, and
    other kernels take none.

    Attributes
    ----------
    from_cube : method, optional
        ``from_cube(U)`` maps the n rows of an array to n points, so that rows which are uniform on
        the unit cube give this distribution. With it, `Numerical` uses Sobol' points.
    cube_dimension : int, optional
        The number of columns of `U`. The default is the dimension of the points.

    Examples
    --------
    >>> import numpy as np
    >>> from uproc.distributions import Distribution
    >>> class Exponential(Distribution):
    ...     def sample(self, n, *, rng=None):
    ...         return np.random.default_rng(rng).exponential(size=n)
    >>> round(Exponential().estimate_risk(lambda x: x > 1, rng=0).value / (1 - 2 / np.e), 1)
    1.0
    """

    from_cube: Any = None
    cube_dimension: int | None = None
    # The members below, and `_key`, describe a distribution to `uproc.truth`. `_kind` names a
    # built-in one, whose solver also reads its parameters; on the line, see `uproc.truth.panels`.
    _kind: str | None = None
    # The points of a data set with equal masses, and the names of its columns.
    _data_set: Floats | None = None
    _columns: tuple[Hashable, ...] | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        """A subclass that draws other samples than its parent does not inherit its description."""
        super().__init_subclass__(**options)
        for name in _DESCRIPTION:
            owner: Any = next(each for each in cls.__mro__ if name in vars(each))
            if issubclass(owner, Distribution) and owner.sample is not cls.sample:
                setattr(cls, name, getattr(Distribution, name))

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
        query = Query(self, partition, None, metric)
        return one_or_many(query.solver.cached_risks(query.rules).copy(), query.rules.many)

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
        query = Query(self, partition, None, metric)
        return query.projections(X)[slice(None) if query.rules.many else 0]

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
            The variance of the projection, and the variance of the kernel less twice that. For a
            kernel of degree k, it is less k times that, and Var W_n leads with k²ζ₁/n.

        Examples
        --------
        >>> from uproc.distributions import Uniform
        >>> from uproc.partitions import Cuts
        >>> [round(1 / zeta, 6) for zeta in Uniform().variances(Cuts([]))]
        [180.0, 22.5]
        """
        query = Query(self, partition, reference, metric)
        zeta1, zeta2 = (one_or_many(each, query.rules.many) for each in query.variances())
        return zeta1, zeta2

    def spectrum(
        self, rule: PartitionLike, *, count: int = 20, metric: MetricLike | None = None
    ) -> Floats:
        """The eigenvalues μ of the remainder kernel r(x, x') = h(x, x') − g(x) − g(x') − W.

        As n grows, n times the remainder of Hoeffding's decomposition tends in law to
        Σ μ_j (Z_j² − 1), with independent standard normals Z_j. The squares of all μ sum to ζ₂.

        Parameters
        ----------
        rule, metric
            See `Distribution`. A kernel must have degree 2.
        count : int, default 20
            How many, up to 1,000.

        Returns
        -------
        ndarray of shape (count,) or (M, count)
            Those that are largest in size, in falling order of size, with their signs.

        Notes
        -----
        These are estimates, for every distribution: the eigenvalues of r on 4,096 nodes of the
        quadrature (Nyström's method). They are exact for up to 4,096 `Atoms`.

        Examples
        --------
        For one cell of the uniform distribution, μ_j = −2/(πj)²:

        >>> from uproc.distributions import Uniform
        >>> from uproc.partitions import Cuts
        >>> Uniform().spectrum(Cuts([]), count=3).round(4)
        array([-0.2026, -0.0507, -0.0225])
        """
        query = Query(self, rule, None, metric)
        spectra = query.spectra(as_count(count, "count", most=1_000))
        return spectra if query.rules.many else spectra[0]

    def optimum(
        self, family: Family, *, metric: MetricLike | None = None, rng: Seed = None
    ) -> Optimum:
        """The rule of a family with the least risk. It is cached by value.

        Parameters
        ----------
        family : family of partitions or of kernels
            Where to search.
        metric : str or callable, default "euclidean"
            The dissimilarity D.
        rng : seed or numpy.random.Generator, optional
            For a local search, under `Atoms` or `Numerical`. The default is the seed 0.

        Returns
        -------
        Optimum
            Its `exact` is False unless no rule of the family can do better.

        Examples
        --------
        >>> from uproc.distributions import Uniform
        >>> from uproc.families import Intervals
        >>> Uniform().optimum(Intervals(2))
        Optimum(partition=Cuts([0.5]), risk=0.0833333, exact=True)
        """
        return optimum_of(self, family, as_family(family)._metric(metric), rng)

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
            A family stands for its optimum, and is refused if that is not exact, unless the
            distribution is `Numerical`.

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
        if reference is None:
            raise TypeError("reference must be a partition or a family, not None")
        return excess_of(self, partition, reference, metric)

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
        return diameter_of(self, metric_on(self, metric))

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
        query = Query(self, partition, reference, metric)
        results = query.estimates(as_count(pairs, "pairs", least=2), rng)
        return Estimate(*(one_or_many(result, query.rules.many) for result in results))

    def _overrides(self, method: str) -> bool:
        """Whether a user's subclass has written this method."""
        return getattr(type(self), method) is not getattr(Distribution, method)

    @property
    def _dimension(self) -> int | None:
        return None

    @property
    def _parts(self) -> Parts:
        """The parts that have mass and are no mixtures, with their probabilities."""
        return [(1.0, self)]

    def _check_moment(self, order: int) -> None:
        """Refuse if E |X|^order is known to be infinite."""
        return None

    def _corners(self) -> tuple[Floats, Floats]:
        """The lower and upper corners of boxes that have the diameter of the support."""
        raise NotImplementedError(
            f"the support of {type(self).__name__} is not known, so neither is the diameter: "
            "give a bound the number itself, as diameter="
        )
