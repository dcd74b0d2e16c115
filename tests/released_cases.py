"""What a release promises to keep, as plain values. See tests/released/README.md.

This file uses public names only. The stored pickles and runs refer to its functions and classes by
name, so none of those may be renamed, and the code of a trial may not change.
"""

import dataclasses
import gzip
import importlib
import inspect
import json
import pickle
import re
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from scipy import stats

import uproc
from uproc.cli import app
from uproc.distributions import (
    Atoms,
    Continuous,
    Distribution,
    Gaussian,
    Mixture,
    Numerical,
    Optimum,
    Power,
    Uniform,
)
from uproc.estimators import MinSumClustering
from uproc.families import (
    SGD,
    AllPartitions,
    Candidates,
    Family,
    HalfSpaces,
    Intervals,
    Parametric,
    Trees,
    Voronoi,
)
from uproc.partitions import Cuts, Extension, HalfSpace, Nearest, Partition, Tree
from uproc.ranking import LinearScores, Score

PACKAGES = ["partitions", "families", "ranking", "distributions", "estimators"]
PUBLIC = ["uproc", *(f"uproc.{name}" for name in PACKAGES)]
LINE = np.random.default_rng(1).random(41)
PLANE = np.random.default_rng(2).normal(size=(30, 2))
MATRIX = np.abs(PLANE[:, None] - PLANE).sum(axis=2)
GRID = Intervals(2).on_grid(np.arange(1, 10) / 10)
SPACE = np.random.default_rng(3).normal(size=(25, 3))
METHODS = ["paper", "rademacher", "bernstein", "betting"]

# The documented attributes of each kind of object. The first kind that matches is used.
FIELDS = {
    uproc.Bound: "fit excess risk guarantee reasons terms",
    uproc.Comparison: "table guarantee reasons",
    uproc.Complexity: "value stderr values exact",
    uproc.Decomposition: "statistic stderr projection risk linear remainder",
    uproc.Estimate: "value stderr",
    uproc.Interval: "value low high guarantee reasons",
    uproc.Judgement: "estimate low high verdict reps_needed",
    uproc.Rate: "exponent low high verdict constant constant_low constant_high constant_verdict "
    "reps_needed correction_constant lack_of_fit",
    uproc.Stability: "cells table",
    uproc.VarianceCondition: "alpha constant exponent table",
    Optimum: "partition rule risk exact",
    Cuts: "points n_cells",
    HalfSpace: "normal offset n_cells",
    Tree: "axis at left right n_cells",
    Nearest: "centers metric n_cells",
    Partition: "n_cells",
    Score: "weights degree range",
    uproc.Kernel: "degree range",
    uproc.Kernels: "degree range independent",
    SGD: "steps batch step_size sampling",
    Candidates: "n_cells independent",
    Trees: "n_cells grid",
    Intervals: "n_cells",
    HalfSpaces: "n_cells",
    Voronoi: "n_cells",
    AllPartitions: "n_cells",
    Uniform: "low high",
    Power: "alpha",
    Atoms: "points weights",
    Gaussian: "mean cov",
    Mixture: "parts weights",
}
# Users receive or subclass these, and never call their constructors.
NOT_CALLED = [
    *("Bound", "Comparison", "Complexity", "Decomposition", "Estimate", "Fit", "Interval"),
    *("Judgement", "Rate", "Results", "Selection", "Stability", "VarianceCondition"),
    *("Distribution", "Family", "Partition", "WeightedPairs"),
]


def resolve(path):
    """The public object with this dotted name."""
    module = max((name for name in PUBLIC if path.startswith(f"{name}.")), key=len)
    value = importlib.import_module(module)
    for name in path.removeprefix(f"{module}.").split("."):
        value = getattr(value, name)
    return value


def parameters(function):
    """The name and kind of each public parameter, and whether a call must give it."""
    listed = inspect.signature(function).parameters.values()
    return [
        [each.name, each.kind.name, each.default is each.empty and "VAR" not in each.kind.name]
        for each in listed
        if each.name[0] != "_"
    ]


def signatures(manual):
    """The parameters of each function, class and method whose name stands in the manual."""
    shown = set(re.findall(r"\w+", manual)) | {"__call__", "__len__", "__getitem__", "__iter__"}
    shown -= {"search", "search_cell"}  # Users write these hooks, as `Balls` does.
    found = {}
    for module in map(importlib.import_module, PUBLIC):
        for name in shown.intersection(module.__all__):
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            found[path] = None if name in NOT_CALLED else parameters(value)
            ours = [base for base in getattr(value, "__mro__", []) if "uproc" in base.__module__]
            for member in shown & {member for base in ours for member in vars(base)}:
                public = member[0] != "_" or member.endswith("__")
                if public and callable(getattr(value, member)):
                    found[f"{path}.{member}"] = parameters(getattr(value, member))
    return dict(sorted(found.items()))


def flags():
    """For each flag and argument of each command: is it required, repeatable, and a switch?"""
    found = {}
    for name, command in typer.main.get_command(app).commands.items():
        arguments = [each for each in command.params if each.opts[0][0] != "-"]
        for each in command.params:
            switch = bool(getattr(each, "is_flag", False))
            for spelling in each.opts:
                key = spelling if spelling[0] == "-" else f"argument {arguments.index(each)}"
                found[f"{name} {key}"] = [each.required, each.multiple, switch]
    return found


def plain(value):
    """A result as nested lists and dicts, through its documented names."""
    if isinstance(value, uproc.Fit):
        if isinstance(value.rule, Partition):
            return plain([value.labels, value.scatter, value.exact, value.metric])
        return plain([value.rule, value.value, value.exact])
    if isinstance(value, uproc.Selection):
        table = value.table.drop(columns="family")  # That column holds reprs.
        return plain([value.index, value.fit, value.guarantee, bool(value.reasons), table])
    if isinstance(value, pd.DataFrame):
        return {name: plain(column.tolist()) for name, column in value.items()}
    for kind, names in FIELDS.items():
        if isinstance(value, kind):
            fields = {name: getattr(value, name) for name in names.split()}
            if "reasons" in fields:  # Their wording is free.
                fields["reasons"] = bool(fields["reasons"])
            return plain(fields)
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if value is pd.NA:
        return None
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def distributions():
    return {
        "Uniform": Uniform(-1, 2),
        "box": Uniform([0, 0], [2, 1]),
        "Power": Power(0.5),
        "Continuous": Continuous(stats.gamma(2)),
        "Atoms": Atoms(PLANE),
        "few weighted Atoms": Atoms([-1, 0, 1], [1, 2, 4]),
        "many weighted Atoms": Atoms(LINE, np.arange(41)),
        "Gaussian": Gaussian(1, 4),
        "spherical Gaussian": Gaussian([0, 1, 2], 2),
        "diagonal Gaussian": Gaussian([0, 1, 2], np.diag([3, 1, 2])),
        "correlated Gaussian": Gaussian([0, 1], [[2, 1], [1, 1]]),
        "Mixture": Mixture([Uniform(), Gaussian(3, 1), Atoms([5])], [3, 2, 1]),
        "Gaussian Mixture": Mixture([Gaussian([0, 0], 1), Gaussian([3, 0], 1)]),
    }


def exact_searches():
    return {
        "Intervals(2)": (Intervals(2), LINE),
        "Intervals(4)": (Intervals(4), LINE),
        "Candidates": (GRID, LINE),
        "HalfSpaces": (HalfSpaces(), PLANE),
        "Trees(2)": (Trees(2), PLANE),
        "Trees on a grid": (Trees(3, grid=[[-0.5, 0, 0.5], [-0.5, 0.5]]), PLANE),
        "AllPartitions": (AllPartitions(3), PLANE[:10]),
    }


def variance(a, b):
    return (a - b) ** 2 / 2


def gini(a, b):
    return abs(a - b)


def above_a_half(x):
    return np.where(x > 0.5, "high", "low")


def spread(a, b, c):
    return abs(a - b) * c


def contrast(a, b, c, d):
    return (a - b) * (c - d) + a * b


def loss(theta, A, B):
    miss = (A - B)[:, 1] - theta * (A - B)[:, 0]
    return miss**2 / (4 + miss**2)


def gradient(theta, A, B):
    miss = (A - B)[:, 1] - theta * (A - B)[:, 0]
    return -8 * miss * (A - B)[:, 0] / (4 + miss**2) ** 2


def row_sum(features):
    return features.sum(axis=1)


class Model:
    """A fitted model of another library."""

    def predict(self, X):
        return (X[:, 0] > 0).astype(int)


@dataclasses.dataclass(frozen=True)
class Balls(Family):
    """A user's family, written as the manual says."""

    n_cells: int = 2

    def search(self, pairs, rng):
        for name in ["metric", "listed", "sample", "masses", "subset", "with_listed"]:
            getattr(pairs, name)
        radii, inside = self.every_ball(pairs)
        best = radii[pairs.total(inside).argmin()]
        return partial(within_radius, best), True

    def search_cell(self, pairs, rng):
        _, inside = self.every_ball(pairs)
        cells = np.vstack([inside, ~inside])
        return cells[((cells @ pairs.matrix()) * cells).sum(axis=1).argmin()], True

    def every_ball(self, pairs):
        norms = np.linalg.norm(pairs.points, axis=1)
        rising = np.unique(norms)
        radii = np.append((rising[1:] + rising[:-1]) / 2, np.inf)
        return radii, norms <= radii[:, None]


def within_radius(radius, X):
    return np.linalg.norm(X, axis=1) <= radius


class Coin(Distribution):
    """A user's distribution with its own formulas, for `Cuts` under |x - x'|."""

    def sample(self, n, *, rng=None):
        return np.random.default_rng(rng).integers(2, size=n).astype(float)

    def risk(self, partition):
        first, second = partition(np.array([0.0, 1.0]))
        return 0.5 if first == second else 0.0

    def optimum(self, family):
        return Optimum(Cuts([0.5]), 0.0, True)


def own_truth_of(truth):
    X, rule = truth.sample(9, rng=7), Cuts([2])
    answers = [truth.excess_risk(rule, Intervals(2)), uproc.u_process(X, rule, truth)]
    return [X, *answers, truth.estimate_risk(rule, pairs=500, rng=8)]


def kernel_statistics_of(kernel, X):
    return [
        uproc.u_statistic(X, kernel),
        uproc.u_statistic(X, kernel, pairs="half"),
        uproc.incomplete_scatter(X, kernel, pairs=50, rng=5),
        uproc.hoeffding_decomposition(X, kernel),
    ]


def kernel_search_of(family, X):
    fit = uproc.minimize_risk(X, family, rng=3)
    complexity = uproc.rademacher_complexity(X, family, over="partitions", draws=3, rng=4)
    return [fit.value, fit.exact, complexity]


def slopes():
    kernels = [partial(loss, theta) for theta in [-1, 0, 0.5]]
    return uproc.Kernels(kernels, range=(0, 1), independent=True)


def kernels():
    return {
        "Kernel": (uproc.Kernel(gini, range=(0, 1)), LINE),
        "Kernel of rows": (uproc.Kernel(partial(loss, 1.0)), PLANE),
        "Kernel of triples": (uproc.Kernel(spread, degree=3), LINE[:12]),
        "Kernel of degree 4": (uproc.Kernel(contrast, degree=4), LINE[:10]),
        "Score: weights": (Score([1, -2]), SPACE),
        "Score: function": (Score(row_sum), SPACE),
        "Score: model": (Score(Model()), SPACE),
    }


def correlated():
    return Gaussian([0, 0, 0], [[1, 0, 1], [0, 1, 0], [1, 0, 2]])


def ranking_truth():
    truth, score = correlated(), Score([1, 1])
    best = truth.optimum(LinearScores())
    return [truth.risk(score), truth.excess_risk(score, LinearScores()), best.risk, best.exact]


def truth_of(truth):
    X = truth.sample(4, rng=7)
    if X.ndim == 1:
        rule, family = Cuts([0.4]), Intervals(3)
        answers = [truth.risk(rule), truth.variances(rule), truth.projection(rule, X)]
        return [X, *answers, truth.optimum(family).risk, truth.excess_risk(rule, family)]
    rule = Tree(0, 0.7) if isinstance(truth, Uniform) else HalfSpace(np.ones(X.shape[1]), 0.7)
    estimate = truth.estimate_risk(rule, pairs=3000, rng=8)
    return [X, truth.risk(rule, metric="sqeuclidean"), estimate]


def search_of(family, X):
    found = []
    for pairs in [None, "half", 50]:
        fit = uproc.minimize_scatter(X, family, pairs=pairs, rng=3)
        # Few pairs leave many minimisers, of which a release need not keep the same.
        found += [fit.scatter, fit.exact, fit.labels if pairs is None else None]
    for over in ["cells", "partitions"]:
        found.append(uproc.rademacher_complexity(X, family, over=over, draws=5, rng=4))
    return found


def statistics_of(rule):
    truth = Atoms(LINE)
    return [
        uproc.within_scatter(LINE, rule),
        uproc.pair_values(LINE, rule, pairs=5, rng=5),
        uproc.incomplete_scatter(LINE, rule, pairs=100, rng=5),
        uproc.u_process(LINE[:9], rule, truth),
        uproc.hoeffding_decomposition(LINE[:9], rule),
        uproc.hoeffding_decomposition(LINE[:9], rule, truth),
    ]


def bound(method):
    return uproc.excess_risk_bound(LINE, GRID, method=method, diameter=1, rng=6)


def selection(penalty):
    families = [Intervals(k).on_grid(np.arange(1, 6) / 6) for k in [1, 2, 3]]
    return uproc.select_model(LINE, families, penalty=penalty, diameter=1, rng=6)


def rate(**options):
    n = np.repeat([16, 64, 256, 1024], 100)
    return uproc.fit_rate(n, np.random.default_rng(9).chisquare(1, 400) / n, **options)


def seeded():
    """For each exact route, a function that gives its seeded results."""
    listed = uproc.Kernels([variance, gini])
    calls = {f"truth: {name}": (truth_of, each) for name, each in distributions().items()}
    calls |= {f"search: {name}": (search_of, *each) for name, each in exact_searches().items()}
    calls |= {f"bound: {method}": (bound, method) for method in METHODS}
    calls |= {f"selection: {method}": (selection, method) for method in METHODS}
    calls |= {f"kernel: {name}": (kernel_statistics_of, *each) for name, each in kernels().items()}
    return calls | {
        "search: a user's family": (search_of, Balls(), PLANE),
        "search: Kernels": (kernel_search_of, slopes(), PLANE),
        "search: LinearScores": (kernel_search_of, LinearScores(), SPACE),
        "truth: a user's distribution": (own_truth_of, Coin()),
        "truth: ranking": (ranking_truth,),
        "sample: Numerical": (lambda: Numerical(Power(0.5), points=256).sample(4, rng=7),),
        "bound: Kernels": (
            lambda: uproc.excess_risk_bound(PLANE, slopes(), method="bernstein", rng=6),
        ),
        "interval: betting": (
            lambda: uproc.risk_interval(LINE, Cuts([0.5]), method="betting", diameter=1, rng=6),
        ),
        "statistics: Cuts": (statistics_of, Cuts([0.3, 0.6])),
        "statistics: Candidates": (statistics_of, GRID[:2]),
        "statistics: Kernels": (statistics_of, listed),
        "complexity: Kernels": (lambda: uproc.rademacher_complexity(LINE, listed, draws=5, rng=4),),
        "fit_rate": (lambda: [rate(), rate(expected=-1, constant=1), rate(quantile=0.9)],),
    }


def trial(rng, n, alpha):
    truth, family = Power(alpha), Intervals(2)
    X = truth.sample(n, rng=rng)
    fit = uproc.minimize_scatter(X, family)
    return {
        "excess": truth.excess_risk(fit, family),
        "complexity": uproc.rademacher_complexity(X, family, draws=4, rng=rng).value,
        "balanced": bool(abs(fit.labels.mean() - 0.5) < 0.1),
    }


def study(reps):
    grid = {"n": [16, 32, 64], "alpha": [0.5, 1]}
    return uproc.Study(trial, grid, reps=reps, seed=3, expected={"complexity": -0.5})


def varied_trial(rng, n, centre):
    x = rng.normal(size=n)
    if x[0] > 1.2:
        raise ValueError("a failed replicate")
    return {"error": abs(centre(x)), "ends": np.sort(x)[[0, -1]], "sign": {"first": x[0] > 0}}


def varied_study(reps):
    grid = {"n": [4, 8], "centre": {"mean": np.mean, "median": np.median}}
    return uproc.Study(varied_trial, grid, reps=reps, seed=4)


# The saved runs, by the name of their folder.
STUDIES = {"run": study, "varied_run": varied_study}


def stored_objects():
    """Things that users pickle, each with the points on which it is asked again."""

    def fit(X, family, **options):
        return uproc.minimize_risk(X, family, rng=0, **options), X

    frame = pd.DataFrame(PLANE, columns=["a", "b"])
    objects = {
        "Cuts": (Cuts([0.3, 0.6]), LINE),
        "HalfSpace": (HalfSpace([1, 2], 0.1), PLANE),
        "Tree": (Tree(0, 0, right=Tree(1, 0.2)), PLANE),
        "Nearest": (Nearest(PLANE[:3], metric="cityblock"), PLANE),
        "Fit: Intervals": fit(LINE, Intervals(3)),
        "Fit: one cell": fit(PLANE, Trees(1)),
        "Fit: data frame": fit(frame, Trees(3)),
        "Fit: HalfSpaces": fit(PLANE, HalfSpaces()),
        "Fit: Voronoi": fit(PLANE, Voronoi(3)),
        "Fit: Voronoi, fitted metric": fit(PLANE, Voronoi(3), metric="mahalanobis"),
        "Fit: Voronoi, matrix": fit(MATRIX, Voronoi(3), metric="precomputed"),
        "Fit: AllPartitions": fit(PLANE, AllPartitions(3)),
        "Fit: AllPartitions, SciPy's metric": fit(PLANE, AllPartitions(3), metric="cosine"),
        "Fit: AllPartitions, matrix": fit(MATRIX, AllPartitions(3), metric="precomputed"),
        "Fit: function": fit(LINE, Candidates([above_a_half])),
        "Fit: labels": fit(LINE, Candidates([above_a_half(LINE)])),
        "MinSumClustering": (MinSumClustering(3, random_state=0).fit(PLANE), PLANE + 0.1),
        "Candidates of several kinds": (Candidates([Cuts([0.2]), above_a_half, LINE > 0.7]), LINE),
        "Voronoi": (Voronoi(1), PLANE),
        "Kernels": (uproc.Kernels([variance, gini]), LINE),
        "Bound": (bound("bernstein"), None),
        "Selection": (selection("rademacher"), None),
        "Optimum": (Uniform().optimum(Intervals(3)), None),
        "Estimate": (uproc.incomplete_scatter(LINE, GRID, pairs=10, rng=0), None),
        "Decomposition": (uproc.hoeffding_decomposition(LINE, Cuts([0.5]), Uniform()), None),
        "Complexity": (uproc.rademacher_complexity(LINE, GRID, draws=3, rng=0), None),
        "Rate": (rate(expected=-1), None),
        "Judgement": (uproc.judge(LINE, at_least=0.1), None),
        "Study": (study(2), None),
        "Results": (study(20).run(n_jobs=1), None),
    }
    sgd = SGD(20, 10, 0.1, sampling="points")
    parametric = Parametric(loss, 0.5, gradient=gradient, range=(0, 1))
    square = Uniform([0, 0], [1, 1])
    numerical = Numerical(square, points=256)
    rules = {"low": Cuts([0.3]), "middle": Cuts([0.5]), "fitted": Intervals(2)}
    objects |= {
        "Extension": (Extension(PLANE[:8], list("abcabcab"), metric="cityblock"), PLANE),
        "Extension: matrix": (Extension(MATRIX, PLANE[:, 0] > 0, metric="precomputed"), MATRIX),
        "Fit: Intervals, never used": fit(LINE, Intervals(2)),
        "Fit: Trees, never used": fit(PLANE, Trees(2), metric="sqeuclidean"),
        "Fit: Trees on a grid, never used": fit(
            frame, Trees(3, grid=[[0], [0]]), metric="cityblock"
        ),
        "Fit: chosen pairs": fit(LINE, Intervals(2), pairs="half"),
        "Fit: model": fit(PLANE, Candidates([Model()])),
        "Fit: a user's family": fit(PLANE, Balls()),
        "Fit: Kernels": fit(PLANE, slopes()),
        "Fit: LinearScores": fit(SPACE, LinearScores()),
        "Fit: LinearScores, data frame": fit(frame, LinearScores()),
        "Fit: Parametric": fit(PLANE, parametric),
        "Fit: SGD": fit(PLANE, Parametric(loss, 0.5, gradient=gradient, solver=sgd)),
        "rule of Parametric": (fit(PLANE, parametric)[0].rule, PLANE),
        "Parametric": (parametric, PLANE),
        "Parametric without a gradient": (Parametric(loss, 0.5), PLANE),
        "Parametric with SGD": (Parametric(loss, 0.5, gradient=gradient, solver=sgd), PLANE),
        "SGD": (sgd, None),
        "LinearScores": (LinearScores(), SPACE),
        "Kernels with a range": (slopes(), PLANE),
        "Kernels of scores": (uproc.Kernels([Score([1, 0]), Score(row_sum)]), SPACE),
        "Candidates of a model and a fit": (Candidates([Model(), fit(PLANE, Trees(2))[0]]), PLANE),
        "a user's family": (Balls(), PLANE),
        "a user's distribution": (Coin(), None),
        "Numerical": (numerical, None),
        "Numerical, never used": (Numerical(square, points=256, rng=1), None),
        "Optimum: Tree": (square.optimum(Trees(2), metric="sqeuclidean"), PLANE),
        "Optimum: Score": (correlated().optimum(LinearScores()), SPACE),
        "Optimum: Numerical": (numerical.optimum(Trees(2)), PLANE),
        "Bound: Kernels": (uproc.excess_risk_bound(PLANE, slopes(), rng=6), None),
        "Bound: bootstrap": (bound("bootstrap"), None),
        "Selection: Kernels": (uproc.select_model(PLANE, [slopes()], rng=6), None),
        "Interval": (uproc.risk_interval(LINE, Cuts([0.5])), None),
        "Comparison": (uproc.compare(LINE, rules, rng=0), None),
        "Stability": (uproc.stable_cells(LINE, Intervals, cells=[1, 2, 3], splits=2, rng=0), None),
        "VarianceCondition": (uproc.variance_condition(Uniform(), Intervals(2), rng=0), None),
        "Rate: quantile": (rate(quantile=0.9), None),
    }
    objects |= kernels()
    objects |= {f"family: {name}": each for name, each in exact_searches().items()}
    objects |= {f"distribution: {name}": (each, None) for name, each in distributions().items()}
    return objects


def ask(value, X):
    """What a stored object answers, where a later release must answer the same."""
    if isinstance(value, Numerical):
        risk = value.risk(Tree(0, 0.5), metric="sqeuclidean")  # It is exactly 5/48.
        estimate = value.estimate_risk(Tree(0, 0.1), reference=Trees(2))
        return [value.sample(4, rng=7), abs(risk - 5 / 48) < 0.01, estimate.value > 0]
    if isinstance(value, Coin):
        return own_truth_of(value)
    if isinstance(value, Distribution):
        return truth_of(value)
    if isinstance(value, Parametric):
        fit = uproc.minimize_risk(X, value, rng=0)
        return [fit.value < uproc.u_statistic(X, uproc.Kernel(partial(loss, 0.5))), fit.rule]
    if isinstance(value, LinearScores):
        return kernel_search_of(value, X)
    if isinstance(value, uproc.Kernels):
        first = value[1](1, 3) if X.ndim == 1 else uproc.u_statistic(X, uproc.Kernels([value[1]]))
        return [len(value), first, uproc.within_scatter(X, value)]
    if isinstance(value, Family):
        return uproc.minimize_scatter(X, value, rng=0)
    if isinstance(value, uproc.Fit):
        if isinstance(value.rule, Partition):
            return [value, value.partition(X), uproc.within_scatter(X, value)]
        return [value, uproc.u_statistic(X, value), getattr(value.rule, "theta", None)]
    if isinstance(value, Partition):
        return [value(X), value.n_cells]
    if isinstance(value, uproc.Kernel):
        return [*kernel_statistics_of(value, X), getattr(value, "theta", None)]
    if isinstance(value, Optimum) and X is not None:
        return [value, uproc.u_statistic(X, value.rule)]
    if isinstance(value, MinSumClustering):
        return [value.predict(X), value.labels_, value.scatter_, value.exact_]
    if isinstance(value, uproc.Study):
        return value.run(n_jobs=1).frame
    if isinstance(value, uproc.Results):
        return [value.frame, value.summary(), value.rates("complexity")]
    return value


def attributes(value):
    """The documented attributes of a stored object, if it has any."""
    return plain(value) if isinstance(value, tuple(FIELDS)) else None


def use_the_rest(value):
    """Call the documented members whose results are free to change. None may raise."""
    assert repr(value)
    if isinstance(value, uproc.Results):
        value.assign(twice=lambda frame: 2 * frame.excess).summary()
        value.worst("complexity", over="alpha").summary()
        value.performance("excess", 0.0)
        value.plot("complexity")
        value.figure("complexity")
    elif hasattr(value, "plot"):
        value.plot()
    if isinstance(value, uproc.Selection):
        assert len(value.table.family)
        assert repr(value.family)
    if isinstance(value, uproc.Study):
        value.replay(0, n=16, alpha=1)
    if isinstance(value, uproc.Fit) and isinstance(value.rule, Partition):
        assert value.value == value.scatter
    if isinstance(value, uproc.Kernel) and not isinstance(value, Score):
        assert callable(value.function)
    if isinstance(value, Continuous):
        assert value.dist.mean() > 0
    if isinstance(value, Distribution) and not isinstance(value, Coin):
        assert value.diameter() > 0


def record(folder):
    """Record the release that is on the path, beside which its manual must lie."""
    root = Path(uproc.__file__).parents[1]
    pages = [root / "README.md", *root.glob("docs/*.md")]
    manual = "\n".join(page.read_text(encoding="utf-8") for page in pages)
    objects, pickles = stored_objects(), {}
    for name, (value, X) in objects.items():
        if not name.endswith("never used"):
            ask(value, X)  # A used object holds its cached attributes too.
        pickles[name] = pickle.dumps((value, X), protocol=5)
    values = {
        "signatures": signatures(manual),
        "flags": {
            name: each
            for name, each in flags().items()
            if " argument " in name or name.split()[1] in manual
        },
        "seeded": {name: plain(call(*given)) for name, (call, *given) in seeded().items()},
        "answers": {name: plain(ask(*each)) for name, each in objects.items()},
        "attributes": {name: attributes(value) for name, (value, _) in objects.items()},
        "runs": {name: plain(made(8).run(n_jobs=1).frame) for name, made in STUDIES.items()},
    }
    folder.mkdir()
    (folder / "pickles.gz").write_bytes(gzip.compress(pickle.dumps(pickles), mtime=0))
    for name, made in STUDIES.items():
        made(5).run(folder / name, n_jobs=1)
    for name, entries in values.items():
        lines = (f"{json.dumps(key)}: {json.dumps(each)}" for key, each in entries.items())
        (folder / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    # Under its own name, so that the pickles find this file's functions again.
    importlib.import_module("released_cases").record(Path(sys.argv[1]))
