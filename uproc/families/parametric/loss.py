"""A user's loss with parameters: its kernel at one θ, and its gradient."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np

from uproc._checks import Floats
from uproc._migrations import State
from uproc.kernels.function import FunctionKernel
from uproc.kernels.kernel import Kernel
from uproc.pairs.chosen import Tuples
from uproc.pairs.sample import Sample


@dataclass(frozen=True)
class Loss:
    """The functions of a `Parametric` family."""

    function: Callable[..., Any]
    gradient: Callable[..., Any] | None
    degree: int
    range: tuple[float, float] | None

    @property
    def name(self) -> str:
        """The name of the loss, for messages."""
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
        """The loss of each tuple. It may overflow, since a search tries values of θ far away."""
        values = self._mean_over_orders(self, theta, sample, tuples).ravel()
        if self.range and not self.range[0] <= values.min() <= values.max() <= self.range[1]:
            finite = np.isfinite(values)
            self.check(theta, sample, tuple(rows[finite] for rows in tuples))
        return values

    def gradients(self, theta: Floats, sample: Sample, tuples: Tuples) -> Floats:
        """The user's gradient, as one flat row for each tuple."""
        assert self.gradient is not None
        rows, count = self._mean_over_orders(self.gradient, theta, sample, tuples), len(tuples[0])
        if rows.shape[:1] != (count,) or math.prod(rows.shape[1:]) != theta.size:
            raise ValueError(
                f"gradient must give one row for each tuple, of shape {(count, *theta.shape)}, "
                f"not {rows.shape}: do not sum over the tuples"
            )
        return rows.reshape(count, -1)

    def check(self, theta: Floats, sample: Sample, tuples: Tuples) -> None:
        """Refuse a loss that is not real, finite, symmetric and within its range at this θ."""
        next(ParametricKernel(self, theta).on(sample).values(tuples))

    def _mean_over_orders(
        self, function: Callable[..., Any], theta: Floats, sample: Sample, tuples: Tuples
    ) -> Floats:
        """Average over the orders of the rows, except for pairs, whose loss must be symmetric."""
        orders = [tuples] if self.degree == 2 else list(permutations(tuples))
        total: Any = 0.0
        for order in orders:
            arrays = (sample.arguments.take(rows, axis=0) for rows in order)
            total = total + np.asarray(function(np.array(theta), *arrays)).real / len(orders)
        return np.asarray(total, dtype=np.float64)


class ParametricKernel(Kernel):
    """The kernel of a `Parametric` family at one θ."""

    def __init__(self, loss: Loss, theta: Floats) -> None:
        self._loss, self._theta = loss, np.array(theta)
        self._theta.flags.writeable = False
        super().__init__(partial(loss, self._theta), degree=loss.degree, range=loss.range)

    @property
    def theta(self) -> Floats:
        """The parameters, in the shape of the family's `start`."""
        return self._theta

    def on(self, sample: Sample, name: str = "the kernel") -> FunctionKernel:
        return super().on(sample, f"the loss at theta = {format_theta(self._theta)}")

    def __getstate__(self) -> State:
        return {"_loss": vars(self._loss), "_theta": self._theta, "columns": self.columns}

    def _restored(self, state: State) -> State:
        rule = ParametricKernel(Loss(**state["_loss"]), state["_theta"])
        return vars(rule) | {"columns": state.get("columns")}

    def __repr__(self) -> str:
        return f"Kernel({self._loss.name}, theta={format_theta(self._theta)})"


def format_theta(theta: Floats) -> str:
    """The first six parameters, for a message."""
    shown = ", ".join(f"{value:.6g}" for value in theta.flat[:6])
    if theta.size > 6:
        shown += ", ..."
    return f"[{shown}]" if theta.ndim else shown
