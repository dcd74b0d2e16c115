"""The chart of a family of partitions: one score for each cell, and soft cells made of them."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from uproc._checks import Bools, Floats, Ints, as_count
from uproc._migrations import public
from uproc.geometry.chart import Chart
from uproc.geometry.differences import first_differences, second_differences

#: Beyond a margin of this many widths, a soft cell is within 1e-5 of the hard one.
REACH = 12.0


class Faces(NamedTuple):
    """Points on the faces between two cells."""

    points: Floats
    first: Ints
    second: Ints
    #: The derivative in t of the first cell's score less the second's, of shape (n, dimension).
    velocity: Floats
    #: Whether the point reached a place where those two cells meet.
    found: Bools


@public("uproc.geometry")
class CellChart(Chart):
    """Coordinates near a partition, in which each point joins the cell of its largest score.

    Parameters
    ----------
    scores : callable
        ``scores(t, X)`` gives an array of shape (n, K), for coordinates `t` of shape (dimension,)
        and points `X` of shape (n, d). Near the boundaries it must be smooth in both.
    dimension : int
        The number of coordinates. Some of them may move no boundary.
    rule : callable
        ``rule(t)`` gives the partition at `t`, in the form that the family's search returns.

    Examples
    --------
    Two intervals whose cut lies near 2:

    >>> import numpy as np
    >>> from uproc.geometry import CellChart
    >>> from uproc.partitions import Cuts
    >>> def scores(t, X):
    ...     return np.column_stack([np.full(len(X), 2 + t[0]), X[:, 0]])
    >>> chart = CellChart(scores, 1, rule=lambda t: Cuts(2 + t))
    >>> chart.rule([0.5]), chart.labels([0.5], np.array([[2.4], [2.6]]))
    (Cuts([2.5]), array([0, 1]))
    """

    def __init__(
        self,
        scores: Callable[[Floats, Floats], Floats],
        dimension: int,
        *,
        rule: Callable[[Floats], Any],
    ) -> None:
        if not (callable(scores) and callable(rule)):
            raise TypeError("scores must be a function of t and X, and rule a function of t")
        self._scores, self._rule = scores, rule
        self.dimension = as_count(dimension, "dimension", least=0)
        # The functions that were given take origin + basis @ t.
        self.origin, self._basis = np.zeros(self.dimension), np.eye(self.dimension)
        self._step = 1e-5

    def rule(self, t: Floats) -> Any:
        """The partition at the coordinates `t`."""
        return self._rule(self._given(t))

    def scores(self, t: Floats, points: Floats) -> Floats:
        """The score of each cell at each point, of shape (n, K)."""
        scores = np.asarray(self._scores(self._given(t), points), float)
        if scores.ndim != 2 or len(scores) != len(points):
            raise ValueError(
                f"a chart's scores must have a row for each of the {len(points)} points and a "
                f"column for each cell, not the shape {scores.shape}"
            )
        return scores

    def labels(self, t: Floats, points: Floats) -> Ints:
        """The cell of each point."""
        return np.asarray(self.scores(t, points).argmax(axis=1))

    def margins(self, t: Floats, points: Floats) -> Floats:
        """The largest score less the second largest, which is 0 on a face."""
        best = second = np.full(len(points), -np.inf)
        for column in self.scores(t, points).T:
            second = np.maximum(second, np.minimum(best, column))
            best = np.maximum(best, column)
        return np.asarray(best - second)

    def logits(self, t: Floats, points: Floats, width: float) -> Floats:
        """The logarithms of the soft cells, up to a constant for each point."""
        return self.scores(t, points) / width

    def soft_cells(self, t: Floats, points: Floats, width: float) -> Floats:
        """Each point's shares in the cells, of shape (n, K). They harden as `width` falls."""
        logits = np.asfortranarray(self.logits(t, points, width))
        shares = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def soft_slopes(self, t: Floats, points: Floats, width: float) -> Floats:
        """The derivative of the soft cells in t, of shape (n, K, dimension)."""
        shares, slopes = self._log_slopes(t, points, width)
        return shares[:, :, None] * slopes

    def soft_curvature(self, t: Floats, points: Floats, width: float, values: Floats) -> Floats:
        """The Hessian in t of the sum of `values` times the soft cells."""
        shares, slopes = self._log_slopes(t, points, width)
        weights = shares * (values - (shares * values).sum(axis=1, keepdims=True))
        flat = slopes.reshape(-1, self.dimension)
        bend = second_differences(
            lambda u: np.einsum("xk,xk", weights, self.logits(u, points, width)), t, width / 16
        )
        return np.asarray((flat.T * weights.ravel()) @ flat + bend)

    def faces(self, t: Floats, points: Floats, spread: Floats) -> Faces:
        """Move each point onto the face between its two best cells, by Newton's method.

        It takes the shortest way, with each axis measured in units of the distribution's `spread`.
        """
        rows, spread = np.arange(len(points)), np.where(spread > 0, spread, 1.0)
        first, second = np.sort(np.argsort(self.scores(t, points), axis=1)[:, -2:], axis=1).T

        def gap(u: Floats, moved: Floats) -> Floats:
            scores = self.scores(u, moved)
            return np.asarray(scores[rows, first] - scores[rows, second])

        def newton_step(moved: Floats) -> Floats:
            still = np.zeros(len(spread))
            normal = first_differences(lambda by: gap(t, moved + by * spread), still, 1e-4)
            length = (normal**2).sum(axis=1)
            steps = np.divide(gap(t, moved), length, out=np.zeros(len(rows)), where=length > 0)
            return np.asarray(moved - steps[:, None] * normal * spread)

        tolerance = 1e-7 * np.abs(gap(t, points)).max()
        for _ in range(8):
            points = newton_step(points)
            if np.abs(gap(t, points)).max() <= tolerance:
                break
        scores = self.scores(t, points)
        found = scores.max(axis=1) - np.minimum(scores[rows, first], scores[rows, second])
        velocity = first_differences(lambda u: gap(u, points), t, self._step)
        return Faces(points, first, second, velocity, found <= tolerance)

    def reduced(self, points: Floats) -> "CellChart":
        """The same chart without the directions that move no boundary among these points.

        A unit step in any direction of the new coordinates moves the margins on the faces by 1, in
        root mean square.
        """
        if self.dimension == 0:
            return self
        zero = np.zeros(self.dimension)
        margins = self.margins(zero, points)
        # A face in a sparse region must be seen too, so each cell gives its own nearest points.
        labels, order = self.labels(zero, points), np.argsort(margins, kind="stable")
        cells = [order[labels[order] == cell] for cell in np.unique(labels)]
        near = np.concatenate([rows[: min(max(len(rows) // 4, 64), 1024)] for rows in cells])
        faces = self.faces(zero, points[near], points.std(axis=0))
        velocity = faces.velocity[faces.found]
        if not velocity.any():
            return self.moved(zero, np.zeros((self.dimension, 0)))
        sizes = np.sqrt((velocity**2).mean(axis=0))
        sizes[sizes < 1e-9 * sizes.max()] = np.inf
        _, singular, directions = np.linalg.svd(velocity / sizes, full_matrices=False)
        kept = singular > 1e-5 * singular[0]
        basis = directions[kept].T / singular[kept] / sizes[:, None] * np.sqrt(len(velocity))
        # Take the shortest of the moves that do the same, since a long one bends the chart.
        idle = directions[~kept].T / sizes[:, None]
        basis -= idle @ np.linalg.lstsq(idle, basis)[0]
        chart = self.moved(zero, basis)
        chart._step = 1e-5 * float(np.median(margins))
        return chart

    def moved(self, origin: Floats, basis: Floats | None = None) -> "CellChart":
        """The chart whose coordinates u stand for ``origin + basis @ u`` in this one."""
        chart = copy.copy(self)
        chart.origin = self._given(origin)
        if basis is not None:
            chart._basis, chart.dimension = self._basis @ basis, basis.shape[1]
        return chart

    def _given(self, t: Floats) -> Floats:
        return np.asarray(self.origin + self._basis @ np.asarray(t, float))

    def _log_slopes(self, t: Floats, points: Floats, width: float) -> tuple[Floats, Floats]:
        """The soft cells, and the derivative of their logarithms."""
        shares = self.soft_cells(t, points, width)
        slopes = first_differences(lambda u: self.logits(u, points, width), t, self._step)
        return shares, slopes - np.einsum("xk,xkj->xj", shares, slopes)[:, None]
