"""A law's own arithmetic, against closed forms."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import stats

import uproc
from uproc.laws.control import centred, fit_control
from uproc.laws.law import Limit
from uproc.partitions import HalfSpace


def test_a_users_theorem():
    law = pickle.loads(pickle.dumps(uproc.Law({-1: 2, -0.5: 0.1})))
    assert law.terms.to_numpy().tolist() == [["given", -0.5, 0.1, 0], ["given", -1, 2, 0]]
    assert (law.exponent, law.constant, law.reasons) == (-0.5, 0.1, ())
    assert law.crossover == pytest.approx(400)
    assert law([[100, 400]]) == pytest.approx(np.array([[0.03, 0.01]]))
    assert uproc.Law({-1: 2}).crossover is None
    assert len(law.plot().lines) == 3
    plt.close("all")
    assert "<table" in law._repr_html_()


@pytest.mark.parametrize("excess", [10, 0.5, 0.01, 1 / 128, 3e-7])
def test_the_sample_size_is_the_least(excess):
    for law in uproc.Law({-1: 2, -0.5: 0.1}), uproc.Law({-1: 1}):
        n = law.sample_size(excess)
        assert law(n) <= excess
        assert n == 1 or law(n - 1) > excess


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda law: uproc.Law({1: 0.25}), "negative exponents"),
        (lambda law: uproc.Law({}), "negative exponents"),
        (lambda law: uproc.Law([-1, 0.25]), "must be a dict"),
        (lambda law: law(0), "n must be positive"),
        (lambda law: law.sample_size(0), "excess must be positive"),
        (lambda law: law.quantile(10, 95), "between 0 and 1"),
        (lambda law: law.quantile(10, 0.5), "mean alone"),
        (lambda law: law.sample_size(0.1, probability=0.9), "mean alone"),
        (lambda law: law.control([1, 2]), "mean alone"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(uproc.Law({-1: 1}))


def test_a_shift_and_an_offset_give_a_noncentral_chi_square():
    limit = Limit(np.array([2.0, 2.0]), np.array([[0.6, 0.8], [-1, 0]]))
    draws = limit.draws(20_000, np.random.default_rng(0))(1000)
    assert stats.kstest(draws * 2 * 1000 / 4, stats.ncx2(2, 1000 ** (1 / 3) / 4).cdf).pvalue > 0.001


def test_the_control_is_the_sum_over_pairs_of_a_centred_psi():
    rng = np.random.default_rng(0)

    cells = HalfSpace([1, 0], 0)

    def psi(X):
        return np.column_stack([X[:, 0] * X[:, 1], cells(X) * X[:, 1] ** 2])

    points, X = rng.normal(size=(2000, 2)), rng.normal(size=(30, 2))
    control = fit_control(points, np.ones(2000), psi(points), cells)
    control = centred(control, [(points, np.full(2000, 1 / 2000))])
    values = psi(X) - psi(points).mean(axis=0)
    pairs = sum(values[i] @ values[j] for i in range(30) for j in range(30) if i != j)
    assert control.value(X) == pytest.approx(pairs / (2 * 30**2), rel=1e-3)
    assert fit_control(points, np.ones(2000), 3 * points + 1, cells).coefficients.shape == (1, 3, 2)
