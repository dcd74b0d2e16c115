"""The distinct points of a sample. Searches merge repeated points, which always share a cell."""

from functools import cached_property

import numpy as np

from uproc._checks import Bools, Floats, Ints
from uproc.pairs.metrics import Precomputed
from uproc.pairs.sample import Sample


class Distinct:
    """The distinct points of a sample, sorted by coordinates, with their summed masses.

    Under a precomputed matrix, points with equal rows are one, and keep the sample's order.
    """

    def __init__(self, source: Sample, mass: Floats | None = None) -> None:
        self._source, self._given_mass = source, mass

    @cached_property
    def sample(self) -> Sample:
        """Each distinct point, once."""
        if not self._source.line_power:
            return self._source[self._groups[0]]
        # A plain sort is several times as fast as the argsort that only `inverse` needs.
        x = self._source.sorted_line
        if (x[1:] == x[:-1]).any():
            x = x[_run_starts(x[:, None])]
        merged = Sample(x[:, None], self._source.metric)
        merged.sorted_line = x
        return merged

    @cached_property
    def mass(self) -> Floats:
        """The mass of each distinct point; a sample point has mass 1 unless given another."""
        if self._given_mass is None and len(self.sample) == len(self._source):
            return np.ones(len(self.sample))
        return np.bincount(self.inverse, self._given_mass).astype(np.float64)

    @property
    def inverse(self) -> Ints:
        """Which distinct point each sample point is."""
        return self._groups[1]

    @cached_property
    def _groups(self) -> tuple[Ints, Ints]:
        """The first row of each distinct point, and the distinct point of each row."""
        source = self._source
        keys = source.points
        if isinstance(source.metric, Precomputed):
            keys = _first_equal_row(source.metric.matrix)[source.rows, None]
        order, inverse = np.argsort(keys[:, 0]), np.empty(len(source), np.intp)
        if _run_starts(keys[:, 0].take(order)[:, None]).all():
            inverse[order] = np.arange(len(order))
            return order, inverse
        if keys.shape[1] > 1:
            order = np.lexsort(keys.T[::-1])
        starts = _run_starts(keys[order])
        inverse[order] = np.cumsum(starts) - 1
        return np.minimum.reduceat(order, np.flatnonzero(starts)), inverse


def _run_starts(rows: Floats) -> Bools:
    return np.concatenate([[True], (rows[1:] != rows[:-1]).any(axis=1)])


def _first_equal_row(matrix: Floats) -> Floats:
    first = np.arange(float(len(matrix)))
    seen: dict[bytes, int] = {}
    for row in np.flatnonzero(np.count_nonzero(matrix, axis=1) < len(matrix) - 1):
        first[row] = seen.setdefault((matrix[row] + 0.0).tobytes(), int(row))
    return first
