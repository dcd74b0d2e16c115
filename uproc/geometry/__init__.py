"""Charts: coordinates near a rule, in which a risk can be differentiated."""

from uproc.geometry.cells import CellChart
from uproc.geometry.chart import Chart, KernelChart
from uproc.geometry.partitions import chart_of

__all__ = ["CellChart", "Chart", "KernelChart", "chart_of"]
