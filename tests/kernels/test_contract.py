"""Partitions, scores and users' kernels meet one contract, checked against plain loops."""

import re
from functools import partial
from itertools import combinations, permutations, product
from pathlib import Path

import numpy as np
import pytest

import uproc
from uproc.distributions import Atoms, Gaussian, Numerical
from uproc.families import SGD, Candidates, Family, Parametric
from uproc.partitions import Tree
from uproc.ranking import LinearScores, Score

ATOMS = Atoms(np.random.default_rng(0).integers(4, size=(7, 3)) / 3, np.arange(1, 8))
X = ATOMS.sample(13, rng=1)
SPLITS = [Tree(axis, 0.5) for axis in range(3)]
WEIGHTS = [[1, 0], [1, -1], [0.5, 2]]


def scatter(rule):
    return lambda A, B: np.linalg.norm(A - B, axis=1) * (rule(A) == rule(B))


def misranked(weights):
    def loss(A, B):
        s, y = A[:, :2] @ weights - B[:, :2] @ weights, A[:, 2] - B[:, 2]
        return (s * y < 0) + 0.5 * ((s == 0) & (y != 0))

    return loss


def signed(axis):
    return lambda A, B: A[:, axis] * B[:, axis] - 0.5


def missed(axis):
    return lambda A: abs(A[:, axis] - 0.4)


def triplet(axis):
    return lambda A, B, C: 1.0 * (abs(A[:, axis] - B[:, axis]) > abs(A[:, 2] - C[:, 2]))


def kernels(functions, **options):
    return uproc.Kernels(functions, independent=True, **options)


CASES = {
    "partitions": (Candidates(SPLITS, independent=True), list(map(scatter, SPLITS)), 2),
    "scores": (kernels(map(Score, WEIGHTS)), list(map(misranked, WEIGHTS)), 2),
    "rows": (
        kernels(map(missed, range(3)), degree=1, range=(0, 1)),
        list(map(missed, range(3))),
        1,
    ),
    "pairs": (kernels(map(signed, range(3)), range=(-1, 1)), list(map(signed, range(3))), 2),
    "triples": (
        kernels(map(triplet, range(3)), degree=3, range=(0, 1)),
        list(map(triplet, range(3))),
        3,
    ),
}
each_case = pytest.mark.parametrize(("family", "functions", "k"), CASES.values(), ids=list(CASES))


def plain(functions, points, tuples):
    """Each function on each tuple of rows, averaged over their orders."""
    orders = list(permutations(points[np.array(tuples).T]))
    return np.array([np.mean([h(*order) for order in orders], axis=0) for h in functions])


def options(family):
    return {"diameter": 2} if isinstance(family, Candidates) else {}


@each_case
def test_statistics_and_the_minimiser(family, functions, k):
    tuples, m = list(combinations(range(13), k)), 13 // k
    values, half = plain(functions, X, tuples), np.arange(k * m).reshape(k, m).T
    assert uproc.u_statistic(X, family) == pytest.approx(values.mean(axis=1))
    assert uproc.pair_values(X, family) == pytest.approx(plain(functions, X, half))
    assert uproc.incomplete_scatter(X, family, pairs=tuples).value == pytest.approx(values.mean(1))
    fit = uproc.minimize_risk(X, family)
    assert (fit.value, fit.exact) == (pytest.approx(values.mean(axis=1).min()), True)
    assert uproc.u_statistic(X, fit.rule) == pytest.approx(fit.value)
    without = [values[:, [i not in each for each in tuples]].mean(axis=1) for i in range(13)]
    assert uproc.hoeffding_decomposition(X, family).stderr == pytest.approx(
        np.sqrt(12 * np.var(without, axis=0))
    )
    signs = np.random.default_rng(0).choice([-1, 1], (5, m))
    complexity = uproc.rademacher_complexity(X, family, over="partitions", signs=signs)
    assert complexity.value == pytest.approx(
        (plain(functions, X, half) @ signs.T).max(0).mean() / m
    )


@each_case
def test_the_truth_under_atoms_and_by_simulation(family, functions, k):
    w, draws = ATOMS.weights, list(product(range(7), repeat=k))
    values = plain(functions, ATOMS.points, draws).reshape(3, 7, -1)
    others = np.prod(w[np.array(draws[: 7 ** (k - 1)])[:, 1:]], axis=1)
    given = values @ others
    risks, best = given @ w, (given @ w).argmin()
    assert ATOMS.risk(family) == pytest.approx(risks)
    assert ATOMS.projection(family, ATOMS.points) == pytest.approx(given - risks[:, None])
    assert ATOMS.optimum(family).risk == pytest.approx(risks[best])
    assert ATOMS.excess_risk(family, family) == pytest.approx(risks - risks[best])
    zeta1 = (given - given[best]) ** 2 @ w - (risks - risks[best]) ** 2
    variance = (values - values[best]) ** 2 @ others @ w - (risks - risks[best]) ** 2
    found = np.array(ATOMS.variances(family, reference=family))
    assert found == pytest.approx(np.array([zeta1, variance - k * zeta1]), abs=1e-12)
    parts = uproc.hoeffding_decomposition(X, family, ATOMS)
    assert parts.linear == pytest.approx(k * ATOMS.projection(family, X).mean(axis=1))
    assert uproc.u_process(X, family, ATOMS) == pytest.approx(parts.linear + parts.remainder)
    simulated = ATOMS.estimate_risk(family, pairs=20_000, rng=0)
    assert (abs(simulated.value - risks) < 4 * simulated.stderr).all()


@each_case
def test_the_truth_by_quadrature(family, functions, k):
    atoms = Atoms(np.random.default_rng(0).random((70, 3)), np.arange(1, 71))
    truth = Numerical(atoms, points=2**9)
    found = truth.estimate_risk(family)
    assert (abs(found.value - atoms.risk(family)) < 4 * found.stderr).all()
    assert truth.projection(family, X) == pytest.approx(atoms.projection(family, X), abs=0.06)
    zetas = np.array(truth.variances(family))
    assert zetas == pytest.approx(np.array(atoms.variances(family)), abs=0.01)
    assert truth.risk(truth.optimum(family)) == found.value.min()


@each_case
@pytest.mark.parametrize("method", ["rademacher", "bernstein", "betting", "bootstrap"])
def test_bounds_and_selection(family, functions, k, method):
    sample = ATOMS.sample(90, rng=0)
    bound = uproc.excess_risk_bound(sample, family, method=method, rng=0, **options(family))
    assert bound.guarantee == ("asymptotic" if method == "bootstrap" else "finite-sample")
    assert bound.risk > bound.fit.value
    chosen = uproc.select_model(sample, [family], penalty=method, rng=0, **options(family))
    assert (
        chosen.fit.value
        == bound.fit.value
        == pytest.approx(uproc.u_statistic(sample, family).min())
    )


class Searched(Family):
    """The rules of a list, as a user's family: the library sees only its search."""

    def __init__(self, listed):
        if isinstance(listed, Candidates):
            self.n_cells, self.rules = 2, list(listed)
        else:
            self.degree, self.range = listed.degree, listed.range
            wrap = partial(uproc.Kernel, degree=self.degree, range=self.range)
            self.rules = [each if isinstance(each, Score) else wrap(each) for each in listed]

    def search(self, objective, rng):
        return self.rules[objective.total(self.rules).argmin()], True


def from_the_manual():
    """The family of kernels of the manual, and its losses at enough thresholds for `ATOMS`."""
    page = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")
    names = {"__name__": __name__}
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        if "Thresholds" not in names:
            exec(code, names)
    losses = [partial(names["misclassified"], at) for at in np.arange(-1, 9, 2) / 6]
    return names["Thresholds"](), losses, 1


SEARCHED = {name: (Searched(family), *rest) for name, (family, *rest) in CASES.items()}
SEARCHED["the manual's"] = from_the_manual()


@pytest.mark.parametrize(("family", "functions", "k"), SEARCHED.values(), ids=list(SEARCHED))
def test_one_search_serves_the_minimiser_the_complexity_and_the_optimum(family, functions, k):
    m, tuples = 13 // k, list(combinations(range(13), k))
    half = np.arange(k * m).reshape(k, m).T
    for pairs, rows in [(None, tuples), ("half", half), (tuples[::3], tuples[::3])]:
        fit = uproc.minimize_risk(X, family, pairs=pairs)
        assert fit.value == pytest.approx(plain(functions, X, rows).mean(axis=1).min())
        assert uproc.u_statistic(X, fit, pairs=pairs) == pytest.approx(fit.value)

    signs = np.random.default_rng(0).choice([-1, 1], (9, m))
    sums = plain(functions, X, half) @ signs.T / m
    found = uproc.rademacher_complexity(X, family, over="partitions", signs=signs)
    assert (found.values, found.exact) == (pytest.approx(sums.max(axis=0)), True)
    if not hasattr(family, "n_cells"):
        found = uproc.rademacher_complexity(X, family, signs=signs)
        assert found.values == pytest.approx(abs(sums).max(axis=0))

    draws = list(product(range(7), repeat=k))
    risks = plain(functions, ATOMS.points, draws) @ ATOMS.weights[np.array(draws)].prod(axis=1)
    best = ATOMS.optimum(family)
    assert (best.risk, best.exact) == (pytest.approx(risks.min()), True)
    assert ATOMS.excess_risk(fit, family) == pytest.approx(ATOMS.risk(fit) - risks.min())
    on_nodes = Numerical(ATOMS, points=2**9).optimum(family)
    assert ATOMS.risk(on_nodes) == pytest.approx(risks.min())


@pytest.mark.parametrize("name", SEARCHED)
def test_a_users_family_has_the_bound_of_the_list_of_its_rules(name):
    family, functions, k = SEARCHED[name]
    listed = CASES[name][0] if name in CASES else kernels(functions, degree=k, range=(0, 1))
    sample, given = ATOMS.sample(60, rng=0), {"draws": 20, "rng": 0, **options(listed)}
    ours, theirs = (uproc.excess_risk_bound(sample, each, **given) for each in (family, listed))
    assert (ours.guarantee, ours.risk) == ("finite-sample", pytest.approx(theirs.risk))
    ours, theirs = (uproc.select_model(sample, [each], **given) for each in (family, listed))
    assert ours.table.criterion[0] == pytest.approx(theirs.table.criterion[0])


@pytest.mark.parametrize(
    ("attributes", "answer", "message"),
    [
        ({}, None, "must set n_cells, or degree"),
        ({"degree": 1}, missed(0), r"must return \(rule, exact\)"),
        ({"degree": 1}, (missed(0), True), "must return a uproc.Kernel of degree 1"),
        ({"degree": 1}, (uproc.Kernel(signed(0)), True), "must return a uproc.Kernel of degree 1"),
    ],
)
def test_a_users_family_is_told_what_it_lacks(attributes, answer, message):
    family = type("Mine", (Family,), {"search": lambda *_: answer, **attributes})()
    with pytest.raises(TypeError, match=message):
        uproc.minimize_risk(X, family)


def test_a_loss_of_one_row_costs_no_more_than_linear_time():
    seen = []

    def loss(A):
        seen.append(len(A))
        return A[:, 0]

    family = kernels([loss, loss], degree=1, range=(0, 1))
    for call in [
        lambda rows: uproc.hoeffding_decomposition(rows, family),
        lambda rows: uproc.rademacher_complexity(rows, family, draws=3, rng=0),
        lambda rows: uproc.risk_interval(rows, uproc.Kernel(loss, degree=1)),
        lambda rows: uproc.excess_risk_bound(rows, family, method="betting", rng=0),
        lambda rows: uproc.excess_risk_bound(rows, family, method="bootstrap", draws=200, rng=0),
        lambda rows: Atoms(rows).variances(family),
    ]:
        counts = []
        for n in [1_000, 4_000]:
            seen.clear()
            call(np.random.default_rng(0).random((n, 3)))
            counts.append(sum(seen))
        assert 1_000 <= counts[0] <= counts[1] <= 5 * counts[0]


def test_a_partition_written_as_a_kernel_equals_the_fast_route():
    sample, (fast, functions, _) = np.random.default_rng(0).random((60, 3)), CASES["partitions"]
    written = kernels(functions, range=(0, 2))
    for ask in [
        lambda family: uproc.u_statistic(sample, family),
        lambda family: uproc.hoeffding_decomposition(sample, family).projection,
        lambda family: uproc.rademacher_complexity(sample, family, over="partitions", rng=0).value,
        lambda family: (
            uproc.excess_risk_bound(sample, family, method="bernstein", **options(family)).excess
        ),
    ]:
        assert ask(written) == pytest.approx(ask(fast), rel=1e-12)


GAUSSIAN = Gaussian([1, 2, 3], [[1, 0.3, 0.8], [0.3, 2, -0.5], [0.8, -0.5, 2]])


@pytest.mark.parametrize("weights", [[1, 0], [-1, 3], [0, 0]])
def test_scores_under_a_gaussian_agree_with_the_quadrature(weights):
    rule, other, truth = Score(weights), Score([1, -1]), Numerical(GAUSSIAN, points=2**14)
    assert GAUSSIAN.risk(rule) == pytest.approx(truth.risk(rule), abs=1e-3)
    points = np.vstack([GAUSSIAN.sample(6, rng=0), GAUSSIAN.mean])
    assert GAUSSIAN.projection(rule, points) == pytest.approx(
        truth.projection(rule, points), abs=4e-3
    )
    for reference in [None, other]:
        exact, found = (each.variances(rule, reference=reference) for each in (GAUSSIAN, truth))
        assert exact == pytest.approx(found, rel=0.02, abs=1e-9)


def test_the_regression_is_the_best_score_and_has_esschers_variance():
    best = GAUSSIAN.optimum(LinearScores())
    turns = [Score([np.cos(a), np.sin(a)]) for a in np.arange(2000) * np.pi / 1000]
    assert best.exact
    assert 0 <= GAUSSIAN.risk(turns).min() - best.risk < 1e-5
    kendall = 1 / 9 - (2 / np.pi * np.arcsin(np.cos(np.pi * best.risk) / 2)) ** 2
    assert GAUSSIAN.variances(best)[0] == pytest.approx(kendall / 4, rel=1e-9)
    found = Numerical(GAUSSIAN, points=2**11).optimum(LinearScores())
    assert GAUSSIAN.excess_risk(found, LinearScores()) < 1e-3


def test_a_parametric_optimum_is_polished_and_follows_a_loss_that_changes():
    scale = [1.0]

    def loss(theta, a, b):
        return (theta - scale[0] * (a - b) ** 2) ** 2

    family, truth = (
        Parametric(loss, 0.0, solver=SGD(1, 1, 0.01)),
        Numerical(Gaussian(0, 1), points=2**11),
    )
    assert truth.optimum(family).rule.theta == pytest.approx(2, rel=0.03)
    scale[0] = 3.0
    assert truth.optimum(family).rule.theta == pytest.approx(6, rel=0.03)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: GAUSSIAN.risk(uproc.Kernel(signed(0))), "Numerical"),
        (lambda: GAUSSIAN.risk(Score([1, 2, 3])), "2 features"),
        (lambda: ATOMS.excess_risk(Score([1, 0]), SPLITS[0]), "both be partitions or both"),
        (
            lambda: ATOMS.excess_risk(Score([1, 0]), CASES["triples"][0]),
            "degree 2 and the reference 3",
        ),
        (lambda: ATOMS.risk(Score([1, 0]), metric="cityblock"), "take no metric"),
        (
            lambda: Atoms(np.random.default_rng(0).random((9000, 3))).risk(CASES["triples"][0]),
            "Numerical",
        ),
    ],
)
def test_refusals_name_a_call_that_works(ask, message):
    with pytest.raises((TypeError, ValueError, NotImplementedError), match=message):
        ask()
