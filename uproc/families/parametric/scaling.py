"""Measurements of an objective near one θ, none of which depends on the units of the data."""

import math
import warnings
from dataclasses import dataclass

import numpy as np

from uproc._checks import Floats, first_caller_outside
from uproc.families.parametric.loss import format_theta
from uproc.families.parametric.loss_sum import Frame, LossSum, select

#: Above this many parameters, nothing is done whose cost grows with the square of their number.
MOST_DENSE_PARAMETERS = 50


def axis_scales(risk: LossSum, theta: Floats, probe: LossSum | None = None) -> Floats:
    """For each parameter, about how far it must move to change the loss by half of its size.

    A `probe` is a subsample that is asked first. It can miss a parameter that few tuples depend on.
    """
    scales = np.where(theta == 0, 1.0, np.abs(theta))
    unknown = np.arange(theta.size)
    for objective in [risk] if probe is None or probe is risk else [probe, risk]:
        if len(unknown):
            axes = [np.eye(1, theta.size, int(k))[0] * scales[k] for k in unknown]
            lengths = _step_lengths(objective, theta, axes)
            scales[unknown] *= np.nan_to_num(lengths, nan=1.0)
            unknown = unknown[np.isnan(lengths)]
    return scales


def _step_lengths(risk: LossSum, theta: Floats, axes: list[Floats]) -> Floats:
    """The multiple of each axis that changes the losses by 10% to 100%, or NaN if none does."""
    size = risk.size(theta)
    stored = [risk.losses(theta, rows) for rows, _ in risk.batches()] if risk.count < 10**6 else []

    def relative_change(move: Floats) -> float:
        total = 0.0
        for index, (rows, weights) in enumerate(risk.batches()):
            here = stored[index] if stored else risk.losses(theta, rows)
            up, down = (np.abs(risk.losses(theta + side, rows) - here) for side in (move, -move))
            total += float((np.abs(weights) * np.maximum(up, down)).sum())
        return math.inf if math.isnan(total) else total / size

    lengths = np.full(len(axes), np.nan)
    for index, axis in enumerate(axes if 0 < size < math.inf else []):
        length, short, long = 1.0, 0.0, math.inf
        for _ in range(30):
            change = relative_change(length * axis)
            if 0.1 <= change <= 1 or long < 2 * short:
                lengths[index] = length
                break
            short, long = (length, long) if change < 0.1 else (short, length)
            # Take the change to be linear in the length until there is a bracket; then bisect.
            factor = min(max(0.4 / max(change, 1e-6), 1e-3), 1e4)
            length = math.sqrt(short * long) if short and long < math.inf else length * factor
            if length > 1e24:
                break
    return lengths


@dataclass(frozen=True)
class Gradient:
    """The gradients g of the tuples at one θ, through their mean m and second moment M."""

    #: mᵀM⁻¹m. It is 0 where the gradients cancel, 1 where they all agree, and NaN if all vanish.
    imbalance: float
    #: Columns along which the gradients are uncorrelated and of equal size, if there are few.
    directions: Floats | None = None


def measure_gradient(risk: LossSum, theta: Floats, frame: Frame) -> Gradient:
    """How far θ is from a stationary point, in a measure that no linear change of θ alters."""
    dense, unit = theta.size <= MOST_DENSE_PARAMETERS, risk.size(theta) or 1.0
    mean, total = np.zeros(theta.size), 0.0
    moment = np.zeros((theta.size, theta.size) if dense else theta.size)
    for tuples, weights in risk.batches():
        rows = risk.slopes(theta, frame, tuples) / unit
        weighted = rows * np.abs(weights)[:, None]
        mean += np.einsum("t,tk->k", weights, rows)
        moment += np.einsum("tj,tk->jk" if dense else "tk,tk->k", weighted, rows)
        total += np.abs(weights).sum()
    if not (np.isfinite(moment).all() and moment.any()):
        return Gradient(math.nan)
    spreads = np.sqrt((np.diag(moment) if dense else moment) * total)
    spreads[spreads == 0] = 1.0
    if not dense:
        return Gradient(float(((mean / spreads) ** 2).sum()))
    variances, vectors = np.linalg.eigh(total * moment / np.outer(spreads, spreads))
    # A redundant parameter leaves an eigenvalue of mere rounding, which must not be inverted.
    variances[variances < 1e-14] = 1.0
    directions = vectors / np.sqrt(variances) / spreads[:, None]
    return Gradient(float(((mean @ directions) ** 2).sum()), directions)


def decorrelated(risk: LossSum, theta: Floats, scales: Floats, gradient: Gradient) -> Frame:
    """A frame in which correlated columns of the data no longer make a narrow valley."""
    if gradient.directions is None:
        return Frame(scales)
    directions = gradient.directions / np.abs(gradient.directions).max(axis=0)
    lengths = _step_lengths(risk, theta, list(Frame(scales, directions).axes()))
    # Along a redundant direction only rounding changes the loss, and that takes a huge step.
    return Frame(scales, directions * np.where(lengths < 1e8, lengths, 1.0))


def check_gradient(risk: LossSum, theta: Floats, scales: Floats) -> None:
    """Warn of a `gradient` that most finite differences contradict; a few may lie on a kink."""
    if risk.loss.gradient is None:
        return
    rng = np.random.default_rng(0)
    tuples, weights = next(risk.batches())
    tuples = select(tuples, rng.permutation(len(weights))[:50])
    frame, direction = Frame(scales), rng.normal(size=theta.size)
    if not np.isfinite(risk.slopes(theta, frame, tuples)).all():
        raise ValueError(f"gradient gives NaN or infinity at theta = {format_theta(theta)}")
    # A start such as zero may lie on the kink of every tuple, so step away from it.
    near = theta + 1e-4 * frame.move(direction)
    measured = risk.difference(near, frame.move(direction), tuples, frame.increment)
    claimed = risk.slopes(near, frame, tuples) @ direction
    moves = np.abs(measured) > 1e-6 * np.abs(risk.losses(near, tuples))
    wrong = (np.abs(claimed - measured) > 0.01 * np.abs(measured))[moves]
    if 2 * wrong.sum() > len(wrong):
        warnings.warn(
            f"gradient disagrees with finite differences of loss near start, on {wrong.sum()} "
            f"of {len(wrong)} tuples: mend it, or leave gradient= out",
            stacklevel=first_caller_outside(),
        )
