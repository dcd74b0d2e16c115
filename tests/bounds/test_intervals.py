"""`risk_interval` and `compare`."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import pdist
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import uproc
from uproc.distributions import Uniform
from uproc.families import Intervals, Voronoi
from uproc.partitions import Cuts, Tree

X = np.random.default_rng(0).random(200)
MIDDLE, LOW = Cuts([0.5]), Cuts([0.3])
CUTS = {"low": LOW, "middle": MIDDLE, "near": Cuts([0.52])}
BLOBS = np.random.default_rng(0).normal(np.repeat([[0, 0], [9, 0]], 40, axis=0))
GINI = uproc.Kernel(lambda a, b: abs(a - b), range=(0, 1))


def test_the_jackknife_interval_equals_leaving_each_point_out():
    def gap(x):
        low, middle = ((x[:, None] > cut) == (x > cut) for cut in (0.1, 0.5))
        return np.sum(abs(x[:, None] - x) * (1 * low - middle)) / (len(x) * (len(x) - 1))

    x = X
    stderr = np.sqrt(199 * np.var([gap(np.delete(x, i)) for i in range(200)]))
    found = uproc.risk_interval(x, Cuts([0.1]), reference=MIDDLE, delta=0.1)
    assert found.method == "jackknife"
    assert found.value == pytest.approx(gap(x))
    assert (found.low, found.high) == pytest.approx(stats.norm.interval(0.9, gap(x), stderr))
    assert (found.guarantee, found.reasons) == ("asymptotic", ())


@pytest.mark.slow
@pytest.mark.parametrize("reference", [None, MIDDLE])
def test_the_jackknife_covers_at_its_level(reference):
    rng = np.random.default_rng(0)
    risk = Uniform().risk(LOW) - (Uniform().risk(reference) if reference else 0)
    found = [uproc.risk_interval(x, LOW, reference=reference) for x in rng.random((2000, 300))]
    assert 0.93 <= np.mean([each.low <= risk <= each.high for each in found]) <= 0.97


def test_the_betting_interval_has_half_the_level_on_each_side():
    options = {"method": "betting", "diameter": 1, "rng": 1}
    found = uproc.risk_interval(X, MIDDLE, delta=0.1, **options)
    one = Intervals(2).on_grid([0.5])
    assert found.high == pytest.approx(uproc.excess_risk_bound(X, one, delta=0.05, **options).risk)
    mirror = uproc.Kernel(lambda a, b: -abs(a - b) * ((a > 0.5) == (b > 0.5)), range=(-1, 0))
    mirrored = uproc.risk_interval(X, mirror, method="betting", delta=0.1, rng=1)
    assert (mirrored.low, mirrored.high) == pytest.approx((-found.high, -found.low))
    forth = uproc.risk_interval(X, LOW, reference=MIDDLE, **options)
    back = uproc.risk_interval(X, MIDDLE, reference=LOW, **options)
    assert (forth.low, forth.high) == (-back.high, -back.low)
    assert forth.low < 0.04 < forth.high


def test_a_rule_fitted_to_the_same_rows_gives_an_estimate():
    other = np.random.default_rng(1).random(200)
    for rule, points in [
        (uproc.minimize_scatter(X, Intervals(2)), X[::-1]),
        (uproc.minimize_scatter(X, Intervals(2), pairs="half"), X),
        (uproc.minimize_risk(X, uproc.Kernels([GINI])), X),
        (KMeans(2, random_state=0).fit(X[:, None]), X),
    ]:
        assert "same rows" in uproc.risk_interval(points, rule).reasons[0]
        assert uproc.compare(points, {"fit": rule}).guarantee == "estimate"
        assert uproc.risk_interval(other, rule).guarantee == "asymptotic"


@pytest.mark.parametrize(("method", "own"), [("bootstrap", "jackknife"), ("betting", "betting")])
def test_a_comparison_lists_each_rules_own_interval_least_first(method, own):
    found = uproc.compare(X, CUTS, method=method, diameter=1, rng=1)
    table = found.table
    assert " ".join(table) == "name value low high gap gap_low gap_high could_be_best"
    assert table.value.is_monotonic_increasing
    assert table.gap.tolist() == pytest.approx(table.value - table.value[0])
    assert table.loc[0, "gap":].tolist() == [0, 0, 0, True]
    for row in table.itertuples():
        alone = uproc.risk_interval(X, CUTS[row.name], method=own, diameter=1, rng=1)
        assert (row.value, row.low, row.high) == pytest.approx((alone.value, alone.low, alone.high))
    assert found.guarantee == alone.guarantee != "estimate"


def test_betting_bounds_every_ordered_pair():
    options = {"method": "betting", "diameter": 1, "rng": 1}
    best, _, worst = uproc.compare(X, CUTS, delta=0.3, **options).table.itertuples()
    pair = uproc.risk_interval(X, LOW, reference=CUTS[best.name], delta=2 * 0.3 / 6, **options)
    assert (worst.gap_low, worst.gap_high) == pytest.approx((pair.low, pair.high))


def near_ties(truth, rules, risks, n, reps, **options):
    """Is the best rule kept? Do the gaps' intervals hold together, and at 0.55 of their length?"""
    rng, outcomes = np.random.default_rng(0), []
    for _ in range(reps):
        table = uproc.compare(truth.sample(n, rng=rng), rules, rng=rng, **options).table
        errors = abs(risks[table.name] - risks[table.name[0]] - table.gap)
        holds = [(errors <= share * (table.gap_high - table.gap)).all() for share in (1, 0.55)]
        outcomes.append([table.could_be_best[table.name == risks.argmin()].item(), *holds])
    return np.mean(outcomes, axis=0)


@pytest.mark.parametrize(
    ("n", "reps", "least"), [(60, 100, 0.88), pytest.param(200, 1500, 0.93, marks=pytest.mark.slow)]
)
def test_the_best_of_twenty_nearly_tied_kernels_is_kept(n, reps, least):
    ends = np.r_[1 - 0.1 / n**0.5, np.ones(19)]
    rules = {j: uproc.Kernel(lambda a, b, j=j: a[:, j] + b[:, j]) for j in range(20)}
    kept, together, one_at_a_time = near_ties(Uniform(0 * ends, ends), rules, ends, n, reps)
    assert min(kept, together) >= least
    assert one_at_a_time < 0.5  # The normal quantile is 0.55 of the bootstrap's.


@pytest.mark.slow
def test_the_best_of_twenty_nearly_tied_partitions_is_kept():
    sides = np.r_[1 + 0.2 / 300**0.5, np.ones(19)]
    truth, rules = Uniform(-sides, sides), {axis: Tree(axis, 0) for axis in range(20)}
    risks = truth.risk(list(rules.values()), metric="sqeuclidean")
    assert near_ties(truth, rules, risks, 300, 300, metric="sqeuclidean")[:2].min() >= 0.93


def test_equal_rules_could_all_be_best_and_a_worse_one_cannot():
    rules = {"cut": MIDDLE, "names": np.where(X > 0.5, "a", "b"), "low": LOW}
    table = uproc.compare(X, rules, rng=1).table
    assert table.could_be_best.tolist() == [True, True, False]


def held_out_rows(n, seed):
    return np.split(np.random.default_rng(seed).permutation(n), 2)


def test_what_is_unfitted_is_fitted_on_one_half_and_all_are_scored_on_the_other():
    seen, held_out = held_out_rows(len(X), 3)
    rules = {"family": Intervals(2), "labels": X > 0.3, "rule": MIDDLE}
    values = uproc.compare(X, rules, rng=3).table.set_index("name").value
    fit = uproc.minimize_scatter(X[seen], Intervals(2))
    expected = uproc.within_scatter(X[held_out], [fit, LOW, MIDDLE])
    assert values[list(rules)].tolist() == pytest.approx(expected)

    kernels = uproc.Kernels([GINI, uproc.Kernel(lambda a, b: (a - b) ** 2, range=(0, 1))])
    found = uproc.compare(X, {"family": kernels, "gini": GINI}, method="betting", rng=3)
    assert found.table.value.tolist() == pytest.approx(
        uproc.u_statistic(X[held_out], kernels)[::-1]
    )
    assert found.guarantee == "finite-sample"


@pytest.mark.parametrize("form", ["array", "frame", "matrix"])
def test_families_and_clusterers_all_find_two_blobs(form):
    ward, state = AgglomerativeClustering(2), np.random.get_state()[1].copy()  # noqa: NPY002
    rules = {"truth": BLOBS[:, 0] > 4.5, "voronoi": Voronoi(2), "ward": ward}
    points, metric = pd.DataFrame(BLOBS, columns=["x", "y"]) if form == "frame" else BLOBS, None
    if form == "matrix":
        points, metric = pdist(BLOBS), "precomputed"
        ward.set_params(metric=metric, linkage="average")
    else:
        rules["k-means"] = make_pipeline(StandardScaler(with_std=False), KMeans(2))
    table = uproc.compare(points, rules, metric=metric, rng=0).table
    held_out = BLOBS[held_out_rows(len(BLOBS), 0)[1]]
    assert table.value.to_numpy() == pytest.approx(uproc.within_scatter(held_out, Tree(0, 4.5)))
    assert table.could_be_best.all()
    assert not hasattr(ward, "labels_")
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


def test_it_warns_when_the_numbers_of_cells_differ(recwarn):
    uproc.compare(X, CUTS)
    assert not recwarn
    with pytest.warns(UserWarning, match="2 in 'two' and 3 in 'three'"):
        uproc.compare(X, {"two": X > 0.5, "three": Intervals(3)})


def test_the_plots_show_the_intervals():
    found = uproc.compare(X, CUTS | {"$1_000 <b>": Cuts([0.1])}, rng=1)
    interval = uproc.risk_interval(X, LOW)
    for result, ends in [
        (found, found.table[["gap_low", "gap_high"]].to_numpy()),
        (interval, [[interval.low, interval.high]]),
    ]:
        ax = result.plot()
        drawn = [bar[:, 0] for bars in ax.collections for bar in bars.get_segments()]
        assert np.sort(drawn, axis=0) == pytest.approx(np.sort(ends, axis=0))
        ax.figure.canvas.draw()
        plt.close(ax.figure)
    assert "&lt;b&gt;" in found._repr_html_()
    assert "asymptotic" in repr(found)


@pytest.mark.parametrize(
    ("call", "rules", "options", "error", "message"),
    [
        (uproc.risk_interval, Intervals(2), {}, TypeError, "compare"),
        (uproc.risk_interval, [LOW, MIDDLE], {}, TypeError, "compare"),
        (uproc.risk_interval, LOW, {"method": "bootstrap"}, ValueError, "'jackknife'"),
        (uproc.risk_interval, LOW, {"diameter": 0.5}, ValueError, "below a dissimilarity"),
        (uproc.risk_interval, GINI, {"diameter": 1}, ValueError, "range="),
        (uproc.risk_interval, GINI, {"reference": LOW}, TypeError, "kernels and other"),
        (uproc.compare, [LOW, MIDDLE], {}, TypeError, "dict"),
        (uproc.compare, {}, {}, ValueError, "empty"),
        (uproc.compare, {1: Intervals(2), 2: GINI}, {}, TypeError, "one kind"),
        (uproc.compare, {1: StandardScaler()}, {}, TypeError, "no clusterer"),
        (uproc.compare, CUTS, {"delta": 1}, ValueError, "between 0 and 1"),
    ],
)
def test_misuse_is_refused(call, rules, options, error, message):
    with pytest.raises(error, match=message):
        call(X, rules, **options)
