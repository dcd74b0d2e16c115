"""The rules or the family of a public call, read once.

This is the one place that tells partitions from kernels. What it returns serves both alike.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Ints, as_count
from uproc._results import MetricLike
from uproc.core.family import Family, FiniteFamily
from uproc.core.fit import Fit
from uproc.core.kernel_class import KernelClass
from uproc.core.problem import Problem
from uproc.core.rule import Rule, RuleList
from uproc.families.problem import PartitionProblem
from uproc.kernels.kernel import as_degree, as_range, kernel_in, kernel_sample
from uproc.kernels.listed import kernel_list
from uproc.pairs.sample import Sample, as_sample
from uproc.partitions import Partition
from uproc.partitions.forms import as_partitions
from uproc.partitions.kernel_class import PartitionKernels
from uproc.partitions.user_rules import SampleLabels, as_given

# For overloads: what gives one number, and what gives an array. Labels may give either.
OneRule: TypeAlias = Rule | Fit | Callable[..., Any]
ManyRules: TypeAlias = Family | Sequence[OneRule]
Subject: TypeAlias = RuleList[Any] | Family
Choice = TypeVar("Choice")


class GivenRules(NamedTuple):
    """One rule or many, as the user gave them and as a class of kernels on the sample."""

    rules: RuleList[Any]
    kernels: KernelClass
    many: bool


class Labelled(NamedTuple):
    """A sample, the cell of each of its points, and the partition's number of cells."""

    sample: Sample
    labels: Ints
    n_cells: int
    #: Whether `n_cells` was counted on this sample, as it is for bare labels and functions.
    counted: bool = False


def read_rules(
    X: ArrayLike, rule: object, metric: MetricLike | None, *, cells: bool = False
) -> GivenRules:
    """Check the `X`, the rule or rules, and the `metric` of a public function."""
    rules = as_rules(rule, cells=cells)
    sample = read_sample(X, rules.metric(metric), rules.degree)
    if not of_partitions(rules):
        rules = replace(rules, flat=sample.arguments.ndim == 1)
        for each in rules:
            each._check_sample(sample)
    return GivenRules(rules, rules.on(sample), rules.many)


def read_partition(X: ArrayLike, partition: object, metric: MetricLike | None) -> Labelled:
    """Check the arguments of a function that takes one partition, and label the sample."""
    rules = as_partitions(partition)
    if rules.many:
        raise TypeError("this function takes one partition: call it once for each")
    sample = as_sample(X, rules.metric(metric))
    labels = next(PartitionKernels(rules, sample).labels())[0].astype(np.intp)
    rule = rules.rules[0]
    if isinstance(rule, SampleLabels) or rule.n_cells is None:
        return Labelled(sample, labels, len(np.unique(labels)), counted=True)
    return Labelled(sample, labels, rule.n_cells)


def read_sample_to_cluster(X: ArrayLike, method: object, metric: MetricLike | None) -> Sample:
    """Check the `X` and the `metric` that come with a clusterer, or a family that has cells."""
    if isinstance(method, Family):
        if not hasattr(as_family(method), "n_cells"):
            raise TypeError(f"this function is about partitions, but {method!r} holds kernels")
        metric = method._metric(metric)
    return as_sample(X, metric)


def as_rules(rule: object, *, cells: bool = False) -> RuleList[Any]:
    """Read one rule or many, in any form. With `cells`, a kernel that has some stands for them."""
    if isinstance(rule, RuleList | FiniteFamily):
        return rule if isinstance(rule, RuleList) else rule.rule_list
    items = rule if isinstance(rule, list | tuple) else [rule]
    first = kernel_in(items[0]) if items else None
    if first is None or (cells and first.partition is not None):
        return as_partitions(rule)
    kernels = [kernel for kernel in map(kernel_in, items) if kernel]
    if len(kernels) < len(items):
        raise TypeError(
            "this list holds kernels and other things: wrap each function of pairs in "
            "uproc.Kernel, and a fitted KMeans in Distortion; or pass partitions in a call of "
            "their own"
        )
    return kernel_list(kernels, items, many=items is rule)


def read_problem(X: ArrayLike, family: Family, metric: MetricLike | None) -> Problem:
    """Check the `X` and the `metric` that come with a family that `as_family` has checked."""
    sample = read_sample(X, family._metric(metric), degree_of(family))
    family._check_sample(sample)
    return problem_on(family, sample)


def read_shared_sample(
    X: ArrayLike, subjects: Sequence[RuleList[Any] | Family], metric: MetricLike | None, name: str
) -> Sample:
    """Check the `X` and the `metric` of families or rules that compete, in the argument `name`."""
    if len(set(map(of_partitions, subjects))) > 1:
        raise TypeError(f"{name} holds both kernels and partitions: give one kind alone")
    metrics = [
        each._metric(metric) if isinstance(each, Family) else each.metric(metric)
        for each in subjects
    ]
    used = [each for each in metrics if each is not None]
    if any(each != used[0] for each in used):
        raise ValueError(f"{name} holds fits of different metrics: say which with metric=")
    sample = read_sample(X, used[0] if used else None, max(map(degree_of, subjects)))
    for each in subjects:
        if isinstance(each, Family):
            each._check_sample(sample)
    return sample


def require_partitions(family: Family, refusal: str) -> None:
    """Refuse a family of kernels, where only partitions make sense."""
    if not of_partitions(family):
        raise TypeError(refusal)


def problem_on(family: Family, sample: Sample) -> Problem:
    """The family on a sample that is already checked."""
    if family._of_partitions:
        return PartitionProblem(family, sample)
    return Problem(family, sample, family.degree, as_range(getattr(family, "range", None)))


def chart_at(family: Family, rule: Any) -> Any:
    """The family's chart. It gets the rule as its search gave it, without our wrapper."""
    return family.chart(as_given(rule))


def as_family(family: object, name: str = "family") -> Family:
    """Check an argument that must be a family."""
    if not isinstance(family, Family):
        given = family.__name__ + " itself" if isinstance(family, type) else type(family).__name__
        raise TypeError(
            f"{name} must be a family, such as Intervals(2), Candidates([...]) or Kernels([...]), "
            f"not {given}"
        )
    if family._of_partitions:
        if family.n_cells is not None:
            as_count(family.n_cells, "n_cells")
    elif hasattr(family, "degree"):
        as_degree(family.degree)
    else:
        raise TypeError(
            f"{type(family).__name__} must set n_cells, or degree if it is a family of kernels"
        )
    return family


def read_sample(X: ArrayLike, metric: MetricLike | None, degree: int) -> Sample:
    """Check the `X` of kernels of this degree, which use this metric or none."""
    sample = kernel_sample(X, least=min(degree, 2)) if metric is None else as_sample(X, metric)
    if len(sample) < degree:
        raise ValueError(
            f"a kernel of degree {degree} needs at least {degree} points, but X has {len(sample)}"
        )
    return sample


def comparable(reference: Subject, rules: RuleList[Any]) -> Subject:
    """Check that the risk of a reference, or of a family's rules, can be taken from theirs."""
    if of_partitions(reference) != of_partitions(rules):
        raise TypeError(
            "the rule and the reference must both be partitions or both be kernels: to compare "
            "one of each, take the risk of each"
        )
    if (degree := degree_of(reference)) != rules.degree:
        raise ValueError(
            f"the rule has degree {rules.degree} and the reference {degree}: take the risk of each"
        )
    return reference


def by_kind(subject: Subject, *, partitions: Choice, kernels: Choice) -> Choice:
    """The one of two choices that serves these rules, or this family."""
    return partitions if of_partitions(subject) else kernels


def of_partitions(subject: RuleList[Any] | Family) -> bool:
    """Whether these rules, or those of this family, are partitions."""
    if isinstance(subject, Family):
        return subject._of_partitions
    return isinstance(subject.rules[0], Partition)


def degree_of(subject: RuleList[Any] | Family) -> int:
    """The degree of the kernels of these rules, or of this family."""
    return 2 if of_partitions(subject) else subject.degree
