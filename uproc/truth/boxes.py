"""The truth under a mixture of boxes, for trees and for D = Σ_k |x_k − x'_k|^p."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Bools, Floats, Ints
from uproc.arguments import problem_on
from uproc.core.family import Family
from uproc.core.objective import Objective
from uproc.core.rule import RuleList
from uproc.families import Trees
from uproc.pairs.metrics import Metric
from uproc.pairs.sample import Sample
from uproc.partitions import Partition, Tree
from uproc.truth.closed_forms import known_optimum
from uproc.truth.panels import gauss_legendre
from uproc.truth.pieces import pair_signs
from uproc.truth.shapes import as_boxes
from uproc.truth.solver import Moments, Optimum, Parts, Solver, not_exact

MAX_GRID_CELLS = 10**6
# Exact to degree 5, and no integrand here has a higher one between two edges.
_NODES, _WEIGHTS = gauss_legendre(3)


def _to_interval(power: int, past_low: Floats, past_high: Floats, width: Floats) -> Floats:
    """E |x − U|^power for U uniform on an interval, from how far x lies past each of its ends."""
    centred = (past_low + past_high) / 2
    if power == 2:
        return centred**2 + width**2 / 12
    inside = (past_low > 0) & (past_high < 0)
    return np.where(inside, (past_low**2 + past_high**2) / (2 * width), abs(centred))


def _between_intervals(power: int, low: Floats, high: Floats) -> Floats:
    """E |U − U'|^power for each two intervals, axis by axis. The ends have shape (count, d)."""
    a, b, c, d = low[:, None], high[:, None], low[None], high[None]
    apart = ((a - c) + (b - d)) / 2
    if power == 2:
        return apart**2 + ((b - a) ** 2 + (d - c) ** 2) / 12
    # |t| = 2 t⁺ − t, taken the way round in which U' lies to the right on average.
    a, b, c, d = (np.where(apart > 0, p, q) for p, q in [(c, a), (d, b), (a, c), (b, d)])
    start, stop = np.maximum(a, c), np.minimum(b, d)
    # Then U' starts before the shared part, or U ends after it, but never both.
    shared, beyond = np.maximum(stop - start, 0), (start - c) + (b - stop)
    ahead = shared / (b - a) * (shared**2 / 6 + beyond * (shared + beyond) / 2) / (d - c)
    return np.asarray(abs(apart) + 2 * ahead)


@dataclass(frozen=True)
class _Boxes:
    """Boxes of uniform mass, and the cell of each under every rule that has cut them."""

    mass: Floats
    low: Floats
    high: Floats
    labels: tuple[Ints, ...] = ()

    def cut(self, rule: Partition) -> "_Boxes":
        bottom, top = as_boxes(rule, self.low.shape[1])
        low, high = np.maximum(self.low[:, None], bottom), np.minimum(self.high[:, None], top)
        box, cell = np.nonzero((low < high).all(axis=2))
        low, high = low[box, cell], high[box, cell]
        share = ((high - low) / (self.high - self.low)[box]).prod(axis=1)
        return _Boxes(self.mass[box] * share, low, high, (*(k[box] for k in self.labels), cell))

    def mean(self, power: int) -> float:
        distances = _between_intervals(power, self.low, self.high).sum(axis=2)
        return float(self.mass @ ((pair_signs(*self.labels) * distances) @ self.mass))


def diameter_of_boxes(low: Floats, high: Floats, metric: Metric) -> float:
    """The largest D between points of any two boxes, for a D that grows with every |x_k − x'_k|."""
    if metric.code is None and metric.spec != "chebyshev":
        raise NotImplementedError(
            "the diameter is known for euclidean, sqeuclidean, cityblock and chebyshev, and for "
            f"{metric!r} only under Atoms"
        )
    if np.isinf(high - low).any():
        return np.inf
    origin = np.zeros((1, low.shape[1]))
    spans = (np.maximum(high - bottom, top - low) for bottom, top in zip(low, high, strict=True))
    return max(float(metric.block(origin, span).max()) for span in spans)


class BoxSolver(Solver):
    """A mixture of `Uniform` boxes, which may overlap."""

    searchable = "Candidates and Trees on a grid, and Trees(2) for one box"

    def __init__(self, parts: Parts, metric: Metric) -> None:
        mass, low, high = map(np.array, zip(*((w, u.low, u.high) for w, u in parts), strict=True))
        power = metric.axis_power(low.shape[1])
        if power is None:
            raise not_exact(
                f"under boxes the truth is exact for 'cityblock' and 'sqeuclidean', not {metric!r}"
            )
        self._parts, self._boxes, self._power = parts, _Boxes(mass, low, high), power

    def risks(self, rules: RuleList[Partition]) -> Floats:
        """Sum over the pairs of boxes in each cell."""
        return np.array([self._boxes.cut(rule).mean(self._power) for rule in rules])

    def conditional_risks(self, rules: RuleList[Partition], points: Floats) -> Floats:
        """Sum over the boxes in a point's cell."""
        out = np.zeros((len(rules), len(points)))
        for row, rule in zip(out, rules, strict=True):
            boxes = self._boxes.cut(rule)
            labels = rule.label_points(points) if isinstance(rule, Tree) else np.zeros(len(points))
            for mass, low, high, cell in zip(
                boxes.mass, boxes.low, boxes.high, boxes.labels[0], strict=True
            ):
                inside = np.flatnonzero(labels == cell)
                x = points[inside]
                by_axis = _to_interval(self._power, x - low, x - high, high - low)
                row[inside] += mass * by_axis.sum(axis=1)
        return out

    def moments(self, rule: Partition, reference: Partition | None) -> Moments:
        """Within a box the coordinates are independent, so variances add over the axes."""
        boxes = self._boxes.cut(rule).cut(reference) if reference else self._boxes.cut(rule)
        signs, mass = pair_signs(*boxes.labels), boxes.mass
        by_axis = _between_intervals(self._power, boxes.low, boxes.high)
        distances = by_axis.sum(axis=2)
        level = (signs * distances) @ mass
        mean = mass @ level
        zeta1, squares = mass @ (level - mean) ** 2, distances**2 - (by_axis**2).sum(axis=2)
        for low, high in zip(boxes.low.T, boxes.high.T, strict=True):
            weights, past_low, past_high = _nodes(low, high)
            width = (high - low)[:, None]
            given = (signs * mass) @ _to_interval(self._power, past_low, past_high, width)
            given -= (weights * given).sum(axis=1, keepdims=True)
            zeta1 += mass @ (weights * given**2).sum(axis=1)
            centred = ((past_low + past_high) / 2) ** 2
            if self._power == 1:
                squares += weights @ (centred + width**2 / 12).T
            else:
                squares += weights @ (centred * (centred + width**2 / 2) + width**4 / 80).T
        return float(mean), float(zeta1), float(mass @ (signs**2 * squares) @ mass)

    def difference(self, rule: Partition, reference: Partition) -> float:
        """Sum over the pairs of boxes that one rule joins and the other parts."""
        return self._boxes.cut(rule).cut(reference).mean(self._power)

    def search(self, family: Family, seed: int) -> Optimum:
        """The family's own search, with the cells of its grid for points."""
        if rule := known_optimum(self._parts, family):
            return self.with_risk(rule, True)
        if type(family) is not Trees or family.grid is None:
            return super().search(family, seed)
        cells = _GridCells(self._boxes, self._power, family.grid)
        objective = Objective(Sample(cells.points, cells), cells.mass)
        problem = problem_on(family, objective.sample)
        return self.with_risk(*problem.search(objective, np.random.default_rng(seed)))


def _nodes(low: Floats, high: Floats) -> tuple[Floats, Floats, Floats]:
    """For each interval and each node: its weight there, and how far it lies past both ends."""
    edges = np.unique([low, high])
    left, width = np.repeat(edges[:-1], 3), np.repeat(np.diff(edges), 3)
    offset = width * np.tile(_NODES, len(edges) - 1)
    inside = (low[:, None] <= left) & (left < high[:, None])
    weights = inside * width * np.tile(_WEIGHTS, len(edges) - 1) / (high - low)[:, None]
    return weights, (left - low[:, None]) + offset, (left - high[:, None]) + offset


class _GridCells(Metric):
    """The cells of a grid that have mass, a point in each, and E D between two of them."""

    spec = "mean dissimilarity of grid cells"

    def __init__(self, boxes: _Boxes, power: int, grid: Sequence[ArrayLike]) -> None:
        if len(grid) != boxes.low.shape[1]:
            raise ValueError(
                f"the grid has {len(grid)} axes, but the distribution has {boxes.low.shape[1]}"
            )
        self._cuts = [np.unique(cuts) for cuts in grid]
        if (count := np.prod([len(cuts) + 1.0 for cuts in self._cuts])) > MAX_GRID_CELLS:
            raise ValueError(f"the grid has {count:.3g} cells, above the limit of 1,000,000")
        self._weights, self._shares, self._means, tops = boxes.mass, [], [], []
        for cuts, low, high in zip(self._cuts, boxes.low.T, boxes.high.T, strict=True):
            edges = np.clip(
                np.concatenate([[-np.inf], cuts, [np.inf]]), low[:, None], high[:, None]
            )
            self._shares.append(np.diff(edges) / (high - low)[:, None])
            starts, stops = edges[:, :-1].reshape(-1, 1), edges[:, 1:].reshape(-1, 1)
            with np.errstate(invalid="ignore", divide="ignore"):  # Where a box misses a slab.
                means = np.nan_to_num(_between_intervals(power, starts, stops), posinf=0)
            self._means.append(means.reshape(2 * self._shares[-1].shape))
            tops.append(np.append(cuts, high.max()))
        slabs = np.indices([len(top) for top in tops]).reshape(len(tops), -1)
        mass = self._masses(slabs).sum(axis=0)
        self.mass = mass[mass > 0]
        self.points = np.column_stack(
            [top[k[mass > 0]] for top, k in zip(tops, slabs, strict=True)]
        )

    def _masses(self, slabs: Ints) -> Floats:
        """The mass of each box in each cell."""
        shares = [share[:, k] for share, k in zip(self._shares, slabs, strict=True)]
        return np.asarray(self._weights[:, None] * np.prod(shares, axis=0))

    def block(self, A: Floats, B: Floats, keep: Bools | None = None) -> Floats:
        rows, columns = (
            np.array([cuts.searchsorted(x) for cuts, x in zip(self._cuts, points.T, strict=True)])
            for points in (A, B)
        )
        left, right = (mass / mass.sum(axis=0) for mass in map(self._masses, (rows, columns)))
        out = np.zeros((len(A), len(B)))
        for means, i, j in zip(self._means, rows, columns, strict=True):
            to_slabs = np.einsum("ri,risl->sil", left, means[:, i])
            out += np.einsum("sij,sj->ij", to_slabs[:, :, j], right)
        return out
