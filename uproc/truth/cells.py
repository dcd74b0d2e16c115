"""The quadrature of partitions: a U-statistic whose units are the scrambles.

Each scramble is an unbiased copy of the distribution, so the pairs between two of them give an
unbiased risk. Pairs within one would not: its points repel each other, and meet themselves.

An excess depends on the few nodes that lie near the boundaries of the optimum, and their noise is
the same in every replicate of a study. So an optimum gets its own *layers* of nodes, which are 4
and 16 times as dense near its boundaries, and a step of Newton's method on those.
"""

from typing import Any

import numpy as np

from uproc._checks import Floats, Ints
from uproc.arguments import chart_at, problem_on
from uproc.core.family import Family
from uproc.core.objective import Objective
from uproc.core.rule import RuleList
from uproc.families import Trees
from uproc.families.weighted import all_pairs
from uproc.geometry import CellChart, chart_of
from uproc.pairs.metrics import Metric
from uproc.pairs.potentials import Moves, matched, potentials, signed_moves
from uproc.pairs.sample import Sample
from uproc.partitions import Partition
from uproc.partitions.forms import as_partition
from uproc.truth.cache import Record, computed_once, digest_of, metric_key, remembered
from uproc.truth.nodes import check_tail, lay_nodes
from uproc.truth.population import (
    FEW_POINTS,
    PopulationSolver,
    never_changes,
    potentials_of,
    progress,
    sums_across,
)
from uproc.truth.quadrature import EVALUATED, SCRAMBLES, SEARCHED, Quadrature
from uproc.truth.solver import Described, Moments, Optimum, Reference

#: A metric in plain Python is called for each pair, so this many points take minutes.
MAX_INTERPRETED_POINTS = 2**12
#: A layer of density ρ reaches as far from the boundaries as the nearest 1/ρ of the nodes.
_DENSITIES = 1, 4, 16
# The limits of the layers: the coordinates drawn for one, and the cells of their reference.
_MOST_COORDINATES, _MOST_CELLS = 2**26, 64
# The Hessian costs the square of the number of coordinates.
_MOST_CHART_COORDINATES = 64
# In the sum over the pairs of nodes that moved, each meets about this many others.
_PARTNERS = 128


class CellQuadrature(Quadrature):
    """The nodes are a population whose groups are the scrambles."""

    def __init__(self, numerical: Described, metric: Metric) -> None:
        super().__init__(numerical, metric)
        interpreted = callable(metric.spec) and metric_key(metric) is None
        if interpreted and self.points > MAX_INTERPRETED_POINTS:
            raise ValueError(
                f"a metric in plain Python would be called {self.points**2:.0e} times: compile "
                f"it with numba.njit, or use points={MAX_INTERPRETED_POINTS}"
            )
        if power := metric.axis_power(1):
            numerical._check_moment(power)
        points, masses = remembered((self._nodes_key, "nodes"), lambda: self._make_nodes(EVALUATED))
        self._nodes = Sample(points, metric)
        self._population = PopulationSolver(self._nodes, masses, self._nodes_key, SCRAMBLES)
        self.key = self._population.key
        remembered((self.key, "tail"), self._check_tail)

    def replicates(self, rules: RuleList[Partition], reference: Reference | None) -> Floats:
        """The jackknife's pseudo-values."""
        if reference is None:
            return np.array([_pseudo_values(self._population.totals(rule)) for rule in rules])
        if layers := self._layers_of(reference):
            return np.array([self._changes_on(layers, rule) for rule in rules])
        changes = (self._population.changes(rule, reference.rule) for rule in rules)
        return np.array([_pseudo_values(each) for each in changes])

    def conditional_risks(self, rules: RuleList[Partition], points: Floats) -> Floats:
        """Each point meets all the nodes."""
        return self._population.conditional_risks(rules, points)

    def moments(self, rule: Partition, reference: Partition | None) -> Moments:
        """Those of the nodes, as a population."""
        return self._population.moments(rule, reference)

    def projection_variance(self, rule: Partition, reference: Partition) -> float:
        """That of the nodes, as a population."""
        return self._population.projection_variance(rule, reference)

    def search(self, family: Family, seed: int) -> Optimum:
        """The whole set-up: the optimum, and all that an excess over it needs."""
        points, masses = self._make_nodes(SEARCHED)
        search = super().search
        best = self._population.search_once(
            family,
            seed,
            lambda: search(family, seed),
            lambda: all_pairs(Sample(points, self._metric), masses),
        )
        if not self._layers_of(Reference(best.rule, best, family)):
            self._population.complete(best.rule)
        return best

    def search_nodes(
        self, family: Family, scrambles: range, points: int, rng: np.random.Generator
    ) -> Any:
        """The family's own search, on all pairs of the nodes."""
        moves_cuts = type(family) is Trees and family.n_cells > 2 and family.grid is None
        if moves_cuts and not self._nodes.axis_power:
            # Each move visits all pairs, so leave the last digits to Newton's step.
            points = min(points, max(points // 4, 2**14))
        nodes, masses = self._make_nodes(scrambles, points)
        objective = Objective(Sample(nodes, self._metric), masses, is_reference=True)
        return problem_on(family, objective.sample).search(objective, rng)[0]

    def refined(self, family: Family, rule: Any, rng: np.random.Generator) -> tuple[Any, float]:
        """A step of Newton's method in the family's chart, unless it clearly raises the risk."""
        chart = chart_at(family, rule)
        if self._has_layers(rule, chart) and 0 < chart.dimension <= _MOST_CHART_COORDINATES:
            layers = self._make_layers(rule, chart, SEARCHED)
            chart = chart.reduced(self._nodes.points)
            if chart.dimension and (reach := layers["edges"][-1]) > 0:
                step, own_excess = self._newton_step(layers, chart, reach)
                moved = as_partition(chart.rule(step))
                changes = self._changes_on(layers, moved)
                if changes.mean() <= 2 * changes.std(ddof=1) / np.sqrt(SCRAMBLES):
                    return moved, own_excess
        return super().refined(family, rule, rng)

    def _make_nodes(self, scrambles: range, points: int | None = None) -> tuple[Floats, Floats]:
        count = (points or self.points) // len(scrambles)
        made = [lay_nodes(self._distribution, count, self.stream(each, 0)) for each in scrambles]
        nodes, masses = map(np.concatenate, zip(*made, strict=True))
        return nodes, masses / len(scrambles)

    def _check_tail(self) -> None:
        rows = np.arange(len(self._nodes))
        check_tail(self._nodes.paired(rows, np.random.default_rng(0).permutation(rows)), "D")

    def _densities(self) -> list[int]:
        return [each for each in _DENSITIES if each * self._nodes.points.size <= _MOST_COORDINATES]

    def _has_layers(self, rule: Partition, chart: object) -> bool:
        """Skip the layers on few nodes, and on the line, where Sobol' points are accurate."""
        (n, dimension), parts = self._nodes.points.shape, self._distribution._parts
        if n < FEW_POINTS or (dimension == 1 and all(part.from_cube for _, part in parts)):
            return False
        cells = self._population.labelled(rule)[0].max() + 1
        return (
            isinstance(chart, CellChart) and 1 < cells <= _MOST_CELLS and len(self._densities()) > 1
        )

    def _layers_of(self, reference: Reference) -> Record | None:
        """The layers of an optimum. Another reference may be used only once, and gets none."""
        rule, optimum, family = reference
        chart: Any = optimum and ((family and chart_at(family, rule)) or chart_of(rule))
        if not chart or not self._has_layers(rule, chart):
            return None

        def name() -> str:
            margins = chart.margins(np.zeros(chart.dimension), self._nodes.points)
            return f"layers {self._population.labelled(rule)[1]} {digest_of(margins)}"

        def make() -> Record:
            return self._make_layers(rule, chart, EVALUATED)

        fixed = rule if never_changes(rule) else None
        key = remembered((self.key, "name of layers", fixed, type(family).__qualname__), name)
        shared = len(self._nodes) > FEW_POINTS
        return remembered((key,), lambda: computed_once(key, make) if shared else make())

    def _make_layers(self, rule: Partition, chart: CellChart, scrambles: range) -> Record:
        """The nodes, with their labels, margins, scrambles and the potentials of the rule's cells.

        The potentials come from fresh nodes, ρ sets of them for a layer of density ρ, so that their
        noise falls too. Each node has a random `lot` in [0, 1), by which it is dealt into blocks.
        """
        law, zero, densities = self._distribution, np.zeros(chart.dimension), self._densities()
        count, cells = self.points // SCRAMBLES, chart.scores(zero, self._nodes.points[:2]).shape[1]
        rising = np.sort(chart.margins(zero, self._nodes.points))
        edges, pieces = rising[len(rising) // np.array(densities[1:])], []
        with progress(self.points, "the nodes near the boundaries", SCRAMBLES) as advance:
            for index, scramble in enumerate(scrambles):
                for layer, density in enumerate(densities):
                    rng = self.stream(scramble, layer)
                    points, masses = lay_nodes(law, density * count, rng)
                    margins, lots = chart.margins(zero, points), rng.random(len(masses))
                    kept = (margins[:, None] < edges).sum(axis=1) == layer
                    for block in range(density):
                        rows = np.flatnonzero(kept & ((lots * density).astype(np.intp) == block))
                        fresh, weights = lay_nodes(law, count, rng)
                        own, others = (Sample(x, self._metric) for x in (points[rows], fresh))
                        found = potentials(own, others, weights, rule.label_sample(others), cells)
                        columns = masses[rows] / SCRAMBLES, margins[rows], lots[rows], found
                        pieces.append((own.points, *columns, np.full(len(rows), index)))
                advance(1)
        names = "points", "masses", "margins", "lots", "potentials", "scrambles"
        layers = dict(zip(names, map(np.concatenate, zip(*pieces, strict=True)), strict=True))
        labels = rule.label_sample(Sample(layers["points"], self._metric))
        return layers | {"labels": labels, "edges": edges}

    def _changes_on(self, layers: Record, rule: Partition) -> Floats:
        """The identity of `uproc.pairs.potentials`, on the layers of each scramble."""
        nodes = Sample(layers["points"], self._metric)
        labels = matched(rule.label_sample(nodes), layers["labels"])
        moves = signed_moves(labels, layers["labels"], layers["masses"])
        if not len(moves.rows):
            return np.zeros(SCRAMBLES)
        scrambles = layers["scrambles"][moves.rows]
        linear = 2 * moves.masses * potentials_of(moves, layers["potentials"])
        pairs = _sums_of_moves(nodes[moves.rows], moves, scrambles, layers["lots"][moves.rows])
        return SCRAMBLES * np.bincount(scrambles, linear, SCRAMBLES) + _pseudo_values(pairs)

    def _newton_step(self, layers: Record, chart: CellChart, reach: float) -> tuple[Floats, float]:
        """The step towards the least risk of soft cells, and the excess that its noise leaves.

        Soft cells average the jumps of the nodes over a width. That width is an eighth of the
        `reach` of the densest layer, where it shifts the optimum too little to matter.
        """
        zero, width, blocks = np.zeros(chart.dimension), reach / 8, 8
        gradients, hessian = [], np.zeros((chart.dimension, chart.dimension))
        near = layers["margins"] < reach
        earlier: list[tuple[Sample, Floats]] = []
        for scramble in range(SCRAMBLES):
            rows = np.flatnonzero(near & (layers["scrambles"] == scramble))
            nodes, masses = Sample(layers["points"][rows], self._metric), layers["masses"][rows]
            values = 2 * layers["potentials"][rows]
            slopes = masses[:, None, None] * chart.soft_slopes(zero, nodes.points, width)
            gradients.append(SCRAMBLES * np.einsum("xk,xkj->j", values, slopes))
            hessian += chart.soft_curvature(zero, nodes.points, width, masses[:, None] * values)
            # The term in which both points of a pair move, from a sample of the pairs: those
            # that join a block of this scramble to the same block of the one before.
            dealt = (layers["lots"][rows] * blocks).astype(np.intp)
            own = [(nodes[np.flatnonzero(dealt == k)], slopes[dealt == k]) for k in range(blocks)]
            for (first, a), (second, b) in zip(earlier, own, strict=False):
                both = np.tensordot(a, np.tensordot(first.block(second), b, 1), ((0, 1), (0, 1)))
                hessian += (both + both.T) * blocks * SCRAMBLES**2 / (SCRAMBLES - 1)
            earlier = own
        curvatures, directions = np.linalg.eigh(hessian)
        curvatures, directions = curvatures[curvatures > 0], directions[:, curvatures > 0]
        steps = -(gradients @ directions) / curvatures
        # Along a flat direction the step is noise, so it may not leave the layer.
        step = directions @ steps.mean(axis=0).clip(-reach, reach)
        variances = np.minimum(steps.var(axis=0, ddof=1) / SCRAMBLES, reach**2)
        return step, float(curvatures @ variances / 2)


def _sums_of_moves(moved: Sample, moves: Moves, scrambles: Ints, lots: Floats) -> Floats:
    """Estimate `sums_across` of the moves, from the pairs within random blocks of them."""

    def products(first: Floats, second: Floats, cells: Ints) -> Floats:
        """What `sums_across` would be for D(x_i, x_j) = first_i · second_j."""
        slots, count = cells * SCRAMBLES + scrambles, (cells.max() + 1) * SCRAMBLES
        own, other = (
            np.bincount(slots, moves.masses * each, count).reshape(-1, SCRAMBLES)
            for each in (first, second)
        )
        return np.asarray((own * (other.sum(axis=1, keepdims=True) - other)).sum(axis=0))

    ones, cells = np.ones(len(moved)), moves.cells
    if moved.axis_power == 2:  # |x|² + |x'|² − 2 x·x' is a sum of products, so all pairs count.
        centred = moved.points - moved.points.mean(axis=0)
        squares = np.einsum("ia,ia->i", centred, centred)
        inner = sum(products(axis, axis, cells) for axis in centred.T)
        return products(squares, ones, cells) + products(ones, squares, cells) - 2 * inner
    blocks = max(len(moved) // _PARTNERS, 1)
    pieces = cells * blocks + (lots * blocks).astype(np.intp)
    sampled = blocks * sums_across(moved, pieces, moves.masses, scrambles, SCRAMBLES)
    # A constant D is a control variate. In many dimensions it removes most of the noise.
    some = np.arange(0, len(moved), blocks)
    typical = moved.paired(some, np.roll(some, len(some) // 3)).mean()
    noise = blocks * products(ones, ones, pieces) - products(ones, ones, cells)
    return np.asarray(sampled - typical * noise)


def _pseudo_values(sums: Floats) -> Floats:
    """The jackknife's pseudo-values, from each scramble's sum over its pairs with the others."""
    count, total = SCRAMBLES, sums.sum()
    without = (total - 2 * sums) * count**2 / ((count - 1) * (count - 2))
    return np.asarray(total * count**2 / (count - 1) - (count - 1) * without)
