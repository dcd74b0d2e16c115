"""Finite classes of any symmetric kernels of degree two."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import Floats, Ints, as_points
from uproc._results import MetricLike
from uproc.pairs.metrics import Metric
from uproc.pairs.sample import Sample, as_sample, slices
from uproc.partitions.base import SingleCell
from uproc.partitions.kernel_class import KernelClass
from uproc.partitions.rules import PartitionLike, Rules, as_rules


class Kernels:
    """A finite class of symmetric kernels, which may be signed.

    It stands for `partition` in `pair_values`, `within_scatter`, `incomplete_scatter`, `u_process`
    and `hoeffding_decomposition`, where the truth must be `Atoms`. It stands for `family` in
    `rademacher_complexity`, where each kernel counts as a partition of one cell.

    Parameters
    ----------
    functions : iterable of callable
        ``h(A, B)`` gives one value for each pair of rows of two arrays. These have shape (N,) if
        `X` is flat, and (N, d) otherwise. Each pair is tried both ways round, to check symmetry.

    Examples
    --------
    The sample variance and Gini's mean difference:

    >>> import uproc
    >>> kernels = uproc.Kernels([lambda a, b: (a - b) ** 2 / 2, lambda a, b: abs(a - b)])
    >>> uproc.hoeffding_decomposition([1, 2, 6], kernels).statistic
    array([7.        , 3.33333333])
    """

    def __init__(self, functions: Iterable[Callable[..., Any]]) -> None:
        if not isinstance(functions, Iterable):
            raise TypeError("functions must be a list of kernels: put a single one in brackets")
        self._functions = tuple(functions)
        if not self._functions:
            raise ValueError("functions is empty: give at least one kernel")
        for index, function in enumerate(self._functions):
            if not callable(function):
                raise TypeError(f"functions[{index}] must be callable, not {function!r}")

    def __len__(self) -> int:
        return len(self._functions)

    def __getitem__(self, index: int) -> Callable[..., Any]:
        return self._functions[index]

    def __repr__(self) -> str:
        return f"Kernels(<{len(self)} functions>)"


class _KernelMetric(Metric):
    signed = True

    def __init__(self, function: Callable[..., Any], index: int, flat: bool) -> None:
        self.spec = self._function = function
        self._index, self._flat = index, flat

    def paired(self, points: Floats, first: Ints, second: Ints) -> Floats:
        rows, out = points[:, 0] if self._flat else points, np.empty(len(first))
        for part in slices(len(first), max(256, 2**17 // points.shape[1])):
            A, B = rows[first[part]], rows[second[part]]
            forth, back = self._evaluate(A, B), self._evaluate(B, A)
            with np.errstate(invalid="ignore"):  # The sample refuses infinities, naming the rows.
                uneven = np.abs(forth - back) > 1e-9 * np.abs(forth).max() + 1e-14
            if uneven.any():
                k = uneven.argmax()
                raise ValueError(
                    f"kernel {self._index} is not symmetric: h({A[k]}, {B[k]}) is {forth[k]:.9g}, "
                    f"but {back[k]:.9g} the other way round; use (h(A, B) + h(B, A)) / 2"
                )
            out[part] = forth
        return out

    def _evaluate(self, A: Floats, B: Floats) -> Floats:
        values = np.asarray(self._function(A, B), dtype=np.float64)
        if values.shape not in [(len(A),), (len(A), 1)]:
            raise ValueError(
                f"kernel {self._index} must give one value for each pair of rows, but gave "
                f"shape {values.shape} for {len(A)} pairs"
            )
        return values.ravel()

    def __repr__(self) -> str:
        return str(self._index)


def as_kernel_class(
    X: ArrayLike, partition: PartitionLike | Kernels, metric: MetricLike | None
) -> KernelClass:
    """Check the `X`, `partition` and `metric` of a public function."""
    if not isinstance(partition, Kernels):
        rules = as_rules(partition)
        return KernelClass([(as_sample(X, rules.metric(metric)), rules)], rules.many)
    if metric is not None:
        raise ValueError("Kernels take no metric: each kernel is its own")
    points, flat = as_points(X, least=2).copy(), np.ndim(X) == 1
    metrics = [_KernelMetric(h, index, flat) for index, h in enumerate(partition._functions)]
    one_cell = Rules([SingleCell()], many=True)
    return KernelClass([(Sample(points, each), one_cell) for each in metrics], many=True)
