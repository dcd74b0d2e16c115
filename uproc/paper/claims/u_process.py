"""The supremum of the U-process is of order 1/√n."""

import uproc
from uproc.paper.claims.common import CUTS, GRID, SLOW, UNIFORM, Outputs, Rng, sizes
from uproc.paper.findings import Findings
from uproc.paper.lab import Lab


def supremum(rng: Rng, n: int) -> Outputs:
    """The largest deviation over the grid."""
    return {"sup": abs(uproc.u_process(UNIFORM.sample(n, rng=rng), GRID, UNIFORM)).max()}


def path(rng: Rng, n: int) -> Outputs:
    """The deviation at each cut."""
    deviations = uproc.u_process(UNIFORM.sample(n, rng=rng), GRID, UNIFORM)
    return dict(zip(map(str, CUTS), deviations, strict=True))


def run(lab: Lab) -> Findings:
    """Judge the rate, and keep a few sample paths."""
    found = Findings()
    results = lab.run(supremum, {"n": sizes()}, reps=300, quick=100)
    found.rate(results, "sup", "E sup |Wn - W|", SLOW)
    for _, row in lab.run(path, {"n": [128, 2048]}, reps=6, quick=6).frame.iterrows():
        deviations = [row[str(cut)] for cut in CUTS]
        found.add("paths", f"path {row['rep']}", n=row["n"], cut=CUTS, estimate=deviations)
    return found
