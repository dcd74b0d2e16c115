"""A family of partitions on a sample. Its search sees each objective as `WeightedPairs`."""

from functools import cached_property
from typing import Any

import numpy as np

from uproc._checks import Floats
from uproc.core.family import Family
from uproc.core.fit import Fit
from uproc.core.objective import Objective
from uproc.core.problem import Problem
from uproc.core.rule import Rule
from uproc.families.weighted import WeightedPairs, all_pairs
from uproc.pairs.chosen import Tuples, half_sample
from uproc.pairs.sample import Sample
from uproc.partitions import Cuts, Partition, Tree
from uproc.partitions.forms import as_partition
from uproc.partitions.user_rules import SampleLabels


class PartitionProblem(Problem):
    """The kernels are D · 1{the pair shares a cell}, and repeated points are merged."""

    def __init__(self, family: Family, sample: Sample) -> None:
        super().__init__(family, sample, degree=2)

    def search(self, objective: Objective, rng: np.random.Generator) -> tuple[Partition, bool]:
        """The best partition that the family finds, and whether none does better."""
        pairs = all_pairs(objective.sample, objective.masses)
        if objective.listed is not None:
            tuples, weights = objective.listed
            # Equal weights become 1, so that rounding breaks no tie between sums of D.
            ratios = weights / np.abs(weights).max()
            pairs = pairs.on_rows(tuples, ratios * objective.sample.paired(*tuples))
        rule, exact = self._search_pairs(pairs, rng)
        if isinstance(rule, SampleLabels):
            points = pairs.points_of_rows(np.arange(len(objective.sample)))
            rule = SampleLabels(rule.label_sample(pairs.sample)[points]).of(objective.sample)
        return rule, exact

    def result(self, rule: Any, value: float, exact: bool) -> Fit:
        """The `Fit` of a partition. One that is only labels is tied to this sample's points."""
        tied = rule.of(self.sample) if isinstance(rule, SampleLabels) else rule
        return super().result(tied, value, exact)

    def _measured(self, rule: Rule, exact: bool, tuples: Tuples | None) -> Fit:
        sample = self.sample
        if not (tuples is None and isinstance(rule, Cuts | Tree) and sample.axis_power):
            return super()._measured(rule, exact, tuples)
        # Compute the labels and the scatter lazily: they cost more than this search.
        kept = sample.snapshot()
        return Fit(
            rule.with_columns(sample.columns),
            exact,
            sample.metric.spec,
            sample.columns,
            lambda: float(rule.on(kept).means()[0]),
            lambda: rule.label_sample(kept),
            lambda: kept.digest,
        )

    def _search_pairs(
        self, pairs: WeightedPairs, rng: np.random.Generator
    ) -> tuple[Partition, bool]:
        partition, exact = self._unpack(self.family.search(pairs, rng), "search", "partition")
        return as_partition(partition), exact

    @cached_property
    def _half_sample(self) -> WeightedPairs:
        """The half-sample pairs, each weighed by its D. All draws of the signs share them."""
        tuples = half_sample(len(self.sample))
        return all_pairs(self.sample).on_rows(tuples, self.sample.paired(*tuples))

    def _least_total(
        self, weights: Floats, over: str, rng: np.random.Generator
    ) -> tuple[float, bool]:
        assert self._half_sample.listed is not None
        first, second, distances = self._half_sample.listed
        weights = weights * distances
        pairs = self._half_sample.with_listed(first, second, weights)
        if over == "partitions":
            rule, exact = self._search_pairs(pairs, rng)
            return float(pairs.total(rule)), exact
        answer, exact = self._unpack(self.family.search_cell(pairs, rng), "search_cell", "inside")
        inside = np.asarray(answer)
        if inside.dtype != bool or inside.shape != (len(pairs),):
            raise TypeError(
                f"{type(self.family).__name__}.search_cell must give a boolean for each point"
            )
        return float((weights * (inside[first] & inside[second])).sum()), exact
