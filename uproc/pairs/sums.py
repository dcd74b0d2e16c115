"""Sums of mass · D over the pairs that share a cell, by the fastest route for the metric.

Labels have shape (M, n) and count from 0. No route holds an n × n array, and each splits its work
into pieces that do not depend on the number of threads.
"""

import numpy as np
from numpy.typing import NDArray

from uproc._checks import Floats, Ints
from uproc._compile import vector_jit
from uproc._threads import map_threads
from uproc.pairs import line, tiles
from uproc.pairs.sample import Sample, slices

LabelRows = NDArray[np.integer]
_WORTH_THREADS = 2 * 10**6


def totals(sample: Sample, labels: LabelRows, mass: Floats | None = None) -> Floats:
    """For each labelling, Σ_{i<j} mass_i · mass_j · D_ij over the pairs that share a cell."""
    sums = _sums(sample, labels, mass, whole=False)
    return np.asarray((sums if mass is None else sums * mass).sum(axis=1))


def row_sums(sample: Sample, labels: LabelRows, mass: Floats | None = None) -> Floats:
    """For each labelling and point i, Σ_{j≠i} mass_j · D_ij over the points of its cell."""
    return _sums(sample, labels, mass, whole=True)


def cut_totals(sample: Sample, cuts: Floats, mass: Floats | None = None) -> Floats:
    """`totals` where there is a `line_power`, for rows of rising cuts, from one sort."""
    x, power = sample.sorted_line, sample.line_power or 0
    mass = np.ones(len(x)) if mass is None else mass[np.argsort(sample.points[:, 0])]
    every_cut = cuts[0] if len(cuts) == 1 else np.unique(cuts)
    ends = np.concatenate([[0], x.searchsorted(every_cut, "right"), [len(x)]])
    tree = line.run_tree(power, x, mass, ends)
    return line.cut_costs(power, tree, every_cut.searchsorted(cuts, "right"))


def cross_sums(
    new: Sample, new_labels: LabelRows, sample: Sample, labels: LabelRows, mass: Floats
) -> Floats:
    """For each new point, Σ mass_j · D over the sample points with its label; one labelling."""
    rows, columns = np.argsort(new_labels, kind="stable"), np.argsort(labels, kind="stable")
    low = labels[columns].searchsorted(new_labels[rows], side="left")
    high = labels[columns].searchsorted(new_labels[rows], side="right")
    out = np.empty(len(new))
    out[rows] = _range_sums(new[rows], sample[columns], mass[columns], low, high)
    return out


def _sums(sample: Sample, labels: LabelRows, mass: Floats | None, *, whole: bool) -> Floats:
    """Each point's sum over the rest of its cell; unless `whole`, a pair counts at one end only."""
    mass = np.ones(len(sample)) if mass is None else np.require(mass, float, ["C", "W"])
    if power := sample.axis_power:
        return _axis_by_axis(power, sample.points, labels, mass, whole)
    if len(labels) <= (1 if sample.metric.code is None else 4):
        return np.array([_cell_by_cell(sample, row, mass, whole) for row in labels])
    return _tile_by_tile(sample, labels, mass, whole)


def _axis_by_axis(
    power: int, points: Floats, labels: LabelRows, mass: Floats, whole: bool
) -> Floats:
    out = np.zeros(labels.shape)
    for column in points.T:
        x = column.copy()
        rising = np.argsort(x)
        for order in [rising, rising[::-1].copy()] if whole else [rising]:
            line.add_sums_behind(power, x, mass, labels, order, out)
    return out


def _cell_by_cell(sample: Sample, labels: LabelRows, mass: Floats, whole: bool) -> Floats:
    order = np.argsort(labels, kind="stable")
    sizes = np.bincount(labels)
    high = np.repeat(np.cumsum(sizes), sizes)
    low = high - np.repeat(sizes, sizes) if whole else np.arange(1, len(sample) + 1)
    by_cell = sample[order]
    out = np.empty(len(sample))
    out[order] = _range_sums(by_cell, by_cell, mass[order], low, high)
    return out


def _range_sums(rows: Sample, columns: Sample, mass: Floats, low: Ints, high: Ints) -> Floats:
    """For each row i, Σ mass_j · D_ij over low[i] ≤ j < high[i], but never a point with itself."""
    code = rows.metric.code

    def strip(part: slice) -> Floats:
        if code is not None:
            A, B = rows.points[part], columns.points
            return tiles.range_sums(code, A, B, mass, low[part], high[part])
        out = np.zeros(part.stop - part.start)
        for left in range(low[part.start], high[part.stop - 1], 512):
            j = np.arange(left, min(left + 512, high[part.stop - 1]))
            keep = (low[part, None] <= j) & (j < high[part, None])
            if rows is columns:
                keep &= np.arange(part.start, part.stop)[:, None] != j
            out += (rows[part].block(columns[j], keep) * mass[j]).sum(axis=1)
        return out

    parallel = rows.metric.threaded and (high - low).sum() > _WORTH_THREADS
    strips = map_threads(strip, slices(len(rows), 128 if code is None else 1024), parallel=parallel)
    return np.concatenate([np.empty(0), *strips])


def _tile_by_tile(sample: Sample, labels: LabelRows, mass: Floats, whole: bool) -> Floats:
    """Compute each dissimilarity once, and offer it to every labelling."""
    n, count = len(sample), len(labels)
    lanes = np.zeros((n + 7, -(-count // 8) * 8), np.int8 if labels.max() < 128 else np.int32)
    lanes[:n, :count] = labels.T
    out = np.empty((count, n))

    def strip(part: slice) -> None:
        sums = tiles.aligned_zeros(lanes[part].size).reshape(lanes[part].shape)
        i = np.arange(part.start, part.stop)[:, None]
        for left in range(0 if whole else part.start, n, 256):
            j = np.arange(left, min(left + 256, n))
            keep = None
            if left < part.stop and part.start <= j[-1]:
                keep = i != j if whole else i < j
            tile = sample[part].block(sample[j], keep)
            _add_where_equal(tile, mass[j], lanes[part], lanes[left:], sums)
        out[:, part] = sums.T[:count]

    parallel = sample.metric.threaded and n * n * count > 16 * _WORTH_THREADS
    map_threads(strip, slices(n, 128), parallel=parallel)
    return out


@vector_jit
def _add_where_equal(
    tile: Floats, mass: Floats, row_labels: LabelRows, column_labels: LabelRows, sums: Floats
) -> None:
    width = tile.shape[1]
    values = np.zeros(width + 7)
    for i in range(len(tile)):
        own, out = row_labels[i], sums[i]
        for j in range(width):
            values[j] = tile[i, j] * mass[j]
        for group in range((width + 7) // 8):
            v, others = values[8 * group :], column_labels[8 * group :]
            v0, v1, v2, v3, v4, v5, v6, v7 = v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]
            for m in range(len(own)):
                label, total = own[m], out[m]
                total = total + v0 if others[0, m] == label else total
                total = total + v1 if others[1, m] == label else total
                total = total + v2 if others[2, m] == label else total
                total = total + v3 if others[3, m] == label else total
                total = total + v4 if others[4, m] == label else total
                total = total + v5 if others[5, m] == label else total
                total = total + v6 if others[6, m] == label else total
                out[m] = total + v7 if others[7, m] == label else total
