"""The best linear score of two features, by an angular sweep with branch and bound.

As the level lines of the score make half a turn, each pair changes its order once: when they are
parallel to its difference. The agreement is constant on the sectors between these angles. On an
angle itself it is the mean of its two sides, so only sectors need be tried, and the other half of
the turn gives the opposite scores.

Sorting all N angles is not needed. One pass adds the votes up in buckets of angle, which bounds the
agreement inside each bucket. A second pass sorts the pairs of the few buckets that may hold the
best sector. Angles are measured as 1 − du/(|du| + |dv|), which rises from 0 to 2 over half a turn
and needs no arc tangent.
"""

import math

import numpy as np

from uproc._checks import Bools, Floats
from uproc._compile import jit
from uproc.families.shared.rounding import RESOLUTION, ROUNDING, TIE, balancing_powers
from uproc.ranking.comparisons import Comparisons

_MOST_BUCKETS = 2**15


def best_weights(features: Floats, comparisons: Comparisons) -> tuple[Floats, float]:
    """Unit weights for the two columns of `features`, and their agreement, which is the greatest.

    Angles that differ only by the rounding of the coordinates count as equal. The weights lie in
    the middle of the best sector, and of the widest if several are best.
    """
    powers = balancing_powers(features)
    u, v = np.ldexp(features.T, powers[:, None], order="C")
    noise = ROUNDING * (1 + _ordinary_size(u) + _ordinary_size(v))
    buckets = min(comparisons.count // 8 + 1, _MOST_BUCKETS)
    votes = np.zeros((buckets, 2))
    for batch in comparisons.batches(u, v):
        _add_votes(*batch, votes)
    if not votes.any():
        return np.array([1.0, 0.0]), 0.0
    # Passing a pair turns its vote round. `opening` is the agreement where each bucket begins.
    net = votes[:, 0] - votes[:, 1]
    opening = net.sum() - 2 * (net.cumsum() - net)
    bound = np.maximum(opening + 2 * votes[:, 1], 2 * votes[:, 0] - opening)
    goal, slack = np.abs(opening).max(), 1e-9 * comparisons.scale
    while True:
        live = bound >= goal - 2 * slack
        parts = [_by_angle(_in_buckets(*batch, live, noise)) for batch in comparisons.batches(u, v)]
        crossings = parts[0] if len(parts) == 1 else _by_angle(np.concatenate(parts, axis=1))
        angle, agreement = _best_sector(crossings, opening, TIE * comparisons.scale)
        if abs(agreement) >= goal - slack:
            break
        goal = abs(agreement)  # A bucket began between angles that count as equal.
    if angle > 2:
        angle, agreement = angle - 2, -agreement
    normal = np.ldexp([abs(1 - angle) - 1, 1 - angle], powers - powers.max())
    return normal / math.copysign(math.hypot(*normal), agreement) + 0.0, abs(agreement)


def _ordinary_size(x: Floats) -> float:
    """The upper quartile of |x|, which sets the rounding of its differences, if it has any."""
    rising = np.sort(np.abs(x))
    return float(rising[len(x) * 3 // 4]) if rising[0] < rising[-1] else 0.0


def _by_angle(crossings: Floats) -> Floats:
    """Columns of angle, vote and error, sorted by angle. Equal angles, as on a lattice, merge."""
    return _merge_equal(crossings.take(crossings[0].argsort(), axis=1))


@jit
def _merge_equal(crossings: Floats) -> Floats:
    count = 0
    for k in range(crossings.shape[1]):
        if count and crossings[0, k] == crossings[0, count - 1]:
            crossings[1, count - 1] += crossings[1, k]
            crossings[2, count - 1] = max(crossings[2, count - 1], crossings[2, k])
        else:
            for row in range(3):
                crossings[row, count] = crossings[row, k]
            count += 1
    return crossings[:, :count].copy()


@jit
def _angles(du: Floats, dv: Floats) -> Floats:
    """The angle of each difference, turned upwards; 1 where there is none."""
    angles = np.empty(len(du))
    for k in range(len(du)):
        length = abs(du[k]) + abs(dv[k])
        angles[k] = 1 - (-du[k] if dv[k] < 0 else du[k]) / (length if length else 1.0)
    return angles


@jit
def _bucket(angle: float, buckets: int) -> np.uintp:
    return np.uintp(min(int(angle * (buckets / 2)), buckets - 1))


@jit
def _add_votes(du: Floats, dv: Floats, votes: Floats, sums: Floats) -> None:
    """To each bucket, add the votes of its upward differences: the positive, then the negative."""
    angles = _angles(du, dv)
    for k in range(len(du)):
        if du[k] or dv[k]:
            against = np.uintp((votes[k] < 0) != (dv[k] < 0))
            sums[_bucket(angles[k], len(sums)), against] += abs(votes[k])


@jit
def _in_buckets(du: Floats, dv: Floats, votes: Floats, live: Bools, noise: float) -> Floats:
    """Angle, vote, and rounding error of the angle, for the pairs in the `live` buckets."""
    angles, count = _angles(du, dv), 0
    kept = np.empty((3, len(du)))
    for k in range(len(du)):
        if live[_bucket(angles[k], len(live))] and votes[k] and (du[k] or dv[k]):
            kept[0, count], kept[1, count] = angles[k], -votes[k] if dv[k] < 0 else votes[k]
            kept[2, count] = min(noise / (abs(du[k]) + abs(dv[k])) + ROUNDING, RESOLUTION)
            count += 1
    return kept[:, :count].copy()


@jit
def _best_sector(crossings: Floats, opening: Floats, tie: float) -> tuple[float, float]:
    """The middle and the agreement of the best sector, or of its opposite, after a crossing."""
    angles, votes, errors = crossings[0], crossings[1], crossings[2]
    middle = best = widest = agreement = 0.0
    for k in range(len(angles)):
        bucket = _bucket(angles[k], len(opening))
        if k == 0 or bucket != _bucket(angles[k - 1], len(opening)):
            agreement = opening[bucket]
        agreement -= 2 * votes[k]
        following = (k + 1) % len(angles)
        width = angles[following] - angles[k] + (0 if following else 2)
        gain = abs(agreement) - abs(best)
        if width > errors[k] + errors[following] and (
            gain > tie or (gain >= -tie and width > widest)
        ):
            middle, best, widest = angles[k] + width / 2, agreement, width
    return middle, best
