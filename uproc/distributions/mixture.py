"""Mixtures of distributions."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Seed
from uproc._migrations import Stored, public
from uproc.distributions.atoms import as_weights, draw_indices
from uproc.distributions.base import Distribution
from uproc.truth.nodes import draw
from uproc.truth.solver import Parts


@public("uproc.distributions")
@dataclass(frozen=True, eq=False, repr=False, init=False)
class Mixture(Distribution, Stored):
    """A point comes from one of the parts, chosen at random.

    The truth is exact for any built-in parts on the line. In higher dimensions they must be all
    boxes, all Gaussians or all `Atoms`.

    Parameters
    ----------
    parts : iterable of Distribution
        Of one dimension. They may be mixtures themselves.
    weights : array_like, optional
        Their probabilities, up to a factor. The default is equal ones.

    Examples
    --------
    >>> from uproc.distributions import Mixture, Uniform
    >>> from uproc.families import Intervals
    >>> best = Mixture([Uniform(0, 1), Uniform(3, 4)]).optimum(Intervals(2))
    >>> best.partition.points, round(best.risk, 6)
    (array([2.]), 0.166667)
    """

    parts: tuple[Distribution, ...]
    weights: Floats

    def __init__(self, parts: Iterable[Distribution], weights: ArrayLike | None = None) -> None:
        if not isinstance(parts, Iterable):
            raise TypeError(f"parts must be a list of distributions, not {type(parts).__name__}")
        object.__setattr__(self, "parts", tuple(parts))
        if not self.parts:
            raise ValueError("parts is empty: give at least one distribution")
        for index, part in enumerate(self.parts):
            if not isinstance(part, Distribution):
                raise TypeError(
                    f"parts[{index}] must be a Distribution, not {type(part).__name__}: "
                    "wrap one from scipy.stats in Continuous"
                )
        _common_dimension(part._dimension for part in self.parts)
        names = list(dict.fromkeys(part._columns for part in self.parts if part._columns))
        if len(names) > 1:
            raise ValueError(f"the parts must have the same columns, not {names[0]} and {names[1]}")
        object.__setattr__(self, "_columns", names[0] if names else None)
        object.__setattr__(self, "weights", as_weights(weights, len(self.parts), "parts"))

    def sample(self, n: int, *, rng: Seed = None) -> Floats:
        """Draw independent points. See `Distribution.sample`."""
        stream = np.random.default_rng(rng)
        chosen = draw_indices(self.weights, n, stream)
        counts = np.bincount(chosen, minlength=len(self.parts)).tolist()
        drawn = [draw(part, k, stream) for part, k in zip(self.parts, counts, strict=True) if k]
        dimension = _common_dimension([self._dimension, *(rows.shape[1] for rows in drawn)]) or 1
        points = np.empty((len(chosen), dimension))
        if drawn:
            points[np.argsort(chosen, kind="stable")] = np.concatenate(drawn)
        return points[:, 0] if dimension == 1 else points

    @property
    def _parts(self) -> Parts:
        return [
            (weight * share, leaf)
            for weight, part in zip(self.weights.tolist(), self.parts, strict=True)
            if weight
            for share, leaf in part._parts
        ]

    @property
    def _key(self) -> Hashable | None:
        keys = tuple(part._key for part in self.parts)
        return None if None in keys else (type(self), keys, self.weights.tobytes())

    @property
    def _dimension(self) -> int | None:
        return _common_dimension(part._dimension for part in self.parts)

    def _check_moment(self, order: int) -> None:
        for _, part in self._parts:
            part._check_moment(order)

    def __repr__(self) -> str:
        return f"Mixture({list(self.parts)}, {self.weights.round(6).tolist()})"


def _common_dimension(dimensions: Iterable[int | None]) -> int | None:
    known = sorted({dimension for dimension in dimensions if dimension})
    if len(known) > 1:
        raise ValueError(f"the parts must have one dimension, but have dimensions {known}")
    return known[0] if known else None
