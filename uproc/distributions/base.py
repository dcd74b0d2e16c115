"""`Distribution`: the public methods, and the hooks through which a subclass answers them."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, NamedTuple, cast
from weakref import WeakSet

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Seed, as_count, as_points, first_caller_outside
from uproc._migrations import public
from uproc._results import EqualByKey, Estimate, MetricLike, Numbers, one_or_many
from uproc.arguments import as_family, degree_of, of_partitions
from uproc.core.family import Family, FiniteFamily
from uproc.core.fit import Fit
from uproc.core.kernel_class import first_least
from uproc.core.rule import RuleList
from uproc.distributions.cache import Cache, metric_key
from uproc.distributions.exact.boxes import diameter_of_boxes
from uproc.distributions.exact.line import LineSolver
from uproc.distributions.exact.line_optimum import PROVED
from uproc.distributions.exact.solver import KernelSolver, Parts, RuleSolver, Solver, not_exact
from uproc.distributions.own_risk import call_with_metric, is_users, own_risks
from uproc.distributions.queries import Optimum, Rule, listed, read_query, read_rules
from uproc.distributions.simulation import simulate_risks
from uproc.families import Intervals
from uproc.pairs.metrics import Metric, as_metric
from uproc.partitions import Cuts, Partition
from uproc.partitions.forms import PartitionLike

_OPTIMA, _RISKS = Cache(512), Cache(256)
# The results of local searches, so that a rule which beats one is reported.
_BEST_FOUND: WeakSet[Rule] = WeakSet()
_MOST_RISKS_KEPT = 10**4
# Risks that are relatively closer than this leave their difference too few digits.
_CLOSE = 1e-4


class Query(NamedTuple):
    """The rules, the one rule that the reference stands for, and the metric: None for kernels."""

    rules: RuleList[Any]
    reference: Rule | None
    metric: Metric | None


@public("uproc.distributions")
class Distribution(EqualByKey, ABC):
    """A distribution of points. Subclass it and write `sample`, and `estimate_risk` works.

    The other methods are exact: they raise NotImplementedError where they have no formula, and
    never simulate. `Numerical` answers them all by quadrature. A subclass that writes `risk`, for
    one rule, and `optimum` gets `excess_risk`.

    In each method, `partition` is a rule, a `Fit`, a fitted model, a function or a `Kernel`. Many
    come as `Candidates`, `Kernels` or a list, and add a first axis to the result. `metric` defaults
    to that of a `Fit` or an `Optimum`, else to ``"euclidean"``; kernels take none.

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

    # The solver of mixtures of this kind, above one dimension.
    _formulas: Callable[[Parts, Metric], Solver] | None = None
    # Whether an optimum that is not exact may stand for its family.
    _inexact_references = False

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
        if np.ndim(X) == 2 and not of_partitions(rules):
            rules = replace(rules, flat=False)
        values = self._any_solver(resolved, rules).conditional_risks(rules, points)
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
            The variance of the projection, and the variance of the kernel less twice that. For a
            kernel of degree k, it is less k times that, and Var W_n leads with k²ζ₁/n.

        Examples
        --------
        >>> from uproc.distributions import Uniform
        >>> from uproc.partitions import Cuts
        >>> [round(1 / zeta, 6) for zeta in Uniform().variances(Cuts([]))]
        [180.0, 22.5]
        """
        rules, other, resolved = self._read(partition, reference, metric)
        solver = self._any_solver(resolved, rules)
        mean, zeta1, square = np.array([solver.moments(rule, other) for rule in rules]).T
        zetas = np.maximum([zeta1, square - mean**2 - rules.degree * zeta1], 0.0)
        return one_or_many(zetas[0], rules.many), one_or_many(zetas[1], rules.many)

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
        name = as_family(family)._metric(metric)
        return self._optimum(family, None if name is None else self._metric(name), rng)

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
        if is_users(self.risk):
            return _own_excess(self, partition, reference, metric)
        if type(reference) is Intervals and reference.n_cells == 2:  # What most trials ask.
            rule, name = partition, "euclidean"
            if type(partition) is Fit:
                rule, name = partition.partition, partition.metric  # type: ignore[assignment]
            absolute = (name if metric is None else metric) in ("euclidean", "cityblock")
            one_cut = absolute and type(rule) is Cuts and len(rule.points) == 1
            if one_cut and (known := self._excess_of_cut(rule.points.item())) is not None:
                return known
        query = self._read(partition, reference, metric)
        return one_or_many(self._excesses(query, reference), query.rules.many)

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
        query = self._read(partition, reference, metric)
        results = self._estimates(query, as_count(pairs, "pairs", least=2), rng)
        return Estimate(*(one_or_many(result, query.rules.many) for result in results))

    def _read(
        self, partition: PartitionLike, reference: PartitionLike, metric: MetricLike | None
    ) -> Query:
        rules, other, name = read_query(partition, reference, metric)
        resolved = None if name is None else self._metric(name)
        self._check_rules(rules, resolved)
        if isinstance(other, Family):
            best = self._optimum(other, resolved, 0)
            if not self._inexact_references:
                _check_exact(best, other)
            (other,) = read_rules(best)
        return Query(rules, other, resolved)

    def _risks(self, rules: RuleList[Any], metric: Metric | None) -> Floats:
        """W of each rule, in an array that is shared with later callers."""
        rules_key = rules.key if len(rules) <= _MOST_RISKS_KEPT else None
        key = self._key, rules_key, self._metric_key(metric)
        return _RISKS.recall(key, lambda: self._any_solver(metric, rules).risks(rules))

    def _excesses(self, query: Query, reference: object) -> Floats:
        rules, other, metric = query
        solver = self._any_solver(metric, rules)
        if solver.cheap_differences:
            values = np.array([solver.difference(rule, other) for rule in rules])
            rounding = 1e-15
        else:
            least = self._risks(listed([other], rules), metric)[0]
            values, rounding = self._risks(rules, metric) - least, PROVED * abs(least)
            for index, rule in enumerate(rules):
                if abs(values[index]) < _CLOSE * abs(least):
                    values[index] = 0.0 if rule == other else solver.difference(rule, other)
        if isinstance(reference, Family):  # Another exact optimum, up to rounding.
            values[(-rounding < values) & (values < 0)] = 0.0
        elif values.min() < 0 and other in _BEST_FOUND:
            warnings.warn(
                "an excess is negative: the reference came from a local search, and this rule does "
                "better. If it is of the same family, search again with another rng",
                stacklevel=first_caller_outside(),
            )
        return values

    def _estimates(self, query: Query, pairs: int, rng: Seed) -> tuple[Floats, Floats]:
        stream = np.random.default_rng(rng)
        if query.metric and (power := query.metric.axis_power(1)):
            self._check_moment(power)
        return simulate_risks(lambda n: draw(self, n, stream), *query, pairs)

    def _optimum(self, family: Family, metric: Metric | None, rng: Seed) -> Optimum:
        # Drawn whether or not a search follows, so that the caller's stream never depends on that.
        own_seed = rng is None or type(rng) is int
        seed = cast(int, rng or 0) if own_seed else int(np.random.default_rng(rng).integers(2**63))
        slot: list[tuple[int, Optimum]] = _OPTIMA.slot(
            (self._key, family._key, self._metric_key(metric))
        )
        for used, found in slot[:]:
            # A user's loss may read variables that have changed since.
            current = metric is not None or self._risks(read_rules(found), None)[0] == found.risk
            if current and (found.exact or used == seed):
                return found
        rule, risk, exact = self._search(family, metric, seed)
        best = Optimum(rule, risk, exact and not self._inexact_references, metric and metric.spec)
        if not exact:
            _BEST_FOUND.add(rule)
        slot[:] = [(seed, best)]
        return best

    def _search(self, family: Family, metric: Metric | None, seed: int) -> tuple[Any, float, bool]:
        if isinstance(family, FiniteFamily):
            rules = read_rules(family)
            values = self._risks(rules, metric)
            index = first_least(values)
            rule = family.rule_list.rules[index]
            return rule, float(values[index]), True
        solver = self._any_solver(metric, family)
        if metric is not None and (known := self._known_optimum(family, metric)) is not None:
            return known, float(solver.risks(read_rules(known))[0]), True
        return solver.optimum(family, seed)

    def _any_solver(
        self, metric: Metric | None, of: RuleList[Any] | Family
    ) -> RuleSolver[Any, Any]:
        return (
            self._solver(as_metric(metric))
            if of_partitions(of)
            else self._kernel_solver(degree_of(of))
        )

    def _metric_key(self, metric: Metric | None) -> Hashable | None:
        return "kernels" if metric is None else metric_key(metric)

    def _check_rules(self, rules: RuleList[Any], metric: Metric | None) -> None:
        """Refuse rules that do not fit, before any costly set-up."""
        return None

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

    def _kernel_solver(self, degree: int) -> KernelSolver:
        raise not_exact("the truth of Kernels is exact under Atoms, and of scores under a Gaussian")

    def _nodes(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """At most `count` points and their masses, whose weighted mean of anything is unbiased."""
        return draw(self, count, rng), np.full(count, 1 / count)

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


def _check_exact(best: Optimum, family: Family) -> None:
    if not best.exact:
        raise ValueError(
            f"the optimum over {family!r} is not exact here, so the family cannot be the "
            "reference: pass optimum(family).partition to compare with the best one found"
        )


def _own_excess(
    truth: Distribution, partition: object, reference: object, metric: MetricLike | None
) -> Numbers:
    """The excess under a subclass that has written its own `risk`."""
    rules, other, name = read_query(partition, reference, metric)
    if isinstance(other, Family):
        best = call_with_metric(truth.optimum, other, name)
        if not isinstance(best, Optimum):
            raise TypeError(
                f"{type(truth).__name__}.optimum must return Optimum(rule, risk, exact), "
                f"not {type(best).__name__}"
            )
        _check_exact(best, other)
        least = best.risk
    else:
        least = own_risks(truth.risk, listed([other], rules), name)[0]
    return one_or_many(own_risks(truth.risk, rules, name) - least, rules.many)


def projection_variance(
    truth: Distribution, rule: object, family: Family, metric: MetricLike | None
) -> float:
    """ζ₁ of the rule's kernel less the optimum's: the first of the `variances`, at less cost."""
    if is_users(truth.variances):
        return float(truth.variances(rule, reference=family, metric=metric)[0])
    rules, reference, resolved = truth._read(rule, family, metric)
    return truth._any_solver(resolved, rules).projection_variance(next(iter(rules)), reference)


def lay_nodes(truth: Distribution, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The nodes of one quadrature. A subclass with its own `sample` gets independent draws."""
    own_sampler = is_users(truth.sample)
    return Distribution._nodes(truth, count, rng) if own_sampler else truth._nodes(count, rng)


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
