"""The truth under a mixture of Gaussians, for half-spaces and the squared Euclidean distance."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from uproc._checks import Floats, Ints
from uproc.core.family import Family
from uproc.core.rule import RuleList
from uproc.pairs.metrics import Metric
from uproc.partitions import HalfSpace, Partition
from uproc.truth.closed_forms import known_optimum
from uproc.truth.panels import gauss_legendre
from uproc.truth.pieces import Pieces, pair_signs
from uproc.truth.shapes import as_half_space
from uproc.truth.solver import Moments, Optimum, Parts, Solver, not_exact

# In standard deviations: where the density underflows, where it is negligible, and a thin strip.
_UNDERFLOW, _FAR, _THIN = 40.0, 12.0, 0.1
# For each entry of the tensor E ζ⊗ζ⊗ζ⊗ζ, with ζ = (1, u, v): the power of u, and that of v.
_POWERS = tuple((np.indices((3, 3, 3, 3)) == k).sum(axis=0) for k in (1, 2))
_NODES, _WEIGHTS = gauss_legendre(24)


class GaussianSolver(Solver):
    """A mixture of Gaussians. The moments of a cell are those of truncated normals."""

    searchable = "Candidates, and HalfSpaces and Trees(2) for one Gaussian"

    def __init__(self, parts: Parts, metric: Metric) -> None:
        # Diagonal covariances stay vectors, unless one of the parts needs a matrix.
        diagonal = all(part._compact_cov.ndim == 1 for _, part in parts)
        rows = [(w, part.mean, part._compact_cov if diagonal else part.cov) for w, part in parts]
        weights, means, covs = map(np.array, zip(*rows, strict=True))
        self._parts, self._weights, self._means, self._covs = parts, weights, means, covs
        self._traces = covs.sum(axis=1) if covs.ndim == 2 else np.einsum("kaa->k", covs)
        if metric.axis_power(self._means.shape[1]) != 2:
            raise not_exact(f"under Gaussians the truth is exact for 'sqeuclidean', not {metric!r}")

    def risks(self, rules: RuleList[Partition]) -> Floats:
        """A cell adds 2 · its mass · its sum of squares."""
        cells = (self._cells(self._plane(rule)) for rule in rules)
        return np.array([2 * mass @ squares for mass, _, _, squares in cells])

    def conditional_risks(self, rules: RuleList[Partition], points: Floats) -> Floats:
        """The mass of the cell times the squared distance to its mean, plus its sum of squares."""
        out = np.empty((len(rules), len(points)))
        for row, rule in zip(out, rules, strict=True):
            plane = self._plane(rule)
            mass, anchor, shift, squares = self._cells(plane)
            cell = plane.label_points(points) if plane else np.zeros(len(points), np.intp)
            away = (points - anchor[cell]) - shift[cell]
            row[:] = mass[cell] * np.einsum("ia,ia->i", away, away) + squares[cell]
        return out

    def moments(self, rule: Partition, reference: Partition | None) -> Moments:
        """From four moments of each Gaussian in each wedge between the two planes."""
        rows, sides = [], []
        for k, side, tensor, axes in self._all_wedges(rule, reference):
            cov = self._covs[k] if self._covs.ndim == 3 else np.diag(self._covs[k])
            mass, *moments = _central_moments(tensor, axes, cov - axes @ axes.T)
            rows.append((self._weights[k] * mass, self._means[k], *moments))
            sides.append(side)
        own, other = np.transpose(sides)
        pieces = Pieces(*map(np.array, zip(*rows, strict=True)))
        return pieces.moments(pair_signs(own, other if reference else None))

    def difference(self, rule: Partition, reference: Partition) -> float:
        """Sum over the pairs of wedges that one rule joins and the other parts."""
        wedges = zip(*self._all_wedges(rule, reference), strict=True)
        k, sides, tensors, axes = map(np.array, wedges)
        mass = tensors[:, 0, 0, 0, 0]
        second = tensors[:, 0, 0] / mass[:, None, None]
        centre = second[:, 0, 1:]
        # A wedge changes the covariance of (u, v) alone, from the identity to its own.
        change = second[:, 1:, 1:] - centre[:, None] * centre[..., None] - np.eye(2)
        trace = self._traces[k] + np.einsum("iau,iuv,iav->i", axes, change, axes)
        anchor, shift = self._means[k], np.einsum("iau,iu->ia", axes, centre)
        apart = (anchor[:, None] - anchor) + (shift[:, None] - shift)
        squares, mass = (apart**2).sum(axis=2) + trace[:, None] + trace, mass * self._weights[k]
        return float(mass @ (pair_signs(*sides.T) * squares) @ mass)

    def search(self, family: Family, seed: int) -> Optimum:
        """One Gaussian has a closed form."""
        rule = known_optimum(self._parts, family)
        return self.with_risk(rule, True) if rule else super().search(family, seed)

    def _plane(self, rule: Partition) -> HalfSpace | None:
        return as_half_space(rule, self._means.shape[1])

    def _standardised(self, plane: HalfSpace | None) -> tuple[Floats, Floats, Floats]:
        """For each Gaussian, a, Cov(X, Z) and t such that cell 1 is Z = a · (X − mean) > t."""
        if plane is None:
            return 0 * self._means, 0 * self._means, np.full(len(self._means), _UNDERFLOW)
        size = abs(plane.normal).max()
        normal, gap = plane.normal / size, _gaps(plane, self._means) / size
        products = self._covs @ normal if self._covs.ndim == 3 else self._covs * normal
        deviation = np.sqrt(np.maximum(products @ normal, 0))
        crosses = abs(gap) < _UNDERFLOW * deviation
        inverse = crosses / np.where(crosses, deviation, 1)
        threshold = np.where(crosses, gap * inverse, np.where(gap < 0, -_UNDERFLOW, _UNDERFLOW))
        return inverse[:, None] * normal, inverse[:, None] * products, threshold

    def _cells(self, plane: HalfSpace | None) -> tuple[Floats, Floats, Floats, Floats]:
        """For both cells: the mass, the mean as anchor + shift, and the sum of squares about it."""
        _, along, threshold = self._standardised(plane)
        above = _upper_moments(np.array([-threshold, threshold]))[:3] * self._weights
        mass, first, second = above[0], above[1] * [[-1], [1]], above[2]
        total, length = mass.sum(axis=1), (along**2).sum(axis=1)
        anchor = self._means[mass.argmax(axis=1)]
        offsets = self._means - anchor[:, None]
        shift = np.einsum("ck,cka->ca", mass, offsets) + first @ along
        shift /= np.where(total > 0, total, 1)[:, None]
        offsets -= shift[:, None]
        across = self._traces - length
        squares = mass * ((offsets**2).sum(axis=2) + across) + second * length
        squares += 2 * first * (offsets * along).sum(axis=2)
        return total, anchor, shift, squares.sum(axis=1)

    def _all_wedges(
        self, rule: Partition, reference: Partition | None
    ) -> Iterator[tuple[int, Ints, Floats, Floats]]:
        """The `_wedges` of each Gaussian in turn, after its index."""
        first = self._standardised(self._plane(rule))
        second = self._standardised(self._plane(reference) if reference else None)
        for k, cov in enumerate(self._covs):
            normals, thresholds = (np.array([first[i][k], second[i][k]]) for i in (0, 2))
            for wedge in _wedges(cov, normals, thresholds):
                yield k, *wedge


def _gaps(plane: HalfSpace, means: Floats) -> Floats:
    """The offset less normal · mean, in exact arithmetic where the means are far from 0."""
    gaps = plane.offset - means @ plane.normal
    for k in np.flatnonzero(abs(gaps) < 1e-4 * (abs(means) @ abs(plane.normal))):
        terms = (Fraction(a) * Fraction(x) for a, x in zip(plane.normal, means[k], strict=True))
        gaps[k] = Fraction(plane.offset) - sum(terms)
    return gaps


def _density(z: Floats) -> Floats:
    return np.exp(-z * z / 2) / math.sqrt(2 * math.pi)


def _upper_moments(t: Floats) -> Floats:
    """E Z^k 1{Z > t} for k = 0..4, along a new first axis."""
    from scipy.special import ndtr

    density = _density(t)
    moments = [ndtr(-t), density]
    for k in (2, 3, 4):
        moments.append(t ** (k - 1) * density + (k - 1) * moments[k - 2])
    return np.array(moments)


def _moments_between(low: Floats, high: Floats) -> Floats:
    """E Z^k 1{low < Z ≤ high} for k = 0..4, along a new first axis."""
    mirrored = low + high < 0  # Take differences in the nearer tail.
    ends = _upper_moments(np.where(mirrored, [-high, -low], [low, high]))
    moments: Floats = ends[:, 0] - ends[:, 1]
    moments[1::2, mirrored] *= -1
    # A tiny excess risk lies in a thin wedge, where those differences keep no digits.
    thin = (low < high) & (high < low + _THIN)
    width = (high - low)[thin, None]
    z = low[thin, None] + width * _NODES
    terms = width * _density(z)
    for row in moments:
        row[thin], terms = terms @ _WEIGHTS, terms * z
    return moments


def _wedges(
    cov: Floats, normals: Floats, thresholds: Floats
) -> Iterator[tuple[Ints, Floats, Floats]]:
    """For each wedge with mass: its sides of both planes, its tensor, and Cov(X, (u, v)).

    The independent standard normals u and v span both normals, and v halves their acute angle. So
    each plane is a line v = level + slope · u with a slope of at most 1.
    """
    times = np.matmul if cov.ndim == 2 else np.multiply
    flips = np.array([1, -1 if times(normals[0], cov) @ normals[1] < 0 else 1])
    normals, thresholds = normals * flips[:, None], thresholds * flips
    basis = np.array([normals[0] - normals[1], normals[0] + normals[1]])
    for row, other in [(1, 0), (0, 1)]:
        variance = times(basis[row], cov) @ basis[row]
        basis[row] *= variance**-0.5 if variance > 1e-26 else 0
        if row == 1:
            basis[other] -= (times(basis[other], cov) @ basis[row]) * basis[row]
    axes = times(basis, cov).T
    of_u, of_v = (normals @ axes).T
    of_v = np.where(of_v > 0, of_v, 1)  # A plane that misses this Gaussian has no normal.
    level, slope = thresholds / of_v, -of_u / of_v
    edges = np.linspace(-_FAR, _FAR, 9)
    if abs(level[1] - level[0]) < _FAR * abs(slope[0] - slope[1]):
        edges = np.sort(np.append(edges, (level[1] - level[0]) / (slope[0] - slope[1])))
    u = (edges[:-1, None] + np.outer(np.diff(edges), _NODES)).ravel()
    weight = np.outer(np.diff(edges), _WEIGHTS).ravel() * _density(u)
    if not slope.any():  # Parallel planes: the wedges are strips, and u is integrated exactly.
        u, weight = np.array([-(3**0.5), 0, 3**0.5]), np.array([1, 4, 1]) / 6
    across, lines = weight * u ** np.arange(5)[:, None], level[:, None] + slope[:, None] * u
    for above in np.ndindex(2, 2):
        is_floor = np.array(above, bool)
        low = lines[is_floor].max(axis=0, initial=-_UNDERFLOW)
        high = np.maximum(low, lines[~is_floor].min(axis=0, initial=_UNDERFLOW))
        table = across @ _moments_between(low, high).T
        if table[0, 0] > 1e-200:
            yield (is_floor ^ (flips < 0)).astype(np.intp), table[_POWERS], axes


def _central_moments(
    tensor: Floats, axes: Floats, rest: Floats
) -> tuple[float, Floats, Floats, Floats, float]:
    """The fields of `Pieces` for axes · (u, v) plus independent noise of covariance `rest`."""
    mass = tensor[0, 0, 0, 0]
    tensor = tensor / mass
    shift = axes @ tensor[0, 0, 0, 1:]
    basis = np.column_stack([-shift, axes])
    gram, inner, noise = basis.T @ basis, basis @ tensor[0, 0] @ basis.T, np.trace(rest)
    skew = basis @ np.einsum("abc,bc->a", tensor[0], gram)
    fourth = np.einsum("abcd,ab,cd->", tensor, gram, gram) + noise * (2 * np.trace(inner) + noise)
    fourth += (rest * (4 * inner + 2 * rest)).sum()
    return mass, shift, inner + rest, skew, fourth
