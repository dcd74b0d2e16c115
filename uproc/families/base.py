"""The interface of a family, and the ways in which the library asks it."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from uproc._checks import Bools, Floats, Ints, as_count
from uproc._results import MetricLike
from uproc._threads import map_threads
from uproc.families.weighted import WeightedPairs, all_pairs, on_rows, points_of_rows
from uproc.pairs.chosen import half_sample
from uproc.pairs.sample import Sample
from uproc.partitions import Partition
from uproc.partitions.base import label_sample
from uproc.partitions.rules import PartitionLike, as_rule
from uproc.partitions.user_rules import SampleLabels

# ±1, with a row for each half-sample pair and a column for each draw.
Signs: TypeAlias = NDArray[np.int8]


class Family(ABC):
    """A family of partitions. Subclass it, set `n_cells`, and write `search`.

    That one method serves `minimize_scatter`, the complexity over partitions, the ``rademacher``
    bound and penalty, and the optimum under `Atoms`. `search_cell` adds the complexity over cells,
    and with it the ``paper`` bound and penalty. Guarantees assume that the family was fixed before
    the sample was seen. As a frozen dataclass, it prints well and has its optimum cached.

    Attributes
    ----------
    n_cells : int
        No partition of the family has more cells.
    """

    n_cells: int
    # Whether searches for several draws of the signs may run at once, and gain by that.
    _threaded = False
    # Whether a search may draw random numbers.
    _random = True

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

    @property
    def _key(self) -> Hashable | None:
        """Equal for families that hold the same partitions for ever; None where not known."""
        by_value = type(self).__hash__ not in (None, object.__hash__)
        try:
            return self if by_value and hash(self) is not None else None
        except TypeError:  # A frozen dataclass with a list or an array in it.
            return None

    def _metric(self, given: MetricLike | None) -> MetricLike:
        return "euclidean" if given is None else given

    def _pairs(self, sample: Sample, mass: Floats | None = None) -> WeightedPairs:
        return all_pairs(sample, mass)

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
                return 0.0 - pairs.total(rule), exact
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


def as_family(family: object, name: str = "family") -> Family:
    """Check an argument that must be a family."""
    if not isinstance(family, Family):
        given = family.__name__ + " itself" if isinstance(family, type) else type(family).__name__
        raise TypeError(
            f"{name} must be a family, such as Intervals(2) or Candidates([...]), not {given}"
        )
    if not hasattr(family, "n_cells"):
        raise TypeError(f"{type(family).__name__} must set n_cells")
    if family.n_cells is not None:
        as_count(family.n_cells, "n_cells")
    return family
