"""Charts agree with their rules, and their derivatives with plain differences."""

import numpy as np
import pytest

from uproc.geometry import CellChart, chart_of
from uproc.partitions import Cuts, HalfSpace, Nearest, Tree

TRIANGLE = [[-1, 0], [1, 0.2], [0, 1.3]]
# Each rule, the dimension of its points, and its number of freedoms.
RULES = [
    (Cuts([-0.5, 0.1, 1]), 1, 3),
    (HalfSpace([1, -2, 0.5], 0.3), 3, 3),
    (Tree(0, 0.2, Tree(1, -0.3), Tree(1, 0.4, right=Tree(0, 1))), 2, 4),
    (Nearest([-1, 0.3, 1]), 1, 2),
    (Nearest(TRIANGLE), 2, 5),
    (Nearest(np.eye(10)[:3]), 10, 21),
    (Nearest(np.eye(4)[:2], metric="sqeuclidean"), 4, 4),
    (Nearest(TRIANGLE, metric="cosine"), 2, 3),
]


@pytest.mark.parametrize(("rule", "d", "freedoms"), RULES)
def test_a_chart_labels_as_its_rules_do(rule, d, freedoms):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(2000, d))
    chart = chart_of(rule).reduced(points)
    assert chart.dimension == freedoms
    zero, t = np.zeros(freedoms), rng.normal(size=freedoms) / 50
    assert (chart.labels(zero, points) == rule(points)).all()
    assert type(chart.rule(t)) is type(rule)
    assert (chart.labels(t, points) == chart.rule(t)(points)).all()
    assert (chart.labels(t, points) != rule(points)).any()
    assert (chart.soft_cells(t, points, 1e-9).argmax(axis=1) == chart.labels(t, points)).all()


@pytest.mark.parametrize(("rule", "d", "freedoms"), RULES)
def test_derivatives_of_soft_cells(rule, d, freedoms):
    rng = np.random.default_rng(1)
    points = rng.normal(size=(500, d))
    chart = chart_of(rule).reduced(points)
    zero, move = np.zeros(freedoms), rng.normal(size=freedoms) * 1e-4
    less, same, more = (chart.soft_cells(t, points, 0.1) for t in (-move, zero, move))
    slopes = chart.soft_slopes(zero, points, 0.1)
    assert slopes @ move == pytest.approx((more - less) / 2, abs=1e-7)
    values = rng.normal(size=same.shape)
    bend = move @ chart.soft_curvature(zero, points, 0.1, values) @ move
    assert bend == pytest.approx((values * (less + more - 2 * same)).sum(), rel=0.01)


def test_points_reach_a_curved_face():
    def scores(t, X):
        return np.column_stack([np.full(len(X), (2 + t[0]) ** 2), (X**2).sum(axis=1)])

    faces = CellChart(scores, 2, rule=Cuts).faces(
        np.zeros(2), np.array([[1.0, 1.5], [-2.2, 0.1]]), np.ones(2)
    )
    assert faces.found.all()
    assert np.linalg.norm(faces.points, axis=1) == pytest.approx(2)
    assert faces.velocity == pytest.approx(np.array([[4, 0], [4, 0]]))


def test_other_rules_have_no_chart_and_bad_scores_are_named():
    assert chart_of(len) is None
    assert chart_of(Nearest([0, 1], metric="precomputed")) is None
    with pytest.raises(ValueError, match="column for each cell"):
        CellChart(lambda t, X: X[:, 0], 1, rule=Cuts).scores(np.zeros(1), np.ones((3, 1)))
