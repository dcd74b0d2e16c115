"""The lower bound of `optimality_gap`, against brute force and a general solver."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist

import uproc
from uproc.certificates.relaxation import lower_bound, proven_bound
from uproc.distributions import Gaussian, Mixture
from uproc.families import Intervals, Voronoi
from uproc.partitions import Cuts

pytestmark = pytest.mark.filterwarnings("error")

MIXTURE = Mixture([Gaussian(mean, 1) for mean in ([0, 0], [3, 0], [1, 2.5])], [0.4, 0.35, 0.25])


def least_scatter(D, n_cells):
    """The least W_n in exact arithmetic, and its labels, by trying every partition."""
    n, labellings = len(D), [[0]]
    for _ in range(n - 1):
        labellings = [[*old, k] for old in labellings for k in range(min(max(old) + 2, n_cells))]
    labels = np.array(labellings)
    totals = ((labels[:, :, None] == labels[:, None]) * D).sum(axis=(1, 2))

    def exactly(cells):
        return sum(Fraction(D[i, j]) for i, j in combinations(range(n), 2) if cells[i] == cells[j])

    best = min(labels[totals <= totals.min() * (1 + 1e-12)][:20], key=exactly)
    return exactly(best) / Fraction(n * (n - 1), 2), best


def hard_matrix(rng):
    n, kind = rng.integers(2, 9), rng.integers(5)
    if kind == 0:  # Repeated points.
        points = rng.integers(3, size=(n, 2))
        return cdist(points, points) * 10.0 ** rng.integers(-100, 101)
    if kind == 1:  # Groups far apart, where the relaxation is tight and only rounding is left.
        points = rng.normal(size=(n, 2)) + 1e3 * rng.integers(3, size=(n, 1))
        return cdist(points, points) * 10.0 ** rng.integers(-100, 97)
    entries = [
        rng.integers(3, size=(n, n)),  # Ties and zeros, with no triangle inequality.
        np.ones((n, n)),
        10.0 ** rng.uniform(-100, 100, (n, n)),
    ][kind - 2]
    return np.triu(entries, 1) + np.triu(entries, 1).T + 0.0


@pytest.mark.parametrize("seeds", [range(8), pytest.param(range(8, 150), marks=pytest.mark.slow)])
@pytest.mark.parametrize("n_cells", [1, 2, 3, 4, 5])
def test_the_bound_never_exceeds_the_least_scatter(n_cells, seeds):
    for seed in seeds:
        rng = np.random.default_rng([n_cells, seed])
        D = hard_matrix(rng)
        least, best = least_scatter(D, n_cells)
        labels = best if seed % 2 else rng.integers(n_cells, size=len(D))
        found = uproc.optimality_gap(D, labels, n_cells=n_cells, metric="precomputed")
        assert 0 <= found.lower <= least, seed
        assert found.gap == found.value - found.lower >= 0
        for steps in (1, 7):
            assert 0 <= lower_bound(D, n_cells, most_steps=steps) <= least, seed


def test_the_bound_allows_for_rounding_where_it_is_tight():
    # On equidistant points S = c · 11ᵀ is optimal, so an ulp too many would pass the minimum.
    for c in np.random.default_rng(0).random(50):
        D = c * (1 - np.eye(6))
        bound = proven_bound(D, 3, np.full((6, 1), np.sqrt(c)))
        assert c / 5 * (1 - 1e-12) < bound <= Fraction(c) / 5


def relaxation_by_scs(D, n_cells):
    """min Σ D_ij A_ij over A ≥ 0 with a unit diagonal and A − 1/K positive semidefinite."""
    scs = pytest.importorskip("scs")
    rows, columns = np.triu_indices(len(D))  # SCS lists a triangle so, with √2 off the diagonal.
    off = rows != columns
    count, weights = off.sum(), np.where(off, np.sqrt(2), 1)
    placed = sparse.diags_array(weights).tocsc()[:, np.flatnonzero(off)]
    problem = {
        "A": -sparse.csc_matrix(sparse.vstack([sparse.eye_array(count), placed])),
        "b": np.concatenate([np.zeros(count), weights * (~off - 1 / n_cells)]),
        "c": D[rows, columns][off],
    }
    cone = {"l": int(count), "s": [len(D)]}
    info = scs.solve(problem, cone, eps_abs=1e-6, eps_rel=1e-6, verbose=False)["info"]
    assert info["status"] == "solved"
    return info["pobj"] / count


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(k, marks=pytest.mark.slow) for k in range(1, 9))]
)
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
@pytest.mark.parametrize(("n", "n_cells"), [(25, 2), (20, 3), (24, 5)])
def test_a_general_solver_gives_the_same_bound(n, n_cells, metric, seed):
    X = MIXTURE.sample(n, rng=seed)
    found = uproc.optimality_gap(X, np.arange(n) % n_cells, metric=metric)
    assert found.lower == pytest.approx(relaxation_by_scs(cdist(X, X, metric), n_cells), rel=1e-3)


@pytest.mark.parametrize("samples", [pytest.param(20, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("n_cells", "most"), [(2, 0.045), (3, 0.008), (5, 0.045)])
def test_the_gap_of_a_local_search_is_small(n_cells, most, samples):
    gaps = []
    for seed in range(samples):
        X = MIXTURE.sample(200, rng=seed)
        found = uproc.optimality_gap(X, uproc.minimize_scatter(X, Voronoi(n_cells), rng=0))
        gaps.append(found.gap / found.value)
    assert 0 < np.mean(gaps) <= most


@pytest.mark.parametrize("unit", [1e-90, 1, 1e90])
def test_the_bound_is_close_in_any_unit_and_from_a_poor_partition(unit):
    x = unit * np.random.default_rng(0).random(100)
    best = uproc.minimize_scatter(x, Intervals(2)).value
    assert 0.99 * best < uproc.optimality_gap(x, np.arange(100) % 2).lower <= best


def test_every_form_of_the_input_gives_the_same_gap():
    X = MIXTURE.sample(30, rng=0)
    fit = uproc.minimize_scatter(X, Voronoi(3), metric="cityblock", rng=0)
    found = uproc.optimality_gap(X, fit)
    assert found.value == pytest.approx(fit.value)
    names = np.array(["a", "b", "c"])[fit.labels]
    other = uproc.optimality_gap(pdist(X, "cityblock"), names, metric="precomputed")
    assert (other.value, other.lower) == pytest.approx((found.value, found.lower), rel=1e-3)


def test_the_number_of_cells_is_that_of_the_rule_unless_it_is_given():
    x, rule = [0, 1, 4, 6], Cuts([2, 9])  # Its third cell is empty.
    assert uproc.optimality_gap(x, rule).lower <= 1 / 6
    assert uproc.optimality_gap(x, rule, n_cells=2).lower == pytest.approx(0.5, rel=1e-3)
    assert uproc.optimality_gap(x, rule, n_cells=1).gap == pytest.approx(0.5 - 3.5)


@pytest.mark.parametrize(
    ("X", "partition", "options", "error", "message"),
    [
        (np.arange(3001), Cuts([9]), {}, ValueError, "limit of 3,000.*certify"),
        ([0, 1, 2], [0, 1, 1], {"n_cells": 0}, ValueError, "n_cells must be at least 1"),
        ([0, 1, 2], [Cuts([1]), Cuts([2])], {}, TypeError, "one partition"),
        ([0, 1, 2], Intervals(2), {}, TypeError, "fit a family first"),
        ([0, 1, 2], uproc.Kernel(np.add), {}, TypeError, "kernel"),
    ],
)
def test_misuse_is_refused(X, partition, options, error, message):
    with pytest.raises(error, match=message):
        uproc.optimality_gap(X, partition, **options)
