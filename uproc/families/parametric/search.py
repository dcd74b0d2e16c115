"""The default solver: SciPy's optimisers, restarted in coordinates that suit the loss.

SciPy's tolerances are absolute. L-BFGS-B stops when no entry of the gradient exceeds `gtol`, or
when a step gains less than `ftol` times max(|f|, 1), and it calls either a success. So every run
sees the objective divided by its present size, in a `Frame` measured at the present θ. A run that
ends on a kink reports success or a failed line search, whether or not it is at the minimum. So the
search ends only when the tuples' gradients cancel, or when fresh runs gain nothing.
"""

import contextlib
import math
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from uproc._checks import Floats, first_caller_outside
from uproc.families.parametric.loss_sum import Frame, LossSum
from uproc.families.parametric.scaling import (
    MOST_DENSE_PARAMETERS,
    axis_scales,
    check_gradient,
    decorrelated,
    measure_gradient,
)

MAX_TUPLES = 10**8
_PROBE_TUPLES = 1_000
_MOST_ROUNDS = 40
_MOST_SIMPLEX_PARAMETERS = 10
# For a smooth loss, the imbalance of the gradients is about the relative excess over the minimum.
_STATIONARY = 1e-10
# A round that gains less than this share of the objective's size has gained nothing.
_NO_GAIN = 1e-7
# An objective that has fallen to minus this many times its size at the start has no minimum.
_UNBOUNDED = 1e40
_SIDESTEP = 0.03
_STARTS, _TUPLES_OF_A_START = 30, 4_000
_SCREENED_POINTS = 100


class _UnboundedError(Exception):
    """Stops a run of SciPy whose objective falls without end."""


def minimise(risk: LossSum, start: Floats) -> Floats:
    """A local minimiser, as a flat array."""
    if risk.terms.listed is None and risk.count > MAX_TUPLES:
        raise ValueError(
            f"each step of the default solver would visit {risk.count:.2g} tuples, above the limit "
            f"of {MAX_TUPLES:.0e}: pass pairs=10**6 to minimize_risk, or solver=SGD(...) to "
            "Parametric"
        )
    theta, first_size = _without_overflow(risk, start)
    probe = risk.subsample(_PROBE_TUPLES, np.random.default_rng(0))
    (probe if math.isfinite(first_size) else risk).check(theta)
    frame = Frame(axis_scales(risk, theta, probe))
    check_gradient(probe, theta, frame.scales)
    theta = _descend_once(risk, theta, frame)
    rng, idle_rounds, earlier_size = np.random.default_rng(0), 0, first_size
    for _ in range(_MOST_ROUNDS):
        value, size = risk.value(theta), risk.size(theta)
        if value < -_UNBOUNDED * (first_size or 1.0):
            raise ValueError(
                "the weighted sum of the loss falls without end, as it may when a complexity gives "
                "signs to the pairs: bound the loss, say with numpy.tanh, and give its range="
            )
        # On separable classes the loss tends to zero far out, and has no minimum to go on to.
        if size <= 1e-9 * first_size and risk.size(theta if size == 0 else 1e6 * theta) == 0:
            return theta
        if not 1e-2 < size / (earlier_size or math.inf) < 1e2 or idle_rounds:
            frame = Frame(axis_scales(risk, theta, probe))
        gradient = measure_gradient(risk, theta, Frame(frame.scales))
        if gradient.imbalance < _STATIONARY:
            return theta
        frame = decorrelated(risk, theta, frame.scales, gradient)
        # Every method can stall where several kinks meet, so an idle search restarts beside them.
        aside = frame.move(_SIDESTEP * rng.normal(size=theta.size)) if idle_rounds else 0.0
        theta = min(theta, _descend_past_kinks(risk, theta + aside, frame, rng), key=risk.value)
        earlier_size = size
        idle_rounds = idle_rounds + 1 if value - risk.value(theta) <= _NO_GAIN * size else 0
        if idle_rounds == (2 if risk.loss.gradient else 3):
            return theta
    warnings.warn(
        f"the risk was still falling after {_MOST_ROUNDS} restarts of the search, so it may have "
        "no minimum: to go on, pass the theta that was found as start",
        stacklevel=first_caller_outside(),
    )
    return theta


def minimise_from_many_starts(risk: LossSum, start: Floats, rng: np.random.Generator) -> Floats:
    """The best local minimiser found from `start`, and from random points near the best so far.

    The random starts descend on a subsample. Only one that wins on all tuples is refined on them.
    """
    found = minimise(risk, start)
    few = risk.subsample(_TUPLES_OF_A_START, rng)
    frame = Frame(axis_scales(few, found))
    winner = rival = _descend_once(few, found, frame)
    least, margin = risk.value(rival), 1e-6 * risk.size(found)
    for attempt in range(_STARTS):
        # Alternate between the loss's own scale and that of θ, and between short and long jumps.
        spread = frame.scales * 3 if attempt % 2 else np.abs(winner) + np.abs(winner).mean()
        theta = winner + spread * (0.5, 1, 3)[attempt % 3] * rng.normal(size=start.size)
        if few.size(theta) < math.inf:
            theta = _descend_once(few, theta, frame)
            if (value := risk.value(theta)) < least - margin:
                winner, least = theta, value
    if winner is rival:
        return found
    winner = minimise(risk, winner)
    return winner if risk.value(winner) < risk.value(found) - margin else found


def minimise_signed(risk: LossSum, start: Floats, rng: np.random.Generator) -> Floats:
    """The better of the local minimisers from `start` and from the best of many random points.

    The signed sum of a complexity has many local minima, even where the risk itself has one. Its
    least value often lies far out, where a bounded loss levels off, so the jumps span five decades.
    """
    found = minimise(risk, start)
    spread = axis_scales(risk.subsample(_PROBE_TUPLES, rng), start)
    lengths = np.geomspace(0.1, 1e4, _SCREENED_POINTS)[:, None]
    jumps = lengths * spread * rng.normal(size=(_SCREENED_POINTS, start.size))
    other = minimise(risk, min([start, *(start + jumps)], key=risk.value))
    return min(found, other, key=risk.value)


def quasi_newton(risk: LossSum, theta: Floats, frame: Frame, most_steps: int = 1_000) -> Floats:
    """The best θ that one run of L-BFGS-B meets."""
    options = {"maxiter": most_steps, "ftol": 1e-13, "gtol": 1e-9}
    return _run("L-BFGS-B", options, risk, theta, frame)


def _without_overflow(risk: LossSum, start: Floats) -> tuple[Floats, float]:
    """The start, moved towards zero if the loss overflows there; and the objective's size."""
    size = risk.size(start)
    if size > 1e250:
        for power in range(2, 40, 2):
            if (smaller := risk.size(start / 10.0**power)) <= 1e250:
                return start / 10.0**power, smaller
    return start, size


def _descend_once(risk: LossSum, theta: Floats, frame: Frame) -> Floats:
    """Run L-BFGS-B. A loss without a gradient may have steps, so it gets Powell's method too."""
    theta = quasi_newton(risk, theta, frame)
    return theta if risk.loss.gradient else _run("Powell", {}, risk, theta, frame)


def _descend_past_kinks(
    risk: LossSum, theta: Floats, frame: Frame, rng: np.random.Generator
) -> Floats:
    """Run SLSQP and Nelder-Mead, which can go on from a kink where L-BFGS-B stops."""
    count = theta.size
    if count > MOST_DENSE_PARAMETERS:
        return quasi_newton(risk, theta, frame)
    # A finite difference that straddles a kink is no subgradient, and a shorter one seldom does.
    fine = replace(frame, increment=1e-8)
    theta = _run("SLSQP", {"maxiter": 50 + 20 * count, "ftol": 1e-12}, risk, theta, fine)
    if count > _MOST_SIMPLEX_PARAMETERS:
        return theta
    # A simplex that is turned at random does not stall on the same ridge twice.
    edges = np.linalg.qr(rng.normal(size=(count, count)))[0]
    simplex = np.vstack([np.zeros(count), 0.1 * edges])
    options = {"initial_simplex": simplex, "xatol": 1e-3, "fatol": 1e-7, "maxfev": 100 * count}
    return _run("Nelder-Mead", options, risk, theta, frame)


def _run(
    method: str, options: dict[str, Any], risk: LossSum, origin: Floats, frame: Frame
) -> Floats:
    """The best θ that a run of SciPy's `method` meets, which a failed run would not return."""
    from scipy.optimize import minimize

    unit = risk.size(origin) or float(np.abs(risk.slope(origin, frame)).max()) or 1.0
    best, least, ratio = origin, math.inf, 0.0

    def value(step: Floats) -> float:
        nonlocal best, least, ratio
        theta = origin + frame.move(step)
        ratio = risk.value(theta) / unit if np.isfinite(theta).all() else math.inf
        if ratio < least - 1e-15:
            best, least = theta, ratio
        if ratio < -_UNBOUNDED:
            raise _UnboundedError
        # The start is at 1 or below. A logarithm above that keeps line searches out of overflow.
        return ratio if ratio <= 1 else 1 + math.log(min(ratio, 1e300))

    def value_and_slope(step: Floats) -> tuple[float, Floats]:
        height = value(step)
        if ratio == math.inf:
            return height, np.zeros(step.size)
        slope = risk.slope(origin + frame.move(step), frame) / unit / max(ratio, 1)
        return height, slope if np.isfinite(slope).all() else np.zeros(step.size)

    run: Any = minimize
    with contextlib.suppress(_UnboundedError):
        if method in ("L-BFGS-B", "SLSQP"):
            run(value_and_slope, np.zeros(origin.size), jac=True, method=method, options=options)
        else:
            run(value, np.zeros(origin.size), method=method, options=options)
    return best
