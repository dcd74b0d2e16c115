"""What a release promises to keep, as plain values. See tests/released/README.md.

With a release's own code, ``python tests/released_cases.py tests/released/COMMIT`` records them.
"""

import dataclasses
import gzip
import importlib
import inspect
import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from scipy import stats

import uproc
from uproc.cli import app
from uproc.distributions import Atoms, Continuous, Gaussian, Mixture, Power, Uniform
from uproc.estimators import MinSumClustering
from uproc.families import AllPartitions, Candidates, HalfSpaces, Intervals, Trees, Voronoi
from uproc.partitions import Cuts, HalfSpace, Nearest, Tree

PUBLIC = ["uproc", "uproc.partitions", "uproc.families", "uproc.distributions", "uproc.estimators"]
LINE = np.random.default_rng(1).random(41)
PLANE = np.random.default_rng(2).normal(size=(30, 2))
MATRIX = np.abs(PLANE[:, None] - PLANE).sum(axis=2)
GRID = Intervals(2).on_grid(np.arange(1, 10) / 10)
METHODS = ["paper", "rademacher", "bernstein", "bootstrap"]


def parameters(function):
    listed = inspect.signature(function).parameters.values()
    return [[each.name, each.kind.name, repr(each.default)] for each in listed]


def signatures():
    """The parameters of each public function, class and method; None for other members."""
    found = {}
    for module in map(importlib.import_module, PUBLIC):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            found[path] = parameters(value)
            if not inspect.isclass(value):
                continue
            if dataclasses.is_dataclass(value):
                fields = [each.name for each in dataclasses.fields(value)]
                found |= {f"{path}.{each}": None for each in fields if each[0] != "_"}
            ours = [base for base in value.__mro__ if base.__module__.startswith("uproc")]
            for member in {member for base in ours for member in vars(base)}:
                if member[0] != "_" or member in ["__call__", "__len__", "__getitem__", "__iter__"]:
                    held = getattr(value, member)
                    found[f"{path}.{member}"] = parameters(held) if callable(held) else None
    return dict(sorted(found.items()))


def flags():
    """For each flag and argument of each command: required, repeatable, a switch, its default."""
    found = {}
    for name, command in typer.main.get_command(app).commands.items():
        for place, each in enumerate(command.params):
            switch = bool(getattr(each, "is_flag", False))
            default = None if each.required else str(each.default)
            for spelling in each.opts:
                key = spelling if spelling[0] == "-" else f"argument {place}"
                found[f"{name} {key}"] = [each.required, each.multiple, switch, default]
    return found


def plain(value):
    """A result as nested lists and dicts, through its public names."""
    if isinstance(value, uproc.Fit):
        return plain([value.labels, value.scatter, value.exact, value.metric])
    if isinstance(value, uproc.Selection):
        return plain([value.index, value.fit, value.guarantee, value.reasons, value.table])
    if isinstance(value, pd.DataFrame):
        return {name: plain(column.tolist()) for name, column in value.items()}
    if dataclasses.is_dataclass(value):
        names = [each.name for each in dataclasses.fields(value) if each.name[0] != "_"]
        return {name: plain(getattr(value, name)) for name in names}
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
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
    kernels = uproc.Kernels([variance, gini])
    calls = {f"truth: {name}": (truth_of, each) for name, each in distributions().items()}
    calls |= {f"search: {name}": (search_of, *each) for name, each in exact_searches().items()}
    calls |= {f"bound: {method}": (bound, method) for method in METHODS}
    calls |= {f"selection: {method}": (selection, method) for method in METHODS}
    return calls | {
        "statistics: Cuts": (statistics_of, Cuts([0.3, 0.6])),
        "statistics: Candidates": (statistics_of, GRID[:2]),
        "statistics: Kernels": (statistics_of, kernels),
        "complexity: Kernels": (
            lambda: uproc.rademacher_complexity(LINE, kernels, draws=5, rng=4),
        ),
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


def stored_objects():
    """Things that users pickle, each with the points on which it is asked again."""

    def fit(X, family, **options):
        return uproc.minimize_scatter(X, family, rng=0, **options), X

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
    objects |= {f"family: {name}": each for name, each in exact_searches().items()}
    objects |= {f"distribution: {name}": (each, None) for name, each in distributions().items()}
    for value, X in objects.values():
        ask(value, X)  # A used object holds its cached attributes too.
    return objects


def ask(value, X):
    """Put a stored object to use."""
    assert repr(value)
    if isinstance(value, uproc.distributions.Distribution):
        return truth_of(value)
    if isinstance(value, uproc.families.Family):
        return uproc.minimize_scatter(X, value, rng=0)
    if isinstance(value, uproc.Kernels):
        return [len(value), value[1](1, 3), uproc.within_scatter(X, value)]
    if isinstance(value, uproc.Fit):
        return [value, value.partition(X), uproc.within_scatter(X, value)]
    if isinstance(value, uproc.partitions.Partition):
        return [value(X), value.n_cells]
    if isinstance(value, MinSumClustering):
        return [value.predict(X), value.labels_, value.scatter_, value.exact_]
    if isinstance(value, uproc.Study):
        return value.run(n_jobs=1).frame
    if isinstance(value, uproc.Results):
        return [value.frame, value.summary(), value.rates("complexity")]
    return value


def record(folder):
    folder.mkdir()
    objects = stored_objects()
    pickles = {name: pickle.dumps(each, protocol=5) for name, each in objects.items()}
    (folder / "pickles.gz").write_bytes(gzip.compress(pickle.dumps(pickles), mtime=0))
    values = {
        "signatures": signatures(),
        "flags": flags(),
        "seeded": {name: plain(call(*given)) for name, (call, *given) in seeded().items()},
        "answers": {name: plain(ask(*each)) for name, each in objects.items()},
        "run": {"grown": plain(study(8).run(n_jobs=1).frame)},
    }
    study(5).run(folder / "run", n_jobs=1)
    for name, entries in values.items():
        lines = (f"{json.dumps(key)}: {json.dumps(each)}" for key, each in entries.items())
        (folder / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    # Under its own name, so that the pickles find this file's functions again.
    importlib.import_module("released_cases").record(Path(sys.argv[1]))
