"""The arguments of a distribution's methods, in one form, and the result of `optimum`."""

from dataclasses import dataclass

from uproc._results import MetricLike, Printable
from uproc.families.base import Family, as_family
from uproc.kernels import Kernels
from uproc.kernels.family import family_metric
from uproc.partitions import Nearest, Partition
from uproc.partitions.rules import PartitionLike, Rules, as_rules
from uproc.partitions.user_rules import UserRule

_K_MEANS = ("KMeans", "MiniBatchKMeans")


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

    partition: Partition
    risk: float
    exact: bool


def read_query(
    partition: PartitionLike, reference: PartitionLike | Family | None, metric: MetricLike | None
) -> tuple[Rules, Partition | Family | None, MetricLike | None]:
    """The rules, the reference, and the metric: the one given, else that of the fits."""
    rules = read_rules(partition)
    if reference is None:
        return rules, None, rules.metric(metric)
    if isinstance(reference, Family):
        given = rules.metric(metric) if rules.fitted_metrics else metric
        return rules, reference, family_metric(as_family(reference, "reference"), given)
    other = read_rules(reference)
    if other.many:
        raise TypeError("reference must be one partition or a family, not a list: use Candidates")
    both = Rules([], False, [*rules.fitted_metrics, *other.fitted_metrics])
    return rules, other.rules[0], both.metric(metric)


def read_rules(partition: PartitionLike) -> Rules:
    """One rule or many, each of which labels the whole space."""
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
