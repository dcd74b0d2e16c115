"""For each number of cells: its risk on held-out rows, and a bound on that risk."""

from dataclasses import dataclass

import numpy as np

from uproc._checks import Floats, Ints
from uproc.analysis.scores import Score, score
from uproc.analysis.space import Space
from uproc.bounds.interval import risk_interval
from uproc.minimize import minimize_scatter

#: The most rows that are fitted, and that are measured.
FITTED_ROWS, MEASURED_ROWS = 5_000, 20_000
LEAST_ROWS = 6


@dataclass(frozen=True)
class CellCount:
    """What one number of cells gives, in the family `Space.flexible`."""

    cells: int
    score: Score
    certificate: float | None


@dataclass(frozen=True)
class Halves:
    """The rows of the measurements, which every number of cells shares."""

    space: Space
    fitted: int
    shuffled: Floats  # The fitted rows, then the measured ones.

    @classmethod
    def of(cls, space: Space, order: Ints) -> "Halves":
        """Take them from the start of a random order."""
        fitted = min(len(order) // 2, FITTED_ROWS)
        return cls(space.without_rows(), fitted, space.take(order[: fitted + MEASURED_ROWS]))

    def part(self, start: int, stop: int | None) -> Floats:
        """Some consecutive rows, as `X` for the library."""
        rows = slice(start, stop)
        return self.shuffled[rows, rows] if self.space.precomputed else self.shuffled[rows]


def measure(
    halves: Halves, cells: int, diameter: float | None, level: float, seed: np.random.SeedSequence
) -> CellCount:
    """Fit on one half and measure on the other. A certificate may fail with probability `level`."""
    space, fitted, rng = halves.space, halves.fitted, np.random.default_rng(seed)
    fit = minimize_scatter(
        halves.part(0, fitted), space.flexible(cells), metric=space.metric, rng=rng
    )
    others = halves.shuffled[fitted:]
    labels = fit.partition(others[:, :fitted] if space.precomputed else others)
    X, certificate = halves.part(fitted, None), None
    if diameter is not None:  # The upper end of a two-sided interval has half of its δ.
        certificate = risk_interval(
            X,
            labels,
            method="betting",
            delta=2 * level,
            diameter=diameter,
            metric=space.metric,
            rng=rng,
        ).high
    return CellCount(cells, score(X, labels, space.metric, rng), certificate)
