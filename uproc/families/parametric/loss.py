"""A user's loss with parameters: its kernel at one θ, and its gradient."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np

from uproc._checks import Floats, first_caller_outside
from uproc.kernels.function import FunctionKernel
from uproc.kernels.kernel import Kernel, kernel_on
from uproc.pairs.chosen import Tuples, as_pairs
from uproc.pairs.sample import Sample, slices

_STEP = 1e-6  # Of a central difference, relative to θ.


@dataclass(frozen=True)
class Loss:
    """The functions of a `Parametric` family."""

    function: Callable[..., Any]
    gradient: Callable[..., Any] | None
    degree: int
    range: tuple[float, float] | None

    @property
    def name(self) -> str:
        """What to call it in print."""
        return getattr(self.function, "__name__", repr(self.function))

    def __call__(self, theta: Floats, *rows: Floats) -> Any:
        """The user's values, one for each tuple of rows."""
        values = self.function(theta, *rows)
        if np.size(values) != len(rows[0]):
            raise ValueError(
                f"loss gets whole arrays of rows, and must give one value for each of the "
                f"{len(rows[0])} tuples, not shape {np.shape(values)}: sum with axis=1"
            )
        return values

    def values(self, theta: Floats, sample: Sample, tuples: Tuples) -> Floats:
        """The checked, symmetric loss of each tuple."""
        return np.ravel(next(kernel_on(ParametricKernel(self, theta), sample).values(tuples)))

    def slope(self, theta: Floats, sample: Sample, tuples: Tuples, weights: Floats) -> Floats:
        """The gradient of Σ weight · loss over these tuples."""
        slope = np.zeros(theta.size)
        if self.gradient is None:
            for k, step in enumerate(_STEP * np.maximum(np.abs(theta.ravel()), 1)):
                change = np.eye(1, theta.size, k).reshape(theta.shape) * step
                slope[k] = (weights * self._rise(theta, change, sample, tuples)).sum() / step
        else:
            for part in slices(len(weights), max(256, 2**20 // theta.size)):
                gradients = self._gradients(theta, sample, tuple(rows[part] for rows in tuples))
                slope += np.einsum("t,tk->k", weights[part], gradients)
        return slope.reshape(theta.shape)

    def check_gradient(self, theta: Floats, sample: Sample) -> None:
        """Warn of a `gradient` that most finite differences contradict; a few may lie on a kink."""
        if self.gradient is None:
            return
        rng = np.random.default_rng(0)
        tuples = as_pairs(50, len(sample), rng, self.degree)
        change = _STEP * rng.normal(size=theta.shape) * (np.abs(theta).max() or 1.0)
        near = theta + 100 * change  # A start such as zero may lie on the kink of every tuple.
        rise = self._rise(near, change, sample, tuples)
        claimed = self._gradients(near, sample, tuples) @ change.ravel()
        moves = np.abs(rise) > 1e-12 * np.abs(self.values(near, sample, tuples))
        wrong = (np.abs(claimed - rise) > 0.01 * np.abs(rise))[moves]
        if 2 * wrong.sum() > len(wrong):
            warnings.warn(
                f"gradient disagrees with finite differences of loss near start, on {wrong.sum()} "
                f"of {len(wrong)} tuples: mend it, or leave gradient= out",
                stacklevel=first_caller_outside(),
            )

    def _rise(self, theta: Floats, change: Floats, sample: Sample, tuples: Tuples) -> Floats:
        above, below = (self.values(theta + side * change, sample, tuples) for side in (1, -1))
        return (above - below) / 2

    def _gradients(self, theta: Floats, sample: Sample, tuples: Tuples) -> Floats:
        """A flat row for each tuple, averaged over the orders of its rows as the loss is."""
        assert self.gradient is not None
        arrays, count = [sample.arguments.take(rows, axis=0) for rows in tuples], len(tuples[0])
        orders = [tuple(arrays)] if self.degree == 2 else list(permutations(arrays))
        total = np.zeros((count, theta.size))
        for order in orders:
            rows = np.asarray(self.gradient(np.array(theta), *order))
            if rows.shape[:1] != (count,) or math.prod(rows.shape[1:]) != theta.size:
                raise ValueError(
                    f"gradient must give one row for each tuple, of shape {(count, *theta.shape)}, "
                    f"not {rows.shape}: do not sum over the tuples"
                )
            total += rows.reshape(total.shape)
        if not np.isfinite(total).all():
            raise ValueError(f"gradient gives NaN or infinity at theta = {_shown(theta)}")
        return total / len(orders)


class ParametricKernel(Kernel):
    """The kernel of a `Parametric` family at one θ."""

    def __init__(self, loss: Loss, theta: Floats) -> None:
        self._name, self._theta = loss.name, np.array(theta)
        self._theta.flags.writeable = False
        super().__init__(partial(loss, self._theta), degree=loss.degree, range=loss.range)

    @property
    def theta(self) -> Floats:
        """The parameters, in the shape of the family's `start`."""
        return self._theta

    def _on(self, sample: Sample, name: str) -> FunctionKernel:
        return super()._on(sample, f"the loss at theta = {_shown(self._theta)}")

    def __repr__(self) -> str:
        return f"Kernel({self._name}, theta={_shown(self._theta)})"


def _shown(theta: Floats) -> str:
    shown = ", ".join(f"{value:.6g}" for value in theta.flat[:6]) + ", ..." * (theta.size > 6)
    return f"[{shown}]" if theta.ndim else shown
