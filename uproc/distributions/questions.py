"""How the public methods read their arguments, and what they remember."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from uproc._checks import Floats, Seed
from uproc._results import Fit, MetricLike, Numbers, Printable, one_or_many
from uproc.distributions.exact.line_optimum import PROVED
from uproc.distributions.memory import Memory, metric_key
from uproc.families import Candidates, Intervals
from uproc.families.base import Family, as_family
from uproc.kernels import Kernels
from uproc.kernels.family import family_key, family_metric
from uproc.kernels.kernel_class import first_least
from uproc.pairs.metrics import Metric
from uproc.partitions import Cuts, Nearest, Partition
from uproc.partitions.rules import PartitionLike, Rules, as_rules
from uproc.partitions.user_rules import UserRule

if TYPE_CHECKING:
    from uproc.distributions.base import Distribution

_OPTIMA, _RISKS = Memory(512), Memory(256)
_MOST_RISKS_KEPT = 10**4
_K_MEANS = ("KMeans", "MiniBatchKMeans")
# Risks that are relatively closer than this leave their difference too few digits.
_CLOSE = 1e-4


@dataclass(frozen=True, repr=False, eq=False)
class Optimum(Printable):
    """The partition that `Distribution.optimum` found.

    Attributes
    ----------
    partition : Partition
        The rule.
    risk : float
        Its risk W.
    exact : bool
        Whether the search proves that no partition of the family does better.
    """

    partition: Any
    risk: float
    exact: bool


def read(
    truth: "Distribution",
    partition: PartitionLike,
    reference: PartitionLike | Family | None,
    metric: MetricLike | None,
) -> tuple[Rules, Partition | None, Metric]:
    """The rules, the one rule that the reference stands for, and the metric."""
    rules = _as_rules(partition)
    if reference is None:
        return rules, None, truth._metric(rules.metric(metric))
    if isinstance(reference, Family):
        given = rules.metric(metric) if rules.fitted_metrics else metric
        resolved = truth._metric(family_metric(as_family(reference, "reference"), given))
        best = optimum(truth, reference, resolved, 0)
        if not best.exact:
            raise ValueError(
                f"the optimum over {reference!r} is not exact here, so the family cannot be the "
                "reference: pass optimum(family).partition to compare with the best one found"
            )
        return rules, _unwrapped(best.partition), resolved
    other = _as_rules(reference)
    if other.many:
        raise TypeError("reference must be one partition or a family, not a list: use Candidates")
    both = Rules([], False, [*rules.fitted_metrics, *other.fitted_metrics])
    return rules, other.rules[0], truth._metric(both.metric(metric))


def _as_rules(partition: PartitionLike) -> Rules:
    if isinstance(partition, Kernels):
        raise TypeError(
            "this method takes partitions: for the truth of Kernels under Atoms, "
            "use uproc.hoeffding_decomposition(X, kernels, truth) or uproc.u_process"
        )
    rules = as_rules(partition.partition if isinstance(partition, Optimum) else partition)
    if rules.key is not None:  # Only our own rules have keys.
        return rules
    rules.refuse_labels()
    return Rules([_unwrapped(rule) for rule in rules], rules.many, rules.fitted_metrics)


def _unwrapped(rule: Partition) -> Partition:
    """A fitted k-means of scikit-learn as `Nearest`; any other rule as it is."""
    if not isinstance(rule, UserRule):
        return rule
    # By name, since other models have centres too and do not predict the nearest.
    kind = type(rule.source)
    if not kind.__module__.startswith("sklearn.") or kind.__name__ not in _K_MEANS:
        return rule
    if not hasattr(rule.source, "cluster_centers_"):
        raise ValueError(f"{rule.source!r} is not fitted: call its fit first")
    return Nearest(rule.source.cluster_centers_)


def risks(truth: "Distribution", rules: Rules, metric: Metric) -> Floats:
    """W of each rule, in an array that is shared with later callers."""
    key = truth._key, rules.key if len(rules) <= _MOST_RISKS_KEPT else None, metric_key(metric)
    return _RISKS.recall(key, lambda: truth._solver(metric).risks(rules))


def optimum(truth: "Distribution", family: Family, metric: Metric, rng: Seed) -> Optimum:
    """`Distribution.optimum`, on checked arguments."""
    # Drawn whether or not a search follows, so that the caller's stream never depends on that.
    seed = rng if rng is None or type(rng) is int else np.random.default_rng(rng).integers(2**63)
    slot = _OPTIMA.slot((truth._key, family_key(family), metric_key(metric)))
    for earlier_seed, found in slot[:]:
        if found.exact or earlier_seed == seed:
            return found  # type: ignore[no-any-return]
    if type(family) is Candidates:
        values = risks(truth, _as_rules(family), metric)
        index = first_least(values)
        best = Optimum(family[index], float(values[index]), True)
    else:
        solver, rule, exact = truth._solver(metric), truth._known_optimum(family, metric), True
        if rule is None:
            rule, exact = solver.search(family, np.random.default_rng(seed))
        best = Optimum(rule, float(solver.risks(Rules([rule], many=False))[0]), exact)
    slot[:] = [(seed, best)]
    return best


def excess(
    truth: "Distribution",
    partition: PartitionLike,
    reference: PartitionLike | Family,
    metric: MetricLike | None,
) -> Numbers:
    """`Distribution.excess_risk`."""
    if type(reference) is Intervals and reference.n_cells == 2:  # What most trials ask.
        rule, name = (partition, "euclidean")
        if type(partition) is Fit:
            rule, name = partition.partition, partition.metric  # type: ignore[assignment]
        absolute = (name if metric is None else metric) in ("euclidean", "cityblock")
        if absolute and type(rule) is Cuts and len(rule.points) == 1:
            known = truth._excess_of_cut(rule.points.item())
            if known is not None:
                return known
    if reference is None:
        raise TypeError("reference must be a partition or a family, not None")
    rules, other, resolved = read(truth, partition, reference, metric)
    assert other is not None
    least = risks(truth, Rules([other], many=False), resolved)[0]
    values = risks(truth, rules, resolved) - least
    for index in np.flatnonzero(abs(values) < _CLOSE * abs(least)):
        rule = rules.rules[index]
        values[index] = 0.0 if rule == other else truth._solver(resolved).difference(rule, other)
        if isinstance(reference, Family) and -PROVED * least < values[index] < 0:
            values[index] = 0.0  # Another optimum.
    return one_or_many(values, rules.many)


def diameter_of_boxes(low: Floats, high: Floats, metric: Metric) -> float:
    """The largest D between points of any two boxes, for a D that grows with every |x_k − x'_k|."""
    if metric.code is None and metric.spec != "chebyshev":
        raise NotImplementedError(
            "the diameter is known for euclidean, sqeuclidean, cityblock and chebyshev, and for "
            f"{metric!r} only under Atoms"
        )
    if np.isinf(high - low).any():
        return np.inf
    origin = np.zeros((1, low.shape[1]))
    spans = (np.maximum(high - bottom, top - low) for bottom, top in zip(low, high, strict=True))
    return max(float(metric.block(origin, span).max()) for span in spans)
