"""Stochastic gradient descent on a U-statistic, with two ways to draw a batch."""

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from itertools import count

import numpy as np

from uproc._checks import Floats, as_count, as_number, check_choice, first_caller_outside
from uproc._migrations import public
from uproc.core.objective import Objective
from uproc.families.parametric.loss import format_theta
from uproc.families.parametric.loss_sum import Frame, LossSum, select
from uproc.families.parametric.scaling import axis_scales, check_gradient, measure_gradient
from uproc.families.parametric.search import quasi_newton
from uproc.pairs.chosen import Tuples, all_tuples, as_pairs
from uproc.pairs.sample import slices

MAX_BATCH = 10**7
_CHECKED_TUPLES = 2_000


@public("uproc.families")
@dataclass(frozen=True)
class SGD:
    """Stochastic gradient descent, as the `solver` of a `Parametric` family.

    Each step moves θ against the mean gradient of a fresh batch, and the last θ is the result.

    Parameters
    ----------
    steps : int
        The number of steps.
    batch : int
        The number of pairs, or of tuples, in a step.
    step_size : float or callable
        A positive number, or a function of the step's number, which counts from 1.
    sampling : {"pairs", "points"}, default "pairs"
        A batch is `batch` independent random pairs; or all pairs of as few random rows as give at
        least that many. Both gradients are unbiased. The variance of the first falls like 1/batch,
        and that of the second like 1/√batch.

    Notes
    -----
    The steps are taken as given, so `step_size` must suit the units of the data. A warning says
    when the descent ended far from a stationary point: that is, when a few steps of L-BFGS-B on
    2,000 random tuples show that over a quarter of the possible fall in the risk is left.

    Where the sample has more than 10⁷ tuples of two rows or more, the `value` of the fit is
    estimated on 10⁶ random ones. `u_statistic` gives the complete mean.

    Examples
    --------
    >>> import uproc
    >>> from uproc.families import SGD, Parametric
    >>> family = Parametric(
    ...     lambda theta, a, b: (theta - abs(a - b)) ** 2 / 2,
    ...     start=0.0,
    ...     gradient=lambda theta, a, b: theta - abs(a - b),
    ...     solver=SGD(steps=500, batch=100, step_size=lambda step: 1 / step),
    ... )
    >>> round(float(uproc.minimize_risk([0, 1, 3], family, rng=0).rule.theta), 1)
    2.0
    """

    steps: int
    batch: int
    step_size: float | Callable[[int], float]
    _: KW_ONLY
    sampling: str = "pairs"

    def __post_init__(self) -> None:
        object.__setattr__(self, "steps", as_count(self.steps, "steps"))
        object.__setattr__(self, "batch", as_count(self.batch, "batch", most=MAX_BATCH))
        check_choice(self.sampling, "sampling", ["pairs", "points"])
        if not callable(self.step_size) and as_number(self.step_size, "step_size") <= 0:
            raise ValueError(f"step_size must be positive, not {self.step_size}")


def descend(solver: SGD, risk: LossSum, start: Floats, rng: np.random.Generator) -> Floats:
    """The last θ of the descent, as a flat array."""
    probe = risk.subsample(max(_CHECKED_TUPLES, 20 * start.size), np.random.default_rng(0))
    probe.check(start)
    scales = axis_scales(probe, start)
    check_gradient(probe, start, scales)
    theta, size = start, solver.step_size
    batches = _batches(solver, risk.terms, risk.loss.degree, rng)
    for step in range(1, solver.steps + 1):
        length = as_number(size(step), f"step_size({step})") if callable(size) else size
        if length < 0:
            raise ValueError(f"step_size({step}) must not be negative, but is {length}")
        tuples, weights = next(batches)
        # The scales serve only for finite differences: the steps themselves are the user's.
        frame = Frame(np.minimum(scales, np.maximum(np.abs(theta), 1)))
        slope = sum(
            np.einsum("t,tk->k", weights[part], risk.slopes(theta, frame, select(tuples, part)))
            for part in slices(len(weights), risk.batch)
        )
        theta = theta - length * slope / frame.scales
        if not np.abs(theta).max() < 1e50:
            raise ValueError(
                f"SGD had diverged by step {step:,}, or met a gradient that is not finite: use a "
                "smaller step_size"
            )
    if np.array_equal(theta, start):
        warnings.warn(
            "SGD never moved, as every gradient was zero: start elsewhere, or smooth the loss",
            stacklevel=first_caller_outside(),
        )
    else:
        _warn_if_far_from_stationary(probe, start, theta)
    return theta


def _warn_if_far_from_stationary(probe: LossSum, start: Floats, theta: Floats) -> None:
    """Warn if the gradient is clearly not zero, and much of the possible descent is left."""
    frame = Frame(axis_scales(probe, theta))
    # At a stationary point, this statistic of the score test is about χ² with θ.size degrees.
    statistic = probe.count * measure_gradient(probe, theta, frame).imbalance
    if statistic < theta.size + 6 * math.sqrt(2 * theta.size):
        return
    better = quasi_newton(probe, theta, frame, most_steps=20)
    first, last, least = (probe.value(each) for each in (start, theta, better))
    if last - least > max(0.25 * (first - least), 0.01 * probe.size(theta)):
        warnings.warn(
            f"SGD ended far from a stationary point: on {probe.count:,} of the tuples, the risk is "
            f"{last:.4g} at its theta = {format_theta(theta)}, but {least:.4g} at "
            f"{format_theta(better)}. Change step_size, take more steps, or rescale the columns",
            stacklevel=first_caller_outside(),
        )


def _batches(
    solver: SGD, objective: Objective, degree: int, rng: np.random.Generator
) -> Iterator[tuple[Tuples, Floats]]:
    """Endless batches, with weights under which each is unbiased for the objective's mean."""
    n, batch = len(objective.sample), solver.batch
    if objective.listed is not None:
        tuples, weights = objective.listed
        weights = weights / np.abs(weights).mean() / batch
        while True:
            chosen = rng.integers(len(weights), size=batch)
            yield select(tuples, chosen), weights[chosen]
    by_points, size = solver.sampling == "points", degree * batch
    positions: Tuples = tuple(np.arange(size).reshape(degree, batch))
    if by_points:
        size = next(size for size in count(degree) if math.comb(size, degree) >= batch)
        positions = next(all_tuples(size, degree, math.comb(size, degree)))
        if size > n and objective.masses is None:
            raise ValueError(
                f"a batch of {batch:,} needs {size:,} rows, but X has {n:,}: use a batch of at "
                f"most {math.comb(n, degree):,}, or sampling='pairs'"
            )
    weights = np.full(len(positions[0]), 1 / len(positions[0]))
    while True:
        if objective.masses is None and not by_points:
            yield as_pairs(batch, n, rng, degree), weights
        else:  # The rows of a sample must differ, while draws from a distribution may repeat.
            rows = rng.choice(n, size, replace=objective.masses is not None, p=objective.masses)
            yield tuple(rows[position] for position in positions), weights
