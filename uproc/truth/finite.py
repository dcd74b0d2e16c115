"""The truth on finitely many points, for every metric and rule."""

from typing import Any

import numpy as np

from uproc._checks import Bools, Floats, Ints
from uproc.arguments import problem_on
from uproc.core.family import Family
from uproc.core.objective import Objective
from uproc.core.rule import RuleList
from uproc.kernels.kernel import Kernel, each_on
from uproc.pairs import sums, tiles
from uproc.pairs.chosen import all_draws
from uproc.pairs.distinct import Distinct
from uproc.pairs.metrics import Metric, as_metric
from uproc.pairs.sample import Sample, slices
from uproc.partitions import Partition
from uproc.partitions.kernel_class import PartitionKernels
from uproc.truth.pieces import pair_signs, pieces_of_points
from uproc.truth.solver import Moments, Optimum, Solver

_FEW_PIECES, _FEW_PAIRS = 64, 10**7


class _Squared(Metric):
    def __init__(self, metric: Metric) -> None:
        self.spec, self.threaded, self._metric = metric.spec, metric.threaded, metric

    def block(self, A: Floats, B: Floats, keep: Bools | None = None) -> Floats:
        return self._metric.block(A, B, keep) ** 2


class _OnAtoms(Solver):
    """Sums over all tuples of points with masses. Two draws may be the same point."""

    def __init__(self, atoms: Sample, masses: Floats) -> None:
        self._atoms, self._mass = atoms, masses

    def risks(self, rules: RuleList[Any]) -> Floats:
        """The weighted sum over all tuples."""
        return rules.on(self._atoms).expectations(self._mass)

    def search(self, family: Family, seed: int) -> Optimum:
        """The family's own search."""
        objective = Objective(self._atoms, self._mass, is_reference=True)
        problem = problem_on(family, self._atoms)
        return self.with_risk(*problem.search(objective, np.random.default_rng(seed)))


class FiniteKernelSolver(_OnAtoms):
    """For kernels that are given as functions."""

    rules_may_change = True

    def conditional_risks(self, rules: RuleList[Kernel], points: Floats) -> Floats:
        """The points join the atoms, with no mass."""
        joint = Sample(np.concatenate([points, self._atoms.points]), self._atoms.metric)
        mass, rows = np.concatenate([np.zeros(len(points)), self._mass]), np.arange(len(points))
        return np.array(
            [each.conditional_expectations(rows, mass) for each in each_on(rules, joint)]
        )

    def moments(self, rule: Kernel, reference: Kernel | None) -> Moments:
        """The mean square takes a sum over all tuples, even for a score."""
        given, square = self._given(rule, reference), 0.0
        own = rule.on(self._atoms)
        other = reference.on(self._atoms) if reference else None
        own.check_draws(self._mass)
        for tuples, chance in all_draws(self._mass, rule.degree, own.batch):
            values = own.checked(tuples) - (other.checked(tuples) if other else 0.0)
            square += float((chance * values**2).sum())
        mean = float(self._mass @ given)
        return mean, float(self._mass @ (given - mean) ** 2), square

    def projection_variance(self, rule: Kernel, reference: Kernel | None) -> float:
        """For scores this needs only sorting."""
        given = self._given(rule, reference)
        return float(self._mass @ (given - self._mass @ given) ** 2)

    def difference(self, rule: Kernel, reference: Kernel) -> float:
        """The mean of the difference of the conditional risks."""
        return float(self._mass @ self._given(rule, reference))

    def _given(self, rule: Kernel, reference: Kernel | None) -> Floats:
        """E[h − h_reference | X] at each atom."""
        rows = np.arange(len(self._mass))
        given = rule.on(self._atoms).conditional_expectations(rows, self._mass)
        return given if reference is None else given - self._given(reference, None)


class FiniteSolver(_OnAtoms):
    """For partitions. D(x, x) counts, as some metrics do not make it zero."""

    def conditional_risks(self, rules: RuleList[Partition], points: Floats) -> Floats:
        """Each distinct point is computed once."""
        atoms = self._atoms
        distinct = Distinct(Sample(np.array(points), atoms.metric))
        new = distinct.sample
        if atoms.axis_power:  # As atoms of no mass, the points share one sort with the others.
            both = Sample(np.concatenate([new.points, atoms.points]), atoms.metric)
            mass = np.concatenate([np.zeros(len(new)), self._mass])
            out = PartitionKernels(rules, both).row_sums(mass)[:, : len(new)]
        else:
            labels = ((rule.label_sample(new), rule.label_sample(atoms)) for rule in rules)
            out = np.array([sums.cross_sums(new, a, atoms, b, self._mass) for a, b in labels])
        return out.take(distinct.inverse, axis=1)

    def moments(self, rule: Partition, reference: Partition | None) -> Moments:
        """From the row sums of D and the total of D²."""
        atoms, mass = self._atoms, self._mass
        labels, other, piece = self._labels(rule, reference or rule)
        if atoms.metric.code == tiles.SQEUCLIDEAN and piece.max() < _FEW_PIECES:
            order = np.argsort(piece, kind="stable")
            starts = np.flatnonzero(np.diff(piece[order], prepend=-1))
            points, first = atoms.points[order], order[starts]
            pieces = pieces_of_points(points, np.zeros(points.shape), mass[order], starts)
            return pieces.moments(pair_signs(labels[first], other[first] if reference else None))
        if reference is None:
            own = atoms.paired(np.arange(len(mass)), np.arange(len(mass)))
            given = sums.row_sums(atoms, labels[None], mass)[0] + mass * own
            square = self._squares(labels[None])[0] + mass**2 @ own**2
        else:
            given, square = self._disagreement(labels, other, piece)
        mean = mass @ given
        return float(mean), float(mass @ (given - mean) ** 2), float(square)

    def difference(self, rule: Partition, reference: Partition) -> float:
        """The mean of the difference of the conditional risks."""
        return float(self._mass @ self._disagreement(*self._labels(rule, reference))[0])

    def _labels(self, rule: Partition, reference: Partition) -> tuple[Ints, Ints, Ints]:
        """The labels under both rules, and under the partition that refines both."""
        labels, other = rule.label_sample(self._atoms), reference.label_sample(self._atoms)
        return labels, other, np.unique(labels * (other.max() + 1) + other, return_inverse=True)[1]

    def _squares(self, labels: Ints) -> Floats:
        atoms = self._atoms
        euclidean = atoms.metric.code == tiles.EUCLIDEAN or atoms.line_power == 1
        squared = as_metric("sqeuclidean") if euclidean else _Squared(atoms.metric)
        return 2 * sums.totals(Sample(atoms.points, squared), labels, self._mass)

    def _disagreement(self, labels: Ints, other: Ints, piece: Ints) -> tuple[Floats, float]:
        """E[h − h_reference | X] at each atom, and the mean square of h − h_reference."""
        atoms, mass = self._atoms, self._mass
        moved = np.flatnonzero(~(_in_largest(piece, labels) & _in_largest(piece, other)))
        if len(moved) * len(atoms) > max(_FEW_PAIRS, 100 * len(atoms)):
            rows = sums.row_sums(atoms, np.array([labels, other]), mass)
            own, others, both = self._squares(np.array([labels, other, piece]))
            return rows[0] - rows[1], own + others - 2 * both
        # The rules agree on every pair of atoms that stayed, so nothing large is subtracted.
        stayed, given, square = np.ones(len(atoms)), np.zeros(len(atoms)), 0.0
        stayed[moved] = 0
        for part in slices(len(moved), max(1, 2**18 // len(atoms))):
            i = moved[part]
            signs = (labels[i, None] == labels) * 1.0 - (other[i, None] == other)
            values = signs * atoms[i].block(atoms, signs != 0)
            given += stayed * (mass[i] @ values)
            given[i] += values @ mass
            square += mass[i] @ values**2 @ (mass * (1 + stayed))
        return given, square


def _in_largest(piece: Ints, labels: Ints) -> Bools:
    """Whether each atom lies in the largest piece of its cell."""
    rank = np.bincount(piece)[piece] * len(piece) + piece
    best = np.zeros(labels.max() + 1, rank.dtype)
    np.maximum.at(best, labels, rank)
    return np.asarray(rank == best[labels])


def remainder_spectra(rules: RuleList[Any], nodes: Sample, masses: Floats, count: int) -> Floats:
    """The `count` eigenvalues of each remainder kernel that are largest in size, on the nodes."""
    if rules.degree != 2:
        raise ValueError(
            f"the spectrum is that of a kernel of pairs, but this one has degree {rules.degree}: "
            "variances gives the size of its remainder"
        )
    kernels, out = rules.on(nodes), np.zeros((len(rules), count))
    rows, roots = np.arange(len(nodes)), np.sqrt(masses)
    matrix = np.empty((len(nodes), len(nodes)))
    for index, row in enumerate(out):
        kernel = kernels.subset([index])
        for part in slices(len(nodes), 128):
            matrix[part] = next(kernel.blocks(rows[part], rows))
        # Centring both arguments leaves r(x, x') = h(x, x') − g(x) − g(x') − W.
        given = matrix @ masses
        matrix -= given
        matrix -= (given - masses @ given)[:, None]
        matrix *= roots
        matrix *= roots[:, None]
        values = _eigenvalues(matrix, count)
        row[: len(values)] = values[np.argsort(-abs(values), kind="stable")][:count]
    return out


def _eigenvalues(matrix: Floats, count: int) -> Floats:
    from scipy.sparse.linalg import eigsh

    if len(matrix) <= max(16 * count, 512):
        return np.asarray(np.linalg.eigvalsh(matrix), np.float64)
    if not matrix.any():  # Lanczos' method cannot start.
        return np.zeros(count)
    start = np.random.default_rng(0).normal(size=len(matrix))
    return np.asarray(eigsh(matrix, count, v0=start, return_eigenvectors=False))
