import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import kendalltau
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

import uproc
from uproc.distributions import Atoms
from uproc.ranking import LinearScores, Score

from strategies import seeds

X = np.random.default_rng(0).normal(size=(500, 3)) @ [[1, 0, 1], [0, 1, 0.5], [0, 0, 1]]


def loss(a, b):
    (s, y), (t, z) = a, b
    return 1.0 if (s - t) * (y - z) < 0 else 0.5 if s == t and y != z else 0.0


def test_without_ties_the_loss_is_given_by_kendalls_tau():
    tau = kendalltau(X[:, :2] @ [1, -2], X[:, 2]).statistic
    assert uproc.u_statistic(X, Score([1, -2])) == pytest.approx((1 - tau) / 2, rel=1e-13)


@pytest.mark.parametrize("decimals", [0, 9])
def test_for_a_binary_response_the_loss_is_given_by_the_auc(decimals):
    s, y = X[:, 0].round(decimals), X[:, 2] > 1
    expected = (1 - roc_auc_score(y, s)) * 2 * y.sum() * (~y).sum() / (500 * 499)
    assert uproc.u_statistic(np.column_stack([s, y]), Score([1])) == pytest.approx(expected)


@pytest.mark.uncompiled
@given(st.integers(3, 14), st.integers(1, 6), st.integers(2, 6), seeds)
def test_under_ties_everything_equals_plain_loops(n, scores, responses, seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers([scores, responses], size=(n, 2))
    assume(np.ptp(rows[:, 1]) > 0)
    h = np.array([[loss(a, b) for b in rows] for a in rows])
    mean = h.sum() / (n * (n - 1))
    parts = uproc.hoeffding_decomposition(rows, Score([1]))
    assert parts.statistic == pytest.approx(mean)
    assert parts.projection == pytest.approx(h.sum(axis=1) / (n - 1) - mean)
    pairs = np.argwhere(~np.eye(n, dtype=bool))
    assert uproc.pair_values(rows, Score([1]), pairs=pairs).tolist() == h[*pairs.T].tolist()
    masses = rng.dirichlet(np.ones(n))
    parts = uproc.hoeffding_decomposition(rows, Score([1]), Atoms(rows, masses))
    assert parts.risk == pytest.approx(masses @ h @ masses)
    assert parts.projection == pytest.approx(h @ masses - parts.risk)


def test_tiny_and_huge_differences_keep_their_order():
    for unit in (1e-200, 1e99):
        rows = unit * np.array([[0, 1], [1, 0], [2, 2]])
        assert uproc.u_statistic(rows, Score([1])) == pytest.approx(1 / 3)
        assert uproc.pair_values(rows, Score([1]), pairs=[[0, 1], [0, 2]]).tolist() == [1, 0]


def test_weights_functions_and_models_agree():
    features, y = X[:, :2], X[:, 2]
    for model in LinearRegression().fit(features, y), LogisticRegression().fit(features, y > 0):
        weights = model.coef_.ravel()
        rules = [Score(weights), Score(lambda rows, w=weights: np.exp(rows @ w)), Score(model)]
        assert len(set(uproc.u_statistic(X, rules))) == 1
        assert [rule.weights is None for rule in rules] == [False, True, True]


@pytest.mark.filterwarnings("error")
def test_a_model_that_knows_its_columns_checks_them():
    frame = pd.DataFrame(X, columns=["a", "b", "y"])
    rule = Score(LinearRegression().fit(frame[["a", "b"]], frame["y"]))
    assert uproc.u_statistic(frame, rule) == uproc.u_statistic(X, rule) < 0.3
    with pytest.raises(ValueError, match="reorder the columns"):
        uproc.u_statistic(frame[["b", "a", "y"]], rule)


def test_a_score_is_a_kernel_that_compares_by_its_weights():
    rule = Score([1, 0])
    assert (rule.degree, rule.range, repr(rule)) == (2, (0, 1), "Score([1.0, 0.0])")
    assert {rule, pickle.loads(pickle.dumps(rule))} == {Score(np.array([1.0, -0.0]))}
    assert rule != Score([2, 0])
    assert rule.function([[0, 0, 1], [0, 1, 1]], [[1, 0, 0], [0, 0, 0]]).tolist() == [1, 0.5]


@pytest.mark.parametrize(
    ("score", "rows", "error", "message"),
    [
        ([1, 0, 0], X, ValueError, "3 weights, but X has 2 features"),
        ([1], X[:, 0], ValueError, "column_stack"),
        ([[1, 0]], X, ValueError, "ravel"),
        ([1, np.nan], X, ValueError, "NaN"),
        ("a", X, TypeError, "real numbers"),
        (LinearRegression, X, TypeError, "fitted model"),
        (lambda a, b: a, X, TypeError, "uproc.Kernel"),
        (lambda rows: rows, X, ValueError, r"500 rows, not shape \(500, 2\)"),
        (lambda rows: np.where(rows[:, 0] == X[7, 0], np.nan, 0), X, ValueError, "row 7"),
    ],
)
def test_misuse_is_refused(score, rows, error, message):
    with pytest.raises(error, match=message):
        uproc.u_statistic(rows, Score(score))


@pytest.mark.parametrize(
    "model",
    [RandomForestClassifier(9, random_state=0), GaussianNB(), LogisticRegression(), LinearSVC()],
    ids=lambda model: type(model).__name__,
)
def test_a_classifier_ranks_as_the_auc_scorer_has_it(model):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(300, 2))
    y = features[:, 0] + rng.normal(size=300) > 1
    model.fit(features[:150], y[:150])
    loss = uproc.u_statistic(np.column_stack([features, y])[150:], Score(model))
    mixed_pairs = 2 * y[150:].sum() * (~y[150:]).sum() / (150 * 149)
    auc = get_scorer("roc_auc")(model, features[150:], y[150:])
    assert 1 - loss / mixed_pairs == pytest.approx(auc)


def test_a_classifier_without_one_score_is_refused():
    features = np.random.default_rng(0).normal(size=(30, 2))
    with pytest.raises(ValueError, match="has 3 classes"):
        Score(GaussianNB().fit(features, np.arange(30) % 3))
    votes = VotingClassifier([("only", GaussianNB())], voting="hard")
    with pytest.raises(TypeError, match="gives classes alone"):
        Score(votes.fit(features, np.arange(30) % 2))


@pytest.mark.parametrize(
    "call",
    [
        lambda X: uproc.u_statistic(X, Score([1])),
        lambda X: uproc.risk_interval(X, Score([1])),
        lambda X: uproc.compare(X, {"up": Score([1]), "down": Score([-1])}),
        lambda X: uproc.minimize_risk(X, LinearScores()),
        lambda X: uproc.excess_risk_bound(X, uproc.Kernels([Score([1])])),
    ],
)
def test_a_constant_response_is_refused(call):
    with pytest.raises(ValueError, match="is constant at 1"):
        call(np.column_stack([np.arange(20), np.ones(20)]))
