"""The bounds cover as often as they say, wherever they could fail to."""

import math
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

import uproc
from uproc.distributions import Atoms, Distribution
from uproc.families import Candidates
from uproc.paper.claims.common import (
    GRID,
    ONE_CUT,
    UNIFORM,
    Outputs,
    Rng,
    fitted_excess,
    sizes,
    three_atoms,
)
from uproc.paper.findings import Findings, select
from uproc.paper.lab import Lab
from uproc.partitions import Cuts

Setting = Callable[[int], tuple[Distribution, Candidates]]

DELTA = 0.05
# The bootstrap is valid only as n grows.
COVERAGES = {"paper": 0.95, "rademacher": 0.95, "bernstein": 0.95, "bootstrap": 0.92}
DRAWN = [*COVERAGES, "betting"]
DATA_FREE = {"paper": "deviation", "rademacher": "deviation", "bernstein": "range"}
DRAWS = 199  # With 200 − 1 draws, the bootstrap's 95% quantile is one of them.
TWO_CUTS = ONE_CUT.on_grid([-0.5, 0.5])
SETTINGS: dict[str, Setting] = {
    "uniform": lambda n: (UNIFORM, GRID),
    "three atoms": lambda n: (three_atoms(n), TWO_CUTS),
}
# On the grid every coverage is near 1, which few replicates show.
REPS = {"uniform": 200, "three atoms": 1500}
ONE_CELL = Candidates([Cuts([])], independent=True)
MASSES = [0.005, 0.01, 0.015, 0.02, 0.03]


def rare_point(rng: Rng, n: int, mass: float, delta: float) -> Outputs:
    """Whether `betting` covers the risk of one cell, when the far point may go unseen."""
    X = Atoms([0, 1], [1 - mass, mass]).sample(n, rng=rng)
    bound = uproc.excess_risk_bound(X, ONE_CELL, method="betting", delta=delta, diameter=1, rng=rng)
    return {"covers": 2 * mass * (1 - mass) <= bound.risk}


def bounds(methods: Iterable[str], rng: Rng, n: int, setting: Setting) -> Outputs:
    """Each bound on the excess, and whether it covers, on one sample."""
    truth, family = setting(n)
    X, diameter, outputs = truth.sample(n, rng=rng), truth.diameter(), Outputs()
    for method in methods:
        bound = uproc.excess_risk_bound(
            X, family, method=method, delta=DELTA, diameter=diameter, draws=DRAWS, rng=rng
        )
        outputs[method] = bound.excess
        outputs[f"{method} covers"] = truth.excess_risk(bound.fit, family) <= bound.excess
    return outputs


def excess(rng: Rng, n: int, setting: Setting) -> Outputs:
    """The excess risk of the minimiser."""
    truth, family = setting(n)
    return {"excess": fitted_excess(truth, truth.sample(n, rng=rng), family)}


def can_fail(method: str, setting: Setting, n: int) -> bool:
    """Whether some excess risk exceeds the term of the bound that no sample changes."""
    if method not in DATA_FREE:
        return True
    truth, family = setting(n)
    X, diameter = truth.sample(n, rng=0), truth.diameter()
    bound = uproc.excess_risk_bound(X, family, method=method, diameter=diameter, draws=DRAWS, rng=1)
    return bool(bound.terms[DATA_FREE[method]] < np.max(truth.excess_risk(family, family)))


def floor(setting: Setting, n: int) -> float:
    """About the least bound on the excess that holds for any list of this length, given only B."""
    truth, family = setting(n)
    return 2 * truth.diameter() * math.log(len(family) / DELTA) / n


def run(lab: Lab) -> Findings:
    """Judge the coverages that could fail, and put the mean bounds beside the true quantile."""
    found = Findings()
    judge_rare_point(lab, found)
    for name, setting in SETTINGS.items():
        for method, least in COVERAGES.items():
            if judged := [n for n in [128, 512] if can_fail(method, setting, n)]:
                trial, grid = partial(bounds, [method]), {"n": judged, "setting": {name: setting}}
                results = lab.run(trial, grid, reps=REPS[name], quick=10, name=f"{name}, {method}")
                for n, rows in results.frame.groupby("n"):
                    text = f"{method} covers at least {least:.0%}: {name}, n = {n}"
                    found.at_least(text, rows[f"{method} covers"], least)
    ns = sizes(7, 9 if lab.quick else 13)[::2]
    growth = {"n": ns, "setting": SETTINGS}
    trial = partial(bounds, DRAWN)
    drawn = lab.run(trial, growth, reps=lambda n: 8 if n < 2**13 else 3, quick=2, name="growth")
    means = drawn.summary()
    quantiles = lab.run(excess, growth, reps=1000, quick=100).summary(quantile=1 - DELTA)
    for name, setting in SETTINGS.items():
        for method in DRAWN:
            found.add_estimates(name, method, select(means, setting=name, output=method))
        found.add_estimates(name, "true 95% quantile", select(quantiles, setting=name))
        found.add(name, "floor", n=ns, estimate=[floor(setting, n) for n in ns])
    return found


def judge_rare_point(lab: Lab, found: Findings) -> None:
    """The far point goes unseen 1.8% of the time at mass 0.02, and 13.4% at mass 0.01."""
    grid = {"n": [200], "mass": MASSES, "delta": [DELTA, 0.5]}
    judged = [(0.02, DELTA), (0.01, 0.5)]

    def reps(mass: float, delta: float) -> int:
        return 1000 if (mass, delta) in judged else 300

    results = lab.run(rare_point, grid, reps=reps, quick=20)
    for mass, delta in judged:
        text = f"betting at delta = {delta} covers the risk at least 95%: far point of mass {mass}"
        covers = select(results.frame, mass=mass, delta=delta)["covers"]
        found.at_least(text, covers, 0.95, control=delta != DELTA)
        rows = select(results.summary(), delta=delta)
        found.add_estimates("rare point", f"delta = {delta}", rows, mass=rows["mass"].to_numpy())
