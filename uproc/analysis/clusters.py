"""The stable number of cells, and the clustering with that many."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from uproc._checks import Ints
from uproc.analysis.space import Space
from uproc.families import Centroids, Family
from uproc.families.centroids.groups import NotNegativeTypeError
from uproc.minimize import minimize_risk
from uproc.stability import Stability, stable_cells

THRESHOLD, SPLITS = 0.8, 5
#: The most rows that are split for the prediction strength, and that are then clustered.
STABILITY_ROWS, CLUSTERED_ROWS = 2_000, 5_000


@dataclass(frozen=True)
class Clusters:
    """The choice of K, the family that made it, and the cell of every row."""

    stability: Stability
    family: Family
    labels: Ints


def stable_clusters(
    space: Space, order: Ints, cells: Sequence[int], seed: np.random.SeedSequence
) -> Clusters:
    """Use `Centroids` on the first rows of a random order.

    A dissimilarity that is not of negative type has no barycentres. `Space.flexible` then serves,
    and the report says so.
    """

    def clustered(model: Callable[[int], Family]) -> Clusters:
        rng, rows = np.random.default_rng(seed), order[:CLUSTERED_ROWS]
        stability = stable_cells(
            space.take(order[:STABILITY_ROWS]),
            model,
            cells=cells,
            threshold=THRESHOLD,
            splits=SPLITS,
            metric=space.metric,
            rng=rng,
        )
        family = model(stability.cells)
        if stability.cells == 1:
            return Clusters(stability, family, np.zeros(len(order), np.intp))
        fit = minimize_risk(space.take(rows), family, metric=space.metric, rng=rng)
        return Clusters(stability, family, space.label(fit, rows))

    try:
        return clustered(Centroids)
    except NotNegativeTypeError:
        return clustered(space.flexible)
