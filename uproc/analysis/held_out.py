"""The risk of a partition, measured on rows to which it was not fitted."""

from dataclasses import dataclass

import numpy as np

from uproc.analysis.scores import Score, score
from uproc.analysis.space import Space
from uproc.bounds.interval import risk_interval
from uproc.families import Family
from uproc.minimize import minimize_scatter


@dataclass(frozen=True)
class HeldOut:
    """The scatter on the held-out rows."""

    score: Score
    #: The rows of a fit that was made for this purpose; None if the selected fit was measured.
    fitted_rows: int | None = None
    #: A finite-sample upper bound on the risk, which needs a diameter.
    certificate: float | None = None


def fit_and_measure(
    shuffled: Space,
    fitted_rows: int,
    family: Family,
    seed: np.random.SeedSequence,
    diameter: float | None = None,
    delta: float = 0.05,
) -> HeldOut:
    """Fit on the first rows, and measure on the others. The certificate fails with chance δ."""
    metric, rng = shuffled.metric, np.random.default_rng(seed)
    fitted, measured = np.split(np.arange(len(shuffled.X)), [fitted_rows])
    fit = minimize_scatter(shuffled.take(fitted), family, metric=metric, rng=rng)
    X, labels, certificate = shuffled.take(measured), shuffled.label(fit, fitted)[measured], None
    if diameter is not None:  # The upper end of a two-sided interval has half of its δ.
        certificate = risk_interval(
            X, labels, method="betting", delta=2 * delta, diameter=diameter, metric=metric, rng=rng
        ).high
    return HeldOut(score(X, labels, metric, rng), fitted_rows, certificate)
