"""The minimiser s of ½|s|² + G(s), where G is the Gaussian process of the jumps.

G has independent increments across hyperplanes: Var(G(s) − G(s′)) = Σ_x w_x |v_x · (s − s′)|, with
unit normals v_x and weights w_x that sum to 1. A few thousand hyperplanes with independent normal
heights stand in for it. The function is rough, so a descent would stop in the first dip. Annealing
does not: each step draws a point of a random line from the Gibbs law on that whole line.
"""

import math

import numpy as np
from numpy.typing import NDArray

from uproc._checks import Floats
from uproc._compile import vector_jit
from uproc._threads import map_threads

#: The variance of the minimiser of t² + B(t), for a two-sided Brownian motion B.
CHERNOFF_VARIANCE = 0.26355964
#: E ½s² with one coordinate.
ONE_COORDINATE = 2 ** (1 / 3) * CHERNOFF_VARIANCE
_LINES, _BINS, _BATCHES = 256, 128, 16
# The first temperature, about twice that at which s freezes in many dimensions.
_HEAT = 0.55


def simulate_offsets(
    normals: Floats, weights: Floats, rng: np.random.Generator
) -> tuple[Floats, float, float]:
    """Draws of s; then E ½|s|², and its error."""
    dimension = normals.shape[1]
    steps = 2 if dimension == 1 else dimension * min(20 * dimension, 100)
    draws = 256 if dimension == 1 else max(8, 2_048 // dimension**3)
    offsets = np.array(
        map_threads(lambda each: _batch(normals, weights, draws, steps, each), rng.spawn(_BATCHES))
    )
    if dimension == 1:
        return offsets.reshape(-1, 1), ONE_COORDINATE, 0.0
    means = (offsets**2).sum(axis=2).mean(axis=1) / 2
    # The error of the search itself, as measured where the answer is known.
    shortfall = (0.015 + 0.005 * dimension) * means.mean()
    error = np.hypot(means.std(ddof=1) / math.sqrt(_BATCHES), shortfall)
    return offsets.reshape(-1, dimension), float(means.mean()), float(error)


def _batch(
    normals: Floats, weights: Floats, draws: int, steps: int, rng: np.random.Generator
) -> Floats:
    """Draws of s that share their hyperplanes and lines, with new heights for each."""
    count = 2_048 if normals.shape[1] <= 3 else 4_096
    planes = normals[rng.choice(len(weights), count, p=weights)]
    lines = rng.standard_normal((_LINES, normals.shape[1]))
    lines /= np.linalg.norm(lines, axis=1, keepdims=True)
    # By Brownian scaling, s reaches about this far in each direction.
    scatter = (normals.T * weights) @ normals
    plane_reach, line_reach = (((v @ scatter) * v).sum(axis=1) ** (1 / 3) for v in (planes, lines))
    # Hyperplanes are densest where s is likely to be, and a sparser one jumps the more.
    levels = 2 * (np.arange(count) + rng.random(count)) / count - 1
    places = -np.sign(levels) * np.log1p(-abs(levels))
    deviations = np.sqrt(2 * plane_reach * np.exp(abs(places)) / count)
    cosines, heat = (lines @ planes.T).astype(np.float32), _HEAT * np.mean(line_reach**2)
    found = []
    for _ in range(draws):
        heights = deviations * rng.standard_normal(count)
        order = rng.integers(_LINES, size=steps)
        noise = rng.gumbel(size=(steps, _BINS)) * heat * np.linspace(1, 0, steps)[:, None] ** 2
        noise[0] *= steps > 2  # With one coordinate, the first line is the whole space.
        found.append(
            _anneal(
                (places * plane_reach).astype(np.float32),
                heights,
                cosines,
                lines,
                line_reach,
                order,
                noise,
            )
        )
    return np.array(found)


@vector_jit
def _anneal(
    gaps: NDArray[np.float32],
    heights: Floats,
    cosines: NDArray[np.float32],
    lines: Floats,
    reach: Floats,
    order: NDArray[np.int64],
    noise: Floats,
) -> Floats:
    """From s = 0, move along each line to the grid point of least value less Gumbel noise.

    G rises by its height where s crosses a hyperplane along its normal. `gaps` holds the distance
    from s to each, and is updated.
    """
    s, middle = np.zeros(lines.shape[1]), _BINS // 2
    rises, bins = np.empty(_BINS + 1), np.empty(len(gaps), np.int32)
    signed, first = np.empty(len(gaps)), np.float32(middle + 1)
    for step in range(len(order)):
        line, slopes = lines[order[step]], cosines[order[step]]
        # Towards the end, every other grid is finer, and searches near s.
        fine = step % 2 == 1 and step >= 0.8 * (len(order) - 1)
        spacing = reach[order[step]] * (1.0 if fine else 7.0) / _BINS
        per_bin = np.float32(1 / spacing)
        for plane in range(len(gaps)):
            place = gaps[plane] / slopes[plane] * per_bin + first
            bins[plane] = np.int32(min(max(place, np.float32(0)), np.float32(_BINS)))
            signed[plane] = heights[plane] if slopes[plane] > 0 else -heights[plane]
        rises[:] = 0.0
        for plane in range(len(gaps)):
            rises[np.uint32(bins[plane])] += signed[plane]
        along, level, least, best = (s * line).sum(), 0.0, np.inf, 0.0
        for index in range(_BINS):
            level += rises[index]
            move = (index - middle) * spacing
            value = level + move * (along + move / 2) - noise[step, index]
            if value < least:
                least, best = value, move
        s += best * line
        for plane in range(len(gaps)):
            gaps[plane] -= np.float32(best) * slopes[plane]
    return s
