"""Families of partitions: one search serves the minimiser, the complexities and the optimum."""

from abc import abstractmethod

import numpy as np

from uproc._checks import Bools, Floats, Ints, as_count
from uproc._checks import Signs as Signs
from uproc._results import Fit, MetricLike, partition_fit
from uproc._threads import map_threads
from uproc.families.weighted import WeightedPairs, all_pairs, on_rows, points_of_rows
from uproc.kernels.family import RuleFamily, as_rule_family
from uproc.pairs.chosen import Tuples, half_sample
from uproc.pairs.sample import Sample
from uproc.partitions import Cuts, Partition, Tree
from uproc.partitions.base import label_sample
from uproc.partitions.kernel_class import PartitionKernels
from uproc.partitions.rules import PartitionLike, Rules, as_rule
from uproc.partitions.user_rules import SampleLabels


class Family(RuleFamily):
    """A family of partitions. Subclass it, set `n_cells`, and write `search`.

    That one method serves `minimize_scatter`, the complexity over partitions, the ``rademacher``
    bound and penalty, and the optimum under `Atoms`. `search_cell` adds the complexity over cells,
    and with it the ``paper`` bound and penalty. Guarantees assume that the family was fixed before
    the sample was seen. As a frozen dataclass, it prints well and has its optimum cached.

    Attributes
    ----------
    n_cells : int
        No partition of the family has more cells.

    Examples
    --------
    >>> import uproc
    >>> from uproc.families import Family
    >>> from uproc.partitions import Cuts
    >>> class WholeCuts(Family):
    ...     n_cells = 2
    ...     def search(self, pairs, rng):
    ...         return min((Cuts([at]) for at in range(10)), key=pairs.total), True
    >>> uproc.minimize_scatter([0.5, 1.5, 4.5, 6.5], WholeCuts()).rule
    Cuts([2.0])
    """

    n_cells: int
    # Whether searches for several draws of the signs may run at once, and gain by that.
    _threaded = False

    @abstractmethod
    def search(self, pairs: WeightedPairs, rng: np.random.Generator) -> tuple[PartitionLike, bool]:
        """Find the partition with the least total weight on the pairs that share a cell.

        Parameters
        ----------
        pairs : WeightedPairs
            The points and weights. Weights may be negative.
        rng : numpy.random.Generator
            The only randomness that the search may use.

        Returns
        -------
        partition : rule or function from X to labels
            The best one found.
        exact : bool
            True only if no partition of the family does better.
        """

    def search_cell(self, pairs: WeightedPairs, rng: np.random.Generator) -> tuple[Bools, bool]:
        """Find the cell, of any partition of the family, with the least weight on its pairs.

        Parameters
        ----------
        pairs : WeightedPairs
            The points and weights. Weights may be negative.
        rng : numpy.random.Generator
            The only randomness that the search may use.

        Returns
        -------
        inside : ndarray of bool
            Which of ``pairs.points`` the best cell found holds. It may hold none.
        exact : bool
            True only if no cell does better.
        """
        raise NotImplementedError(
            f"{type(self).__name__} has no search_cell, which the complexity over cells needs: "
            "write it, or use over='partitions' or the 'rademacher' method"
        )

    def _check_family(self) -> None:
        if not hasattr(self, "n_cells"):
            raise TypeError(f"{type(self).__name__} must set n_cells")
        if self.n_cells is not None:
            as_count(self.n_cells, "n_cells")

    def _metric(self, given: MetricLike | None) -> MetricLike:
        return "euclidean" if given is None else given

    def _pairs(self, sample: Sample, mass: Floats | None = None) -> WeightedPairs:
        return all_pairs(sample, mass)

    def _fit_sample(self, sample: Sample, rng: np.random.Generator, tuples: Tuples | None) -> Fit:
        listed = None if tuples is None else (tuples[0], tuples[1], sample.paired(*tuples))
        rule, exact = self._minimize(sample, rng, listed=listed)
        # Beside a search by prefix sums, labels and scatter are dear, and a trial may read neither.
        defer = listed is None and type(rule) in (Cuts, Tree) and sample.axis_power is not None
        kept = sample.snapshot() if defer else sample

        def measure() -> tuple[Ints, float, int]:
            labels = label_sample(rule, kept)
            if listed is None:
                scatter = PartitionKernels(Rules([rule], many=False), kept).means()[0]
            else:
                first, second, distances = listed
                scatter = (distances * (labels[first] == labels[second])).mean()
            return labels, float(scatter), kept.digest

        return partition_fit(rule, exact, sample.metric.spec, sample.columns, measure, defer=defer)

    def _fitted_kernel(self, fit: Fit, sample: Sample) -> PartitionKernels:
        return PartitionKernels(Rules([fit.partition], many=False), sample)

    def _minimize(
        self,
        sample: Sample,
        rng: np.random.Generator,
        mass: Floats | None = None,
        listed: tuple[Ints, Ints, Floats] | None = None,
    ) -> tuple[Partition, bool]:
        """Search with the weights mass · mass · D, or with weights on listed pairs of rows."""
        pairs = self._pairs(sample, mass)
        rule, exact = self._searched(on_rows(pairs, *listed) if listed else pairs, rng)
        if isinstance(rule, SampleLabels):
            labels = label_sample(rule, pairs.sample)
            rule = SampleLabels(labels[points_of_rows(pairs, np.arange(len(sample)))]).of(sample)
        return rule, exact

    def _searched(self, pairs: WeightedPairs, rng: np.random.Generator) -> tuple[Partition, bool]:
        partition, exact = self._unpack(self.search(pairs, rng), "search", "partition")
        return as_rule(partition), exact

    def _unpack(self, answer: object, method: str, first: str) -> tuple[object, bool]:
        if not (
            isinstance(answer, tuple)
            and len(answer) == 2
            and isinstance(answer[1], bool | np.bool_)
        ):
            raise TypeError(f"{type(self).__name__}.{method} must return ({first}, exact)")
        return answer[0], bool(answer[1])

    def _suprema(
        self, sample: Sample, signs: Signs, over: str, rng: np.random.Generator
    ) -> tuple[Floats, bool]:
        """For each draw, the largest Σ ε·D over partitions, or |Σ ε·D| over cells."""
        first, second = half_sample(len(sample))
        distances, points = sample.paired(first, second), self._pairs(sample)
        seeds = rng.integers(2**63, size=(signs.shape[1],))

        def supremum(draw: int) -> tuple[float, bool]:
            stream, weight = np.random.default_rng(seeds[draw]), signs[:, draw] * distances
            pairs = on_rows(points, first, second, -weight)
            if over == "partitions":
                rule, exact = self._searched(pairs, stream)
                return 0.0 - float(pairs.total(rule)), exact
            above = self._best_cell(pairs, stream)
            below = self._best_cell(on_rows(points, first, second, weight), stream)
            return max(above[0], below[0]), above[1] and below[1]

        parallel = self._threaded and sample.metric.threaded and len(points) > 200
        values, exact = zip(
            *map_threads(supremum, range(len(seeds)), parallel=parallel), strict=True
        )
        return np.array(values), all(exact)

    def _best_cell(self, pairs: WeightedPairs, rng: np.random.Generator) -> tuple[float, bool]:
        answer, exact = self._unpack(self.search_cell(pairs, rng), "search_cell", "inside")
        inside = np.asarray(answer)
        if inside.dtype != bool or inside.shape != (len(pairs),):
            raise TypeError(f"{type(self).__name__}.search_cell must give a boolean for each point")
        assert pairs.listed is not None
        first, second, weight = pairs.listed
        return abs(float((weight * (inside[first] & inside[second])).sum())), exact


def search_sample(
    family: Family, sample: Sample, rng: np.random.Generator, masses: Floats
) -> tuple[Partition, bool]:
    """The best partition of points with these masses, and whether that is proved."""
    return family._minimize(sample, rng, masses)


def as_family(family: object, name: str = "family") -> Family:
    """Check an argument that must be a family of partitions."""
    checked = as_rule_family(family, name)
    if not isinstance(checked, Family):
        raise TypeError(f"{name} must be a family of partitions here, not {checked!r}")
    return checked
