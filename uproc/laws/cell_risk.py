"""The risk of a partition near its optimum, by soft cells.

With soft cells p_k, the risk is Σ_k E D(X, Y) p_k(X) p_k(Y). Write φ_k(x) = E D(x, Y) p_k(Y) for
the potential of cell k, and u_k(y) = E D(X, y) ∇p_k(X) for its gradient in t. Then

    the gradient is 2 Σ_k E φ_k ∇p_k,
    H = 2 Σ_k E (φ_k ∇²p_k + u_k ∇p_kᵀ),
    ψ(y) = 2 u_k(y), where k is the cell of y.
"""

from typing import Any, NamedTuple

import numpy as np

from uproc._checks import Floats, Ints
from uproc._threads import map_threads
from uproc.core.objective import Objective
from uproc.geometry import CellChart
from uproc.geometry.cells import Faces
from uproc.laws.expansion import Crossings, LocalRisk, Moments
from uproc.laws.quadrature import REPLICATES, Nodes, NoLaw, Quadrature
from uproc.pairs.metrics import Metric
from uproc.pairs.sample import Sample, slices

# A smaller share of a point in a cell is left out of the sums over pairs.
_LEAST_SHARE = 1e-6
_FEWEST_FACE_POINTS = 24


class _SoftNodes(NamedTuple):
    """One scramble, with its soft cells."""

    nodes: Nodes
    shares: Floats
    #: For each cell, fewer points whose masses stand for the measures p_k dP and ∇p_k dP.
    cells: list[Nodes]
    slopes: list[Nodes]


class CellRisk(LocalRisk):
    """The within-cell risk, in the coordinates of a `CellChart` that move a boundary."""

    degree, searches = 2, 12

    def __init__(
        self, chart: CellChart, metric: Metric, quadrature: Quadrature, largest: int, half: bool
    ) -> None:
        self.metric, self._quadrature, self._half = metric, quadrature, half
        self._many = quadrature.pooled(max(largest, 2**12))
        self._chart, self._spread = chart.reduced(self._many.points), self._many.points.std(axis=0)
        self.dimension = self._chart.dimension
        self._zero = np.zeros(self.dimension)
        # Many coordinates cost more, and come with dimensions where more points gain less.
        largest //= 2 if self.dimension > 8 and largest > 2**11 else 1
        self.sizes = sorted({min(size, largest) for size in (2**10, 2**12, largest)})
        if self.dimension:
            self._cells = self._chart.scores(self._zero, self._many.points[:2]).shape[1]
            margins = self._chart.margins(self._zero, self._many.points)
            self.scale = float(self._many.masses @ margins)
            self.width = _first_width(margins, self._many)

    @property
    def origin(self) -> Floats:  # type: ignore[override]
        """See `LocalRisk`."""
        return self._chart.origin

    def rule(self, t: Floats) -> Any:
        """See `LocalRisk`."""
        return self._chart.rule(t)

    def move(self, step: Floats) -> None:
        """See `LocalRisk`."""
        self._chart = self._chart.moved(step)

    def moments(self, width: float, size: int) -> Moments:
        """See `LocalRisk`."""
        pairs = self._quadrature.replicates(size, 2)
        probes = self._quadrature.replicates(max(size // 4, 2**9), 1)

        def replicate(index: int) -> tuple[Floats, ...]:
            rng = self._quadrature.generator("thinning", size, index)
            one, other = (self._soften(nodes, width, rng) for nodes in pairs[index])
            return self._replicate(one, other, probes[index][0], width)

        found = map_threads(replicate, range(REPLICATES))
        gradient, hessian, covariance, *probed = zip(*found, strict=True)
        means = map(np.array, (gradient, hessian, covariance))
        return Moments(*means, *map(np.concatenate, probed))

    def crossings(self, minima: Floats) -> Crossings:
        """Points of the faces, from those in a thin band around them."""
        points, masses = self._many
        centre = minima.mean(axis=0)
        margins = self._chart.margins(centre, points)
        wanted = 512 * min(points.shape[1], 4) ** 2
        band = min(self.width, np.partition(margins, wanted)[wanted])
        rows = np.flatnonzero(margins < band)
        faces = self._chart.faces(centre, points[rows], self._spread)
        rows, normals = rows[faces.found], faces.velocity[faces.found]
        others = (rows // (len(masses) // REPLICATES)) != np.arange(REPLICATES)[:, None]
        areas = masses[rows] / (2 * band) * others * REPLICATES / (REPLICATES - 1)

        def measure(replicate: int) -> Floats:
            nodes = self._quadrature.replicates(self.sizes[-1] // 2, 1)[replicate][0]
            return self._jumps(minima[replicate], points[rows], faces, nodes)

        faces = Faces._make(field[faces.found] for field in faces)
        jumps = np.array(map_threads(measure, range(REPLICATES)))
        if self._half:  # Two points of each of n/2 pairs may cross.
            cause = "as each pair of the half-sample jumps when one of its points changes cell"
            return Crossings(normals, areas * 4 * jumps.mean(axis=0), 1, cause)
        # At the optimum ∫ J V f dS = 0, so the part of J that V explains is only error.
        root = np.sqrt(masses[rows])[:, None]
        jumps -= (normals @ np.linalg.lstsq(root * normals, root * jumps.T)[0]).T
        # Products of different replicates, so that noise is not taken for a jump.
        squares = (jumps.sum(axis=0) - jumps) ** 2 - ((jumps**2).sum(axis=0) - jumps**2)
        squares /= (REPLICATES - 1) * (REPLICATES - 2)
        cause = "as points on the best rule's boundary prefer one side of it"
        return Crossings(normals, areas * squares, 1, cause)

    def coarse_objective(self, rng: np.random.Generator) -> Objective:
        """See `LocalRisk`. It has a few points, whose masses are multiplied by random numbers."""
        points, masses = self._quadrature.scramble(256, rng)
        masses = masses * rng.exponential(size=len(masses))
        return Objective(Sample(points, self.metric), masses=masses / masses.sum())

    def _jumps(self, t: Floats, points: Floats, faces: Faces, nodes: Nodes) -> Floats:
        """J at the points of the faces. On the half-sample, E D² over the face's two cells."""
        narrow, wide = (self._chart.soft_cells(t, nodes.points, k * self.width) for k in (1, 2))
        cells = Nodes(nodes.points, nodes.masses[:, None] * (4 * narrow - wide) / 3)
        moved = self._chart.faces(t, points, self._spread).points
        sums = self._sums(moved, cells, 2 if self._half else 1)
        first, second = (sums[np.arange(len(sums)), cell] for cell in (faces.first, faces.second))
        return np.asarray(first + second if self._half else 2 * (first - second))

    def _replicate(
        self, one: _SoftNodes, other: _SoftNodes, probes: Nodes, width: float
    ) -> tuple[Floats, ...]:
        """The gradient, H and Σ from the pairs between two scrambles; and ψ at the probes."""
        gradient, hessian = map(
            np.add, self._face_terms(one, other, width), self._face_terms(other, one, width)
        )
        for first, second in zip(one.slopes, other.slopes, strict=True):
            hessian += 2 * first.masses.T @ self._sums(first.points, second)
        labels = self._chart.labels(self._zero, probes.points)
        psi = np.zeros((2, len(labels), self.dimension))
        for estimate, soft in zip(psi, (one, other), strict=True):
            for cell, slopes in enumerate(soft.slopes):
                estimate[labels == cell] = 2 * self._sums(probes.points[labels == cell], slopes)
        # The two estimates of ψ have independent errors, so their product has no bias.
        covariance = (psi[0].T * probes.masses) @ psi[1]
        symmetric = ((each + each.T) / 2 for each in (hessian, covariance))
        return gradient, *symmetric, *probes, psi.mean(axis=0)

    def _soften(self, nodes: Nodes, width: float, rng: np.random.Generator) -> _SoftNodes:
        points, masses = nodes
        shares = self._chart.soft_cells(self._zero, points, width)
        # Potentials are smooth, so they need few of the points, and fewer in few dimensions.
        count = len(masses) // (16 if points.shape[1] <= 3 else 8)
        soft = _SoftNodes(nodes, shares, [], [])
        for cell, share in enumerate(shares.T):
            rows, factors = _thinned(masses * share, count // 2, rng)
            soft.cells.append(Nodes(points[rows], factors * (masses * share)[rows]))
            rows, factors = _thinned(masses * share * (1 - share), count, rng)
            slopes = self._chart.soft_slopes(self._zero, points[rows], width)[:, cell]
            soft.slopes.append(Nodes(points[rows], (factors * masses[rows])[:, None] * slopes))
        return soft

    def _face_terms(self, own: _SoftNodes, other: _SoftNodes, width: float) -> list[Floats]:
        """Σ_k E φ_k ∇p_k and Σ_k E φ_k ∇²p_k at one scramble's points, with the other's φ."""
        held = own.shares > _LEAST_SHARE
        near = held.sum(axis=1) > 1
        points, masses, held = own.nodes.points[near], own.nodes.masses[near], held[near]
        potentials = np.zeros(held.shape)
        for cell, nodes in enumerate(other.cells):
            potentials[held[:, cell], cell] = self._sums(points[held[:, cell]], nodes)
        # Only differences between cells count, so a cell that was left out gets the own one's.
        base = potentials[np.arange(len(points)), own.shares[near].argmax(axis=1)]
        values = masses[:, None] * np.where(held, potentials - base[:, None], 0.0)
        gradient, hessian = np.zeros(self.dimension), np.zeros((self.dimension, self.dimension))
        for part in slices(len(points), max(256, 2**19 // (self._cells * self.dimension))):
            arguments = self._zero, points[part], width
            gradient += np.tensordot(values[part], self._chart.soft_slopes(*arguments))
            hessian += self._chart.soft_curvature(*arguments, values[part])
        return [gradient, hessian]

    def _sums(self, points: Floats, nodes: Nodes, power: int = 1) -> Floats:
        """Σ_j D(x, y_j)^power · mass_j at each point x. A node's mass may be a vector."""
        others = Sample(nodes.points, self.metric)
        sums = np.empty((len(points), *nodes.masses.shape[1:]))
        for part in slices(len(points), max(16, 2**16 // len(others))):
            block = Sample(points[part], self.metric).block(others)
            sums[part] = (block if power == 1 else block**power) @ nodes.masses
        return sums


def _thinned(weights: Floats, count: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Stratified sampling in proportion to the weights: rows, and the factor of each one's weight.

    Neighbouring rows are neighbouring points, so each stratum is a small region.
    """
    totals = np.cumsum(weights)
    spacing = totals[-1] / count
    rows, times = np.unique(
        totals.searchsorted((np.arange(count) + rng.random(count)) * spacing), return_counts=True
    )
    return rows, times * spacing / np.maximum(weights[rows], 1e-300)


def _first_width(margins: Floats, nodes: Nodes) -> float:
    """A width that holds a small share of the mass, and over which the density changes little."""
    # Sobol' points lose their advantage as the dimension grows, and a face then needs more of them.
    # With much more, the check of the bias fails: its widest smoothing blurs the whole cell.
    share = 0.03 if nodes.points.shape[1] <= 2 else 0.045
    width = float(np.quantile(margins, share, weights=nodes.masses, method="inverted_cdf"))

    def density(width: float) -> float:
        return float(nodes.masses @ np.cosh(np.minimum(margins / (2 * width), 100)) ** -2 / width)

    while width > 0 and np.ptp(np.log([density(k * width) for k in (0.5, 1, 2)])) > 0.125:
        if np.count_nonzero(margins < width / 2) < 8 * _FEWEST_FACE_POINTS:
            break
        width /= 2
    if np.count_nonzero(margins < width / 4) < _FEWEST_FACE_POINTS / 4:
        raise NoLaw(
            "the best rule's boundaries pass through almost no mass, so its risk is flat there. "
            "The excess then falls faster than any law of this theory, at every size that can be "
            "run. For a boundary in a deep valley, Numerical(..., points=2**18) may resolve it"
        )
    return width
