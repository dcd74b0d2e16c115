"""The points on which a law is computed, and the jackknife over them."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from uproc._checks import Floats
from uproc.distributions import Distribution
from uproc.truth.nodes import lay_tuples

#: Everything is computed this many times, on independent points, to give its standard error.
REPLICATES = 8


class NoLaw(ValueError):
    """The theory does not hold for this distribution and family."""


class Nodes(NamedTuple):
    """Points, and masses whose sum has mean 1."""

    points: Floats
    masses: Floats


class Quadrature:
    """Independent scrambles of a distribution's points, each fixed by a seed and a name."""

    def __init__(self, distribution: Distribution, seed: int) -> None:
        self.distribution, self.seed = distribution, seed
        self._kept: dict[tuple[int, int], list[list[Nodes]]] = {}

    def generator(self, *name: int | str) -> np.random.Generator:
        """The random numbers for one purpose."""
        return np.random.default_rng([self.seed, *repr(name).encode()])

    def tuples(self, size: int, degree: int, rng: np.random.Generator) -> Nodes:
        """`size` tuples, in arrays whose first axis runs over the places of a tuple."""
        own = rng.spawn(1)[0]
        return Nodes(*lay_tuples(self.distribution, size, own, degree, favour_tails=True))

    def scramble(self, size: int, rng: np.random.Generator) -> Nodes:
        """One scramble of `size` points."""
        points, masses = self.tuples(size, 1, rng)
        return Nodes(points[0], masses[0])

    def stream(self, size: int, name: str) -> Iterator[Nodes]:
        """Scrambles of `size` points, without end."""
        rng = self.generator(name, size)
        while True:
            yield self.scramble(size, rng)

    def replicates(self, size: int, scrambles: int) -> list[list[Nodes]]:
        """For each replicate, this many scrambles of `size` points, neighbours together."""
        if (size, scrambles) not in self._kept:
            stream = self.stream(size, f"replicates of {scrambles}")
            laid = [
                [_in_tree_order(next(stream)) for _ in range(scrambles)] for _ in range(REPLICATES)
            ]
            self._kept[size, scrambles] = laid
        return self._kept[size, scrambles]

    def pooled(self, size: int) -> Nodes:
        """One scramble of each replicate in turn, as one set of points."""
        scrambles = [each for (each,) in self.replicates(size, 1)]
        points, masses = map(np.concatenate, zip(*scrambles, strict=True))
        return Nodes(points, masses / REPLICATES)


def _in_tree_order(nodes: Nodes) -> Nodes:
    from scipy.spatial import KDTree

    order = KDTree(nodes.points, leafsize=8).indices
    return Nodes(nodes.points[order], nodes.masses[order])


def without_each(replicates: Floats) -> Floats:
    """The mean over the first axis, with each replicate left out in turn."""
    return np.asarray((replicates.sum(axis=0) - replicates) / (len(replicates) - 1))


def jackknife_error(left_out: Floats) -> float:
    """The standard error, from the estimates that leave out each replicate."""
    return math.sqrt((len(left_out) - 1) * left_out.var())


def jackknife(statistic: Callable[..., float], *replicates: Floats) -> tuple[float, float]:
    """A statistic of the means of these arrays, corrected for bias, and its standard error."""
    whole = statistic(*(each.mean(axis=0) for each in replicates))
    parts = zip(*map(without_each, replicates), strict=True)
    left_out = np.array([statistic(*means) for means in parts])
    return float(whole + (len(left_out) - 1) * (whole - left_out.mean())), jackknife_error(left_out)
