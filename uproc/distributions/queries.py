"""The arguments of a distribution's methods, in one form, and the result of `optimum`."""

from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from uproc._results import MetricLike, Printable
from uproc.kernels.family import RuleFamily, as_rule_family, family_degree, family_metric
from uproc.kernels.kernel import Kernel, KernelList
from uproc.kernels.listed import as_kernel_list
from uproc.kernels.search import KernelFamily, refuse_metric
from uproc.partitions import Nearest, Partition
from uproc.partitions.rules import PartitionLike, Rules, as_rules
from uproc.partitions.user_rules import UserRule

Rule: TypeAlias = Partition | Kernel
RuleList: TypeAlias = Rules | KernelList
_K_MEANS = ("KMeans", "MiniBatchKMeans")


@dataclass(frozen=True, repr=False, eq=False)
class Optimum(Printable):
    """The rule that `Distribution.optimum` found.

    Attributes
    ----------
    rule : Partition or Kernel
        The rule.
    partition : Partition
        The same, in the words of clustering.
    risk : float
        Its risk W.
    exact : bool
        Whether the search proves that no rule of the family does better.
    metric : str or callable or None
        The dissimilarity, which is the default wherever this optimum stands for its rule.

    Examples
    --------
    >>> from uproc.distributions import Uniform
    >>> from uproc.families import Intervals
    >>> Uniform().optimum(Intervals(4)).rule
    Cuts([0.25, 0.5, 0.75])
    """

    partition: Partition
    risk: float
    exact: bool
    metric: MetricLike | None = field(default=None, repr=False)

    @property
    def rule(self) -> Rule:
        """The partition or the kernel."""
        return self.partition

    def __repr__(self) -> str:
        text = super().__repr__()
        return text.replace("partition=", "rule=", 1) if isinstance(self.rule, Kernel) else text


def read_query(
    partition: PartitionLike, reference: PartitionLike, metric: MetricLike | None
) -> tuple[RuleList, Rule | RuleFamily | None, MetricLike | None]:
    """The rules, the reference, and the metric: the one given, else that of the fits, or None."""
    rules = read_rules(partition)
    if isinstance(reference, RuleFamily):
        other: Any = as_rule_family(reference, "reference")
    elif (other := None if reference is None else read_rules(reference)) is not None and other.many:
        raise TypeError(
            "reference must be one partition or a family, not a list: use Candidates, or Kernels"
        )
    of_kernels = isinstance(other, KernelList | KernelFamily)
    if other is not None and of_kernels != isinstance(rules, KernelList):
        raise TypeError(
            "the rule and the reference must both be partitions or both be kernels: to compare "
            "one of each, take the risk of each"
        )
    if isinstance(rules, KernelList):
        refuse_metric(metric)
        if other is not None:
            _check_degrees(rules, other)
        return rules, other.kernels[0] if isinstance(other, KernelList) else other, None
    if other is None:
        return rules, None, rules.metric(metric)
    if isinstance(other, RuleFamily):
        given = rules.metric(metric) if rules.fitted_metrics else metric
        return rules, other, family_metric(other, given)
    both = Rules([], False, [*rules.fitted_metrics, *other.fitted_metrics])
    return rules, other.rules[0], both.metric(metric)


def _check_degrees(rules: KernelList, other: KernelList | KernelFamily) -> None:
    degree = other.degree if isinstance(other, KernelList) else family_degree(other)
    if degree != rules.degree:
        raise ValueError(
            f"the rule has degree {rules.degree} and the reference {degree}: take the risk of each"
        )


def read_rules(partition: PartitionLike) -> RuleList:
    """One rule or many, each of which is defined on the whole space."""
    items = partition if isinstance(partition, list | tuple) else [partition]
    plain = [item.rule if isinstance(item, Optimum) else item for item in items]
    given = plain if items is partition else plain[0]
    if kernels := as_kernel_list(given):
        return kernels
    rules = as_rules(given)
    metrics = [item.metric for item in items if isinstance(item, Optimum) and item.metric]
    if rules.key is not None and not metrics:  # Only our own rules have keys.
        return rules
    rules.refuse_labels()
    unwrapped = [_unwrapped(rule) for rule in rules]
    return Rules(unwrapped, rules.many, [*rules.fitted_metrics, *metrics], rules.columns)


def listed(rules: list[Any], like: RuleList) -> RuleList:
    """These rules, in a list of the same kind as another."""
    return Rules(rules, many=True) if isinstance(like, Rules) else replace(like, kernels=rules)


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
