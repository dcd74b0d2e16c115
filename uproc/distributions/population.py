"""The truth on many weighted points, where a difference visits only the points that moved.

`uproc.pairs.potentials` has the identity. Here are its caches: the potentials of each reference,
and the optimum of each family, which are computed once on a machine.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from uproc._checks import Floats, Ints
from uproc.core.family import Family
from uproc.distributions.cache import Cache
from uproc.distributions.exact.finite import FiniteSolver
from uproc.distributions.rule_records import rule_from_record, rule_to_record
from uproc.distributions.shared import Record, computed_once, stored
from uproc.families.weighted import all_pairs
from uproc.pairs import sums
from uproc.pairs.metrics import Metric
from uproc.pairs.potentials import Moves, matched, potentials, signed_moves
from uproc.pairs.sample import Sample, slices
from uproc.partitions import Partition

#: Up to this many points, plain sums are quick, and nothing is written to disk.
FEW_POINTS = 4_096
_MOST_CELLS, _MOST_POTENTIALS = 256, 2**25
_LABELS, _REFERENCES = Cache(16), Cache(8)


class PopulationSolver(FiniteSolver):
    """Points with masses, in `groups` runs of equal length that are summed apart.

    With one group, a sum runs over all ordered pairs, and a point pairs with itself too. With more,
    group r has the pairs from its points to those of the other groups.
    """

    cheap_differences = True

    def __init__(self, points: Floats, mass: Floats, metric: Metric, groups: int = 1) -> None:
        super().__init__(points, mass, metric)
        self._groups, self._group = groups, np.arange(len(mass)) // (len(mass) // groups)

    def difference(self, rule: Partition, reference: Partition) -> float:
        """From the points that changed cell."""
        return float(self._changes(rule, reference).sum())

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

    def optimum(self, family: Family, seed: int) -> tuple[Partition, float, bool]:
        """The family's search, and the potentials of its result: the whole set-up."""
        import joblib

        def search() -> tuple[Partition, float, bool]:
            with _progress(self._atoms, f"the optimum over {family!r}", None):
                return super(PopulationSolver, self).optimum(family, seed)

        def search_as_record() -> Record:
            rule, risk, exact = search()
            return rule_to_record(rule, pairs) | {"risk": risk, "exact": exact}

        # A user's family may change between runs with no sign of it.
        if type(family).__module__.startswith("uproc.") and len(self._mass) > FEW_POINTS:
            pairs = all_pairs(self._atoms, self._mass)
            record = computed_once(f"{self.digest} {joblib.hash(family)} {seed}", search_as_record)
            best = rule_from_record(record, pairs), record["risk"], record["exact"]
        else:
            best = search()
        if (reference := self._reference(best[0])).is_small:
            reference.complete()
        return best

    def _sums(self, atoms: Sample, labels: Ints, mass: Floats, rows: Ints | slice) -> Floats:
        """The within-cell sum of each group, for some `rows` of the points."""
        if self._groups == 1:
            return 2 * sums.totals(atoms, labels[None], mass) + mass**2 @ self._own[rows]
        group = self._group[rows]
        across = sums.row_sums(atoms, labels[None], mass)[0]
        across -= sums.row_sums(atoms, (labels * self._groups + group)[None], mass)[0]
        return np.bincount(group, mass * across, self._groups).astype(np.float64)

    def _totals(self, rule: Partition) -> Floats:
        return self._sums(self._atoms, rule.label_sample(self._atoms), self._mass, slice(None))

    def _changes(self, rule: Partition, reference: Partition) -> Floats:
        """The sum of each group under the rule, less that under the reference."""
        if (known := self._moves(rule, reference)) is None:
            return self._totals(rule) - self._totals(reference)
        _, (rows, cells, masses), found = known
        linear = np.zeros((self._groups, self._groups))
        if not len(rows):
            return np.zeros(self._groups)
        for group, column in enumerate(found.T):
            linear[:, group] = np.bincount(self._group[rows], masses * column, self._groups)
        if self._groups > 1:
            np.fill_diagonal(linear, 0)
        quadratic = self._sums(self._atoms[rows], cells, masses, rows)
        return np.asarray(linear.sum(axis=0) + linear.sum(axis=1) + quadratic)

    def _moves(self, rule: Partition, reference: Partition) -> tuple[Ints, Moves, Floats] | None:
        """The matched labels, the moves and their potentials; None if plain sums cost less."""
        labels, known = rule.label_sample(self._atoms), self._reference(reference)
        if not known.is_small or labels.max() >= _MOST_CELLS:
            return None
        labels = matched(labels, known.labels)
        moves = signed_moves(labels, known.labels, self._mass)
        if len(moves.rows) > 0.8 * len(labels):
            return None
        return labels, moves, known.potentials(moves.rows, moves.cells)

    def _reference(self, rule: Partition) -> "_Reference":
        def find() -> tuple[Ints, str]:
            labels = rule.label_sample(self._atoms)
            return labels, f"{self.digest} {_digest(labels)}"

        fixed = rule._key is not None or isinstance(getattr(rule, "metric", None), str)
        labels, key = _LABELS.recall((self.digest, rule if fixed else None), find)
        arguments = self._atoms, self._mass, labels, self._group, key
        return _REFERENCES.recall((key,), lambda: _Reference(*arguments))

    @cached_property
    def digest(self) -> str:
        """Of the points, the masses and the metric. A function is known by its values."""
        atoms = self._atoms
        if name := atoms.metric.name:
            return f"{name} {self._groups} {_digest(atoms.points, self._mass)}"
        outwards = np.abs(atoms.points - np.median(atoms.points, axis=0)).sum(axis=1).argsort()
        probes = outwards[(np.array([0, 0.3, 0.6, 0.9, 0.99, 1]) * (len(atoms) - 1)).astype(int)]
        return f"{self._groups} {_digest(atoms.points, self._mass, atoms[probes].block(atoms))}"


class _Reference:
    """The potentials of one labelling, for each cell and group.

    A reference that is used once pays only for the points that moved. One that is used often gets
    all its potentials, which other processes then share.
    """

    def __init__(self, atoms: Sample, mass: Floats, labels: Ints, group: Ints, key: str) -> None:
        self._atoms, self._mass, self.labels, self._key = atoms, mass, labels, key
        self._shape = len(labels), int(labels.max()) + 1, int(group[-1]) + 1
        self._pieces = labels * self._shape[2] + group
        self.is_small = self._shape[1] <= _MOST_CELLS and np.prod(self._shape) <= _MOST_POTENTIALS
        self._missing, self._table = np.ones(len(labels), bool), np.zeros(0)

    def potentials(self, rows: Ints, cells: Ints) -> Floats:
        """φ of these cells at these rows, by group. A cell that the reference lacks has zeros."""
        if self._missing[rows].any():
            self._fill(np.unique(rows[self._missing[rows]]))
        if not len(rows):
            return np.zeros((0, self._shape[2]))
        own = cells < self._shape[1]
        return np.asarray(self._table[rows, cells * own] * own[:, None])

    def complete(self) -> None:
        """Have the potentials of every point."""
        if self._missing.any():
            if len(self._mass) > FEW_POINTS:
                self._table = computed_once(self._key, lambda: {"table": self._all()})["table"]
            else:
                self._table = self._all()
            self._missing[:] = False

    def _fill(self, rows: Ints) -> None:
        often = len(rows) + np.count_nonzero(~self._missing) > len(self._mass) // 4
        if not self._table.size and (record := stored(self._key)):
            self._table, self._missing[:] = record["table"], False
            return
        if often or self._atoms.axis_power:
            self.complete()
            return
        if not self._table.size:
            self._table = np.zeros(self._shape)
        self._table[rows], self._missing[rows] = self._at(rows), False

    def _at(self, rows: Ints | slice) -> Floats:
        _, cells, groups = self._shape
        found = potentials(self._atoms[rows], self._atoms, self._mass, self._pieces, cells * groups)
        return found.reshape(-1, cells, groups)

    def _all(self) -> Floats:
        table, n = np.empty(self._shape), len(self._mass)
        if self._atoms.axis_power:  # One sort for each piece beats all pairs.
            one_cell = np.zeros((1, n), np.int8)
            for piece, column in enumerate(table.reshape(n, -1).T):
                mass = self._mass * (self._pieces == piece)
                column[:] = sums.row_sums(self._atoms, one_cell, mass)[0]
            return table
        with _progress(self._atoms, "the potentials", n) as advance:
            for part in slices(n, 8_192):
                table[part] = self._at(part)
                advance(part.stop - part.start)
        return table


@contextmanager
def _progress(atoms: Sample, what: str, total: int | None) -> Iterator[Any]:
    from uproc.report.progress import progress_bar

    with progress_bar(len(atoms) > FEW_POINTS) as bar:
        task = bar.add_task(f"Setting up {what}", total=total, detail=f"{len(atoms):,} points")
        yield lambda done: bar.advance(task, done)


def _digest(*arrays: Floats | Ints) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(str(array.shape).encode() + np.ascontiguousarray(array).tobytes())
    return digest.hexdigest()
