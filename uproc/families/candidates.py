"""A finite list of partitions."""

from collections.abc import Iterator
from typing import overload

import numpy as np

from uproc._checks import Bools, as_count
from uproc._migrations import public
from uproc.core.family import FiniteFamily
from uproc.families.weighted import WeightedPairs
from uproc.partitions import Partition
from uproc.partitions.forms import PartitionLike, as_partitions


@public("uproc.families")
class Candidates(FiniteFamily):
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

    def __init__(
        self, partitions: PartitionLike, *, independent: bool = False, n_cells: int | None = None
    ) -> None:
        if not hasattr(partitions, "ndim") and hasattr(partitions, "__iter__"):
            partitions = partitions if isinstance(partitions, Candidates) else list(partitions)
        super().__init__(as_partitions(partitions), independent)
        if not self.rule_list.many:
            raise TypeError("partitions must be a list of partitions: put a single one in brackets")
        counts = [rule.n_cells for rule in self.rule_list]
        most = max(count or 1 for count in counts)
        if n_cells is not None:
            self.n_cells = as_count(n_cells, "n_cells", least=most)
        else:
            self.n_cells = None if None in counts else most  # type: ignore[assignment]

    def __iter__(self) -> Iterator[Partition]:
        return iter(self.rule_list)

    @overload
    def __getitem__(self, index: int) -> Partition: ...
    @overload
    def __getitem__(self, index: slice) -> "Candidates": ...
    def __getitem__(self, index: int | slice) -> "Partition | Candidates":
        if isinstance(index, slice):
            return Candidates(self.rule_list.rules[index], independent=self.independent)
        rule: Partition = self.rule_list.rules[index]
        return rule

    def search_cell(self, pairs: WeightedPairs, rng: np.random.Generator) -> tuple[Bools, bool]:
        """Score every cell of every candidate. See `Family.search_cell`."""
        matrix, least, best = np.triu(pairs.matrix()), 0.0, np.zeros(len(pairs), bool)
        for rule in self:
            labels = rule.label_sample(pairs.sample)
            weights = np.bincount(labels, (matrix * (labels[:, None] == labels)).sum(axis=1))
            if weights.min() < least:
                least, best = weights.min(), labels == weights.argmin()
        return best, True

    def __repr__(self) -> str:
        listed = list(self) if len(self) <= 2 else f"<{len(self):,} partitions>"
        return f"Candidates({listed}{', independent=True' if self.independent else ''})"
