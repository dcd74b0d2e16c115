"""Without a symmetry, Voronoi cells follow a law of two terms, which nobody derived by hand."""

from functools import partial

from uproc.distributions import Gaussian, Mixture
from uproc.families import Voronoi
from uproc.paper.claims.common import predict_and_simulate
from uproc.paper.findings import Findings, first_term, select
from uproc.paper.lab import Lab

WIDE_AND_TIGHT = Mixture([Gaussian([0, 0], 4), Gaussian([3, 0], 0.1)], [0.6, 0.4])
REPS = {256: 300, 512: 200, 1024: 150, 2048: 3000}
JUDGED = 2048


def run(lab: Lab) -> Findings:
    """Judge the law, refute its 1/n term alone, and compare the quantiles."""
    found = Findings()
    law, plain = predict_and_simulate(lab, WIDE_AND_TIGHT, Voronoi(2), REPS)
    results = plain.controlled("excess", by="control")
    values = select(results.frame, n=JUDGED)["excess"]
    found.matches(f"E excess over its predicted law is 1 at n = {JUDGED}", values, law(JUDGED))
    text = f"E excess over the 1/n term alone is 1 at n = {JUDGED}"
    found.matches(text, values, first_term(law) / JUDGED, control=True)
    found.add_law("law", "E excess", select(results.summary(), output="excess"), law)
    found.add_quantiles(select(plain.frame, n=JUDGED)["excess"], partial(law.quantile, JUDGED))
    return found
