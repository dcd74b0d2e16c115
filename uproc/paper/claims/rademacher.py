"""Both complexities are of order 1/√n, and twice R bounds the deviation."""

import uproc
from uproc.paper.claims.common import GRID, ONE_CUT, SLOW, UNIFORM, Outputs, Rng, sizes
from uproc.paper.findings import Findings, select
from uproc.paper.lab import Lab


def complexities(rng: Rng, n: int) -> Outputs:
    """A, R and the one-sided deviation, on one sample."""
    X = UNIFORM.sample(n, rng=rng)
    A, R = (
        uproc.rademacher_complexity(X, ONE_CUT, over=over, draws=16, rng=rng).value
        for over in ["cells", "partitions"]
    )
    return {"A": A, "R": R, "deviation": -uproc.u_process(X, GRID, UNIFORM).min()}


def run(lab: Lab) -> Findings:
    """Judge the two rates, and the symmetrisation inequality at every size."""
    found = Findings()
    results = lab.run(complexities, {"n": sizes()}, reps=150, quick=50)
    found.rate(results, "A", "E A", SLOW)
    found.rate(results, "R", "E R", SLOW)
    for n, rows in results.frame.groupby("n"):
        margin = 2 * rows["R"] - rows["deviation"]
        found.at_least(f"2 E R - E sup (W - Wn) is at least 0 at n = {n}", margin, 0)
    summary = results.assign(bound=2 * results.frame["R"]).summary()
    found.add_estimates("inequality", "2 E R", select(summary, output="bound"))
    found.add_estimates("inequality", "E sup (W - Wn)", select(summary, output="deviation"))
    return found
