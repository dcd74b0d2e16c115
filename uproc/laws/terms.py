"""The terms of a law and the distribution of the excess, from the quadratic expansion."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from uproc._checks import Floats
from uproc.laws.expansion import Crossings, Expansion
from uproc.laws.jumps import ONE_COORDINATE, simulate_offsets
from uproc.laws.law import Limit, Term
from uproc.laws.quadrature import NoLaw, jackknife_error, without_each

# A jump counts if it is this many standard errors above zero.
_SIGNIFICANT = 3.5
_SMOOTH_CAUSE = "from the noise in the gradient of the empirical risk"


class Terms(NamedTuple):
    """What the expansion says of the excess risk."""

    rows: list[Term]
    limit: Limit
    #: The largest constant of n^(−2/3) that the test could have missed; None if there is a jump.
    hidden: float | None
    #: For an excess, the coordinates of a few rules near the optimum that have it, in rows.
    basin: Callable[[float], Floats]

    def mean(self, n: float) -> float:
        """The mean excess risk."""
        return float(sum(row.constant * n**row.exponent for row in self.rows))


def jump_intensity(found: Expansion, crossings: Crossings | None) -> tuple[float, float]:
    """Σ variance · |normal| where H is the identity, and its error. It is 0 without jumps."""
    if crossings is None:
        return 0.0, 0.0
    inverses = np.linalg.inv(without_each(found.moments.hessian))
    squares = ((crossings.normals @ inverses) * crossings.normals).sum(axis=2)
    left_out = (crossings.variances * np.sqrt(abs(squares))).sum(axis=1)
    # On the line the jumps are zero but for rounding.
    if abs(left_out).max() < 1e-12 * abs(found.constant().value) ** 1.5:
        return 0.0, 0.0
    return float(left_out.mean()), jackknife_error(left_out)


def has_jump(found: Expansion, crossings: Crossings | None) -> bool:
    """The test for a jump."""
    intensity, error = jump_intensity(found, crossings)
    return intensity > _SIGNIFICANT * error


def quadratic_terms(
    found: Expansion, crossings: Crossings | None, smooth: bool, rng: np.random.Generator
) -> Terms:
    """The term in 1/n, unless `smooth` is false, and that of the jumps if there are any."""
    axes, variances = found.axes()
    directions = np.vstack([np.eye(len(axes))[-3:], rng.standard_normal((3, len(axes)))])

    def basin(excess: float) -> Floats:
        lengths = np.linalg.norm(directions, axis=1, keepdims=True)
        return np.asarray(np.sqrt(2 * excess) * directions / lengths @ axes.T)

    rows, spreads, measured = [], np.zeros(len(axes)), found.constant()
    constant, stderr = measured.value, measured.error
    if smooth and found.has_variance():
        rows.append(Term("smooth", -1.0, constant, stderr, _SMOOTH_CAUSE))
        spreads = np.sqrt(variances * 2 * constant / variances.sum())
    elif smooth:
        raise NoLaw(
            "the gradient of the empirical risk has no variance that the quadrature can tell from "
            "zero. If the kernel is degenerate, the excess falls faster than any law of this theory"
        )
    intensity, error = jump_intensity(found, crossings)
    if crossings is None or not has_jump(found, crossings):
        # The constant is that of independent coordinates, which other geometries come close to.
        most = (max(intensity, 0) + _SIGNIFICANT * error) ** (2 / 3)
        hidden = ONE_COORDINATE * len(axes) ** (1 / 3) * most
        return Terms(rows, Limit(spreads, np.zeros((1, len(axes)))), hidden, basin)
    normals = crossings.normals @ axes
    lengths = np.linalg.norm(normals, axis=1)
    weights = np.maximum(crossings.variances.mean(axis=0), 0) * lengths
    units = normals / np.where(lengths > 0, lengths, 1.0)[:, None]
    offsets, mean, mean_error = simulate_offsets(units, weights / weights.sum(), rng)
    constant, exponent = intensity ** (2 / 3) * mean, -2 * crossings.order / 3
    stderr = constant * float(np.hypot(2 / 3 * error / intensity, mean_error / mean))
    rows.append(Term("jump", exponent, constant, stderr, crossings.cause))
    return Terms(rows, Limit(spreads, _with_mean(offsets, constant), exponent), None, basin)


def _with_mean(offsets: Floats, constant: float) -> Floats:
    """The draws, scaled so that ½|s|² has this mean, in single precision for a small pickle."""
    scaled = offsets * np.sqrt(2 * constant / (offsets**2).sum(axis=1).mean())
    return np.asarray(scaled, np.float32)
