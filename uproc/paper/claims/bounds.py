"""Each bound covers the excess risk as often as it says."""

from collections.abc import Callable

import uproc
from uproc.distributions import Distribution
from uproc.families import Candidates
from uproc.paper.claims.common import GRID, ONE_CUT, UNIFORM, Outputs, Rng, sizes, three_atoms
from uproc.paper.findings import Findings, select
from uproc.paper.lab import Lab

Setting = Callable[[int], tuple[Distribution, Candidates]]

# The bootstrap is valid only as n grows.
COVERAGES = {"paper": 0.95, "rademacher": 0.95, "bernstein": 0.95, "bootstrap": 0.92}
DATA_FREE = {"paper": "deviation", "rademacher": "deviation", "bernstein": "range"}
DRAWS = 199  # With 200 − 1 draws, the bootstrap's 95% quantile is one of them.
TWO_CUTS = ONE_CUT.on_grid([-0.5, 0.5])
SETTINGS: dict[str, Setting] = {
    "uniform": lambda n: (UNIFORM, GRID),
    "three atoms": lambda n: (three_atoms(n), TWO_CUTS),
}


def bounds(rng: Rng, n: int, setting: Setting) -> Outputs:
    """Each bound, and whether it covers, on one sample."""
    truth, family = setting(n)
    X, diameter, outputs = truth.sample(n, rng=rng), truth.diameter(), Outputs()
    for method in COVERAGES:
        bound = uproc.excess_risk_bound(
            X, family, method=method, diameter=diameter, draws=DRAWS, rng=rng
        )
        outputs[method] = bound.excess
        outputs[f"{method} covers"] = truth.excess_risk(bound.fit, family) <= bound.excess
    return outputs


def excess(rng: Rng, n: int, setting: Setting) -> Outputs:
    """The excess risk of the minimiser."""
    truth, family = setting(n)
    fit = uproc.minimize_scatter(truth.sample(n, rng=rng), family)
    return {"excess": truth.excess_risk(fit, family)}


def can_fail(method: str, setting: Setting, n: int) -> bool:
    """Whether some excess risk exceeds the term of the bound that no sample changes."""
    if method not in DATA_FREE:
        return True
    truth, family = setting(n)
    X = truth.sample(n, rng=0)
    bound = uproc.excess_risk_bound(
        X, family, method=method, diameter=truth.diameter(), draws=DRAWS
    )
    return bool(bound.terms[DATA_FREE[method]] < truth.excess_risk(family, family).max())


def run(lab: Lab) -> Findings:
    """Judge the coverages that could fail, and put the mean bounds beside the true quantile."""
    found = Findings()
    frame = lab.run(bounds, {"n": [128, 512], "setting": SETTINGS}, reps=4000, quick=20).frame
    for setting in SETTINGS:
        for method, least in COVERAGES.items():
            for n, rows in select(frame, setting=setting).groupby("n"):
                if can_fail(method, SETTINGS[setting], int(rows["n"].iloc[0])):
                    text = f"{method} covers at least {least:.0%}: {setting}, n = {n}"
                    found.at_least(text, rows[f"{method} covers"], least)
    grid = {"n": sizes(7, 13 if lab.quick else 15)[::2], "setting": SETTINGS}
    means = lab.run(bounds, grid, reps=20, quick=3, name="growth").summary()
    quantiles = lab.run(excess, grid, reps=2000, quick=100).summary(quantile=0.95)
    for setting in SETTINGS:
        for method in COVERAGES:
            found.add_estimates(setting, method, select(means, setting=setting, output=method))
        found.add_estimates(setting, "true 95% quantile", select(quantiles, setting=setting))
    return found
