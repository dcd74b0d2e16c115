"""What every chart has, and the chart of a family of kernels."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from uproc._checks import Floats, as_count
from uproc._migrations import public


@public("uproc.geometry")
class Chart(ABC):
    """Coordinates t for the rules of a family near one of them, which lies at t = 0.

    `Family.chart` returns one of the two kinds: a `CellChart` or a `KernelChart`.

    Examples
    --------
    >>> from uproc.geometry import chart_of
    >>> from uproc.partitions import Cuts
    >>> chart = chart_of(Cuts([0.5]))
    >>> chart.dimension, chart.rule([0.25])
    (1, Cuts([0.75]))
    """

    #: The number of coordinates.
    dimension: int

    @abstractmethod
    def rule(self, t: Floats) -> Any:
        """The rule at the coordinates `t`."""


@public("uproc.geometry")
class KernelChart(Chart):
    """Coordinates near a kernel.

    Parameters
    ----------
    kernel : callable
        ``kernel(t)`` gives the `Kernel` at the coordinates `t`, an array of shape (dimension,).
    dimension : int
        The number of coordinates.

    Examples
    --------
    >>> from uproc import Kernel
    >>> from uproc.geometry import KernelChart
    >>> chart = KernelChart(lambda t: Kernel(lambda x, y: (x + y - t[0]) ** 2), 1)
    >>> chart.rule([0.5]).degree
    2
    """

    def __init__(self, kernel: Callable[[Floats], Any], dimension: int) -> None:
        if not callable(kernel):
            raise TypeError(f"kernel must be a function of t, not {type(kernel).__name__}")
        self._kernel, self.dimension = kernel, as_count(dimension, "dimension", least=0)

    def rule(self, t: Floats) -> Any:
        """The kernel at the coordinates `t`."""
        return self._kernel(t)
