"""`Numerical` against independent answers, at the accuracy that a study of rates needs."""

import warnings
from functools import cache, partial

import numpy as np
import pytest
from scipy import optimize, special, stats
from scipy.spatial.distance import cdist

import uproc
from uproc.distributions import Distribution, Gaussian, Mixture, Numerical, Uniform
from uproc.families import HalfSpaces, Parametric, Voronoi
from uproc.pairs.metrics import as_metric
from uproc.pairs.potentials import signed_moves
from uproc.pairs.sample import Sample
from uproc.partitions import Cuts, HalfSpace
from uproc.truth.cells import _sums_of_moves

WEIGHTS, MEANS, VARIANCES = [0.6, 0.4], np.array([[0, 0], [3, 0]]), [4, 0.1]
WIDE_AND_TIGHT = Mixture(list(map(Gaussian, MEANS, VARIANCES)), WEIGHTS)
ROOTS, ROOT_WEIGHTS = special.roots_legendre(200)


def parted(normal, offset):
    """E |X − X'| over the pairs of WIDE_AND_TIGHT that a line parts, which is a constant less W.

    Across the line, the gap of a pair is u; along it, v. Given u, the chance that the line lies
    between the two points is a difference of normal cdfs.
    """
    across, along = MEANS @ normal, MEANS @ [-normal[1], normal[0]]
    total = 0.0
    for a, b in np.ndindex(2, 2):
        variance = VARIANCES[a] + VARIANCES[b]
        gap, deviation = across[b] - across[a], variance**0.5
        reach = abs(gap) + 8 * deviation
        u, z = reach * (ROOTS + 1) / 2, 8 * ROOTS
        masses = [np.exp(-(x**2) / 2) * ROOT_WEIGHTS for x in ((u - gap) / deviation, z)]
        distances = np.hypot(u[:, None], along[b] - along[a] + deviation * z) @ masses[1]
        first = across[a] - VARIANCES[a] / variance * (u - gap)
        spread = (VARIANCES[a] * VARIANCES[b] / variance) ** 0.5
        between = np.diff(special.ndtr((offset - first - [u, 0 * u]) / spread), axis=0)[0]
        scale = 8 * reach / (2 * deviation) / (2 * np.pi)
        total += 2 * WEIGHTS[a] * WEIGHTS[b] * scale * (masses[0] * between) @ distances
    return total


def true_excess(fits):
    best = optimize.minimize_scalar(lambda at: -parted([1, 0], at), (1, 1.2, 1.4))
    assert best.x == pytest.approx(1.2048, abs=1e-3)
    excesses = []
    for first, second in (fit.rule.centers for fit in fits):
        normal = (second - first) / np.linalg.norm(second - first)
        excesses.append(-best.fun - parted(normal, normal @ (first + second) / 2))
    return np.array(excesses)


@cache
def fits_of(truth, family, n, count, **options):
    samples = (truth.sample(n, rng=seed) for seed in range(count))
    return [uproc.minimize_risk(X, family, rng=0, **options) for X in samples]


class OnlySample(Distribution):
    def __init__(self, distribution):
        self.hidden = distribution

    def sample(self, n, *, rng=None):
        return self.hidden.sample(n, rng=rng)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("points", "n", "seed"), [(2**13, 256, 0), *(slow(2**16, 2048, seed) for seed in range(6))]
)
def test_the_mean_excess_is_right_where_the_risk_jumps(points, n, seed):
    fits = fits_of(WIDE_AND_TIGHT, Voronoi(2), n, 20)
    truth = Numerical(WIDE_AND_TIGHT, points=points, rng=seed)
    with warnings.catch_warnings(action="error"):
        found = [truth.excess_risk(fit, Voronoi(2)) for fit in fits]
    assert np.mean(found) == pytest.approx(true_excess(fits).mean(), rel=0.05)


def elongated(dimension):
    return Gaussian(np.zeros(dimension), [4] + [1] * (dimension - 1))


@pytest.mark.parametrize(
    ("dimension", "points", "n"), [(2, 2**13, 256), slow(2, 2**16, 4096), slow(30, 2**16, 4096)]
)
def test_a_subclass_with_only_sample_gives_the_exact_excess(dimension, points, n):
    # The two families hold the same rules, and this one is quicker in the plane.
    exact, family = elongated(dimension), Voronoi(2) if dimension == 2 else HalfSpaces()
    fits = fits_of(exact, family, n, 20, metric="sqeuclidean")
    found = Numerical(OnlySample(exact), points=points).excess_risk(fits, family)
    assert found.mean() == pytest.approx(exact.excess_risk(fits, HalfSpaces()).mean(), rel=0.1)


@pytest.mark.parametrize("metric", ["sqeuclidean", "euclidean"])
def test_the_sum_over_moved_nodes_agrees_with_all_their_pairs(metric):
    rng = np.random.default_rng(0)
    points, scrambles = rng.normal(size=(600, 20)), rng.integers(8, size=600)
    old = rng.integers(2, size=600)
    moves = signed_moves(1 - old, old, rng.random(600))
    nodes, groups = Sample(points[moves.rows], as_metric(metric)), scrambles[moves.rows]
    kept = (moves.cells[:, None] == moves.cells) & (groups[:, None] != groups)
    exact = moves.masses @ (cdist(nodes.points, nodes.points, metric) * kept) @ moves.masses
    found = [
        _sums_of_moves(nodes, moves, groups, rng.random(600)[moves.rows]).sum() for _ in range(30)
    ]
    assert np.mean(found) == pytest.approx(exact, rel=1e-9, abs=3 * stats.sem(found))
    assert np.std(found) < 3_000  # Without the control variate, it is about 10,000.


def test_a_study_is_told_when_points_is_too_few():
    exact, family = elongated(5), HalfSpaces()
    fits = fits_of(exact, family, 256, 12, metric="sqeuclidean")
    truth = Numerical(OnlySample(exact), points=512)
    with pytest.warns(UserWarning, match="points=512 is too few"):
        [truth.excess_risk(fit, family) for fit in fits]


def squared_miss(slope, A, B):
    return ((A - B) @ np.append(-slope, 1)) ** 2


@pytest.mark.parametrize("seed", range(3))
def test_pairwise_least_squares_is_right_within_its_error(seed):
    pairs, family = Gaussian([0, 0], [[1, 1], [1, 2]]), Parametric(squared_miss, start=0.0)
    truth = Numerical(OnlySample(pairs), points=2**12, rng=seed)
    # The excess of the slope 1 + t is 2t², and a fit on n points has t = ±1/√n.
    for n in 256, 4096:
        fits = [uproc.Kernel(partial(squared_miss, 1 + t / n**0.5)) for t in (-1, 1)]
        found = truth.estimate_risk(fits, reference=family)
        assert found.value == pytest.approx(2 / n, abs=3 * found.stderr.max())
        assert n > 256 or found.value.mean() == pytest.approx(2 / n, rel=0.05)


def test_a_reference_does_not_stay_at_the_start_of_its_family():
    def loss(centres, x):
        return ((x[:, None] - centres) ** 2).min(axis=1)

    clusters = Mixture([Gaussian(mean, 0.01) for mean in (0, 1, 10, 20)])
    family = Parametric(loss, start=[0, 1, 15], degree=1)
    assert Numerical(clusters, points=2**10).optimum(family).risk == pytest.approx(0.135, rel=0.01)


def null_mmd(A, B):
    close = np.exp(-((A[:, :, None] - B[:, None]) ** 2) / 2)
    return close[:, 0, 0] + close[:, 1, 1] - close[:, 0, 1] - close[:, 1, 0]


@pytest.mark.parametrize(("points", "n"), [(2**14, 100), slow(2**16, 1600)])
def test_a_degenerate_kernel_has_no_linear_part(points, n):
    # ζ₂ = 4 (E k² − 2 E k k' + (E k)²), where k and k' share a point.
    deviation = np.sqrt(2 * 4 * (5**-0.5 - 2 * 8**-0.5 + 1 / 3) / (n * (n - 1)))
    normal, kernel = Gaussian([0, 0], 1), uproc.Kernel(null_mmd)
    X = normal.sample(n, rng=0)
    with warnings.catch_warnings(action="error"):
        parts = uproc.hoeffding_decomposition(X, kernel, Numerical(normal, points=points))
    assert abs(parts.linear) < deviation / 10
    assert parts.remainder == pytest.approx(parts.statistic, abs=deviation / 10)
    with pytest.warns(UserWarning, match="points is too few"):
        uproc.hoeffding_decomposition(X, kernel, Numerical(OnlySample(normal), points=2**10))


class Disc(Distribution):
    def sample(self, n, *, rng=None):
        return self.from_cube(np.random.default_rng(rng).random((n, 2)))

    def from_cube(self, U):
        angle = 2 * np.pi * U[:, 1]
        return np.sqrt(U[:, :1]) * np.column_stack([np.cos(angle), np.sin(angle)])


def test_a_map_from_the_cube_gives_sobol_points():
    halves, exact = HalfSpace([1, 0], 0), 1 / 2 - (4 / (3 * np.pi)) ** 2
    mapped, drawn = (
        Numerical(each, points=2**13).estimate_risk(halves, metric="sqeuclidean")
        for each in (Disc(), OnlySample(Disc()))
    )
    assert mapped.value == pytest.approx(exact, abs=4 * mapped.stderr)
    assert mapped.stderr < drawn.stderr / 10


def test_a_map_that_contradicts_sample_is_refused():
    class Wrong(OnlySample):
        def from_cube(self, U):
            return 2 * U - 1

    with pytest.raises(ValueError, match="from_cube gives points of another distribution"):
        Numerical(Wrong(Disc()), points=256).risk(HalfSpace([1, 0], 0))


def test_a_subclass_that_samples_otherwise_inherits_no_map():
    class Squared(Uniform):
        def sample(self, n, *, rng=None):
            return super().sample(n, rng=rng) ** 2

    risk = Numerical(Squared(), points=2**12).risk(Cuts([]), metric="sqeuclidean")
    assert risk == pytest.approx(2 * 4 / 45, rel=0.05)
