"""The eigenvalues of the remainder kernel, by Nyström's method."""

from typing import Any

import numpy as np

from uproc._checks import Floats
from uproc.core.rule import RuleList
from uproc.pairs.sample import Sample, slices

#: The matrix of the kernel on this many nodes takes 134 MB.
MOST_NODES = 4_096


def remainder_spectra(rules: RuleList[Any], nodes: Sample, masses: Floats, count: int) -> Floats:
    """For each rule, the `count` eigenvalues that are largest in size, on these weighted nodes."""
    if rules.degree != 2:
        raise ValueError(
            f"the spectrum is that of a kernel of pairs, but this one has degree {rules.degree}: "
            "variances gives the size of its remainder"
        )
    kernels, out = rules.on(nodes), np.zeros((len(rules), count))
    rows, roots = np.arange(len(nodes)), np.sqrt(masses)
    matrix = np.empty((len(nodes), len(nodes)))
    for index, row in enumerate(out):
        kernel = kernels.subset([index])
        for part in slices(len(nodes), 128):
            matrix[part] = next(kernel.blocks(rows[part], rows))
        # Centring both arguments leaves r(x, x') = h(x, x') − g(x) − g(x') − W.
        given = matrix @ masses
        matrix -= given
        matrix -= (given - masses @ given)[:, None]
        matrix *= roots
        matrix *= roots[:, None]
        values = _eigenvalues(matrix, count)
        row[: len(values)] = values[np.argsort(-abs(values), kind="stable")][:count]
    return out


def _eigenvalues(matrix: Floats, count: int) -> Floats:
    from scipy.sparse.linalg import eigsh

    if len(matrix) <= max(16 * count, 512):
        return np.linalg.eigvalsh(matrix)
    if not matrix.any():  # Lanczos' method cannot start.
        return np.zeros(count)
    start = np.random.default_rng(0).normal(size=len(matrix))
    return np.asarray(eigsh(matrix, count, v0=start, return_eigenvectors=False))
