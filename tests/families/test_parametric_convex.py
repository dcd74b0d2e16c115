"""`Parametric` reaches the least value of convex losses, whatever the units and the start."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import expit

import uproc
from uproc.families import Parametric

pytestmark = pytest.mark.filterwarnings("error")

# Each loss is a function of u = offset + features · θ: its value and its derivative.
LOSSES = {
    "squared": (np.square, lambda u: 2 * u),
    "absolute": (np.abs, np.sign),
    "hinge": (lambda u: np.maximum(1 + u, 0), lambda u: 1.0 * (u > -1)),
    "logistic": (lambda u: np.logaddexp(0, u), expit),
    "exponential": (np.exp, np.exp),
}


def linear_form(name, gaps):
    """The offsets and features of pairs: of the residual, or of minus the margin."""
    if name in ("squared", "absolute"):
        return gaps[:, -1], -gaps[:, :-1]
    return np.zeros(len(gaps)), -np.sign(gaps[:, -1:]) * gaps[:, :-1]


def family_of(name, start, with_gradient):
    value, derivative = LOSSES[name]

    def loss(theta, A, B):
        offsets, features = linear_form(name, A - B)
        return value(offsets + features @ theta)

    def gradient(theta, A, B):
        offsets, features = linear_form(name, A - B)
        return derivative(offsets + features @ theta)[:, None] * features

    return Parametric(loss, start, gradient=gradient if with_gradient else None)


def least_value(name, X):
    """By least squares, a linear programme or Newton's method; None if it is 0 or not attained."""
    first, second = np.triu_indices(len(X), 1)
    offsets, features = linear_form(name, X[first] - X[second])
    (count, size), (value, derivative) = features.shape, LOSSES[name]
    if np.linalg.matrix_rank(features) < size:
        return None
    if name not in ("squared", "absolute"):
        separating = linprog(features.sum(axis=0), features, np.zeros(count), bounds=(-1, 1))
        if separating.fun < -1e-9:
            return None
    if name == "squared":
        theta = np.linalg.lstsq(features, -offsets)[0]
    elif name in ("absolute", "hinge"):
        # The dual programme: max Σ a (offset + shift) subject to Σ a features = 0.
        shift, low = (0, -1) if name == "absolute" else (1, 0)
        equations = {"A_eq": sparse.csr_array(features.T), "b_eq": np.zeros(size)}
        least = -linprog(-offsets - shift, **equations, bounds=(low, 1)).fun / count
        return least if least > 1e-9 else None
    else:
        theta = np.zeros(size)
        for _ in range(2_000):
            u = features @ theta
            curvature = np.exp(u) if name == "exponential" else expit(u) * expit(-u)
            step = np.linalg.solve(features.T * curvature @ features, derivative(u) @ features)
            theta -= step / max(1, (change := np.abs(features @ step).max()) / 20)
            if change < 1e-6:
                break
        assert change < 1e-6
    least = value(offsets + features @ theta).mean()
    return least if least > 1e-9 else None


def random_problem(name, rng):
    """Rows in ordinary units with their least value; then units for the columns, and a start."""
    while True:
        n, size = rng.choice([8, 15, 30]), rng.integers(1, 6)
        features = rng.standard_t(rng.choice([2, 30]), size=(n, size))
        features += rng.choice([0, 1, 30]) * rng.normal(size=(n, 1))
        response = features @ rng.normal(size=size) + rng.choice([0.3, 3]) * rng.normal(size=n)
        X = np.column_stack([features, response])
        X = np.round(X) if rng.random() < 0.4 else X  # Integers put many pairs on one kink.
        if (least := least_value(name, X)) is not None:
            break
    units = 10.0 ** rng.integers(-6, 10, size + 1) if rng.random() < 0.8 else np.ones(size + 1)
    power = {"squared": 2, "absolute": 1}.get(name, 0)
    start = [np.zeros(size), np.ones(size), 10 * rng.normal(size=size) / units[:-1]]
    return X * units, start[rng.integers(3)], least * units[-1] ** power


@pytest.mark.parametrize("seeds", [range(4), pytest.param(range(4, 200), marks=pytest.mark.slow)])
@pytest.mark.parametrize("with_gradient", [True, False])
@pytest.mark.parametrize("name", LOSSES)
def test_the_least_value_is_reached(name, with_gradient, seeds):
    for seed in seeds:
        X, start, least = random_problem(name, np.random.default_rng([seed, with_gradient]))
        fit = uproc.minimize_risk(X, family_of(name, start, with_gradient))
        assert fit.value == pytest.approx(least, rel=1e-4, abs=0), seed


@pytest.mark.parametrize("seed", [46, 133])
def test_a_search_without_a_gradient_does_not_stall_where_kinks_meet(seed):
    X, start, least = random_problem("hinge", np.random.default_rng([seed, False]))
    fit = uproc.minimize_risk(X, family_of("hinge", start, with_gradient=False))
    assert fit.value == pytest.approx(least, rel=1e-4, abs=0)


def regression(n, rng, spread=1.0):
    features = spread * rng.normal(size=(n, 2))
    return np.column_stack([features, features @ [1, -0.5] + 2 * spread * rng.normal(size=n)])


@pytest.mark.parametrize("with_gradient", [True, False])
@pytest.mark.parametrize(
    ("name", "X", "units", "start"),
    [
        ("absolute", np.random.default_rng(0).integers(3, size=(40, 3)) @ np.tri(3).T, 1, 0),
        ("exponential", regression(40, np.random.default_rng(1), spread=10), 1, 1),
        ("exponential", regression(40, np.random.default_rng(1), spread=1e4), 1, 1),
        ("squared", regression(40, np.random.default_rng(2)), [1e9, 1, 1], 0),
    ],
    ids=["a start on kinks", "a steep start", "a start that overflows", "one huge column"],
)
def test_a_hard_start_does_not_stop_the_search(name, X, units, start, with_gradient):
    fit = uproc.minimize_risk(X * units, family_of(name, [start, start], with_gradient))
    assert fit.value == pytest.approx(least_value(name, X), rel=1e-6)


@pytest.mark.parametrize("spread", [1e-6, 1e5, 1e9])
def test_a_variance_is_found_in_any_unit(spread):
    x = spread * np.random.default_rng(3).normal(size=40)
    family = Parametric(lambda theta, a, b: (theta - (a - b) ** 2 / 2) ** 2, start=1.0)
    found = uproc.minimize_risk(x, family).rule.theta
    assert found == pytest.approx(x.var(ddof=1), rel=1e-5, abs=0)
