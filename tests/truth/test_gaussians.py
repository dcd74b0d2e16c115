"""Gaussians and half-spaces, against closed forms and a product rule in the plane."""

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

from uproc.distributions import Gaussian, Mixture
from uproc.families import HalfSpaces
from uproc.partitions import Cuts, HalfSpace

SQUARED = {"metric": "sqeuclidean"}


def product_rule(laws, weights, planes):
    """Weighted points in coordinates whose axes are the two lines, so that no panel meets one."""
    roots, sizes = np.polynomial.legendre.leggauss(28)
    half, sizes = 5.5 * (roots + 1), np.tile(5.5 * sizes, 2)
    normals = np.array([plane.normal for plane in planes])
    heights = np.stack(np.meshgrid(np.r_[-half, half], np.r_[-half, half]), axis=2).reshape(-1, 2)
    points = np.linalg.solve(normals, (heights + [plane.offset for plane in planes]).T).T
    density = sum(weight * law.pdf(points) for weight, law in zip(weights, laws, strict=True))
    mass = density * np.outer(sizes, sizes).ravel() / abs(np.linalg.det(normals))
    return points[mass > 1e-19], mass[mass > 1e-19]


@pytest.mark.parametrize("normal", [[0.3, 1], [-0.8, 0.7], [0.7, -0.9]])
def test_a_mixture_in_the_plane_equals_a_product_rule(normal):
    means, covs = [[0.3, -0.2], [-0.5, 0.6]], [[[1, 0.3], [0.3, 0.8]], [[0.7, -0.1], [-0.1, 1.1]]]
    truth = Mixture(map(Gaussian, means, covs), [0.3, 0.7])
    rule, other = HalfSpace([1, 0.2], 0.4), HalfSpace(normal, -0.3)
    laws = list(map(stats.multivariate_normal, means, covs))
    points, mass = product_rule(laws, [0.3, 0.7], [rule, other])
    D, g = cdist(points, points, "sqeuclidean"), truth.projection([rule, other], points, **SQUARED)
    own, others = (D * (P(points)[:, None] == P(points)) for P in (rule, other))
    for h, reference, mean, projection in [
        (own, None, truth.risk(rule, **SQUARED), g[0]),
        (own - others, other, truth.excess_risk(rule, other, **SQUARED), g[0] - g[1]),
    ]:
        assert mean == pytest.approx(mass @ h @ mass, rel=1e-9)
        assert projection == pytest.approx(h @ mass - mean, rel=1e-9, abs=1e-9)
        zeta1 = mass @ projection**2
        expected = zeta1, mass @ h**2 @ mass - mean**2 - 2 * zeta1
        assert truth.variances(rule, reference=reference, **SQUARED) == pytest.approx(
            expected, 1e-9
        )


@pytest.mark.parametrize("dimension", [2, 5, 50])
def test_the_standard_normal(dimension):
    truth, normal = Gaussian(np.zeros(dimension), 1), np.arange(dimension)
    assert truth.risk(HalfSpace(normal, 0), **SQUARED) == pytest.approx(
        dimension - 2 / np.pi, 1e-12
    )
    whole = truth.variances(HalfSpace(normal, 1e6), **SQUARED)
    assert whole == pytest.approx((2 * dimension, 4 * dimension), rel=1e-12)


@pytest.mark.parametrize("origin", [0, 1e8])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_gaussian_along_a_line_equals_the_one_on_the_line(origin, sign):
    flat, line = Gaussian([origin, -origin], [[9, 12], [12, 16]]), Gaussian(0, 25)
    planes, cuts = [HalfSpace([1, 0], origin + 3), HalfSpace([sign, sign], sign * -3.5)], [5, -2.5]
    rule, other = (Cuts([cut]) for cut in cuts)
    assert flat.risk(planes, **SQUARED) == pytest.approx(line.risk([rule, other], **SQUARED), 1e-9)
    found = flat.variances(planes[0], reference=planes[1], **SQUARED)
    assert found == pytest.approx(line.variances(rule, reference=other, **SQUARED), rel=1e-9)


@pytest.mark.parametrize("step", [1e-3, 1e-5, 1e-8])
def test_a_tiny_excess_keeps_its_digits_when_the_plane_turns_or_shifts(step):
    truth, rel = Gaussian([0, 0], [2, 1]), 1e-14 / step
    turned = truth.excess_risk(HalfSpace([1, step], 0), HalfSpaces(), **SQUARED)
    assert turned == pytest.approx(2 / np.pi * step**2 / (2 + step**2), rel=rel, abs=0)
    shifted = truth.excess_risk(HalfSpace([1, 0], step), HalfSpaces(), **SQUARED)
    assert shifted == pytest.approx(3 / np.pi * step**2, rel=rel + step**2, abs=0)


def test_no_half_space_beats_the_optimum():
    rng = np.random.default_rng(0)
    root, mean = rng.normal(size=(3, 3)), rng.normal(size=3)
    truth = Gaussian(mean, root @ root.T)
    best, spread = truth.optimum(HalfSpaces(), **SQUARED), np.linalg.svd(root).S ** 2
    assert best.exact
    assert best.risk == pytest.approx(spread.sum() - 2 / np.pi * spread[0], rel=1e-12)
    rivals = [HalfSpace(a, a @ mean + rng.normal()) for a in rng.normal(size=(300, 3))]
    assert truth.excess_risk(rivals, HalfSpaces(), **SQUARED).min() > 0


def test_samples_have_the_covariance_when_the_units_differ_widely():
    units = np.array([1e-9, 1, 1e9])
    correlation = np.array([[1, 0.5, -0.3], [0.5, 1, 0], [-0.3, 0, 1]])
    X = Gaussian(0, correlation * np.outer(units, units)).sample(50_000, rng=0)
    assert np.cov((X / units).T) == pytest.approx(correlation, abs=0.03)
