"""The family of all kernels ``loss(theta, A, B)``."""

import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import accepts, as_floats
from uproc._migrations import State, Stored, public
from uproc.core.family import Family
from uproc.core.fit import Fit
from uproc.core.objective import Objective
from uproc.core.problem import Problem
from uproc.families.parametric.loss import Loss, ParametricKernel
from uproc.families.parametric.loss_sum import LossSum
from uproc.families.parametric.search import (
    MAX_TUPLES,
    minimise,
    minimise_from_many_starts,
    minimise_signed,
)
from uproc.families.parametric.sgd import SGD, descend
from uproc.geometry import KernelChart
from uproc.kernels.kernel import as_degree, as_range
from uproc.pairs.chosen import Tuples, as_pairs
from uproc.pairs.sample import Sample

# Above this many tuples, the complete risk of a fit would cost more than the run of `SGD` did.
_MOST_SUMMED_TUPLES = 10**7


@public("uproc.families")
class Parametric(Family, Stored):
    """The kernels ``loss(theta, A, B)``, over all arrays θ of one shape. The search is never exact.

    Its rules are `Kernel`s that have the attribute `theta`.

    Parameters
    ----------
    loss : callable
        It takes θ and `degree` arrays of rows, and gives a value for each tuple of rows, as the
        function of a `Kernel` does. It gets whole arrays even if it is compiled.
    start : array_like
        The first θ, of any shape.
    gradient : callable, optional
        It takes the same arguments, and gives the gradient in θ for each tuple, of shape
        ``(N, *theta.shape)``. Without it, finite differences of the loss are used.
    degree : {1, 2, 3, 4}, default 2
        The number of arrays of rows. With 1, the loss is an ordinary one, ``loss(theta, A)``, and
        a fit takes time linear in the number of rows.
    range : (float, float), optional
        Bounds on the loss, for every θ and over the whole space.
    solver : SGD, optional
        The default solver sums over all tuples at each step, and takes up to 10⁸ of them. The
        optimum of a distribution uses it wherever it can, from many starts.

    See Also
    --------
    SGD : The solver for large samples.

    Notes
    -----
    The default solver measures how far each parameter must move to change the loss, and runs
    SciPy's L-BFGS-B in those units, so the units of the data do not matter. If the gradient does
    not vanish where that stops, as at a kink, it measures again and goes on with SLSQP and the
    Nelder-Mead method until the risk no longer falls. Without `gradient` it also runs Powell's
    method, so that the loss may have steps. A convex loss thus reaches its minimum, and any other
    a local one. If the loss overflows at `start`, the search begins nearer to zero.

    θ is not constrained. Write a positive number as its logarithm, and a positive semidefinite
    matrix as LᵀL. The complexities maximise signed sums of the loss, so they need a bounded one.
    Those sums have many local maxima, so their search also starts from the best of 100 random θ.

    Examples
    --------
    The number closest to all squared half-differences is their mean, the sample variance:

    >>> import uproc
    >>> from uproc.families import Parametric
    >>> family = Parametric(lambda theta, a, b: (theta - (a - b) ** 2 / 2) ** 2, start=1.0)
    >>> fit = uproc.minimize_risk([1, 2, 6], family)
    >>> round(float(fit.rule.theta), 4), fit.exact
    (7.0, False)
    """

    def __init__(
        self,
        loss: Callable[..., Any],
        start: ArrayLike,
        *,
        gradient: Callable[..., Any] | None = None,
        degree: int = 2,
        range: tuple[float, float] | None = None,
        solver: SGD | None = None,
    ) -> None:
        degree = as_degree(degree)
        given = {"loss": loss} if gradient is None else {"loss": loss, "gradient": gradient}
        for name, function in given.items():
            if not callable(function) or not accepts(function, degree + 1):
                arrays = "1 array" if degree == 1 else f"{degree} arrays"
                raise TypeError(
                    f"{name} must be a function of theta and {arrays} of rows, not {function!r}: "
                    "pass degree=1, 2, 3 or 4 to say how many arrays it takes"
                )
        if solver is not None and not isinstance(solver, SGD):
            raise TypeError(f"solver must be SGD(steps, batch, step_size) or None, not {solver!r}")
        self._start = as_floats(start, "start").copy()
        if not self._start.size:
            raise ValueError("start is empty: give the first value of theta")
        self._loss, self._solver = Loss(loss, gradient, degree, as_range(range)), solver

    @property
    def degree(self) -> int:  # type: ignore[override]
        """The number of rows that the loss takes."""
        return self._loss.degree

    @property
    def range(self) -> tuple[float, float] | None:  # type: ignore[override]
        """The declared bounds on the loss."""
        return self._loss.range

    @property
    def _key(self) -> Hashable | None:
        # The loss may read variables that change, so a cached optimum is checked before its use.
        functions = self._loss.function, self._loss.gradient
        if not all(isinstance(function, Hashable) for function in functions):
            return None
        return self._loss, self._start.shape, self._start.tobytes()

    def search(
        self, objective: Objective, rng: np.random.Generator
    ) -> tuple[ParametricKernel, bool]:
        """Find the best θ by the family's solver. See `Family.search`."""
        risk, start = LossSum(self._loss, self._start.shape, objective), self._start.ravel()
        # The search tries values of θ at which the loss overflows, and steps back from them.
        with np.errstate(all="ignore"):
            if objective.is_reference and risk.count <= MAX_TUPLES:
                theta = minimise_from_many_starts(risk, start, rng)
            elif self._solver is not None:
                theta = descend(self._solver, risk, start, rng)
            elif objective.listed is not None and objective.listed[1].min() < 0:
                theta = minimise_signed(risk, start, rng)
            else:
                theta = minimise(risk, start)
        return ParametricKernel(self._loss, theta.reshape(self._start.shape)), False

    def chart(self, rule: ParametricKernel) -> KernelChart:
        """The change in θ, as a flat array. See `Family.chart`."""
        theta = rule.theta
        return KernelChart(
            lambda t: ParametricKernel(self._loss, theta + np.reshape(t, theta.shape)), theta.size
        )

    def _fit(self, sample: Sample, rng: np.random.Generator, tuples: Tuples | None) -> Fit | None:
        n, degree = len(sample), self._loss.degree
        if self._solver and self._solver.sampling == "points" and tuples is not None:
            raise ValueError(
                "sampling='points' takes all pairs of some rows, and so not only the chosen ones: "
                "use sampling='pairs', or leave pairs= out"
            )
        cheap_to_sum = tuples is not None or math.comb(n, degree) <= max(n, _MOST_SUMMED_TUPLES)
        if self._solver is None or cheap_to_sum:
            return None
        rule = self.search(Objective(sample), rng)[0]
        value = rule.on(sample).means(as_pairs(10**6, n, rng, degree))[0]
        return Problem(self, sample, degree).result(rule, float(value), False)

    def __getstate__(self) -> State:
        return vars(self) | {"_loss": vars(self._loss)}

    def _restored(self, state: State) -> State:
        return state | {"_loss": Loss(**state["_loss"])}

    def __repr__(self) -> str:
        solver = f", solver={self._solver}" if self._solver else ""
        return f"Parametric({self._loss.name}, <start of shape {self._start.shape}>{solver})"
