import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import uproc
from uproc.families import Intervals
from uproc.partitions import Cuts

import naive
from strategies import lines, seeds, signs_for

cell_counts = st.integers(1, 5)


def bumpy(u, v):
    """Not monotone in the gap, and not zero between equal points."""
    return 1.5 + np.cos(3 * (u[0] - v[0]))


metrics = st.sampled_from(["euclidean", "sqeuclidean", bumpy])


@pytest.mark.uncompiled
@given(lines(), cell_counts, metrics)
def test_the_minimum_is_that_of_brute_force(x, cells, metric):
    D = naive.matrix(x, metric)
    fit = uproc.minimize_scatter(x, Intervals(cells), metric=metric)
    least = min(naive.scatter(D, labels) for labels in naive.intervals(x, cells))
    assert fit.scatter == pytest.approx(least, rel=1e-12)
    assert naive.scatter(D, fit.labels) == pytest.approx(least, rel=1e-12)
    assert fit.exact


@pytest.mark.uncompiled
@given(lines(), cell_counts, metrics, st.integers(1, 20), seeds)
def test_the_minimum_over_chosen_pairs_is_that_of_brute_force(x, cells, metric, count, seed):
    rng, D = np.random.default_rng(seed), naive.matrix(x, metric)
    listed = [rng.choice(len(x), 2, replace=False) for _ in range(count)]
    for given_pairs, pairs in [(listed, listed), ("half", naive.half_sample(len(x)))]:
        fit = uproc.minimize_scatter(x, Intervals(cells), pairs=given_pairs, metric=metric)
        least = min(naive.scatter(D, labels, pairs) for labels in naive.intervals(x, cells))
        assert fit.scatter == pytest.approx(least, rel=1e-12)


@pytest.mark.uncompiled
@given(lines(max_size=11), cell_counts, metrics, seeds)
def test_both_complexities_are_those_of_brute_force(x, cells, metric, seed):
    D, signs = naive.matrix(x, metric), signs_for(len(x), seed)
    labellings = naive.intervals(x, cells)
    for over, supremum in [("cells", naive.over_cells), ("partitions", naive.over_partitions)]:
        found = uproc.rademacher_complexity(
            x, Intervals(cells), over=over, signs=signs, metric=metric
        )
        assert found.values == pytest.approx([supremum(D, labellings, row) for row in signs])
        assert found.exact


@pytest.mark.uncompiled
@given(
    st.lists(st.integers(0, 6), min_size=2, max_size=9),
    st.integers(2, 4),
    st.sampled_from([None, "half"]),
    st.sampled_from([1, 0.1, 1000 / 3]),
)
def test_ties_go_to_the_leftmost_gaps_in_any_unit(x, cells, pairs, unit):
    D, listed = naive.matrix(x), pairs and naive.half_sample(len(x))
    first_best = min(naive.intervals(x, cells), key=lambda row: naive.scatter(D, row, listed))
    fit = uproc.minimize_scatter(np.multiply(x, unit), Intervals(cells), pairs=pairs)
    assert fit.labels.tolist() == first_best


def test_two_cells_part_at_the_gap_that_holds_the_mean():
    x = np.random.default_rng(0).exponential(size=50_001)
    fit = uproc.minimize_scatter(x, Intervals(2))
    assert fit.partition == Cuts([(x[x < x.mean()].max() + x[x > x.mean()].min()) / 2])


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
@pytest.mark.parametrize("centres", [[1e8, 1e8], [0, 1e12]])
def test_halving_equals_the_quadratic_programme_even_where_prefix_sums_cancel(metric, centres):
    rng = np.random.default_rng(1)
    x = rng.choice(centres, 200) + rng.exponential(size=200).round(2)
    fast = uproc.minimize_scatter(x, Intervals(7), metric=metric)
    slow = uproc.minimize_scatter(x, Intervals(7), metric=naive.METRICS[metric])
    assert fast.scatter == pytest.approx(slow.scatter, rel=1e-11)


@given(st.integers(30, 900), st.integers(2, 9), st.sampled_from([1, 2]), seeds)
def test_narrowing_the_search_never_drops_the_optimum(n, cells, power, seed):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.choice(rng.normal(0, 9, 5), n) + rng.standard_t(2, n)).round(rng.integers(3))
    inside = np.triu(np.abs(x[:, None] - x) ** power)[::-1].cumsum(axis=0)[::-1].cumsum(axis=1)
    best = inside[0]  # inside[a, b] is the cost of the points a to b.
    cost = np.where(np.triu(np.ones((n, n))), inside, np.inf)
    for _ in range(cells - 1):
        starts = np.r_[0, np.where(np.diff(x), best[:-1], np.inf)]
        best = (starts[:, None] + cost).min(axis=0)
    fit = uproc.minimize_scatter(
        x, Intervals(cells), metric=["euclidean", "sqeuclidean"][power - 1]
    )
    assert fit.scatter == pytest.approx(best[-1] / math.comb(n, 2), rel=1e-11)


def test_equal_cells_are_favoured():
    fit = uproc.minimize_scatter([*np.linspace(0, 1, 12), 2.0, 2.1], Intervals(2))
    assert np.bincount(fit.labels).tolist() == [8, 6]


def test_neighbouring_floats_are_parted():
    x = 1 + np.finfo(float).eps * np.arange(4)
    assert uproc.minimize_scatter(x, Intervals(4)).labels.tolist() == [0, 1, 2, 3]


def test_spare_cells_stay_unused():
    assert uproc.minimize_scatter([2, 2, 2], Intervals(3)).partition == Cuts([])
    assert uproc.minimize_scatter([2, 0, 2], Intervals(10**9)).partition == Cuts([1])


def test_a_grid_lists_every_choice_of_cuts():
    grid = Intervals(3).on_grid([3, 1, 2, 1])
    assert list(grid) == [Cuts([1, 2]), Cuts([1, 3]), Cuts([2, 3])]
    assert grid.independent
    assert list(Intervals(1).on_grid([1])) == [Cuts([])]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Intervals(0), ValueError, "at least 1"),
        (lambda: Intervals(2.5), TypeError, "whole number"),
        (
            lambda: Intervals(10).on_grid(range(199)),
            ValueError,
            f"{math.comb(199, 9):,} partitions, above the limit of 2,000,000",
        ),
        (lambda: Intervals(4).on_grid([1, 2]), ValueError, "needs 3"),
        (lambda: uproc.minimize_scatter(np.eye(3), Intervals(2)), ValueError, "on the line"),
        (lambda: uproc.minimize_scatter([1, 2], Intervals), TypeError, "Intervals itself"),
        (
            lambda: uproc.minimize_scatter([1, 2, 3], Intervals(2), metric="precomputed"),
            ValueError,
            "needs coordinates",
        ),
        (
            lambda: uproc.minimize_scatter(np.arange(10**5), Intervals(10**4)),
            ValueError,
            "above the limit",
        ),
        (
            lambda: uproc.minimize_scatter(np.arange(10**6), Intervals(2), metric="canberra"),
            ValueError,
            "above the limit",
        ),
    ],
)
def test_misuse_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("decimals", [0, 1, 17])
@pytest.mark.parametrize("shift", [0, 1e9])
def test_two_cells_without_a_sort_give_the_bits_of_the_general_search(decimals, shift):
    rng = np.random.default_rng(0)
    for n in rng.integers(2, 40, 200):
        x = rng.normal(size=n).round(decimals) + shift
        quick, general = (uproc.minimize_scatter(each, Intervals(2)) for each in (x, list(x)))
        x[:] = 0  # The fit must not depend on the user's array any more.
        assert repr(quick) == repr(general)
        assert (quick.rule, quick.scatter) == (general.rule, general.scatter)


@pytest.mark.parametrize("x", [[], [1], [0, 1, np.nan], [0, 1, np.inf], [0, 1, 1e101]])
def test_two_cells_without_a_sort_still_check_the_sample(x):
    with pytest.raises(ValueError, match=r"at least 2|NaN or infinity|beyond"):
        uproc.minimize_scatter(np.array(x, float), Intervals(2))
