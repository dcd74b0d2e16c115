"""The interval that holds a kernel's values: [0, B] under a metric, else the declared `range`."""

from dataclasses import dataclass

import numpy as np

from uproc._checks import as_number
from uproc.core.kernel_class import KernelClass
from uproc.pairs.sample import Sample
from uproc.partitions.base import SingleCell


@dataclass(frozen=True)
class ValueRange:
    """Bounds on the values of the kernels, and why a bound that uses them is only an estimate."""

    low: float
    high: float
    reasons: list[str]

    @property
    def span(self) -> float:
        """The length of the range, which the formulas call B."""
        return self.high - self.low


def value_range(
    kernels: KernelClass,
    declared: tuple[float, float] | None,
    diameter: float | None,
    *,
    needed: bool,
) -> ValueRange:
    """The range that the user gave. Without one, the sample's own stands in if one is `needed`."""
    if kernels.uses_metric:
        return _up_to_diameter(kernels, diameter, needed=needed)
    if diameter is not None:
        raise ValueError(
            "diameter bounds a dissimilarity, and these kernels use none: leave it out, and give "
            "a kernel its bounds where you make it, as in Kernel(function, range=(low, high))"
        )
    if declared or not needed:
        return ValueRange(*(declared or (-np.inf, np.inf)), [])
    reason = "no range was given, so the kernels' least and largest values on the sample stand in"
    return ValueRange(*kernels.extremes(), [reason])


def diameter_range(sample: Sample, diameter: float | None, *, needed: bool) -> ValueRange:
    """The `value_range` of the dissimilarity itself, and so of every partition."""
    return _up_to_diameter(SingleCell().on(sample), diameter, needed=needed)


def _up_to_diameter(kernels: KernelClass, diameter: float | None, *, needed: bool) -> ValueRange:
    reasons, metric = [], kernels.sample.metric
    if metric.fitted:
        reasons.append(f"the metric {metric.spec!r} was fitted to the same sample")
    if not needed and diameter in (None, np.inf):
        return ValueRange(0.0, np.inf, reasons)
    if diameter == np.inf:
        raise ValueError(
            "diameter is infinite, but this method needs a bounded D: use 'bootstrap', "
            "or 'jackknife' in risk_interval"
        )
    given = None if diameter is None else as_number(diameter, "diameter")
    _, largest = kernels.extremes()
    if given is None:
        reasons.append("no diameter was given, so the sample's largest dissimilarity stands in")
    elif given < largest * (1 - 1e-12):
        raise ValueError(
            f"diameter is {given:.12g}, below a dissimilarity of {largest:.12g} in the sample: "
            "it must bound D over the whole space"
        )
    return ValueRange(0.0, largest if given is None else given, reasons)
