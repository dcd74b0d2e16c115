"""Partitions of many weighted points, where a difference visits only the points that change cell.

`uproc.pairs.potentials` has the identity. This module keeps what it needs: the potentials of each
reference, and the optimum of each family. Both are computed once on a machine.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import numpy as np

from uproc._checks import Floats, Ints
from uproc.core.family import Family
from uproc.families import AllPartitions, HalfSpaces, Intervals, Trees, Voronoi
from uproc.families.all_partitions.rule import LeastSum
from uproc.families.weighted import WeightedPairs, all_pairs
from uproc.pairs import sums
from uproc.pairs.potentials import Moves, matched, potentials, signed_moves
from uproc.pairs.sample import Sample, slices
from uproc.partitions import Cuts, HalfSpace, Nearest, Partition, Tree
from uproc.partitions.base import SingleCell
from uproc.truth.cache import Record, computed_once, digest_of, metric_key, remembered, stored
from uproc.truth.finite import FiniteSolver
from uproc.truth.solver import Optimum

#: Up to this many points, plain sums are quick, and nothing is written to disk.
FEW_POINTS = 4_096
MOST_CELLS, _MOST_POTENTIALS = 256, 2**25
# A user's family, or a subclass of one of these, may change between runs with no sign of it.
_STORED_FAMILIES = AllPartitions, HalfSpaces, Intervals, Trees, Voronoi


class PopulationSolver(FiniteSolver):
    """Points with masses, in `groups` runs of equal length.

    With one group, a sum runs over all ordered pairs, and a point pairs with itself too. With more,
    each group has its own sum, over the pairs from its points to those of the other groups.
    `points_key` is equal for equal points and masses.
    """

    cheap_differences = True

    def __init__(
        self, atoms: Sample, masses: Floats, points_key: Hashable, groups: int = 1
    ) -> None:
        super().__init__(atoms, masses)
        self._groups, self._group_size = groups, len(masses) // groups
        self.key = remembered((points_key, "digest", metric_key(atoms.metric)), self._digest)

    def difference(self, rule: Partition, reference: Partition) -> float:
        """From the points that changed cell."""
        return float(self.changes(rule, reference).sum())

    def projection_variance(self, rule: Partition, reference: Partition) -> float:
        """The moves change the potentials of every point, and the cell of some."""
        if (known := self._moves(rule, reference)) is None:
            return super().projection_variance(rule, reference)
        labels, moves, found = known
        if not len(moves.rows):
            return 0.0
        atoms, mass = self._atoms, self._mass
        given = sums.cross_sums(atoms, labels, atoms[moves.rows], moves.cells, moves.masses)
        np.add.at(given, moves.rows, np.sign(moves.masses) * found.sum(axis=1))
        return float(mass @ (given - mass @ given) ** 2)

    def search(self, family: Family, seed: int) -> Optimum:
        """The family's search, and the potentials of its result."""
        search = super().search
        best = self.search_once(family, seed, lambda: search(family, seed), self.pairs)
        self.complete(best.rule)
        return best

    def pairs(self) -> WeightedPairs:
        """The points as a search gets them."""
        return all_pairs(self._atoms, self._mass)

    def search_once(
        self,
        family: Family,
        seed: int,
        search: Callable[[], Optimum],
        pairs: Callable[[], WeightedPairs],
    ) -> Optimum:
        """The result of `search` on those `pairs`, from the machine's cache if it can be there."""
        import joblib

        def search_with_progress() -> Optimum:
            with progress(len(self._mass), f"the optimum over {family!r}"):
                return search()

        if type(family) not in _STORED_FAMILIES or len(self._mass) <= FEW_POINTS:
            return search_with_progress()
        key, searched = f"{self.key} {joblib.hash(family)} {seed}", pairs()
        return from_record(
            computed_once(key, lambda: to_record(search_with_progress(), searched)), searched
        )

    def totals(self, rule: Partition) -> Floats:
        """The within-cell sum of each group."""
        rows = np.arange(len(self._mass))
        return self._sums(self._atoms, rule.label_sample(self._atoms), self._mass, rows)

    def changes(self, rule: Partition, reference: Partition) -> Floats:
        """The sum of each group under the rule, less that under the reference."""
        if (known := self._moves(rule, reference)) is None:
            return self.totals(rule) - self.totals(reference)
        _, (rows, cells, masses), found = known
        if not len(rows):
            return np.zeros(self._groups)
        linear = np.zeros((self._groups, self._groups))
        np.add.at(linear, rows // self._group_size, masses[:, None] * found)
        if self._groups > 1:
            np.fill_diagonal(linear, 0)
        quadratic = self._sums(self._atoms[rows], cells, masses, rows)
        return np.asarray(linear.sum(axis=0) + linear.sum(axis=1) + quadratic)

    def labelled(self, rule: Partition) -> tuple[Ints, str]:
        """The cell of each point, and a name for these points with these labels."""

        def label() -> tuple[Ints, str]:
            labels = rule.label_sample(self._atoms)
            return labels, f"{self.key} {digest_of(labels)}"

        return remembered((self.key, "labels", rule if never_changes(rule) else None), label)

    def complete(self, reference: Partition) -> None:
        """Compute the potentials of a reference at every point, and store them on the machine."""
        if self._table_shape(self.labelled(reference)[0]):
            self._potentials(reference, np.arange(len(self._mass)))

    def _sums(self, atoms: Sample, labels: Ints, mass: Floats, rows: Ints) -> Floats:
        if self._groups > 1:
            return sums_across(atoms, labels, mass, rows // self._group_size, self._groups)
        own = self._atoms.paired(rows, rows)
        return 2 * sums.totals(atoms, labels[None], mass) + mass**2 @ own

    def _moves(self, rule: Partition, reference: Partition) -> tuple[Ints, Moves, Floats] | None:
        """The matched labels, the moves and their potentials; None if plain sums cost less."""
        labels, old = rule.label_sample(self._atoms), self.labelled(reference)[0]
        if not self._table_shape(old) or labels.max() >= MOST_CELLS:
            return None
        labels = matched(labels, old)
        moves = signed_moves(labels, old, self._mass)
        if len(moves.rows) > 0.8 * len(labels):
            return None
        return labels, moves, potentials_of(moves, self._potentials(reference, moves.rows))

    def _table_shape(self, labels: Ints) -> tuple[int, int, int] | None:
        """The potentials have an axis each for points, cells and groups; None if too many."""
        shape = len(labels), int(labels.max()) + 1, self._groups
        return shape if shape[1] <= MOST_CELLS and np.prod(shape) <= _MOST_POTENTIALS else None

    def _potentials(self, reference: Partition, rows: Ints) -> Floats:
        """The table of the reference's potentials, filled in these rows at least.

        A reference that is used once pays only for the points that moved. One that is used often
        gets all its potentials, which other processes then share.
        """
        atoms, mass, (labels, name) = self._atoms, self._mass, self.labelled(reference)
        n, cells, groups = self._table_shape(labels) or (0, 0, 0)

        def start() -> Record:
            record = stored(name)
            table = record["table"] if record else np.zeros((n, cells, groups))
            return {"table": table, "missing": np.full(n, not record)}

        def at(some: Ints | slice) -> Floats:
            found = potentials(atoms[some], atoms, mass, pieces, cells * groups)
            return found.reshape(-1, cells, groups)

        def everywhere() -> Record:
            table = np.empty((n, cells, groups))
            if atoms.axis_power:  # One sort for each cell and group is quicker than all pairs.
                for piece, column in enumerate(table.reshape(n, -1).T):
                    own = mass * (pieces == piece)
                    column[:] = sums.row_sums(atoms, np.zeros((1, n), np.int8), own)[0]
                return {"table": table}
            with progress(n, "the potentials", n) as advance:
                for part in slices(n, 8_192):
                    table[part] = at(part)
                    advance(part.stop - part.start)
            return {"table": table}

        known = remembered((name, "potentials"), start)
        if len(rows := np.unique(rows[known["missing"][rows]])):
            pieces = labels * groups + np.arange(n) // self._group_size
            if atoms.axis_power or len(rows) + np.count_nonzero(~known["missing"]) > n // 4:
                known |= computed_once(name, everywhere) if n > FEW_POINTS else everywhere()
                known["missing"][:] = False
            else:
                known["table"][rows], known["missing"][rows] = at(rows), False
        return np.asarray(known["table"])

    def _digest(self) -> str:
        """Of the points, the masses and the metric. A function is known by its values."""
        atoms = self._atoms
        if name := atoms.metric.name:
            return f"{name} {self._groups} {digest_of(atoms.points, self._mass)}"
        outwards = np.abs(atoms.points - np.median(atoms.points, axis=0)).sum(axis=1).argsort()
        probes = outwards[(np.array([0, 0.3, 0.6, 0.9, 0.99, 1]) * (len(atoms) - 1)).astype(int)]
        return f"{self._groups} {digest_of(atoms.points, self._mass, atoms[probes].block(atoms))}"


def never_changes(rule: Partition) -> bool:
    """Whether the rule calls no function of the user's, so that its labels may be cached."""
    return rule._key is not None or isinstance(getattr(rule, "metric", None), str)


def potentials_of(moves: Moves, table: Floats) -> Floats:
    """The potential of each move's cell at its point. A cell that the table lacks has none."""
    found = table[moves.rows, np.minimum(moves.cells, table.shape[1] - 1)]
    found[moves.cells >= table.shape[1]] = 0.0
    return np.asarray(found)


def sums_across(atoms: Sample, labels: Ints, mass: Floats, group: Ints, groups: int) -> Floats:
    """For each group, the within-cell sum over the pairs from its points to those of the others."""
    across = sums.row_sums(atoms, labels[None], mass)[0]
    across -= sums.row_sums(atoms, (labels * groups + group)[None], mass)[0]
    return np.bincount(group, mass * across, groups).astype(np.float64)


@contextmanager
def progress(points: int, what: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Show the set-up on this many points, if they are many."""
    from uproc.report.progress import progress_bar

    with progress_bar(points > FEW_POINTS) as bar:
        task = bar.add_task(f"Setting up {what}", total=total, detail=f"{points:,} points")
        yield lambda done: bar.advance(task, done)


def to_record(best: Optimum, pairs: WeightedPairs) -> Record:
    """An optimum that a built-in family found on these pairs, as plain numbers."""
    numbers = {"numbers": [best.risk, best.exact, None, best._own_excess]}
    match rule := best.rule:
        case Cuts():
            return numbers | {"cuts": rule.points}
        case HalfSpace():
            return numbers | {"normal": rule.normal, "offset": rule.offset}
        case Nearest():
            return numbers | {"centers": rule.centers}
        case Tree():
            return numbers | {"tree": asdict(rule)}
        case LeastSum():
            return numbers | {"labels": rule.label_sample(pairs.sample)}
        case SingleCell():
            return numbers
    raise TypeError(f"the machine's cache has no form for {rule!r}")


def from_record(record: Record, pairs: WeightedPairs) -> Optimum:
    """The inverse of `to_record`, on the same pairs."""
    rule: Partition = SingleCell()
    match record:
        case {"cuts": cuts}:
            rule = Cuts(cuts)
        case {"normal": normal, "offset": offset}:
            rule = HalfSpace(normal, offset)
        case {"centers": centers}:
            rule = Nearest(centers, metric=pairs.metric)
        case {"tree": tree}:
            rule = _tree(**tree)
        case {"labels": labels}:
            rule = LeastSum(pairs, labels)
    return Optimum(rule, *record["numbers"])


def _tree(axis: int, at: float, left: Any, right: Any) -> Tree:
    return Tree(axis, at, left and _tree(**left), right and _tree(**right))
