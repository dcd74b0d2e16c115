"""The default solver: SciPy's L-BFGS-B on the whole objective."""

import math
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from uproc._checks import Floats, first_caller_outside
from uproc.families.parametric.loss import Loss
from uproc.kernels.search import WeightedTuples
from uproc.pairs.chosen import Tuples, all_draws, all_tuples
from uproc.pairs.sample import slices

MAX_TUPLES = 10**8
_TUPLES_AT_ONCE = 2**14
_MOST_ITERATIONS = 1_000
# An objective that has fallen this many times its size at the start has no minimum.
_UNBOUNDED = 1e9


def minimise(loss: Loss, start: Floats, objective: WeightedTuples) -> Floats:
    """A local minimiser, in the shape of `start`."""
    from scipy.optimize import minimize

    sample = objective.sample
    if objective.listed is None and (count := math.comb(len(sample), loss.degree)) > MAX_TUPLES:
        raise ValueError(
            f"each step of the default solver would visit {count:.2g} tuples, above the limit of "
            f"{MAX_TUPLES:.0e}: pass pairs=10**6 to minimize_risk, or solver=SGD(...) to Parametric"
        )
    # SciPy's tolerances are absolute, so the loss is measured by its size at the start.
    sizes = (np.abs(w * loss.values(start, sample, rows)) for rows, w in _batches(objective, loss))
    unit = float(sum(size.sum() for size in sizes)) or 1.0

    def value(flat: Floats) -> float:
        theta, batches = flat.reshape(start.shape), _batches(objective, loss)
        total = float(sum((w * loss.values(theta, sample, rows)).sum() for rows, w in batches))
        if total < -_UNBOUNDED * unit and loss.range is None:
            raise ValueError(
                "the weighted sum of the loss falls without end, as it may when a complexity gives "
                "signs to the pairs: bound the loss, say with numpy.tanh, and give its range="
            )
        return total / unit

    def slope(flat: Floats) -> Floats:
        theta, batches = flat.reshape(start.shape), _batches(objective, loss)
        return np.ravel(sum(loss.slope(theta, sample, rows, w) for rows, w in batches) / unit)

    options = {"maxiter": _MOST_ITERATIONS, "ftol": 1e-13, "gtol": 1e-9}
    found: Any = minimize(value, start.ravel(), jac=slope, method="L-BFGS-B", options=options)
    if found.status == 1:
        warnings.warn(
            f"L-BFGS-B had not converged after {found.nit:,} steps: rescale the columns of X, or "
            "pass the theta that it found as start",
            stacklevel=first_caller_outside(),
        )
    if loss.gradient is None:
        further = minimize(value, found.x, method="Powell")
        found = further if further.fun < found.fun - 1e-10 else found
    return np.asarray(found.x).reshape(start.shape)


def _batches(objective: WeightedTuples, loss: Loss) -> Iterator[tuple[Tuples, Floats]]:
    """The tuples of the objective and their weights, a batch at a time."""
    n = len(objective.sample)
    if objective.listed is not None:
        tuples, weights = objective.listed
        for part in slices(len(weights), _TUPLES_AT_ONCE):
            yield tuple(rows[part] for rows in tuples), weights[part]
    elif objective.masses is not None:
        yield from all_draws(objective.masses, loss.degree, _TUPLES_AT_ONCE)
    else:
        for tuples in all_tuples(n, loss.degree, _TUPLES_AT_ONCE):
            yield tuples, np.full(len(tuples[0]), 1 / math.comb(n, loss.degree))
