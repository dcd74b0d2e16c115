"""What every family promises, checked against a list of all its labellings."""

import pickle
from collections.abc import Callable
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import uproc
from uproc._threads import limit_threads
from uproc.distributions import Atoms
from uproc.families import AllPartitions, Candidates, HalfSpaces, Intervals, Trees, Voronoi
from uproc.partitions import HalfSpace, Nearest, Tree

import naive
import naive_geometry as brute
from shapes import KINDS, awkward_points

GRID = [[-1, 0, 0.5, 2], [-0.5, 1]]
RULES = [Tree(0, 0.3), HalfSpace([1, -2], 0.1), Nearest([[0, 0], [1, 2.1], [-1.1, 1]])]


class Case(NamedTuple):
    family: uproc.families.Family
    dimension: int
    exact: bool
    # Every labelling that the family can give X. For a local search, it may list more.
    labellings: Callable
    # For a local search, from X and its matrix: labellings of the family that it must match.
    rivals: Callable | None = None


def splits_along_differences(X, D):
    heights = X @ (X[:, None] - X).reshape(-1, X.shape[1]).T
    return np.unique([height > at + 1e-9 for height in heights.T for at in height], axis=0)


def nearest_of_three_points(X, D):
    return [D[list(centres)].argmin(axis=0) for centres in combinations(range(len(X)), 3)]


CASES = {
    "Candidates": Case(Candidates(RULES), 2, True, lambda X: [rule(X) for rule in RULES]),
    "Intervals": Case(Intervals(3), 1, True, lambda X: naive.intervals(X[:, 0], 3)),
    "half-lines": Case(HalfSpaces(), 1, True, brute.half_planes),
    "half-planes": Case(HalfSpaces(), 2, True, brute.half_planes),
    "half-spaces": Case(
        HalfSpaces(), 3, False, lambda X: brute.all_partitions(X, 2), splits_along_differences
    ),
    "one split": Case(Trees(2), 3, True, lambda X: brute.trees(X, 2)),
    "trees on the line": Case(Trees(4), 1, True, lambda X: brute.trees(X, 4)),
    "trees on a grid": Case(Trees(4, grid=GRID), 2, True, lambda X: brute.trees(X, 4, GRID)),
    "deep trees": Case(
        Trees(3), 2, False, lambda X: brute.trees(X, 3), lambda X, D: brute.trees(X, 3)
    ),
    "Voronoi": Case(
        Voronoi(3), 2, False, lambda X: brute.all_partitions(X, 3), nearest_of_three_points
    ),
    "AllPartitions": Case(AllPartitions(3), 2, True, lambda X: brute.all_partitions(X, 3)),
}


@pytest.fixture(params=CASES.values(), ids=CASES)
def case(request):
    return request.param


def offset_and_bumpy(u, v):
    """Not monotone in the distance, and not zero between equal points."""
    return 1.5 + np.cos(3 * np.abs(u - v).sum())


def problems(case):
    """Small samples of each awkward kind, with a metric, its matrix, and all the labellings."""
    metrics = ["euclidean", "sqeuclidean", "cityblock", offset_and_bumpy]
    for seed, (kind, metric) in enumerate(product(KINDS, metrics)):
        if case.exact or (seed % 5 == 0 and isinstance(metric, str)):
            rng = np.random.default_rng(seed)
            X = awkward_points(kind, rng.integers(4, 10), case.dimension, rng)
            D, labellings = naive.matrix(X, metric), case.labellings(X)
            yield (
                X,
                metric,
                D,
                [labellings, case.rivals(X, D) if case.rivals else labellings[:1]],
                rng,
            )


def check_minimum(case, found, exact, least, rivals):
    """A local search lies between the minimum and the best of its rivals."""
    assert exact or not case.exact
    if exact:
        assert found == pytest.approx(least, rel=1e-11)
    else:
        assert least - 1e-12 <= found <= rivals + 1e-12


def cloud(case, n, seed=0):
    return np.random.default_rng(seed).normal(size=(n, case.dimension))


def answers(X, family, **options):
    fit = uproc.minimize_scatter(X, family, rng=0, **options)
    complexities = [
        uproc.rademacher_complexity(X, family, over=over, draws=2, rng=0, **options).values
        for over in ("cells", "partitions")
    ]
    return fit.labels, np.concatenate([[fit.scatter], *complexities])


def test_the_minimum_is_that_of_brute_force_wherever_it_is_called_exact(case):
    for X, metric, D, lists, rng in problems(case):
        listed = [rng.choice(len(X), 2, replace=False) for _ in range(12)]
        for pairs in [None, listed]:
            fit = uproc.minimize_scatter(X, case.family, pairs=pairs, metric=metric, rng=rng)
            weights = brute.mean_weights(D, pairs)
            least = (brute.least_total(weights, each) for each in lists)
            check_minimum(case, fit.scatter, fit.exact, *least)
            assert fit.scatter == pytest.approx(naive.scatter(D, fit.labels, pairs), rel=1e-12)
            assert brute.is_among(fit.labels, lists[0])
            assert fit.partition(X).tolist() == fit.labels.tolist()


@pytest.mark.parametrize("over", ["cells", "partitions"])
def test_the_complexity_is_that_of_brute_force_wherever_it_is_called_exact(case, over):
    for X, metric, D, lists, rng in problems(case):
        signs = rng.choice([-1, 1], size=(6 if case.exact else 1, len(X) // 2))
        found = uproc.rademacher_complexity(
            X, case.family, over=over, signs=signs, metric=metric, rng=rng
        )
        least = (-brute.suprema(D, each, signs, over) for each in lists)
        for value, *ends in zip(found.values, *least, strict=True):
            check_minimum(case, -value, found.exact, *ends)


def test_the_optimum_under_atoms_is_that_of_brute_force_wherever_it_is_called_exact(case):
    for X, metric, D, lists, rng in problems(case):
        mass = rng.dirichlet(np.full(len(X), 0.7))
        optimum = Atoms(X, mass).optimum(case.family, metric=metric, rng=rng)
        weights = np.outer(mass, mass) * D * (2 - np.eye(len(X)))
        least = (brute.least_total(weights, each) for each in lists)
        check_minimum(case, optimum.risk, optimum.exact, *least)
        reached = brute.least_total(weights, [optimum.partition(X)])
        assert optimum.risk == pytest.approx(reached, rel=1e-11)


def test_a_poor_local_search_would_be_noticed():
    class OneSplit(uproc.families.Family):
        n_cells = 3

        def search(self, pairs, rng):
            return Trees(2).search(pairs, rng)[0], False

    poor = CASES["deep trees"]._replace(family=OneSplit())
    with pytest.raises(AssertionError):
        test_the_minimum_is_that_of_brute_force_wherever_it_is_called_exact(poor)


def test_the_rule_labels_new_points_and_survives_pickling(case):
    rule = uproc.minimize_scatter(cloud(case, 30), case.family, rng=0).partition
    new = 3 * cloud(case, 200, seed=1)
    assert set(rule(new)) == set(range(rule.n_cells))
    assert rule.n_cells <= case.family.n_cells
    assert pickle.loads(pickle.dumps(rule))(new).tolist() == rule(new).tolist()
    assert [rule(row[None])[0] for row in new[:20]] == rule(new)[:20].tolist()


def test_no_bit_depends_on_the_number_of_threads(case):
    X = cloud(case, 1_100).round(2)  # Enough for threads to start, and with repeats.
    with limit_threads(1):
        alone = answers(X, case.family)
    with limit_threads(3):
        np.testing.assert_equal(answers(X, case.family), alone)


@pytest.mark.parametrize("factor", [1e-7, 1000 / 3])
def test_scaling_the_dissimilarity_scales_every_result(case, factor):
    X = cloud(case, 40)
    labels, numbers = answers(X, case.family)
    if isinstance(case.family, Candidates) or getattr(case.family, "grid", None):
        scaled = answers(X, case.family, metric=lambda u, v: factor * naive.euclidean(u, v))
    else:
        scaled = answers(factor * X, case.family)
    assert scaled[0].tolist() == labels.tolist()
    assert scaled[1] == pytest.approx(factor * numbers, rel=1e-11, abs=0)


def test_the_order_of_the_rows_changes_no_partition(case):
    X, order = cloud(case, 60).round(1), np.random.default_rng(1).permutation(60)
    fit, shuffled = (uproc.minimize_scatter(rows, case.family, rng=0) for rows in (X, X[order]))
    assert shuffled.labels.tolist() == fit.labels[order].tolist()
    assert shuffled.scatter == pytest.approx(fit.scatter, rel=1e-12)


def test_every_form_of_input_gives_the_same_fit_and_stays_unchanged(case):
    X = (3 * cloud(case, 12)).round()
    locked = X.copy()
    locked.flags.writeable = False
    forms = [X.astype(int), X.astype(np.float32), X.tolist(), np.asfortranarray(X), locked]
    fit = uproc.minimize_scatter(X, case.family, rng=0)
    for form in [*forms, np.repeat(X, 2, axis=1)[:, ::2], pd.DataFrame(X)]:
        other = uproc.minimize_scatter(form, case.family, rng=0)
        assert (other.scatter, other.labels.tolist()) == (fit.scatter, fit.labels.tolist())
    assert np.array_equal(X, locked)


@pytest.mark.parametrize("distinct", [1, 2])
def test_fewer_points_than_cells_are_fine(case, distinct):
    X = np.tile([[-3.0], [3.0]][:distinct], (6 // distinct, case.dimension))
    labels, numbers = answers(X, case.family)
    assert labels.tolist() == labels[:distinct].tolist() * (6 // distinct)
    assert numbers[0] == 0
    assert distinct == 2 or not numbers.any()


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock"])
@pytest.mark.parametrize("centres", [[1e8], [0, 1e9]], ids=["far away", "far apart"])
def test_far_points_keep_their_digits(case, metric, centres):
    X = np.resize(centres, 9)[:, None] + cloud(case, 9)
    D, fit = naive.matrix(X, metric), uproc.minimize_scatter(X, case.family, metric=metric, rng=0)
    assert fit.scatter == pytest.approx(naive.scatter(D, fit.labels), rel=1e-9)
    least = brute.least_total(brute.mean_weights(D), case.labellings(X))
    assert fit.scatter == pytest.approx(least, rel=1e-9 if case.exact else 0.05)


def test_a_matrix_is_searched_or_refused_with_advice(case):
    X = cloud(case, 12)
    if not isinstance(case.family, Voronoi | AllPartitions):
        with pytest.raises(ValueError, match="needs coordinates"):
            answers(pdist(X), case.family, metric="precomputed")
        return
    square = answers(squareform(pdist(X)), case.family, metric="precomputed")
    np.testing.assert_equal(answers(pdist(X), case.family, metric="precomputed"), square)
    assert square[1][0] == pytest.approx(naive.scatter(naive.matrix(X), square[0]))


@pytest.mark.parametrize("call", [uproc.minimize_scatter, uproc.rademacher_complexity])
def test_bad_points_are_refused(case, call):
    X = cloud(case, 8)
    with pytest.raises(ValueError, match="at least 2 points"):
        call(X[:1], case.family)
    X[5, 0] = np.nan
    with pytest.raises(ValueError, match="row 5"):
        call(X, case.family)


@pytest.mark.parametrize("family", [Intervals, Trees, Voronoi, AllPartitions])
def test_the_number_of_cells_is_checked(family):
    with pytest.raises(ValueError, match="n_cells must be at least 1"):
        family(0)
    with pytest.raises(TypeError, match="n_cells must be a whole number"):
        family(2.5)
    assert {family(3)} == {family(np.int64(3))} != {family(2)}


@pytest.mark.parametrize("family", [Intervals, Trees, Voronoi, AllPartitions])
def test_one_cell_is_the_whole_space(family):
    X = np.random.default_rng(0).normal(size=(9, 1 if family is Intervals else 2))
    D, signs = naive.matrix(X), np.array([[1, -1, -1, -1], [1, 1, -1, 1]])
    fit = uproc.minimize_scatter(X, family(1))
    assert (fit.scatter, fit.exact) == (pytest.approx(naive.scatter(D, [0] * 9)), True)
    for over in ("cells", "partitions"):
        found = uproc.rademacher_complexity(X, family(1), over=over, signs=signs)
        assert found.values == pytest.approx(brute.suprema(D, [[0] * 9], signs, over))
        assert found.exact


@pytest.mark.parametrize("family", [Intervals, Trees, Voronoi, AllPartitions])
def test_spare_cells_part_all_distinct_points(family):
    X = np.random.default_rng(0).normal(size=(7, 1 if family is Intervals else 2))[[*range(7), 2]]
    fit = uproc.minimize_scatter(X, family(10**9), rng=0)
    assert (fit.scatter, len(set(fit.labels)), fit.labels[2]) == (0, 7, fit.labels[7])
    assert fit.exact


@pytest.mark.parametrize(
    ("family", "turned", "risk"),
    [
        (Trees(2), False, 0.128346542),
        (HalfSpaces(), False, 0.128346542),
        (Trees(2), True, 0.139777378),
        (HalfSpaces(), True, 0.128346542),
    ],
)
def test_the_optima_of_a_lattice_are_met_to_nine_digits(family, turned, risk):
    points = (np.array(list(product(range(12), range(6)))) + 0.5) / 12
    cos, sin = np.cos(np.pi / 4 * turned), np.sin(np.pi / 4 * turned)
    optimum = Atoms(points @ [[cos, sin], [-sin, cos]]).optimum(family)
    assert (round(optimum.risk, 9), optimum.exact) == (risk, True)


SHIFTS = {
    "all rows": lambda n, far: np.full((n, 1), far),
    "every other row": lambda n, far: far * (np.arange(n)[:, None] % 2),
    "two rows": lambda n, far: far * (np.arange(n)[:, None] < 2),
    "one row": lambda n, far: far * (np.arange(n)[:, None] < 1),
}


@pytest.mark.parametrize("shift", SHIFTS.values(), ids=SHIFTS)
@pytest.mark.parametrize("name", ["Intervals", "half-planes", "one split", "AllPartitions"])
def test_whatever_is_called_exact_is_right_where_coordinates_have_few_digits_left(name, shift):
    case = CASES[name]
    for seed, far in enumerate([1e9, 1e13, 1e15, 1e15]):
        rng = np.random.default_rng(seed)
        axes = rng.permutation(np.arange(case.dimension) <= seed % 3)
        X = rng.integers(-24, 25, size=(8, case.dimension)) / 8 + shift(8, far) * axes
        D, labellings, signs = naive.matrix(X), case.labellings(X), rng.choice([-1, 1], (1, 4))
        for pairs in [None, [rng.choice(8, 2, replace=False) for _ in range(10)]]:
            fit = uproc.minimize_scatter(X, case.family, pairs=pairs)
            least = brute.least_total(brute.mean_weights(D, pairs), labellings)
            assert fit.scatter == pytest.approx(least, rel=1e-9) or not fit.exact
            assert fit.exact or name == "half-planes"
        for over in ("cells", "partitions"):
            found = uproc.rademacher_complexity(X, case.family, over=over, signs=signs)
            best = brute.suprema(D, labellings, signs, over)
            cancelled = 1e-12 * np.maximum(signs * np.diagonal(D, 4), 0).sum()
            assert found.values == pytest.approx(best, rel=1e-9, abs=cancelled) or not found.exact
