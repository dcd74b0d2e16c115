"""The rule or the family of a public call, whether of partitions or of kernels, on its sample."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import ArrayLike

from uproc._results import Fit, MetricLike
from uproc.kernels.family import Problem, RuleFamily, check_size, family_metric
from uproc.kernels.kernel import Kernel, KernelList, kernel_sample
from uproc.kernels.kernel_class import KernelClass
from uproc.kernels.listed import as_kernel_list
from uproc.kernels.search import refuse_metric
from uproc.pairs.sample import as_sample
from uproc.partitions import Partition
from uproc.partitions.kernel_class import PartitionKernels
from uproc.partitions.rules import Rules, as_rules

# For overloads: what gives one number, and what gives an array. Labels may give either.
OneRule: TypeAlias = Partition | Kernel | Fit | Callable[..., Any]
ManyRules: TypeAlias = RuleFamily | Sequence[OneRule]


class GivenRules(NamedTuple):
    """One rule or many, as the user gave them and as a class of kernels on the sample."""

    rules: Rules | KernelList
    kernels: KernelClass
    many: bool


def read_rules(X: ArrayLike, rule: Any, metric: MetricLike | None) -> GivenRules:
    """Check the `X`, the rule or rules, and the `metric` of a public function."""
    if listed := as_kernel_list(rule):
        refuse_metric(metric)
        sample = kernel_sample(X)
        check_size(len(sample), listed.degree)
        listed = replace(listed, flat=sample.arguments.ndim == 1)
        return GivenRules(listed, listed.on(sample), listed.many)
    rules = as_rules(rule)
    kernels = PartitionKernels(rules, as_sample(X, rules.metric(metric)))
    return GivenRules(rules, kernels, rules.many)


def as_problem(X: ArrayLike, family: RuleFamily, metric: MetricLike | None) -> Problem:
    """Check the `X` and the `metric` that come with a family."""
    metric = family_metric(family, metric)
    return Problem(family, kernel_sample(X) if metric is None else as_sample(X, metric))
