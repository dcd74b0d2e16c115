"""A finite list of partitions."""

from collections.abc import Hashable, Iterator
from typing import overload

import numpy as np

from uproc._checks import Bools, Floats, as_count
from uproc._results import MetricLike
from uproc.families.base import Family
from uproc.families.weighted import WeightedPairs, all_pairs
from uproc.kernels.kernel_class import first_least
from uproc.pairs.sample import Sample
from uproc.partitions import Partition
from uproc.partitions.base import label_sample
from uproc.partitions.kernel_class import PartitionKernels
from uproc.partitions.rules import PartitionLike, as_rules


class Candidates(Family):
    """Exactly the listed partitions. The search is exact, and the first listed wins a tie.

    Parameters
    ----------
    partitions : iterable
        Rules, fits, fitted models, functions, or rows of labels.
    independent : bool, default False
        Declares that the list was fixed without seeing the sample, which every guarantee needs.
        Each must label a point by that point alone, and rows of labels must come from such rules.
    n_cells : int, optional
        The most cells that any of them has. Only functions need it, since they do not say.

    Examples
    --------
    >>> from uproc.families import Candidates
    >>> from uproc.partitions import Cuts
    >>> family = Candidates([Cuts([0.5]), Cuts([0.3, 0.6])], independent=True)
    >>> len(family), family.n_cells, family[0]
    (2, 3, Cuts([0.5]))
    """

    _random = False

    def __init__(
        self, partitions: PartitionLike, *, independent: bool = False, n_cells: int | None = None
    ) -> None:
        if not isinstance(independent, bool | np.bool_):
            raise TypeError(f"independent must be True or False, not {independent!r}")
        if not hasattr(partitions, "ndim") and hasattr(partitions, "__iter__"):
            partitions = partitions if isinstance(partitions, Candidates) else list(partitions)
        self._rules = as_rules(partitions)
        if not self._rules.many:
            raise TypeError("partitions must be a list of partitions: put a single one in brackets")
        self._independent = bool(independent)
        counts = [rule.n_cells for rule in self._rules]
        most = max(count or 1 for count in counts)
        if n_cells is not None:
            self.n_cells = as_count(n_cells, "n_cells", least=most)
        else:
            self.n_cells = None if None in counts else most  # type: ignore[assignment]

    @property
    def independent(self) -> bool:
        """Whether the list was declared to be fixed before the sample was seen."""
        return self._independent

    def __len__(self) -> int:
        return len(self._rules)

    def __iter__(self) -> Iterator[Partition]:
        return iter(self._rules)

    @overload
    def __getitem__(self, index: int) -> Partition: ...
    @overload
    def __getitem__(self, index: slice) -> "Candidates": ...
    def __getitem__(self, index: int | slice) -> "Partition | Candidates":
        if isinstance(index, slice):
            return Candidates(self._rules.rules[index], independent=self.independent)
        return self._rules.rules[index]

    def search(self, pairs: WeightedPairs, rng: np.random.Generator) -> tuple[Partition, bool]:
        """Score every candidate. See `Family.search`."""
        return self[first_least(np.asarray(pairs.total(self._rules)))], True

    def search_cell(self, pairs: WeightedPairs, rng: np.random.Generator) -> tuple[Bools, bool]:
        """Score every cell of every candidate. See `Family.search_cell`."""
        matrix, least, best = np.triu(pairs.matrix()), 0.0, np.zeros(len(pairs), bool)
        for rule in self:
            labels = label_sample(rule, pairs.sample)
            weights = np.bincount(labels, (matrix * (labels[:, None] == labels)).sum(axis=1))
            if weights.min() < least:
                least, best = weights.min(), labels == weights.argmin()
        return best, True

    @property
    def _key(self) -> Hashable | None:
        return self._rules.key

    def _metric(self, given: MetricLike | None) -> MetricLike:
        return self._rules.metric(given)

    def _pairs(self, sample: Sample, mass: Floats | None = None) -> WeightedPairs:
        # Labels belong to the rows as given, and a model may need its data frame.
        return all_pairs(sample, mass, merge=False)

    def _kernel_class(self, sample: Sample) -> PartitionKernels:
        return PartitionKernels(self._rules, sample)

    def __repr__(self) -> str:
        listed = list(self) if len(self) <= 2 else f"<{len(self):,} partitions>"
        return f"Candidates({listed}{', independent=True' if self.independent else ''})"
