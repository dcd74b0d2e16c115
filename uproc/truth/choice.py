"""Which solver answers for a distribution."""

import numpy as np

from uproc._checks import Floats
from uproc.arguments import Subject, by_kind, degree_of
from uproc.core.family import FiniteFamily
from uproc.core.rule import RuleList
from uproc.pairs.diameter import largest_dissimilarity
from uproc.pairs.distinct import Distinct
from uproc.pairs.metrics import Metric, as_metric
from uproc.pairs.sample import Sample
from uproc.truth.boxes import BoxSolver, diameter_of_boxes
from uproc.truth.cache import metric_key, remembered
from uproc.truth.cells import CellQuadrature
from uproc.truth.finite import FiniteKernelSolver, FiniteSolver
from uproc.truth.gaussians import GaussianSolver
from uproc.truth.k_means import KMeansSolver, is_k_means
from uproc.truth.line import LineSolver
from uproc.truth.population import FEW_POINTS, PopulationSolver
from uproc.truth.scores import GaussianScoreSolver
from uproc.truth.solver import Described, Solver, not_exact
from uproc.truth.tuples import CompleteQuadrature, TupleQuadrature


def solver_for(distribution: Described, metric: Metric, *subjects: Subject) -> Solver:
    """The solver for these rules or families, which are of one kind and one degree."""
    choose = by_kind(subjects[0], partitions=_partition_solver, kernels=_kernel_solver)
    solver = choose(distribution, metric, subjects)
    if solver.key is None and None not in (key := (distribution._key, metric_key(metric))):
        solver.key = key
    return solver


def diameter_of(distribution: Described, metric: Metric) -> float:
    """The largest D between two points of the support."""
    if _kinds(distribution) == {"atoms"}:
        return largest_dissimilarity(_atoms(distribution, metric)[0])
    lows, highs = zip(*(part._corners() for _, part in distribution._parts), strict=True)
    return diameter_of_boxes(np.concatenate(lows), np.concatenate(highs), metric)


def _partition_solver(
    distribution: Described, metric: Metric, subjects: tuple[Subject, ...]
) -> Solver:
    if distribution._kind == "numerical":
        return CellQuadrature(distribution, metric)
    kinds, on_the_line = _kinds(distribution), distribution._dimension == 1
    if None in kinds:
        raise not_exact(f"{_unknown_part(distribution)} has no exact formulas")
    if kinds == {"atoms"}:
        atoms, masses = _atoms(distribution, metric)
        if len(masses) <= FEW_POINTS or atoms.line_power:
            return FiniteSolver(atoms, masses)
        return PopulationSolver(atoms, masses, distribution._key)
    if on_the_line:
        return LineSolver(distribution._parts, metric)
    if kinds == {"box"}:
        return BoxSolver(distribution._parts, metric)
    if kinds == {"gaussian"}:
        return GaussianSolver(distribution._parts, metric)
    raise not_exact(
        "a mixture is exact for built-in parts on the line, and elsewhere if they are all "
        "boxes, all Gaussians or all Atoms"
    )


def _kernel_solver(
    distribution: Described, metric: Metric, subjects: tuple[Subject, ...]
) -> Solver:
    if distribution._kind == "numerical":
        degree = degree_of(subjects[0])
        complete = degree == 1 or all(map(_has_fast_sums, subjects))
        return (CompleteQuadrature if complete else TupleQuadrature)(distribution, metric, degree)
    if _kinds(distribution) == {"atoms"}:
        return FiniteKernelSolver(*_atoms(distribution, metric))
    if all(map(is_k_means, subjects)):
        known = None not in _kinds(distribution) and distribution._dimension == 1
        if not known or metric.spec != "sqeuclidean":
            raise not_exact("Centroids is exact under Atoms, and for k-means on the line")
        return KMeansSolver(distribution._parts)
    if distribution._kind == "gaussian":
        return GaussianScoreSolver(distribution.mean, distribution._root)
    raise not_exact("the truth of Kernels is exact under Atoms, and of scores under a Gaussian")


def _has_fast_sums(subject: Subject) -> bool:
    members = subject.rule_list if isinstance(subject, FiniteFamily) else subject
    return all(
        each._fast_sums for each in (members if isinstance(members, RuleList) else [members])
    )


def _kinds(distribution: Described) -> set[str | None]:
    return {part._kind for _, part in distribution._parts}


def _unknown_part(distribution: Described) -> str:
    return next(type(part).__name__ for _, part in distribution._parts if part._kind is None)


def _atoms(distribution: Described, metric: Metric) -> tuple[Sample, Floats]:
    """The distinct points of `Atoms`, or of a mixture of them, and their masses."""

    def merge() -> tuple[Floats, Floats]:
        points = np.concatenate([part._support[0] for _, part in parts])
        masses = np.concatenate([weight * part._support[1] for weight, part in parts])
        distinct = Distinct(Sample(points, as_metric(None)), masses)
        return np.ascontiguousarray(distinct.sample.points), distinct.mass

    if len(parts := distribution._parts) == 1:
        points, masses = parts[0][1]._support
    else:
        points, masses = remembered((distribution._key, "support"), merge)
    # A metric that is a user's function may write to its arguments, so it gets a copy.
    return Sample(points.copy() if callable(metric.spec) else points, metric), masses
