"""Every form of ``partition=``, as one list of rules."""

from typing import Any, TypeAlias

import numpy as np

from uproc._checks import accepts
from uproc.core.family import Family, FiniteFamily
from uproc.core.fit import Fit, rule_list
from uproc.core.rule import Rule, RuleList
from uproc.partitions.base import Partition
from uproc.partitions.user_rules import SampleLabels, UserRule

# A rule, a model, a function, labels or a Fit; or many of them.
PartitionLike: TypeAlias = Any


def as_partitions(partition: PartitionLike) -> RuleList[Partition]:
    """Read one partition or many, in any form."""
    if isinstance(partition, RuleList | FiniteFamily):
        rules = partition if isinstance(partition, RuleList) else partition.rule_list
        if isinstance(rules.rules[0], Partition):
            return rules
        partition = list(rules)
    if isinstance(partition, list | tuple):
        if not partition:
            raise ValueError("partition is an empty list")
        many = _is_rule(partition[0]) or np.ndim(partition[0]) > 0
    else:
        many = getattr(partition, "ndim", 1) == 2
        if many and partition.shape[1] == 1:
            raise ValueError(f"labels must have shape (n,) or (M, n), not {partition.shape}")
        if many and hasattr(partition, "iterrows"):  # Each row keeps its index, to check the order.
            partition = [row for _, row in partition.iterrows()] or np.empty((0, 0))
        elif many:
            partition = np.asarray(partition)
    items = list(partition) if many else [partition]
    if not items:
        raise ValueError("partition has no rows of labels")
    return rule_list([as_partition(item) for item in items], items, many)


def as_partition(partition: PartitionLike) -> Partition:
    """Read one partition, in any form."""
    if isinstance(partition, Fit):
        partition = partition.rule
    if isinstance(partition, Rule):
        if isinstance(cells := partition.partition, Partition):
            return cells.with_columns(partition.columns)
        raise TypeError(
            "a kernel has no cells, and cannot stand among partitions: list kernels in "
            "uproc.Kernels([...]), and take their values from uproc.u_statistic"
        )
    if _is_rule(partition) and not isinstance(partition, type):
        if not hasattr(partition, "predict") and not accepts(partition, 1):
            raise TypeError(
                "a function that stands for a partition takes X alone: if this one is a loss on "
                "pairs or tuples of rows, pass uproc.Kernel(function, degree=...)"
            )
        return UserRule(partition)
    if np.ndim(partition) == 0:
        advice = ""
        if isinstance(partition, Family):
            advice = ": fit a family first, with uproc.minimize_risk(X, family)"
        raise TypeError(
            "a partition is a rule, a Fit, a model with .predict, a function or an array of "
            f"labels, not {type(partition).__name__}{advice}"
        )
    return SampleLabels(partition)


def _is_rule(item: object) -> bool:
    return isinstance(item, Fit) or callable(item) or hasattr(item, "predict")
