"""How often each bound holds, and how tight it is, where the truth is known."""

from functools import partial

import numpy as np
from common import QUICK

import uproc
from uproc.distributions import Atoms, Power, Uniform
from uproc.families import Candidates, Intervals
from uproc.partitions import HalfSpace, Tree

FORMULAS = ["paper", "rademacher", "bernstein"]
METHODS = [*FORMULAS, "bootstrap", "betting"]
GRID = Intervals(2).on_grid(np.arange(1, 200) / 200)
SIGNED_GRID = Intervals(2).on_grid(np.arange(-99, 100) / 100)
ANGLES = np.arange(24) * np.pi / 24
TURNS = Candidates([HalfSpace([np.cos(a), np.sin(a)], 0) for a in ANGLES], independent=True)
AXES = Candidates([Tree(axis, 0) for axis in range(20)], independent=True)
SKEWED = Atoms(np.random.default_rng(0).exponential([1, 0.7], (60, 2)) - [1, 0.7])


def three_atoms(n):
    tilt = 0.3 / n**0.5
    truth = Atoms([-1, 0, 1], [1 / 3 - tilt, 1 / 3, 1 / 3 + tilt])
    return truth, Intervals(2).on_grid([-0.5, 0.5]), "euclidean"


def nearly_tied(n):
    """Twenty axis splits of a box. The first is best, by so little that it often loses."""
    sides = np.r_[1 + 1 / n**0.5, np.ones(19)]
    return Uniform(-sides, sides), AXES, "sqeuclidean"


SETTINGS = {
    "uniform": lambda n: (Uniform(), GRID, "euclidean"),
    "Power(0.5)": lambda n: (Power(0.5), SIGNED_GRID, "euclidean"),
    "three atoms": three_atoms,
    "plane": lambda n: (SKEWED, TURNS, "euclidean"),
    "nearly tied": nearly_tied,
}


def trial(methods, rng, setting, n):
    truth, family, metric = setting(n)
    options = {"metric": metric, "diameter": truth.diameter(metric=metric), "rng": rng}
    X, outputs = truth.sample(n, rng=rng), {}
    for method in methods:
        bound = uproc.excess_risk_bound(X, family, method=method, **options)
        excess = truth.excess_risk(bound.fit, family)
        outputs[f"{method} covers excess"] = excess <= bound.excess
        outputs[f"{method} covers risk"] = truth.risk(bound.fit) <= bound.risk
        outputs[method] = bound.excess
    return outputs | {
        "excess": excess,
        "floor": 2 * options["diameter"] * np.log(20 * len(family)) / n,
    }


grid = {"setting": SETTINGS, "n": [40] if QUICK else [250, 1000]}
formulas = uproc.Study(partial(trial, FORMULAS), grid, reps=2 if QUICK else 1000)
# These two cost more, so they get the first of the same samples.
bootstrap = uproc.Study(partial(trial, ["bootstrap"]), grid, reps=2 if QUICK else 500)
betting = uproc.Study(partial(trial, ["betting"]), grid, reps=2 if QUICK else 100)
large_grid = {"setting": {"uniform": SETTINGS["uniform"]}, "n": [200 if QUICK else 10_000]}
large = uproc.Study(partial(trial, METHODS), large_grid, reps=2 if QUICK else 5)


def show(results, methods):
    settings = results.frame.groupby(["setting", "n"])
    for quantity in ["excess", "risk"]:
        print(settings[[f"{method} covers {quantity}" for method in methods]].mean().to_string())
    medians = settings[[*methods, "floor"]].median().assign(truth=settings["excess"].quantile(0.95))
    print(medians.to_string(float_format="{:.2g}".format))


if __name__ == "__main__":
    show(formulas.run("runs/coverage"), FORMULAS)
    show(bootstrap.run("runs/coverage-bootstrap"), ["bootstrap"])
    show(betting.run("runs/coverage-betting"), ["betting"])
    show(large.run("runs/coverage-large"), METHODS)
