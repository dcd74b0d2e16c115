"""The interval that holds a kernel's values: [0, B] for partitions, else the declared `range`."""

from dataclasses import dataclass

import numpy as np

from uproc._checks import as_number
from uproc.core.kernel_class import KernelClass
from uproc.pairs.chosen import all_tuples
from uproc.pairs.diameter import largest_dissimilarity
from uproc.pairs.sample import Sample
from uproc.partitions.kernel_class import PartitionKernels


@dataclass(frozen=True)
class ValueRange:
    """Bounds on the values of the kernels, and why a bound that uses them is only an estimate."""

    low: float
    high: float
    reasons: list[str]

    @property
    def span(self) -> float:
        """The length of the range: B, for partitions."""
        return self.high - self.low


def range_of(kernels: KernelClass, diameter: float | None, *, needed: bool) -> ValueRange:
    """The range of fixed rules, whether partitions or kernels."""
    partitions = isinstance(kernels, PartitionKernels)
    given = read_diameter(kernels.sample, diameter, partitions=partitions, needed=needed)
    return given or kernel_range(kernels, needed=needed)


def read_diameter(
    sample: Sample, diameter: float | None, *, partitions: bool, needed: bool
) -> ValueRange | None:
    """Check `diameter`. It gives the range of partitions; kernels have their own, and get None."""
    if partitions:
        return diameter_range(sample, diameter, needed=needed)
    if diameter is not None:
        raise ValueError(
            "diameter bounds the dissimilarity of partitions: leave it out, and give a kernel "
            "its bounds where you make it, as in Kernel(function, range=(low, high))"
        )
    return None


def diameter_range(sample: Sample, diameter: float | None, *, needed: bool) -> ValueRange:
    """Check `diameter` against the sample, or let the largest dissimilarity stand in for it."""
    reasons = []
    if sample.metric.fitted:
        reasons.append(f"the metric {sample.metric.spec!r} was fitted to the same sample")
    if not needed and diameter in (None, np.inf):
        return ValueRange(0.0, np.inf, reasons)
    if diameter == np.inf:
        raise ValueError(
            "diameter is infinite, but this method needs a bounded D: use 'bootstrap', "
            "or 'jackknife' in risk_interval"
        )
    given = None if diameter is None else as_number(diameter, "diameter")
    largest = largest_dissimilarity(sample)
    if given is None:
        reasons.append("no diameter was given, so the sample's largest dissimilarity stands in")
    elif given < largest * (1 - 1e-12):
        raise ValueError(
            f"diameter is {given:.12g}, below a dissimilarity of {largest:.12g} in the sample: "
            "it must bound D over the whole space"
        )
    return ValueRange(0.0, largest if given is None else given, reasons)


def kernel_range(kernels: KernelClass, *, needed: bool) -> ValueRange:
    """The declared range, or else the least and the largest value on any tuple of the sample."""
    if kernels.range or not needed:
        return ValueRange(*(kernels.range or (-np.inf, np.inf)), [])
    low, high = np.inf, -np.inf
    for tuples in all_tuples(kernels.n, kernels.degree, 2**16):
        for values in kernels.values(tuples):
            low, high = min(low, float(values.min())), max(high, float(values.max()))
    reason = "no range was given, so the kernels' least and largest values on the sample stand in"
    return ValueRange(low, high, [reason])
