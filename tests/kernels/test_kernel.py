"""A user's kernel: its forms, its checks, and the way out of each refusal."""

import math
import pickle
import tracemalloc
from collections import Counter
from dataclasses import asdict
from itertools import combinations, product

import numba
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import uproc
from uproc import Kernel, Kernels
from uproc._threads import limit_threads
from uproc.distributions import Atoms
from uproc.families import Candidates, Intervals
from uproc.pairs.chosen import as_pairs
from uproc.partitions import Cuts

X = np.random.default_rng(0).gamma(2, size=(14, 2))


def gini(a, b):
    return abs(a - b)


def third_cumulant(a, b, c):
    return a**3 - 3 * a**2 * b + 2 * a * b * c


def fourth_cumulant(a, b, c, d):
    return a**4 - 4 * a**3 * b - 3 * a**2 * b**2 + 12 * a**2 * b * c - 6 * a * b * c * d


@numba.njit
def compiled_gini(u, v):
    return abs(u[0] - v[0])


@numba.njit
def compiled_spike(u, v):
    """Sound, but for three pairs of the points 0, 1, 2, …"""
    if u[0] == 700 and v[0] == 17:
        return 0.5
    return np.nan if u[0] + v[0] == -1 else 2.0 * (u[0] + v[0] == -3)


@pytest.mark.parametrize(("function", "degree"), [(third_cumulant, 3), (fourth_cumulant, 4)])
def test_k_statistics_are_u_statistics(function, degree):
    x = X[:, 0]
    assert uproc.u_statistic(x, Kernel(function, degree=degree)) == pytest.approx(
        stats.kstat(x, degree), rel=1e-10
    )


def test_compiled_kernels_take_single_rows():
    x = np.random.default_rng(1).random(801)
    fast, plain = (uproc.hoeffding_decomposition(x, Kernel(h)) for h in [compiled_gini, gini])
    assert fast.projection == pytest.approx(plain.projection, abs=1e-13)
    whole = uproc.u_statistic(x, Kernel(compiled_gini))
    assert whole == pytest.approx(uproc.within_scatter(x, Cuts([])), rel=1e-12)
    with limit_threads(1):
        assert uproc.u_statistic(x, Kernel(compiled_gini)) == whole
    fourth = numba.njit(lambda a, b, c, d: (a[0] - b[0]) ** 2 * c[1] * (d[1] > 1))
    same = Kernel(lambda a, b, c, d: (a - b)[:, 0] ** 2 * c[:, 1] * (d[:, 1] > 1), degree=4)
    assert uproc.u_statistic(X, Kernel(fourth, degree=4)) == pytest.approx(
        uproc.u_statistic(X, same)
    )


def test_a_compiled_kernel_may_not_read_beyond_its_row():
    with pytest.raises(ValueError, match="reads beyond a row of X, which has 2 columns"):
        uproc.u_statistic(X, Kernel(numba.njit(lambda u, v: u[2] * v[2])))


def test_a_compiled_function_of_arrays_is_still_taken():
    kernels = Kernels([numba.njit(lambda A, B: np.abs(A[:, 0] - B[:, 0]))])
    assert uproc.within_scatter(X, kernels) == pytest.approx(
        [uproc.u_statistic(X[:, 0], Kernel(gini))]
    )


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (np.arange(800), r"not symmetric: h\(17.0, 700.0\)"),
        ([5, 0, 7, -1], "nan for rows 1 and 3"),
        ([5, -3, 7, 0], r"2.0 for rows 1 and 3: that is outside its range \(0.0, 1.0\)"),
    ],
)
@pytest.mark.parametrize("call", [uproc.u_statistic, uproc.hoeffding_decomposition])
def test_every_pair_of_a_compiled_kernel_is_checked(call, x, message):
    with pytest.raises(ValueError, match=message):
        call(x, Kernel(compiled_spike, range=(0, 1)))


def test_a_value_outside_the_range_is_refused_with_its_rows():
    product_of_three = Kernel(lambda a, b, c: a * b * c, degree=3, range=(0, 23))
    with pytest.raises(ValueError, match=r"24\.0 for rows 1, 2 and 3"):
        uproc.u_statistic([1, 2, 3, 4], product_of_three)
    with pytest.raises(ValueError, match=r"kernel 1 gives 3\.0 for rows 0 and 3"):
        uproc.minimize_risk(
            [1, 2, 3, 4], Kernels([Kernel(np.minimum, range=(0, 4)), Kernel(gini)], range=(0, 2.5))
        )


def test_a_function_may_overwrite_its_arguments_and_reuse_its_result():
    buffer = np.empty(math.comb(14, 3))

    def careless(a, b, c):
        a -= b
        return np.multiply(a, a * c, out=buffer)

    careful = Kernel(lambda a, b, c: (a - b) ** 2 * c, degree=3)
    x = X[:, 0].copy()
    assert uproc.u_statistic(x, Kernel(careless, degree=3)) == pytest.approx(
        uproc.u_statistic(x, careful)
    )
    assert np.array_equal(x, X[:, 0])


@pytest.mark.parametrize("degree", [2, 3, 4])
def test_random_tuples_are_uniform_over_different_rows(degree):
    counts = Counter(zip(*as_pairs(30_000, 5, 0, degree), strict=True))
    assert set(counts) == {t for t in product(range(5), repeat=degree) if len(set(t)) == degree}
    assert stats.chisquare(list(counts.values())).pvalue > 1e-3


def test_a_sum_that_would_not_finish_is_refused_with_a_way_out():
    x, kernel = np.random.default_rng(2).normal(size=5000), Kernel(third_cumulant, degree=3)
    for call in [uproc.u_statistic, uproc.hoeffding_decomposition]:
        with pytest.raises(ValueError, match=r"2.1e\+10 tuples.*pairs=10\*\*6"):
            call(x, kernel)
    sampled = uproc.incomplete_scatter(x, kernel, pairs=10**5, rng=0)
    assert abs(sampled.value - stats.kstat(x, 3)) < 4 * sampled.stderr
    assert uproc.minimize_risk(x, Kernels([kernel]), pairs=10**5, rng=0).value == sampled.value


def test_memory_does_not_grow_with_the_tuples():
    peaks = []
    for n in (90, 200):
        tracemalloc.start()
        uproc.hoeffding_decomposition(np.arange(n), Kernel(lambda a, b, c: a, degree=3))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 2 * peaks[0]


def test_a_column_stays_a_column_under_the_truth():
    kernel = Kernel(lambda A, B: abs(A[:, 0] - B[:, 0]))
    assert uproc.u_process([[0], [1], [1]], kernel, Atoms([0, 1])) == pytest.approx(2 / 3 - 1 / 2)


def test_the_fit_of_kernels_stands_for_its_rule():
    frame = pd.DataFrame(X, columns=["a", "b"])
    family = Kernels([lambda A, B, k=k: gini(A, B)[:, k] for k in (0, 1)])
    fit, values = uproc.minimize_risk(frame, family), uproc.u_statistic(frame, family)
    assert isinstance(fit, uproc.Fit)
    assert (fit.value, fit.exact, fit.rule.function) == (
        values.min(),
        True,
        family[values.argmin()],
    )
    assert uproc.u_statistic(frame, [fit, fit.rule]).tolist() == [fit.value] * 2
    assert fit.rule(X[:2], X[2:4]) == pytest.approx(gini(X[:2], X[2:4])[:, values.argmin()])
    with pytest.raises(ValueError, match="reorder the columns"):
        uproc.u_statistic(frame[["b", "a"]], fit)
    with pytest.raises(ValueError, match="reorder the columns"):
        fit.rule(frame[["b", "a"]], frame[["b", "a"]])
    cells = {name: asdict(fit)[name] for name in ["partition", "labels", "scatter", "metric"]}
    assert cells == dict.fromkeys(cells)
    stored = uproc.minimize_risk(X[:, 0], Kernels([gini], range=(0, 99)))
    assert repr(pickle.loads(pickle.dumps(stored))) == repr(stored)


def test_a_fit_on_the_line_does_not_see_a_later_change_to_the_points():
    x = np.array([0.0, 1, 4, 6])
    fits = [uproc.minimize_scatter(x, Intervals(2)) for _ in range(2)]
    x[:] = [9, 0, 0, 0]
    for fit in [fits[0], pickle.loads(pickle.dumps(fits[1]))]:
        assert (fit.labels.tolist(), fit.value, fit.rule) == ([0, 0, 1, 1], 0.5, Cuts([2.5]))


@pytest.mark.parametrize(
    ("call", "error", "way_out"),
    [
        (lambda: Kernel(third_cumulant), TypeError, "pass degree=3"),
        (lambda: Kernels([gini, third_cumulant]), TypeError, r"functions\[1\].*pass degree=3"),
        (lambda: Kernel(np.add, degree=3), TypeError, "pass degree=2"),
        (lambda: Kernels([Cuts([1])]), TypeError, "list it in Candidates"),
        (lambda: Kernel(gini, degree=5), ValueError, "above the limit of 4"),
        (lambda: Kernel(gini, range=(1, 0)), ValueError, "low below high"),
        (lambda: Kernel(gini, range=(0, np.inf)), ValueError, "two finite numbers"),
        (lambda: Kernels([gini, Kernel(third_cumulant, degree=3)]), ValueError, "one degree"),
        (lambda: Candidates([Kernel(gini)]), TypeError, r"uproc.Kernels\("),
        (lambda: uproc.u_statistic(X, gini), TypeError, r"uproc.Kernel\(function"),
        (lambda: uproc.u_statistic(X, [Kernel(gini), gini]), TypeError, "wrap each function"),
        (lambda: uproc.u_statistic(X, Kernel(gini), metric="cosine"), ValueError, "leave metric="),
        (lambda: uproc.minimize_risk(X, Kernel(gini)), TypeError, r"Kernels\(\[...\]\)"),
        (
            lambda: uproc.u_statistic([1, 2], Kernel(third_cumulant, degree=3)),
            ValueError,
            "least 3",
        ),
        (lambda: uproc.u_statistic(X, Kernel(lambda u, v: abs(u - v).sum())), ValueError, "numba"),
        (
            lambda: uproc.u_statistic(X[:, 0], Kernel(third_cumulant, degree=3), pairs=[[0, 1, 0]]),
            ValueError,
            "3 different rows",
        ),
    ],
)
def test_a_refusal_names_the_way_out(call, error, way_out):
    with pytest.raises(error, match=way_out):
        call()


def test_listed_tuples_may_be_all_of_them():
    x, kernel = X[:7, 0], Kernel(third_cumulant, degree=3)
    every = list(combinations(range(7), 3))
    assert uproc.u_statistic(x, kernel, pairs=every) == pytest.approx(uproc.u_statistic(x, kernel))
