"""Finite classes of any symmetric kernels of degree two."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uproc._checks import as_points
from uproc._results import Fit, MetricLike
from uproc.kernels.family import RuleFamily
from uproc.kernels.function import FunctionKernel
from uproc.kernels.kernel_class import Joined
from uproc.pairs.chosen import Tuples
from uproc.pairs.metrics import as_metric
from uproc.pairs.sample import Sample


class Kernels(RuleFamily):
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

    def _metric(self, given: MetricLike | None) -> None:
        if given is not None:
            raise ValueError("Kernels take no metric: each kernel is its own")

    def _kernel_class(self, sample: Sample) -> Joined:
        return Joined(on_sample(self, sample))

    def _fit_sample(self, sample: Sample, rng: np.random.Generator, tuples: Tuples | None) -> Fit:
        raise TypeError("family must be a family of partitions, not Kernels")

    def _fitted_kernel(self, fit: Fit, sample: Sample) -> Joined:
        raise TypeError("family must be a family of partitions, not Kernels")


def on_sample(kernels: Kernels, sample: Sample) -> list[FunctionKernel]:
    """Each of the kernels, on this sample."""
    return [FunctionKernel(h, sample, f"kernel {k}") for k, h in enumerate(kernels._functions)]


def kernel_sample(X: ArrayLike) -> Sample:
    """Check the `X` that comes with kernels, which never use the sample's metric."""
    points = as_points(X, least=2).copy()
    return Sample(
        points, as_metric(None), X if hasattr(X, "shape") else points.reshape(np.shape(X))
    )
