"""Kernels of degree 1, and the k-means loss among them, through every bound and interval."""

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.spatial.distance import pdist

import uproc
from uproc.families import AllPartitions, Centroids, Distortion, Family, Voronoi

METHODS = ["rademacher", "bernstein", "bootstrap", "betting"]
X = np.random.default_rng(0).random(400)
POINT = uproc.Kernel(lambda x: x, degree=1, range=(0, 1))
BLOBS = np.random.default_rng(0).normal(np.repeat([[0, 0], [9, 0]], 30, axis=0))


def test_the_interval_for_a_mean_is_the_normal_one():
    found = uproc.risk_interval(X, POINT)
    assert (found.low, found.high) == pytest.approx(
        stats.norm.interval(0.95, X.mean(), stats.sem(X))
    )


def test_betting_on_a_mean_is_a_mixture_of_products():
    c, weights = 1 + 2.0 ** np.arange(5) - 0.99, np.r_[0.5, [0.125] * 4]

    def wealth(mean):
        return weights @ ((c[:, None] - X) / (c[:, None] - mean)).prod(axis=1)

    expected = optimize.brentq(lambda mean: wealth(mean) - 40, X.mean(), 0.7)
    assert uproc.risk_interval(X, POINT, method="betting").high == pytest.approx(expected)


@pytest.mark.parametrize("method", ["jackknife", "betting"])
@pytest.mark.parametrize("chance", [0.01, 0.04, 0.1, 0.3])
def test_the_interval_for_a_proportion_covers(method, chance):
    """The coverage is exact, since the interval depends only on the count."""
    counts = np.arange(40)
    found = [uproc.risk_interval(np.arange(60) < count, POINT, method=method) for count in counts]
    covers = [each.low <= chance <= each.high for each in found]
    assert stats.binom.pmf(counts, 60, chance) @ covers >= (0.95 if method == "betting" else 0.92)


@pytest.mark.parametrize("method", METHODS)
def test_the_evaluations_grow_in_proportion_to_n(method):
    def evaluations(n):
        sizes, x = [], np.linspace(0, 1, n)
        losses = [lambda x, c=c: sizes.append(len(x)) or abs(x - c) for c in (0.2, 0.5)]
        family = uproc.Kernels(losses, degree=1)
        bound = uproc.excess_risk_bound(x, family, method=method, draws=19, rng=0)
        assert (bound.method, bound.risk > 0.25) == (method, True)
        uproc.select_model(x, [family], penalty=method, draws=19, rng=0)
        return sum(sizes)

    assert evaluations(4000) <= 4 * evaluations(1000) <= 4000 * 40


def test_a_familys_own_range_is_that_of_its_bound():
    class Locations(Family):
        degree, range = 1, (0, 2)

        def search(self, objective, rng):
            losses = [uproc.Kernel(lambda x, c=c: abs(x - c), degree=1) for c in (0.2, 0.5)]
            return min(losses, key=objective.total), True

    bound = uproc.excess_risk_bound(X, Locations(), draws=5, rng=0)
    variance = (4**2 + 16 / 5) / len(X)
    assert bound.terms["deviation"] == pytest.approx(2 * np.sqrt(variance * np.log(20) / 2))
    assert bound.guarantee == "finite-sample"


def test_the_k_means_loss_takes_a_diameter():
    rule, options = Distortion([0.25, 0.75]), {"method": "betting", "diameter": 1}
    found = uproc.risk_interval(X, rule, **options)
    assert found.low < 1 / 48 < found.high
    assert found.guarantee == "finite-sample"
    with pytest.raises(ValueError, match="diameter is 1, below"):
        uproc.risk_interval(X, Distortion([5]), **options)


def test_the_diameter_of_centroids_bounds_every_rule_and_not_only_the_fit():
    largest, options = pdist(BLOBS, "sqeuclidean").max(), {"draws": 2, "rng": 0}
    given = uproc.excess_risk_bound(BLOBS, Centroids(2), diameter=largest, **options)
    assert uproc.excess_risk_bound(BLOBS, Centroids(2), **options).excess == pytest.approx(
        given.excess
    )
    with pytest.raises(ValueError, match="below a dissimilarity"):
        uproc.excess_risk_bound(BLOBS, Centroids(2), diameter=largest / 2, **options)


@pytest.mark.filterwarnings("ignore:the winner has the most cells")
def test_selection_among_centroids_counts_their_cells_and_points_to_certify():
    chosen = uproc.select_model(BLOBS, map(Centroids, [1, 2]), diameter=400, draws=2, rng=0)
    assert chosen.table.cells.tolist() == [1, 2]
    assert chosen.reasons
    assert all("local search" in each and "certify" in each for each in chosen.reasons)


@pytest.mark.parametrize("family", [Centroids(2), Voronoi(2), AllPartitions(2)], ids=repr)
def test_a_family_is_compared_alike_on_points_and_on_their_matrix(family):
    tables = [
        uproc.compare(points, {"fit": family}, metric=metric, rng=0).table
        for points, metric in [(BLOBS, "euclidean"), (pdist(BLOBS), "precomputed")]
    ]
    first, second = (table[["value", "low", "high"]].to_numpy() for table in tables)
    assert first == pytest.approx(second)
