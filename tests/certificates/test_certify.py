"""The bounds of `certify`, against risks that are known in closed form."""

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import pdist

import uproc
from uproc._threads import limit_threads
from uproc.certificates.blocks import random_blocks
from uproc.distributions import Atoms, Uniform
from uproc.families import Intervals
from uproc.partitions import Cuts, Tree
from uproc.ranking import LinearScores

pytestmark = pytest.mark.filterwarnings("error")

X = np.random.default_rng(0).random(200)


def uniform_risk(cut):
    return (cut**3 + (1 - cut) ** 3) / 3


def test_the_asymptotic_form_gives_students_limits_of_the_blocks_gaps():
    blocks = random_blocks(len(X), np.random.default_rng(1))
    gaps = [uproc.optimality_gap(X[rows], Cuts([0.3])) for rows in blocks]

    def limits(field):
        return stats.ttest_1samp([getattr(gap, field) for gap in gaps], 0).confidence_interval(0.8)

    found = uproc.certify(X, Cuts([0.3]), delta=0.1, rng=1)
    expected = limits("gap").high, limits("value").high, limits("lower").low
    assert (found.excess, found.risk, found.optimum) == pytest.approx(expected, rel=0.02)
    assert (found.guarantee, found.reasons) == ("asymptotic", ())


def test_the_finite_sample_form_spends_half_of_delta_on_each_side():
    # Every block of 20 equidistant points has the same least scatter, and its bound is tight.
    least = 2 * 45 / 190
    options = {"metric": "precomputed", "diameter": 2, "delta": 0.1, "rng": 1}
    found = uproc.certify(1 - np.eye(200), np.zeros(200), n_cells=2, **options)
    seen, limit = least / 2, found.optimum / 2
    assert limit < seen
    assert 100 * stats.entropy([seen, 1 - seen], [limit, 1 - limit]) == pytest.approx(
        np.log(20), rel=1e-3
    )
    betting = uproc.risk_interval(1 - np.eye(200), np.zeros(200), method="betting", **options)
    assert found.risk == pytest.approx(betting.high)
    assert (found.excess, found.guarantee) == (found.risk - found.optimum, "finite-sample")


def test_a_number_of_cells_that_is_counted_on_the_sample_costs_a_union_bound():
    options = {"diameter": 1, "rng": 1}
    counted = uproc.certify(X, X > 0.5, delta=0.06, **options)
    assert counted.optimum == uproc.certify(X, X > 0.5, n_cells=2, delta=0.01, **options).optimum
    assert counted.optimum < uproc.certify(X, Cuts([0.5]), delta=0.06, **options).optimum


@pytest.mark.parametrize("n", [20, 29, 399, 2199, 10_000, 10**6])
def test_blocks_share_no_row(n):
    blocks = random_blocks(n, np.random.default_rng(0))
    assert len(blocks) >= 10
    assert len(np.unique(blocks)) == blocks.size > 0.65 * min(n, 80_000)


def coverage(events):
    """The upper end of a 99.9% interval for the probability of the events."""
    return stats.binomtest(int(np.sum(events)), len(events)).proportion_ci(0.999).high


@pytest.mark.slow
@pytest.mark.parametrize("diameter", [None, 1])
@pytest.mark.parametrize("cut", [0.5, 0.3, 0.05])
def test_both_forms_cover_on_sorted_rows(cut, diameter):
    rng, risk, least = np.random.default_rng(2), uniform_risk(cut), uniform_risk(0.5)
    samples = (np.sort(rng.random(300)) for _ in range(200))
    found = [uproc.certify(x, Cuts([cut]), diameter=diameter, rng=rng) for x in samples]
    assert coverage([each.excess >= risk - least for each in found]) >= 0.95
    assert coverage([each.risk >= risk for each in found]) >= 0.95
    assert coverage([each.optimum <= least for each in found]) >= 0.95


def test_the_limits_cover_where_the_scatter_is_skewed():
    # The scatter of a fair coin is 1/2 less a χ² term. Student's plain limit covers 84%.
    rng = np.random.default_rng(6)
    coins = rng.integers(2, size=(300, 400))
    assert coverage([uproc.certify(x, Cuts([]), rng=rng).optimum <= 0.5 for x in coins]) >= 0.95


@pytest.mark.slow
def test_the_risk_of_equal_cells_in_many_dimensions_is_covered():
    # Two points that share a sign differ by |N(0, 1)| − |N(0, 1)| in that coordinate.
    rng, risk = np.random.default_rng(7), (2 * 49 + 2 * (1 - 2 / np.pi)) / 2
    samples = (rng.normal(size=(400, 50)) for _ in range(400))
    # The risk's limit does not depend on the rivals, and those of one cell need no search.
    options = {"n_cells": 1, "metric": "sqeuclidean", "rng": rng}
    found = [uproc.certify(x, Tree(0, 0), **options).risk for x in samples]
    assert coverage(np.array(found) >= risk) >= 0.95


def test_sorted_rows_are_shuffled():
    # Blocks of consecutive rows would see a tenth of the spread, and so a tenth of the risk.
    found = uproc.certify(np.sort(X), Cuts([0.05]), rng=1)
    assert found.excess == pytest.approx(uniform_risk(0.05) - uniform_risk(0.5), rel=0.3)


@pytest.mark.parametrize("samples", [25, pytest.param(1000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("mass", [0.005, 0.02])
def test_a_rare_far_point_is_covered_with_a_diameter_and_flagged_without(mass, samples):
    rng, truth, covers = np.random.default_rng(3), Atoms([0, 1], [1 - mass, mass]), []
    for _ in range(samples):
        x = truth.sample(200, rng=rng)
        # The rule joins the two points, and the best partition parts them at no risk.
        covers.append(
            uproc.certify(x, Cuts([2]), diameter=1, rng=rng).excess >= 2 * mass * (1 - mass)
        )
        assert "few points" in uproc.certify(x, Cuts([2]), rng=rng).reasons[0]
    assert coverage(covers) >= 0.95


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n", "diameter", "reference"),
    [(1_000, None, 0.0015), (1_000, 1, 0.038), (10_000, None, 0.0008), (10_000, 1, 0.012)],
)
def test_the_certificate_of_the_best_cut_is_small(n, diameter, reference):
    rng = np.random.default_rng(4)
    samples = (Uniform().sample(n, rng=rng) for _ in range(30_000 // n))
    found = [uproc.certify(x, Cuts([0.5]), diameter=diameter, rng=rng).excess for x in samples]
    assert 0 < np.mean(found) <= 1.25 * reference


def test_the_result_is_the_same_on_any_number_of_threads():
    x, found = np.random.default_rng(5).random(1500), []
    for threads in (1, 3):
        with limit_threads(threads):
            found.append(vars(uproc.certify(x, Cuts([0.5]), rng=1)))
    assert found[0] == found[1]


def test_a_matrix_and_any_unit_give_the_same_certificate():
    expected = uproc.certify(X, X > 0.3, rng=1).excess
    found = uproc.certify(1e-200 * pdist(X[:, None]), X > 0.3, metric="precomputed", rng=1)
    assert 1e200 * found.excess == pytest.approx(expected, rel=1e-2)


def test_a_method_is_fitted_on_half_and_a_fit_to_the_same_rows_is_an_estimate():
    cluster = pytest.importorskip("sklearn.cluster")
    for method in (Intervals(2), cluster.KMeans(2), cluster.AgglomerativeClustering(2)):
        found = uproc.certify(X, method, diameter=1, rng=1)
        assert found.guarantee == "finite-sample"
        assert 0 < found.optimum < uniform_risk(0.5) < found.risk < uniform_risk(0)
    for fit in (uproc.minimize_scatter(X, Intervals(2)), cluster.KMeans(2).fit(X[:, None])):
        found = uproc.certify(X[:, None], fit, diameter=1, rng=1)
        assert (found.guarantee, "same rows" in found.reasons[0]) == ("estimate", True)


def test_the_rows_that_fit_a_method_never_judge_it():
    seen = []

    class Recorded(uproc.families.Family):
        n_cells = 2

        def search(self, pairs, rng):
            seen.extend(pairs.points[:, 0])
            return Cuts([0.5]), False

    def distance(u, v):
        assert u[0] not in seen or v[0] in seen
        assert v[0] not in seen or u[0] in seen
        measured.add(u[0])
        return abs(u[0] - v[0])

    measured = set()
    uproc.certify(X[:60], Recorded(), metric=distance, rng=1)
    assert (len(seen), len(measured - set(seen))) == (30, 30)


@pytest.mark.parametrize(
    ("rows", "rule", "options", "error", "message"),
    [
        (19, Cuts([0.5]), {}, ValueError, "at least 20 rows, but X has 19"),
        (39, Intervals(2), {}, ValueError, "half of the rows needs at least 40"),
        (40, Cuts([0.5]), {"diameter": 0.5}, ValueError, "diameter is 0.5, below"),
        (40, Cuts([0.5]), {"delta": 1}, ValueError, "delta must lie"),
        (40, Cuts([0.5]), {"n_cells": 0}, ValueError, "n_cells must be at least 1"),
        (40, LinearScores(), {}, TypeError, "about partitions"),
    ],
)
def test_misuse_is_refused(rows, rule, options, error, message):
    with pytest.raises(error, match=message):
        uproc.certify(X[:rows], rule, **options)
