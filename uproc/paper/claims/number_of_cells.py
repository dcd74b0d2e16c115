"""On three separated groups, both penalties pick three cells; the paper's needs more points."""

import uproc
from uproc.distributions import Mixture, Uniform
from uproc.families import Intervals
from uproc.paper.claims.common import Outputs, Rng
from uproc.paper.findings import PICKS, Findings, select
from uproc.paper.lab import Lab

GROUPS = Mixture([Uniform(0, 0.1), Uniform(0.45, 0.55), Uniform(0.9, 1)])
FAMILIES = [Intervals(cells) for cells in range(1, 11)]
CURVES = ["scatter", "penalty", "criterion"]
SIZES = {"rademacher": [100, 300, 1000, 3000], "paper": [100, 300, 1000, 3000, 10_000]}
WINNERS = {"rademacher": {300: 3, 1000: 3, 3000: 3}, "paper": {100: 1, 10_000: 3}}


def choice(rng: Rng, n: int, method: str) -> Outputs:
    """The winner, its true risk, and the whole table."""
    X = GROUPS.sample(n, rng=rng)
    chosen = uproc.select_model(X, FAMILIES, penalty=method, diameter=1, draws=20, rng=rng)
    table = chosen.table.set_index("cells")
    return {
        "cells": chosen.family.n_cells,
        "risk": GROUPS.risk(chosen.fit),
    } | {f"{curve} {cells}": value for curve in CURVES for cells, value in table[curve].items()}


def run(lab: Lab) -> Findings:
    """Judge the choices. The criterion lies too far above the risk to fail, so is only drawn."""
    found = Findings("observed")
    grids = [{"n": sizes, "method": [method]} for method, sizes in SIZES.items()]
    results = lab.run(choice, grids, reps=60, quick=2)
    summary = results.assign(three=results.frame["cells"] == 3).summary()
    for method, winners in WINNERS.items():
        for n, cells in winners.items():
            rows = select(results.frame, method=method, n=n)
            found.at_least(f"{method} picks {cells} at n = {n}", rows["cells"] == cells, PICKS)
        found.add_estimates("three picked", method, select(summary, method=method, output="three"))
    means = select(summary, method="rademacher", n=1000).set_index("output")
    counts = [family.n_cells for family in FAMILIES]
    for curve in CURVES:
        rows = means.loc[[f"{curve} {cells}" for cells in counts]]
        found.add_estimates("selection", curve, rows, cells=counts)
    found.add_estimates("winner", "risk", means.loc[["risk"]], cells=WINNERS["rademacher"][1000])
    return found
