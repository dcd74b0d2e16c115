"""A lower bound on the within-cell scatter of every partition into at most K cells.

Let A_ij be 1 if the points i and j share a cell, and 0 otherwise. Then Y = A − 1/K is positive
semidefinite, so every positive semidefinite matrix S gives

    n (n − 1) W_n = Σ D_ij A_ij ≥ Σ S_ij / K − Σ max(S_ij − D_ij, 0).

`proven_bound` evaluates the right side, and it alone must be right for the bound to hold. The rest
of this file looks for a good S by ADMM. docs/certificates.md describes the method.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from uproc._checks import Floats

Singles: TypeAlias = NDArray[np.float32]

MOST_STEPS = 3_000
_STEPS_PER_BOUND = 30
# The search ends when two bounds in a row have gained less than this share of the scatter.
# Below 200 points its steps are cheap, and the share shrinks in proportion.
_TOLERANCE = 1e-4
# ADMM's penalty, as a multiple of the mean dissimilarity within a cell; and its over-relaxation.
_PENALTY, _OVER_RELAXATION = 4.0, 1.3
_SPARE_VECTORS = 4
_EPSILON = float(np.finfo(np.float64).eps)


def lower_bound(
    matrix: Floats,
    n_cells: int,
    attained: float = math.inf,
    *,
    gap_tolerance: float = 0.0,
    most_steps: int = MOST_STEPS,
    report: Callable[[float], None] | None = None,
) -> float:
    """A number that the W_n of no partition into at most `n_cells` lies below.

    `attained` is the W_n of some such partition, which sets the scale of the search. The search
    may end once it gains less than `gap_tolerance` times the gap to that. `report` is called with
    each bound on the way.
    """
    n = len(matrix)
    one_cell = float((matrix / (n * (n - 1))).sum(axis=1).sum())
    if n_cells == 1:
        return one_cell * (1 - 2 * n * _EPSILON)
    attained = min(attained, one_cell / n_cells)  # Random labels attain the latter on average.
    if attained < 1e-290 or len({row.tobytes() for row in matrix}) <= n_cells:
        return 0.0

    search, tolerance = _Admm(matrix, n_cells, attained), _TOLERANCE * min(n / 200, 1)
    best, earlier = -math.inf, [-math.inf]
    for done in range(0, most_steps, _STEPS_PER_BOUND):
        for _ in range(min(_STEPS_PER_BOUND, most_steps - done)):
            search.step()
        bound, estimate = search.bound(), search.relaxed_scatter()
        if bound < best:
            search.diagonal_gain /= 2  # Long steps on the diagonal can oscillate.
        earlier.append(best)
        best = max(best, bound)
        if report:
            report(max(best, 0.0))
        # With two cells, Y meets every constraint, so no bound can pass its value either.
        ceiling = min(attained, estimate) if n_cells == 2 else attained
        enough = max(tolerance * search.scatter, gap_tolerance * min(attained - best, best / 2))
        if min(best - earlier[-2], ceiling - best) < enough:
            break
        # A poor partition overstates the scale, and ADMM would then be slow.
        if 1e-12 * attained < estimate < search.scatter / 3:
            search, earlier = _Admm(matrix, n_cells, estimate), [-math.inf]
    return max(best, 0.0)


def proven_bound(matrix: Floats, n_cells: int, factor: Floats) -> float:
    """The bound on W_n from S = factor · factorᵀ, whatever the factor, less all rounding."""
    n, dual = len(matrix), factor @ factor.T
    # Rounding moves each S_ij and its share of a sum by a few n ε √(S_ii S_jj) at most.
    rounding = 8 * max(factor.shape) * _EPSILON * np.sqrt(dual.diagonal()).sum() ** 2
    total = dual.sum(axis=1).sum() / n_cells
    dual -= matrix
    violation = np.maximum(dual, 0, out=dual).sum(axis=1).sum()
    return float(total - violation - rounding) / (n * (n - 1))


class _Admm:
    """Minimises Σ D_ij Y_ij over positive semidefinite Y with Y_ij ≥ −1/K and Y_ii = 1 − 1/K.

    The state is the one matrix Y − S, whose positive part is Y and whose negative part is S.
    D and S are in units of the penalty. Single precision is enough, as any S gives a valid bound.
    """

    def __init__(self, matrix: Floats, n_cells: int, scatter: float) -> None:
        n = len(matrix)
        self.n_cells, self.scatter, self.diagonal_gain = n_cells, scatter, 0.3
        # Dividing by a power of two is exact, and lowering huge entries keeps a lower bound valid.
        self.penalty = 2.0 ** round(math.log2(_PENALTY * n_cells * scatter))
        self.matrix = np.minimum(matrix, 2**20 * self.penalty) / self.penalty
        self.costs = self.matrix.astype(np.float32)
        self.state = np.eye(n, dtype=np.float32) - np.minimum(self.costs, 1)
        self.factor: Singles = np.zeros((n, 0), np.float32)
        shape = n, min(n, n_cells + _SPARE_VECTORS)
        self.vectors: Singles = np.random.default_rng(0).standard_normal(shape, np.float32)

    def step(self) -> None:
        """Project on the positive semidefinite matrices, and then on the other constraints."""
        share, diagonal = 1 / self.n_cells, self.state.diagonal().copy()
        values, factor = self._positive_part()
        squares = factor**2
        lengths = squares.sum(axis=1)  # The diagonal of Y.

        # S_ii must grow to the order of n, which would take plain ADMM as many steps. So divide
        # its step by the derivative of Y_ii, which first-order perturbation theory gives.
        dual = np.maximum(lengths - diagonal, 0)
        derivative = 2 * (squares / (values + dual[:, None])).sum(axis=1)
        derivative = np.maximum(derivative, 1 / (values.max(initial=1) + dual))
        stride = np.maximum(self.diagonal_gain / derivative, _OVER_RELAXATION)
        diagonal += stride * (1 - share - lengths)

        # Giving Y its right diagonal at once damps those long steps.
        self.factor = factor * np.sqrt((1 - share) / np.maximum(lengths, 1e-6))[:, None]
        primal = self.factor @ self.factor.T.copy()  # Without a copy, BLAS takes a slower route.
        change = primal - self.state
        change -= self.costs
        np.maximum(change, np.subtract(-share, primal, out=primal), out=change)
        change *= _OVER_RELAXATION
        self.state += change
        np.fill_diagonal(self.state, diagonal)

    def _positive_part(self) -> tuple[Singles, Singles]:
        """The positive eigenvalues of the state, and a factor of its positive part.

        Y has a low rank r and changes slowly. So it is sought in the span of the last step's
        eigenvectors and their images, which costs n² r instead of n³.
        """
        basis = np.linalg.qr(np.hstack([self.vectors, self.state @ self.vectors]))[0]
        values, vectors = np.linalg.eigh(basis.T @ (self.state @ basis))
        vectors, positive = basis @ vectors, values > 0
        kept = min(positive.sum(), self.vectors.shape[1]) + _SPARE_VECTORS
        self.vectors = vectors[:, -kept:]
        return values[positive], vectors[:, positive] * np.sqrt(values[positive])

    def bound(self) -> float:
        """The proven bound from the negative part of the state."""
        values, vectors = np.linalg.eigh(self.state.astype(np.float64))
        vectors *= np.sqrt(np.maximum(-values, 0))
        return self.penalty * proven_bound(self.matrix, self.n_cells, vectors)

    def relaxed_scatter(self) -> float:
        """An estimate of the relaxation's least value, from the present Y."""
        shared = np.maximum(self.factor @ self.factor.T + 1 / self.n_cells, 0)
        return self.penalty * float((self.matrix * shared).sum()) / math.perm(len(shared), 2)
