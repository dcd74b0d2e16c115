"""The nodes of a quadrature: weighted points on which the mean of any function is unbiased."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Ints, as_count, as_points, first_caller_outside
from uproc.pairs.sample import MAX_COORDINATE
from uproc.truth.solver import Described


def draw(distribution: Described, n: int, rng: np.random.Generator) -> Floats:
    """A sample of shape (n, d), checked because `sample` may be a user's own."""
    return _checked(
        distribution.sample(n, rng=rng), n, f"{type(distribution).__name__}.sample({n})"
    )


def dimension_of(distribution: Described) -> int:
    """The number of coordinates of a point, which a user's subclass shows only by its samples."""
    return int(distribution._dimension or draw(distribution, 2, np.random.default_rng(0)).shape[1])


def lay_nodes(
    distribution: Described, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """At most `count` points of shape (n, d), and their masses, which sum to 1."""
    if distribution._kind == "atoms" and len(distribution._support[1]) <= count:
        return distribution._support[0].copy(), distribution._support[1]
    points, masses = lay_tuples(distribution, count, rng, degree=1)
    return points[0], masses[0]


def lay_tuples(
    distribution: Described,
    count: int,
    rng: np.random.Generator,
    degree: int,
    favour_tails: bool = False,
) -> tuple[Floats, Floats]:
    """Points of shape (degree, count, d) and their masses: independent nodes for each argument.

    Column i is a tuple. Its points come from one Sobol' point of a larger cube, so the tuples are
    evenly spread too. Each part of a mixture has a fixed number of the nodes. A part that has no
    map from the cube gives independent draws.

    With `favour_tails`, a cube of up to three dimensions has more and lighter points near its
    sides. That sharpens the mean of a function which grows in the tails.
    """
    weights, parts = zip(*distribution._parts, strict=True)
    counts = _node_counts(np.array(weights), count)
    widths = [_cube_dimension(part) for part in parts]
    # In a mixture, each argument after the first has one more coordinate, which picks its part.
    pickers = (degree - 1) * (len(parts) > 1)
    cube = _sobol(count, degree * max(widths) + pickers, rng)
    points, masses = [], np.empty((degree, count))
    # Largest first, since a run of 2^k Sobol' points is balanced if it starts at a multiple of 2^k.
    order = np.argsort(-counts, kind="stable")
    for place in range(degree):
        rows = np.argsort(cube[:, -place]) if place and pickers else np.arange(count)
        own, mapped, factors = cube[rows, place * max(widths) :], [], []
        for k, part in zip(order, np.split(own, counts[order].cumsum()[:-1]), strict=True):
            unit, factor = part[:, : widths[k]], np.ones(len(part))
            if favour_tails and cube.shape[1] <= 3:
                factor = (6 * unit * (1 - unit)).prod(axis=1)
                unit = np.clip(unit**2 * (3 - 2 * unit), 1e-15, 1 - 1e-15)
            mapped.append(_mapped(parts[k], unit, rng))
            factors.append(factor * (weights[k] / counts[k]))
        if len(dimensions := sorted({each.shape[1] for each in mapped})) > 1:
            raise ValueError(f"the parts must have one dimension, but have dimensions {dimensions}")
        points.append(np.empty((count, dimensions[0])))
        points[place][rows] = np.concatenate(mapped)
        masses[place, rows] = np.concatenate(factors)
    if max(abs(each).max() for each in points) > MAX_COORDINATE:
        raise ValueError(f"the distribution has values beyond {MAX_COORDINATE:g}: rescale it")
    return np.array(points), masses


def check_cube(distribution: Described) -> None:
    """Refuse a user's `from_cube` that contradicts `sample`, at a level that no sound one fails."""
    from scipy.stats import ks_2samp

    rng = np.random.default_rng(0)
    mapped, drawn = lay_nodes(distribution, 2**13, rng)[0], draw(distribution, 2**13, rng)
    if mapped.shape == drawn.shape:
        # Sums of coordinates show a wrong dependence, which the margins hide.
        scaled = np.array([mapped, drawn]) / np.where(drawn.std(axis=0) > 0, drawn.std(axis=0), 1)
        views = np.concatenate([scaled, scaled @ rng.normal(size=(drawn.shape[1], 8))], axis=2)
        if ks_2samp(*views.round(9), method="asymp").pvalue.min() > 1e-9:
            return
    raise ValueError(
        f"{type(distribution).__name__}.from_cube gives points of another distribution than its "
        "sample does: mend one of them, or remove from_cube"
    )


def check_tail(values: Floats, name: str) -> None:
    """Refuse values whose mean looks infinite, and warn if their variance does.

    In a tail of index a, the value grows 4^(1/a)-fold each time its rank from the top falls by
    four. Growth at three such steps in a row tells a heavy tail from one far cluster.
    """
    ranks = np.array([16, 64, 256, 1024]) // (1 if len(values) >= 2**14 else 2)
    if len(values) < 2**12:
        return
    top = -np.partition(-np.abs(values), ranks)[ranks]
    if top[-1] == 0 or (top[:-1] < 1.5 * top[1:]).any():
        return
    steps = np.log(top[:-1] / top[1:])
    index = np.log(4) / steps.mean()
    if steps[0] < 0.75 * steps[-1]:
        # The growth slows, as in the light tail of Z⁴, so the top step says more. It is noisy, and
        # may turn a refusal into a warning but never into silence.
        index = min(np.log(4) / steps[0], index / 1.25 * 2)
    if index < 1.25:
        raise ValueError(
            f"the risk is infinite, or too heavy-tailed for a quadrature: {name} has a tail of "
            f"index about {index:.1f}, and a mean needs more than 1. Truncate the distribution, "
            "or bound the loss"
        )
    if index < 2:
        warnings.warn(
            f"{name} has a heavy tail and may have no variance: the quadrature converges slowly, "
            "and its standard errors are too small",
            stacklevel=first_caller_outside(),
        )


def _checked(values: ArrayLike, n: int, name: str) -> Floats:
    points = as_points(values, name)
    if len(points) != n:
        raise ValueError(f"{name} must give {n} points, not {len(points)}")
    return np.require(points, requirements="W")


def _node_counts(weights: Floats, count: int) -> Ints:
    """Powers of two, by doubling the part whose nodes are heaviest. One part takes the rest."""
    if len(weights) > count:
        raise ValueError(f"points is too few for a mixture of {len(weights):,} parts: raise it")
    counts = np.ones(len(weights), np.intp)
    while (fits := counts <= count - counts.sum()).any():
        counts[(fits * weights / counts).argmax()] *= 2
    counts[weights.argmax()] += count - counts.sum()
    return counts


def _cube_dimension(part: Described) -> int:
    if part.from_cube is None:
        return 0
    given = part.cube_dimension
    return dimension_of(part) if given is None else as_count(given, "cube_dimension")


def _sobol(count: int, dimension: int, rng: np.random.Generator) -> Floats:
    from scipy.stats import qmc

    if dimension == 0:
        return np.empty((count, 0))
    cube = qmc.Sobol(dimension, bits=30, rng=rng).random_base2((count - 1).bit_length())[:count]
    # Take the middle of each step, since a coordinate of exactly 0 has an infinite quantile.
    return np.asarray(cube + 2.0**-31)


def _mapped(part: Described, cube: Floats, rng: np.random.Generator) -> Floats:
    if part.from_cube is None:
        return draw(part, len(cube), rng)
    return _checked(part.from_cube(cube), len(cube), f"{type(part).__name__}.from_cube")
