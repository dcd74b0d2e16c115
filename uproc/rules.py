"""The rule or the family of a public call, whether of partitions or of kernels, on its sample."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import ArrayLike

from uproc._results import Fit, MetricLike
from uproc.kernels.family import Problem, RuleFamily, family_metric
from uproc.kernels.kernel_class import KernelClass
from uproc.kernels.listed import Kernels, kernel_sample
from uproc.pairs.sample import as_sample
from uproc.partitions import Partition
from uproc.partitions.kernel_class import PartitionKernels
from uproc.partitions.rules import Rules, as_rules

# For overloads: what gives one number, and what gives an array. Labels may give either.
OneRule: TypeAlias = Partition | Fit | Callable[..., Any]
ManyRules: TypeAlias = RuleFamily | Sequence[OneRule]


class GivenRules(NamedTuple):
    """One rule or many, as the user gave them and as a class of kernels on the sample."""

    rules: Rules | Kernels
    kernels: KernelClass
    many: bool


def read_rules(X: ArrayLike, rule: Any, metric: MetricLike | None) -> GivenRules:
    """Check the `X`, the rule or rules, and the `metric` of a public function."""
    if isinstance(rule, Kernels):
        kernels = as_problem(X, rule, metric).kernels
        assert kernels is not None
        return GivenRules(rule, kernels, many=True)
    rules = as_rules(rule)
    kernels = PartitionKernels(rules, as_sample(X, rules.metric(metric)))
    return GivenRules(rules, kernels, rules.many)


def as_problem(X: ArrayLike, family: RuleFamily, metric: MetricLike | None) -> Problem:
    """Check the `X` and the `metric` that come with a family."""
    metric = family_metric(family, metric)
    return Problem(family, kernel_sample(X) if metric is None else as_sample(X, metric))
