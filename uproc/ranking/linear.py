"""The family of linear scores."""

from dataclasses import dataclass

import numpy as np

from uproc._checks import Floats
from uproc._migrations import public
from uproc.core.family import Family
from uproc.core.objective import Objective
from uproc.families.shared.rounding import TIE
from uproc.geometry import KernelChart
from uproc.pairs.sample import Sample
from uproc.partitions.geometric import heights
from uproc.ranking.comparisons import AllComparisons, Comparisons, ListedComparisons
from uproc.ranking.local_search import good_weights
from uproc.ranking.score import Score, check_response, features_and_responses
from uproc.ranking.sweep import best_weights

MAX_SWEPT_ROWS = 50_000


@public("uproc.ranking")
@dataclass(frozen=True)
class LinearScores(Family):
    """All scores that are linear in the features, under the ranking loss. A rule is a `Score`.

    The search is exact for one feature and, by an angular sweep, for two: over all pairs of up to
    50,000 rows, or over any chosen pairs. Pairs that are parallel up to the rounding of their
    coordinates count as parallel, and the result is not called exact where floats have too few
    digits to compute the best score. With more features, and for the optimum of a distribution on
    more rows, the search is local. The weights have length 1.

    See Also
    --------
    Score : The ranking loss of one score.

    Examples
    --------
    Neither feature puts these rows in order alone, but their sum does:

    >>> import uproc
    >>> from uproc.ranking import LinearScores
    >>> X = [[0, 0, 1.0], [2, -1, 2.0], [0, 3, 3.0], [5, 0, 4.0]]
    >>> fit = uproc.minimize_risk(X, LinearScores())
    >>> fit.value, fit.exact, fit.rule.weights.round(2)
    (0.0, True, array([0.76, 0.66]))
    """

    _fast_sums = True
    degree = 2
    range = 0.0, 1.0

    def _check_sample(self, sample: Sample) -> None:
        check_response(sample)

    def chart(self, rule: Score) -> KernelChart:
        """Tilts of the weights, whose length does not matter. See `Family.chart`."""
        weights = np.asarray(rule.weights)
        tilts = np.linalg.svd(weights[None]).Vh[1:]
        return KernelChart(lambda t: Score(weights + t @ tilts), len(tilts))

    def search(self, objective: Objective, rng: np.random.Generator) -> tuple[Score, bool]:
        """Find the best weights. See `Family.search`."""
        features, responses = features_and_responses(objective.sample)
        (n, dimension), comparisons = features.shape, _comparisons(objective, responses)
        if dimension == 1:
            return Score([1 if comparisons.agreement(features[:, 0]) >= 0 else -1]), True
        if dimension > 2 or (objective.masses is not None and n > MAX_SWEPT_ROWS):
            return Score(good_weights(features, comparisons, rng)), False
        if objective.listed is None and n > MAX_SWEPT_ROWS:
            raise ValueError(
                f"the exact search of two features visits every pair of {n:,} rows, above the "
                f"limit of {MAX_SWEPT_ROWS:,}: pass pairs=10**7 to minimize_risk, or fewer rows"
            )
        weights, best = best_weights(features, comparisons)
        reached = comparisons.agreement(heights(features, weights))
        return Score(weights), reached >= best - 100 * TIE * comparisons.scale


def _comparisons(objective: Objective, responses: Floats) -> Comparisons:
    if objective.listed is not None:
        (first, second), weights = objective.listed
        return ListedComparisons(responses, first, second, weights)
    masses = np.ones(len(responses)) if objective.masses is None else objective.masses.copy()
    return AllComparisons(responses, masses)
