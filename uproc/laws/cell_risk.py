"""The risk of a partition near its optimum, by soft cells.

With soft cells p_k, the risk is Σ_k E D(X, Y) p_k(X) p_k(Y). Write φ_k(x) = E D(x, Y) p_k(Y) for
the potential of cell k, and u_k(y) = E D(X, y) ∇p_k(X) for its gradient in t. Then

    the gradient is 2 Σ_k E φ_k ∇p_k,
    H = 2 Σ_k E (φ_k ∇²p_k + u_k ∇p_kᵀ),
    ψ(y) = 2 u_k(y), where k is the cell of y.
"""

from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from uproc._checks import Bools, Floats, Ints
from uproc._threads import map_threads
from uproc.core.objective import Objective
from uproc.geometry import CellChart
from uproc.laws.expansion import Crossings, LocalRisk, Moments
from uproc.laws.quadrature import REPLICATES, SCRAMBLES, Nodes, NoLaw, Quadrature
from uproc.pairs.metrics import Metric
from uproc.pairs.sample import Sample, slices

# A smaller share of a point in a cell is left out of the sums over pairs.
_LEAST_SHARE = 1e-4
_FACE_POINTS, _FEWEST_FACE_POINTS = 2_048, 24


class _SoftNodes(NamedTuple):
    """One scramble, with its soft cells."""

    points: Floats
    masses: Floats
    shares: Floats
    #: The rows that lie near a face, and the slopes of their shares times their masses.
    near: Ints
    slopes: Floats


class CellRisk(LocalRisk):
    """The within-cell risk, in the coordinates of a `CellChart` that move a boundary."""

    degree, searches = 2, 12

    def __init__(
        self, chart: CellChart, metric: Metric, quadrature: Quadrature, largest: int, half: bool
    ) -> None:
        self.metric, self._quadrature, self._half = metric, quadrature, half
        self._many = quadrature.pooled(4 * largest)
        self._chart = chart.reduced(self._many.points)
        self.dimension = self._chart.dimension
        self._zero = np.zeros(self.dimension)
        self.sizes = sorted({min(size, largest) for size in (2**9, 2**11, largest)})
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
        found = map_threads(
            lambda scrambles: self._replicate(scrambles, width), self._quadrature.replicates(size)
        )
        gradient, hessian, covariance, points, psi = zip(*found, strict=True)
        means = map(np.array, (gradient, hessian, covariance))
        return Moments(*means, np.concatenate(points), np.concatenate(psi))

    def crossings(self, minima: Floats) -> Crossings:
        """Points of the faces, from those in a thin band around them."""
        points, masses = self._many
        centre = minima.mean(axis=0)
        margins = self._chart.margins(centre, points)
        band = min(self.width, np.partition(margins, _FACE_POINTS)[_FACE_POINTS])
        rows = np.flatnonzero(margins < band)
        faces = self._chart.faces(centre, points[rows])
        rows, normals = rows[faces.found], faces.velocity[faces.found]
        others = (rows // (len(masses) // REPLICATES)) != np.arange(REPLICATES)[:, None]
        areas = masses[rows] / (2 * band) * others * REPLICATES / (REPLICATES - 1)

        def measure(replicate: int) -> Floats:
            nodes = self._quadrature.replicates(2 * self.sizes[-1], 1)[replicate][0]
            return self._jumps(minima[replicate], points[rows], faces, nodes)

        faces = type(faces)(*(field[faces.found] for field in faces))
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

    def _jumps(self, t: Floats, points: Floats, faces: Any, nodes: Nodes) -> Floats:
        """J at the points of the faces. On the half-sample, E D² over the face's two cells."""
        on_faces = Sample(self._chart.faces(t, points).points, self.metric)
        narrow, wide = (self._chart.soft_cells(t, nodes.points, k * self.width) for k in (1, 2))
        masses = nodes.masses[:, None] * (4 * narrow - wide) / 3
        others, sums = Sample(nodes.points, self.metric), np.empty((len(points), self._cells))
        for part in slices(len(points), 32):
            block = on_faces[part].block(others)
            sums[part] = (block**2 if self._half else block) @ masses
        first, second = (sums[np.arange(len(sums)), cell] for cell in (faces.first, faces.second))
        return np.asarray(first + second if self._half else 2 * (first - second))

    def _replicate(self, scrambles: list[Nodes], width: float) -> tuple[Floats, ...]:
        """The sums over the pairs of different scrambles."""
        soft = [self._soften(nodes, width) for nodes in scrambles]
        potentials = [np.zeros((len(each.near), self._cells)) for each in soft]
        psi: list[list[Floats]] = [[] for _ in soft]
        hessian = np.zeros((self.dimension, self.dimension))
        for face, other in permutations(range(SCRAMBLES), 2):
            potential, own_psi, coupling = self._pair_sums(soft[face], soft[other])
            potentials[face] += potential / (SCRAMBLES - 1)
            psi[other].append(own_psi)
            hessian += 2 * coupling / (SCRAMBLES - 1)
        gradient, covariance = np.zeros(self.dimension), np.zeros_like(hessian)
        for each, potential, (first, second) in zip(soft, potentials, psi, strict=True):
            # Only differences between cells count, so a cell that was left out gets the own one's.
            shares = each.shares[each.near]
            own = np.take_along_axis(potential, shares.argmax(axis=1)[:, None], axis=1)
            potential = np.where(shares > _LEAST_SHARE, potential - own, 0.0)
            gradient += 2 * np.einsum("xk,xkj->j", potential, each.slopes)
            values = 2 * each.masses[each.near, None] * potential
            hessian += self._chart.soft_curvature(self._zero, each.points[each.near], width, values)
            # The two estimates of ψ have independent errors, so their product has no bias.
            covariance += (first.T * each.masses) @ second
        hessian, covariance = ((each + each.T) / (2 * SCRAMBLES) for each in (hessian, covariance))
        points = np.concatenate([each.points for each in soft])
        mean_psi = np.concatenate([np.mean(each, axis=0) for each in psi])
        return gradient / SCRAMBLES, hessian, covariance, points, mean_psi

    def _soften(self, nodes: Nodes, width: float) -> _SoftNodes:
        shares = self._chart.soft_cells(self._zero, nodes.points, width)
        blurred: Bools = (shares > _LEAST_SHARE).sum(axis=1) > 1
        blurred[shares.max(axis=1).argmin()] = True  # A chart need not take an empty array.
        near = np.flatnonzero(blurred)
        slopes = self._chart.soft_slopes(self._zero, nodes.points[near], width)
        return _SoftNodes(*nodes, shares, near, slopes * nodes.masses[near, None, None])

    def _pair_sums(self, face: _SoftNodes, other: _SoftNodes) -> tuple[Floats, Floats, Floats]:
        """φ near the faces of one scramble; ψ at the other's points; and Σ_k E u_k ∇p_kᵀ."""
        potentials = np.zeros((len(face.near), self._cells))
        psi = np.zeros((len(other.points), self.dimension))
        coupling, labels = np.zeros((self.dimension, self.dimension)), other.shares.argmax(axis=1)
        for cell in range(self._cells):
            columns = np.flatnonzero(face.shares[face.near, cell] > _LEAST_SHARE)
            rows = np.flatnonzero(other.shares[:, cell] > _LEAST_SHARE)
            if not len(columns):
                continue
            near = Sample(face.points[face.near[columns]], self.metric)
            slopes, masses = face.slopes[columns, cell], other.masses * other.shares[:, cell]
            potential, pulls = np.zeros(len(columns)), np.zeros_like(psi)
            for part in slices(len(rows), max(32, 2**17 // len(columns))):
                block = Sample(other.points[rows[part]], self.metric).block(near)
                potential += masses[rows[part]] @ block
                pulls[rows[part]] = block @ slopes
            potentials[columns, cell] = potential
            psi[labels == cell] = 2 * pulls[labels == cell]
            coupling += other.slopes[:, cell].T @ pulls[other.near]
        return potentials, psi, coupling


def _first_width(margins: Floats, nodes: Nodes) -> float:
    """A width that holds a small share of the mass, and over which the density changes little."""
    # Sobol' points lose their advantage as the dimension grows, and a face then needs more of them.
    share = min(0.015 * nodes.points.shape[1], 0.08)
    width = float(np.quantile(margins, share, weights=nodes.masses, method="inverted_cdf"))

    def density(width: float) -> float:
        return float(nodes.masses @ np.cosh(np.minimum(margins / (2 * width), 100)) ** -2 / width)

    while width > 0 and abs(density(2 * width) / density(width) - 1) > 0.1:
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
