"""Every form of ``partition=``, as one list of rules."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from uproc._checks import Floats, accepts
from uproc._results import Columns, Fit, MetricLike, fitted_columns
from uproc.kernels import Kernel
from uproc.kernels.family import RuleFamily
from uproc.pairs import sums
from uproc.pairs.sample import Sample, slices
from uproc.partitions.base import Partition, label_sample, rule_key
from uproc.partitions.geometric import Cuts
from uproc.partitions.user_rules import SampleLabels, UserRule

# A rule, a model, a function, labels or a Fit; or many of them.
PartitionLike: TypeAlias = Any
_LABELS_AT_ONCE = 2**22


class Rules:
    """One rule or `many`, with the metrics and the columns of the fits among them."""

    def __init__(
        self,
        rules: Sequence[Partition],
        many: bool,
        metrics: Sequence[MetricLike] = (),
        columns: Collection[Columns] = (),
    ) -> None:
        self.rules, self.many, self._metrics, self._columns = tuple(rules), many, metrics, columns

    def __len__(self) -> int:
        return len(self.rules)

    def __iter__(self) -> Iterator[Partition]:
        return iter(self.rules)

    @property
    def fitted_metrics(self) -> Sequence[MetricLike]:
        """The metric of each `Fit` among the rules."""
        return self._metrics

    @property
    def columns(self) -> Collection[Columns]:
        """The columns on which the fits among the rules were made."""
        return self._columns

    def metric(self, given: MetricLike | None) -> MetricLike:
        """The metric that was given, else that of the fits, else the Euclidean."""
        if given is not None:
            return given
        if any(metric != self._metrics[0] for metric in self._metrics):
            raise ValueError("these fits used different metrics: say which one with metric=")
        return self._metrics[0] if self._metrics else "euclidean"

    def refuse_labels(self) -> None:
        """Truth needs to label every point of the space."""
        if any(isinstance(rule, SampleLabels) for rule in self.rules):
            raise TypeError(
                "the truth needs a rule that labels any point, not labels alone: pass a rule from "
                "uproc.partitions, a Fit, a fitted model or a function"
            )

    @cached_property
    def key(self) -> Hashable | None:
        """Equal for lists that label alike for ever; None where that is not known."""
        keys = tuple(rule_key(rule) for rule in self.rules)
        return None if None in keys else keys

    @cached_property
    def cuts(self) -> Floats | None:
        """If all are `Cuts`, a row of cuts for each, padded with infinity."""
        points = [rule.points for rule in self.rules if isinstance(rule, Cuts)]
        if len(points) < len(self):
            return None
        if len(points) == 1:
            return points[0][None].copy()
        cuts = np.full((len(points), max(map(len, points))), np.inf)
        for row, values in zip(cuts, points, strict=True):
            row[: len(values)] = values
        return cuts

    def labels(self, sample: Sample, batch: int | None = None) -> Iterator[sums.LabelRows]:
        """The labels of the sample, a row for each rule, `batch` rules at a time."""
        for fitted in self._columns:
            sample.check_columns(fitted)
        if batch is None:  # Without a shortcut, each batch pays for all pairs anew.
            batch = max(_LABELS_AT_ONCE // len(sample), 0 if sample.axis_power else 256)
        on_the_line = sample.points.shape[1] == 1 and not sample.precomputed
        for part in slices(len(self), max(batch, 1)):
            if on_the_line and self.cuts is not None and self.cuts.shape[1] < 9:
                labels = np.zeros((part.stop - part.start, len(sample)), np.int8)
                for cuts in self.cuts[part].T:
                    labels += sample.points[:, 0] > cuts[:, None]
                yield labels
            else:
                rows = (label_sample(rule, sample) for rule in self.rules[part])
                yield np.array(
                    [row.astype(np.int8 if row.max() < 128 else np.int32) for row in rows]
                )

    def totals(self, sample: Sample, mass: Floats | None = None) -> Floats:
        """For each rule, Σ_{i<j} mass_i · mass_j · D_ij over the pairs that share a cell."""
        if sample.line_power and self.cuts is not None:
            return sums.cut_totals(sample, self.cuts, mass)
        return np.concatenate([sums.totals(sample, batch, mass) for batch in self.labels(sample)])

    def row_sums(self, sample: Sample, mass: Floats | None = None) -> Floats:
        """For each rule and point i, Σ_{j≠i} mass_j · D_ij over the points of its cell."""
        out, done = np.empty((len(self), len(sample))), 0
        for batch in self.labels(sample):
            out[done : done + len(batch)] = sums.row_sums(sample, batch, mass)
            done += len(batch)
        return out


def as_rules(partition: PartitionLike) -> Rules:
    """Read one partition or many, in any form."""
    if isinstance(ready := getattr(partition, "_rules", partition), Rules):  # Candidates have them.
        return ready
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
    rules = [as_rule(item) for item in items]
    metrics = [item.metric for item in items if isinstance(item, Fit)]
    return Rules(rules, many, metrics, fitted_columns(items))


def as_rule(partition: PartitionLike) -> Partition:
    """Read one partition, in any form."""
    if isinstance(partition, Fit):
        partition = partition.rule
    if isinstance(partition, Partition):
        return partition
    if isinstance(partition, Kernel):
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
        advice = ": fit a family first, with uproc.minimize_risk(X, family)"
        raise TypeError(
            "a partition is a rule, a Fit, a model with .predict, a function or an array of "
            f"labels, not {type(partition).__name__}{advice * isinstance(partition, RuleFamily)}"
        )
    return SampleLabels(partition)


def _is_rule(item: object) -> bool:
    return isinstance(item, Fit) or callable(item) or hasattr(item, "predict")
