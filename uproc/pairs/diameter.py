"""The largest dissimilarity in a sample."""

from weakref import WeakKeyDictionary

import numpy as np

from uproc.pairs import tiles
from uproc.pairs.distinct import Distinct
from uproc.pairs.sample import Sample, slices

# Model selection asks once for each family.
_KNOWN: WeakKeyDictionary[Sample, float] = WeakKeyDictionary()


def largest_dissimilarity(sample: Sample) -> float:
    """The largest D between two sample points."""
    if sample not in _KNOWN:
        _KNOWN[sample] = _search(sample)
    return _KNOWN[sample]


def _search(sample: Sample) -> float:
    if power := sample.line_power:
        return float(np.ptp(sample.points) ** power)
    sample = Distinct(sample).sample
    # For a norm or its square, the triangle inequality through the mean rules most pairs out.
    power = 2 if sample.metric.code == tiles.SQEUCLIDEAN else 1
    radius = np.full(len(sample), np.inf)
    if sample.metric.code is not None:
        centre = sample.points.mean(axis=0, keepdims=True)
        radius = sample.metric.block(centre, sample.points)[0] ** (1 / power)
        order = np.argsort(-radius)
        sample, radius = sample[order], radius[order]
    largest = 0.0
    parts = slices(len(sample), 512)
    for index, rows in enumerate(parts):
        for columns in parts[index:]:
            if (radius[rows.start] + radius[columns.start]) ** power <= largest:
                break
            largest = max(largest, float(sample[rows].block(sample[columns]).max()))
    return largest
