import pickle
from itertools import combinations

import numpy as np
import pytest

import uproc
from uproc.distributions import Atoms, Gaussian, Mixture, Numerical
from uproc.families import SGD, Parametric
from uproc.ranking import LinearScores

X = np.random.default_rng(0).normal(size=(40, 3)) @ [[1, 0, 1], [0, 1, 0.5], [0, 0, 1]]
# The pairwise squared loss is least at the slopes of the ordinary regression.
SLOPES = np.linalg.lstsq(np.column_stack([X[:, :2], np.ones(40)]), X[:, 2])[0][:2]


def residual(theta, A, B):
    return (A - B)[:, :2] @ theta - (A - B)[:, 2]


def squared(theta, A, B):
    return residual(theta, A, B) ** 2


def gradient(theta, A, B):
    return 2 * residual(theta, A, B)[:, None] * (A - B)[:, :2]


def fitted(family, rows=X, **options):
    return uproc.minimize_risk(rows, family, rng=0, **options).rule.theta


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize("given", [True, False])
def test_the_default_solver_finds_the_closed_form_in_any_unit(given, unit):
    slope = (lambda *arguments: unit * gradient(*arguments)) if given else None
    family = Parametric(lambda *arguments: unit * squared(*arguments), [0, 0], gradient=slope)
    fit = uproc.minimize_risk(X, family)
    assert fit.rule.theta == pytest.approx(SLOPES, rel=1e-6)
    assert (fit.value, fit.exact) == (uproc.u_statistic(X, fit), False)


@pytest.mark.parametrize("solver", [None, SGD(400, 200, lambda step: 0.3 / step)])
def test_chosen_pairs_and_masses_weigh_as_they_should(solver):
    family = Parametric(squared, [0, 0], gradient=gradient, solver=solver)
    gaps, tolerance = X[:20] - X[20:], 0.02 if solver else 1e-6
    expected = np.linalg.lstsq(gaps[:, :2], gaps[:, 2])[0]
    assert fitted(family, pairs="half") == pytest.approx(expected, abs=tolerance)
    masses = np.random.default_rng(1).dirichlet(np.full(40, 0.3))
    cov = np.cov(X.T, aweights=masses)
    theta = Atoms(X, masses).optimum(family, rng=0).partition.theta
    assert theta == pytest.approx(np.linalg.solve(cov[:2, :2], cov[:2, 2]), abs=tolerance)


@pytest.mark.parametrize("solver", [None, SGD(300, 99, lambda step: 0.5 / step, sampling="points")])
def test_a_loss_of_triples_and_its_gradient_are_averaged_over_the_orders(solver):
    family = Parametric(
        lambda theta, a, b, c: (theta - a * (a - b * c)) ** 2,
        0,
        gradient=lambda theta, a, b, c: 2 * (theta - a * (a - b * c)),
        degree=3,
        solver=solver,
    )
    x = np.arange(12) / 12
    expected = (x**2).mean() - np.mean([a * b * c for a, b, c in combinations(x, 3)])
    assert fitted(family, x) == pytest.approx(expected, rel=0.02 if solver else 1e-6)


def test_a_loss_with_steps_is_minimised_too():
    def wrong(theta, A, B):
        return ((A - B)[:, :2] @ [1, theta]) * (A - B)[:, 2] < 0

    found = uproc.minimize_risk(X, Parametric(wrong, -1.0, range=(0, 1))).value
    assert found == pytest.approx(uproc.minimize_risk(X, LinearScores()).value, abs=0.01)


@pytest.mark.parametrize("sampling", ["pairs", "points"])
def test_sgd_takes_the_stated_steps_on_the_stated_batches(sampling):
    batches = []

    def recorded(theta, a, b):
        batches.append(list(zip(a, b, strict=True)))
        return np.ones(len(a))

    solver = SGD(3, 7, lambda step: 10**step, sampling=sampling)
    family = Parametric(lambda theta, a, b: theta + 0 * a, 0, gradient=recorded, solver=solver)
    with pytest.warns(UserWarning, match="far from a stationary point"):
        assert fitted(family, np.arange(999)) == pytest.approx(-1110)
    steps = [pairs for pairs in batches if len(pairs) < 50]  # The checks take more pairs.
    assert len(steps) == 3
    for pairs in steps:
        assert all(a != b for a, b in pairs)
        assert (len(pairs), len(np.unique(pairs))) == ((7, 14) if sampling == "pairs" else (10, 5))


def test_sgd_needs_no_gradient_and_no_sum_over_all_pairs():
    rows, solver = np.tile(X, (5_000, 1)), SGD(200, 100, lambda step: 0.3 / step)
    fit = uproc.minimize_risk(rows, Parametric(squared, [0, 0], solver=solver), rng=0)
    assert fit.rule.theta == pytest.approx(SLOPES, abs=0.03)
    assert fit.value == pytest.approx(2 * np.var(X @ [*fit.rule.theta, -1]), rel=0.01)
    with pytest.raises(ValueError, match=r"2e\+10 tuples.*pairs=.*SGD"):
        fitted(Parametric(squared, [0, 0]), rows)


def test_a_rule_keeps_the_shape_of_theta_and_survives_pickling():
    family = Parametric(lambda L, A, B: ((L - 1) ** 2).sum() + 0 * A[:, 0], np.zeros((2, 3)))
    assert fitted(family) == pytest.approx(np.ones((2, 3)))
    fit = uproc.minimize_risk(X, Parametric(squared, [0, 0]))
    assert uproc.u_statistic(X, pickle.loads(pickle.dumps(fit))) == fit.value
    assert repr(fit.rule).startswith("Kernel(squared, theta=[")


def test_a_complexity_needs_a_bounded_loss_and_its_bound_is_an_estimate():
    signs, x = [[1, -1, -1], [1, 1, 1]], [0, 0, 0, 1, 2, 4]
    family = Parametric(lambda theta, a, b: np.sin(theta) * abs(a - b), 0.1, range=(-4, 4))
    found = uproc.rademacher_complexity(x, family, over="partitions", signs=signs)
    assert (found.values, found.exact) == (pytest.approx([5 / 3, 7 / 3]), False)
    assert uproc.excess_risk_bound(x, family, method="rademacher", draws=2).guarantee == "estimate"
    with pytest.raises(ValueError, match="bound the loss"):
        uproc.rademacher_complexity(X, Parametric(squared, [0, 0]), draws=3, rng=0)


def test_a_complexity_is_not_caught_by_the_local_maximum_near_the_start():
    def bounded(theta, A, B):
        miss = (A - B)[:, 2] - theta * (A - B)[:, 0]
        return miss**2 / (1 + miss**2)

    signs, family = np.random.default_rng(0).choice([-1, 1], (10, 20)), Parametric(bounded, 0.5)
    found = uproc.rademacher_complexity(X, family, over="partitions", signs=signs, rng=0).value
    slopes = np.tan(np.linspace(-1.57, 1.57, 5001))[:, None]
    on_a_grid = (bounded(slopes, X[:20], X[20:]) @ signs.T).max(axis=0).mean() / 20
    assert found == pytest.approx(on_a_grid, rel=0.03)


def squared_error(theta, rows):
    return (rows[:, :2] @ theta - rows[:, 2]) ** 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sampling", [None, "pairs", "points"])
def test_a_loss_of_one_row_gives_ordinary_least_squares(sampling):
    solver = sampling and SGD(400, 30, lambda step: 0.6 / step, sampling=sampling)
    fit = uproc.minimize_risk(X, Parametric(squared_error, [0, 0], degree=1, solver=solver), rng=0)
    expected = np.linalg.lstsq(X[:, :2], X[:, 2])[0]
    assert fit.rule.theta == pytest.approx(expected, abs=0.03 if solver else 1e-6)
    assert fit.value == pytest.approx(squared_error(fit.rule.theta, X).mean())


def test_a_loss_of_one_row_is_evaluated_a_number_of_times_that_is_linear_in_n():
    def rows_evaluated(copies):
        counts = []

        def counted(theta, rows):
            counts.append(len(rows))
            return squared_error(theta, rows)

        fitted(Parametric(counted, [0, 0], degree=1), np.tile(X, (copies, 1)))
        return sum(counts)

    assert rows_evaluated(1000) < 15 * rows_evaluated(100)


def test_a_loss_of_one_row_has_the_weighted_median_as_its_optimum():
    family = Parametric(lambda theta, x: abs(x - theta), 100.0, degree=1)
    optimum = Atoms([0, 1, 2, 7], [0.1, 0.2, 0.1, 0.6]).optimum(family, rng=0)
    assert optimum.risk == pytest.approx(0.7 + 1.2 + 0.5, rel=1e-5)


def test_a_wrong_gradient_and_a_descent_that_stands_still_are_noticed():
    with pytest.warns(UserWarning, match="disagrees with finite differences"):
        fitted(Parametric(squared, [0, 0], gradient=lambda *rows: gradient(*rows) + 1))
    with pytest.warns(UserWarning, match="never moved"):
        fitted(Parametric(lambda *rows: squared(*rows) > 1, [0, 0], solver=SGD(2, 5, 1)))


def by_sgd(*arguments, **options):
    return Parametric(squared, [0, 0], gradient=gradient, solver=SGD(*arguments, **options))


@pytest.mark.filterwarnings("error")
def test_sgd_says_when_its_steps_do_not_suit_the_units():
    family = by_sgd(400, 50, lambda step: 0.3 / step)
    assert fitted(family) == pytest.approx(SLOPES, abs=0.03)
    with pytest.warns(UserWarning, match="far from a stationary point"):
        assert fitted(family, 0.01 * X) == pytest.approx([0, 0], abs=0.01)


@pytest.mark.parametrize("seed", [0, *(pytest.param(k, marks=pytest.mark.slow) for k in (1, 2, 3))])
@pytest.mark.parametrize("degree", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_reference_does_not_share_the_local_minimum_of_the_start(degree, seed):
    def three_means(theta, *rows):
        return sum(((x[:, None] - theta) ** 2).min(axis=1) for x in rows) / degree

    clusters = Mixture([Gaussian(mean, 0.01) for mean in (0, 1, 10, 20)])
    family = Parametric(three_means, [0, 1, 15], degree=degree)
    optimum = Numerical(clusters, points=512).optimum(family, rng=seed)
    assert optimum.risk == pytest.approx(0.135, rel=0.05)  # The start's basin has 12.5.


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Parametric(lambda A, B: 0, 0), TypeError, "theta and 2 arrays"),
        (lambda: Parametric(squared, []), ValueError, "start is empty"),
        (lambda: Parametric(squared, 0, solver="sgd"), TypeError, r"SGD\(steps"),
        (lambda: SGD(0, 1, 1), ValueError, "steps must be at least 1"),
        (lambda: SGD(1, 1, 0), ValueError, "step_size must be positive"),
        (lambda: SGD(1, 1, 1, sampling="rows"), ValueError, "'pairs', 'points'"),
        (lambda: fitted(by_sgd(99, 9, 100)), ValueError, "diverged.*smaller step_size"),
        (lambda: fitted(by_sgd(1, 781, 1, sampling="points")), ValueError, "at most 780"),
        (lambda: fitted(by_sgd(1, 9, 1, sampling="points"), pairs=9), ValueError, "leave pairs="),
        (lambda: fitted(Parametric(lambda *rows: 1.0, 0)), ValueError, "one value for each"),
        (lambda: fitted(Parametric(squared, [0, 0], range=(0, 1))), ValueError, r"\[0, 0\].*range"),
        (
            lambda: fitted(Parametric(squared, [0, 0], gradient=lambda theta, A, B: theta)),
            ValueError,
            "one row for each tuple",
        ),
    ],
)
def test_misuse_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()
