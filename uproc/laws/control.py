"""A control variate that follows the excess risk of a sample.

In coordinates where the Hessian is the identity, the control is Σ_{i≠j} ψ(X_i) · ψ(X_j)/(2n²). The
true ψ is an integral, which would cost more than the fit. A regression of ψ on a few features of
the point stands in for it: the control has mean zero for any ψ that is centred.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Ints, as_points
from uproc._compile import vector_jit
from uproc.pairs.metrics import as_metric
from uproc.partitions import Partition

_LANDMARKS = 24
# Products of two coordinates are features up to this dimension.
_MOST_QUADRATIC_DIMENSION = 20
# Fewer features are preferred if they lose no more than this share of the variance of ψ.
_NEGLIGIBLE = 0.002
# An error in the mean of ψ gives the control a mean of about n/_LONGEST_SAMPLE times the excess.
_LONGEST_SAMPLE = 4e6


class Control(NamedTuple):
    """ψ as a linear function of features, with its own coefficients in each cell."""

    #: Subtracted from the points, which are then divided by `scale`.
    centre: Floats
    scale: Floats
    #: The features are 1 and the coordinates. With landmarks they are also the products of two
    #: coordinates, and the distance to each landmark.
    landmarks: Floats
    #: Of shape (cells, features, coordinates of the chart).
    coefficients: Floats
    #: The partition. It is not called if there is one set of coefficients.
    cells: Partition | None

    def value(self, X: ArrayLike) -> float:
        """The control of a user's sample."""
        # Two intervals are fitted in one pass, and their ψ is linear, so one pass serves here too.
        if self.coefficients.shape == (1, 2, 1) and type(X) is np.ndarray and X.dtype == float:
            at_centre, slope = self.coefficients.ravel().tolist()
            line = at_centre, slope / self.scale.item(), self.centre.item()
            if X.ndim == 1 and len(X) > 1 and math.isfinite(found := _linear_control(X, *line)):
                return found
        points = as_points(X, least=2)
        if points.shape[1] != len(self.centre):
            raise ValueError(
                f"X has dimension {points.shape[1]}, "
                f"but the law is of a distribution of dimension {len(self.centre)}"
            )
        total, squares = np.zeros(self.coefficients.shape[2]), 0.0
        for rows, coefficients in zip(self.rows(points), self.coefficients, strict=True):
            psi = coefficients.T @ self.features(points[rows])
            total += psi.sum(axis=1)
            squares += float(np.vdot(psi, psi))
        return float(total @ total - squares) / (2 * len(points) ** 2)

    def rows(self, points: Floats) -> list[Ints | slice]:
        """The rows that each set of coefficients applies to."""
        if self.cells is None or len(self.coefficients) == 1:
            return [slice(None)]
        labels = self.cells.label_points(points)
        return [np.flatnonzero(labels == cell) for cell in range(len(self.coefficients))]

    def features(self, points: Floats) -> Floats:
        """A row for each feature, and a column for each point."""
        standard = (points - self.centre) / self.scale
        rows = [np.ones((1, len(points))), standard.T]
        if len(self.landmarks):
            rows.append(as_metric("euclidean").block(self.landmarks, standard))
            if len(self.centre) <= _MOST_QUADRATIC_DIMENSION:
                first, second = np.triu_indices(len(self.centre))
                rows.append(standard.T[first] * standard.T[second])
        return np.concatenate(rows)


@vector_jit
def _linear_control(x: Floats, at_centre: float, slope: float, centre: float) -> float:
    total = squares = 0.0
    for index in range(len(x)):
        psi = at_centre + slope * (x[index] - centre)
        total += psi
        squares += psi * psi
    return (total * total - squares) / (2.0 * len(x) ** 2)


def fit_control(points: Floats, masses: Floats, psi: Floats, cells: Partition | None) -> Control:
    """The regression of ψ at these points, on the fewest features that follow it."""
    masses = masses / masses.sum()
    centre, roots = masses @ points, np.sqrt(masses)[:, None]
    scale, psi = np.sqrt(masses @ (points - centre) ** 2), roots * psi
    scale[scale == 0] = 1.0
    chosen = np.random.default_rng(0).choice(len(points), _LANDMARKS, replace=False, p=masses)
    landmarks = (points[chosen] - centre) / scale
    fits, n_cells = [], 1 if cells is None else int(cells.label_points(points).max()) + 1
    for count, used in [(1, landmarks[:0]), (n_cells, landmarks[:0]), (n_cells, landmarks)]:
        control = Control(centre, scale, used, np.empty((count, 0, 0)), cells)
        coefficients, residual = [], 0.0
        for rows in control.rows(points):
            features = roots[rows] * control.features(points[rows]).T
            coefficients.append(np.linalg.lstsq(features, psi[rows], rcond=1e-5)[0])
            residual += ((features @ coefficients[-1] - psi[rows]) ** 2).sum()
        fits.append((residual, control._replace(coefficients=np.array(coefficients))))
    enough = min(residual for residual, _ in fits) + _NEGLIGIBLE * (psi**2).sum()
    return next(control for residual, control in fits if residual <= enough)


def centred(control: Control, scrambles: Iterable[tuple[Floats, Floats]]) -> Control:
    """The same control with the mean of its ψ taken off, from as many scrambles as that needs."""
    means, square = [], 0.0
    for count, (points, masses) in enumerate(scrambles, 1):
        means.append(np.zeros(control.coefficients.shape[2]))
        for rows, coefficients in zip(control.rows(points), control.coefficients, strict=True):
            psi = coefficients.T @ control.features(points[rows])
            means[-1] += psi @ masses[rows]
            square += (psi**2 @ masses[rows]).sum()
        if count >= 8 and np.var(means, axis=0, ddof=1).sum() < square / _LONGEST_SAMPLE:
            break
    shifted = control.coefficients.copy()
    shifted[:, 0] -= np.mean(means, axis=0)
    return control._replace(coefficients=shifted)
