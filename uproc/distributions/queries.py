"""The arguments of a distribution's methods, in one form, and the result of `optimum`."""

from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from uproc._migrations import public
from uproc._results import MetricLike, Printable
from uproc.arguments import as_family, as_rules, degree_of, of_partitions
from uproc.core.family import Family
from uproc.core.rule import RuleList
from uproc.kernels.kernel import Kernel
from uproc.partitions import Nearest, Partition
from uproc.partitions.forms import PartitionLike
from uproc.partitions.user_rules import SampleLabels, UserRule

Rule: TypeAlias = Partition | Kernel
_K_MEANS = ("KMeans", "MiniBatchKMeans")


@public("uproc.distributions")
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
) -> tuple[RuleList[Any], Rule | Family | None, MetricLike | None]:
    """The rules, the reference, and the metric: the one given, else that of the fits, or None."""
    rules = read_rules(partition)
    if isinstance(reference, Family):
        other: Any = as_family(reference, "reference")
    elif (other := None if reference is None else read_rules(reference)) is not None and other.many:
        raise TypeError(
            "reference must be one partition or a family, not a list: use Candidates, or Kernels"
        )
    if other is None:
        return rules, None, rules.metric(metric)
    if of_partitions(other) != of_partitions(rules):
        raise TypeError(
            "the rule and the reference must both be partitions or both be kernels: to compare "
            "one of each, take the risk of each"
        )
    if (degree := degree_of(other)) != rules.degree:
        raise ValueError(
            f"the rule has degree {rules.degree} and the reference {degree}: take the risk of each"
        )
    if isinstance(other, Family):
        return rules, other, other._metric(rules.metric(metric) if rules.metrics else metric)
    both = RuleList(rules.rules, metrics=[*rules.metrics, *other.metrics])
    return rules, other.rules[0], both.metric(metric)


def read_rules(partition: PartitionLike) -> RuleList[Any]:
    """One rule or many, each of which is defined on the whole space."""
    items = partition if isinstance(partition, list | tuple) else [partition]
    plain = [item.rule if isinstance(item, Optimum) else item for item in items]
    rules = as_rules(plain if items is partition else plain[0])
    metrics = [item.metric for item in items if isinstance(item, Optimum) and item.metric]
    if rules.key is not None and not metrics:  # Only our own rules have keys.
        return rules
    if any(isinstance(rule, SampleLabels) for rule in rules):
        raise TypeError(
            "the truth needs a rule that labels any point, not labels alone: pass a rule from "
            "uproc.partitions, a Fit, a fitted model or a function"
        )
    unwrapped = [_unwrapped(rule) for rule in rules]
    return replace(rules, rules=unwrapped, metrics=[*rules.metrics, *metrics])


def listed(rules: list[Any], like: RuleList[Any]) -> RuleList[Any]:
    """These rules, in place of those of another list."""
    return replace(like, rules=rules)


def _unwrapped(rule: Rule) -> Rule:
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
