"""The rows of a file together with their dissimilarity."""

import math
import re
from copy import copy
from dataclasses import replace

import numpy as np

from uproc import families
from uproc._checks import Floats, Ints
from uproc._results import MetricLike
from uproc.core.fit import Fit
from uproc.families import Family
from uproc.pairs.matrix import as_matrix
from uproc.pairs.metrics import as_metric, is_precomputed
from uproc.readers.dataset import Dataset


class Space:
    """The rows with their dissimilarity, which is the same in every step."""

    def __init__(self, data: Dataset, metric: str, standardize: bool) -> None:
        self.precomputed, self.standardized = is_precomputed(metric), standardize
        self.X = _standardized(data.values) if standardize else data.values
        self.metric: MetricLike = "precomputed"
        self.name = "precomputed"
        #: Whether the scales of the dissimilarity were estimated from these rows.
        self.fitted = standardize
        if not self.precomputed:
            self.metric = resolved = as_metric(metric, self.X)
            self.name, self.fitted = str(resolved.spec), standardize or resolved.fitted
            # Check here, since a later error would number the row within a shuffled sample.
            probes = self.X[:: math.ceil(len(self.X) / 8)]
            failed = ~np.isfinite(resolved.block(probes, self.X))
            if len(undefined := np.flatnonzero(failed[failed.sum(axis=1).argmin()])):
                raise ValueError(
                    f"the metric {metric!r} is not defined for {data.place(undefined[0])}: "
                    "delete that row, or choose another --metric"
                )

    def take(self, rows: Ints) -> Floats:
        """Some of the rows, as `X` for the library."""
        return self.X[np.ix_(rows, rows)] if self.precomputed else self.X[rows]

    def label(self, fit: Fit, fitted_rows: Ints) -> Ints:
        """The cell of every row, under a fit to `fitted_rows`."""
        return np.asarray(fit.partition(self.X[:, fitted_rows] if self.precomputed else self.X))

    def families(self, cells: int) -> list[Family]:
        """The families that the selection offers with this many cells."""
        trees = not self.precomputed and self.X.shape[1] > 1
        return [families.Trees(cells), self.flexible(cells)] if trees else [self.flexible(cells)]

    def flexible(self, cells: int) -> Family:
        """The family whose cells may lie in any direction."""
        on_the_line = not self.precomputed and self.X.shape[1] == 1
        return families.Intervals(cells) if on_the_line else families.Voronoi(cells)

    def subset(self, rows: Ints) -> "Space":
        """Some of the rows, with the dissimilarity that was fitted to all of them."""
        part = copy(self)
        part.X = self.take(rows)
        return part


def checked_matrix(data: Dataset) -> Dataset:
    """The library's checks of a matrix of dissimilarities, with entries named as in the file."""

    def entry(row: int | str, column: int | str) -> str:
        return f"{data.place(int(row))}, column {data.columns[int(column)]!r}"

    if (gaps := np.isnan(data.values)).any():
        raise ValueError(
            f"{entry(*divmod(int(gaps.argmax()), len(gaps)))} is missing on both sides of the "
            "diagonal: fill it, or delete the row and the column of one of the points"
        )
    try:
        return replace(data, values=as_matrix(data.values))
    except ValueError as error:
        message = re.sub(r"X\[(\d+), (\d+)\]", lambda at: entry(*at.groups()), str(error))
        message = message.replace("X holds", "the file holds").replace("X needs", "a matrix needs")
        message = message.replace("must be zero;", "must be zero, in a triangle too;")
        message = message.replace("be negative", "be negative; give --na if it means missing")
        raise ValueError(
            re.sub("; pass .*", "; make the two triangles equal, or leave one empty", message)
        ) from None


def _standardized(points: Floats) -> Floats:
    """Mean 0 and variance 1, with divisor n. A constant column becomes 0."""
    centred: Floats = points - points.mean(axis=0)
    # By the range first: no square then overflows, and a constant column loses its rounding error.
    ranges = np.ptp(points, axis=0)
    centred /= np.where(ranges > 0, ranges, np.inf)
    centred /= np.where(ranges > 0, centred.std(axis=0), 1)
    return centred
