"""Boxes, and intervals, against sums over lattices that are extrapolated to their limit."""

from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from uproc.distributions import Mixture, Uniform
from uproc.families import Candidates, Trees
from uproc.partitions import Tree

METRICS = ["cityblock", "sqeuclidean"]


def lattice_answers(corners, weights, rule, reference, X, metric, steps):
    """W, ζ₁, ζ₂ and g(X), with each box as the midpoints of a lattice of `steps` to the unit."""
    boxes = [
        np.array(list(product(*(np.arange(a * steps, b * steps) + 0.5 for a, b in box.T)))) / steps
        for box in corners
    ]
    points = np.concatenate(boxes)
    mass = np.concatenate(
        [np.full(len(box), w / len(box)) for box, w in zip(boxes, weights, strict=True)]
    )

    def kernel(A):
        same = [P(A)[:, None] == P(points) if P else 0 for P in (rule, reference)]
        return cdist(A, points, metric) * (1.0 * same[0] - same[1])

    h = kernel(points)
    risk = mass @ h @ mass
    zeta1 = mass @ (h @ mass - risk) ** 2
    return np.r_[risk, zeta1, mass @ (h - risk) ** 2 @ mass - 2 * zeta1, kernel(X) @ mass - risk]


def limit(*arguments):
    """With whole numbers for all edges, each answer is a quadratic in 1/steps²."""
    answers = [lattice_answers(*arguments, steps) for steps in (1, 2, 3)]
    return np.polyfit([1, 1 / 4, 1 / 9], answers, 2)[-1]


def random_tree(rng, dimension, depth=2):
    sides = [
        random_tree(rng, dimension, depth - 1) if rng.random() < depth / 3 else None for _ in "lr"
    ]
    return Tree(rng.integers(dimension), rng.integers(1, 4), *sides)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("seed", range(18))
def test_mixtures_of_overlapping_boxes(seed, metric):
    rng, dimension, origin = np.random.default_rng(seed), 1 + seed % 3, 10**8 * (seed % 2)
    low = rng.integers(3, size=(3, dimension))
    high = low + rng.integers(1, 3 if dimension == 3 else 5, size=low.shape)
    weights, X = rng.dirichlet(np.ones(3)), rng.integers(-1, 6, size=(6, dimension))
    trees = [random_tree(rng, dimension) for _ in range(2)]

    def moved(tree):
        return tree and Tree(tree.axis, tree.at + origin, moved(tree.left), moved(tree.right))

    truth = Mixture(map(Uniform, low + origin, high + origin), weights)
    rule, other = map(moved, trees)
    g = truth.projection([rule, other], X + origin, metric=metric)
    alone = np.r_[truth.risk(rule, metric=metric), truth.variances(rule, metric=metric), g[0]]
    paired = np.r_[
        truth.excess_risk(rule, other, metric=metric),
        truth.variances(rule, reference=other, metric=metric),
        g[0] - g[1],
    ]
    for found, reference in [(alone, None), (paired, trees[1])]:
        expected = limit(np.stack([low, high], axis=1), weights, trees[0], reference, X, metric)
        assert found == pytest.approx(expected, rel=1e-10, abs=1e-12)


@pytest.mark.parametrize(
    ("metric", "risks"), [("cityblock", [2 / 3, 1 / 4]), ("sqeuclidean", [1 / 3, 5 / 48])]
)
def test_the_unit_square(metric, risks):
    found = Uniform([0, 0], [1, 1]).risk([Tree(0, 2), Tree(0, 0.5)], metric=metric)
    assert found == pytest.approx(risks, rel=1e-12)


@pytest.mark.parametrize("step", [2.0**-4, 2.0**-14, 2.0**-28])
def test_a_tiny_excess_in_a_rectangle_keeps_its_digits(step):
    truth, best = Uniform(0, [2, 1]), Tree(0, 1)
    assert truth.risk(best, metric="sqeuclidean") == pytest.approx(1 / 6, rel=1e-12)
    excess = truth.excess_risk(Tree(0, 1 + step), best, metric="sqeuclidean")
    assert excess == pytest.approx((7 * step**2 + step**4) / 12, rel=1e-14 / step, abs=0)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("seed", range(3))
def test_the_best_tree_on_a_grid_is_the_best_of_all_listed(seed, metric):
    rng = np.random.default_rng(seed)
    low = rng.random((3, 2))
    truth = Mixture(map(Uniform, low, low + rng.random((3, 2))), rng.random(3))
    grid = [np.sort(rng.uniform(0.2, 1.5, 4)) for _ in range(2)]
    splits = [(axis, at) for axis in range(2) for at in grid[axis]]
    trees = [
        Tree(*top, **{side: Tree(*below)})
        for top, below, side in product(splits, splits, ["left", "right"])
    ]
    best = truth.optimum(Trees(3, grid=grid), metric=metric)
    assert best.exact
    assert best.risk == pytest.approx(truth.optimum(Candidates(trees), metric=metric).risk)
