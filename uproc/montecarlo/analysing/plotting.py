"""From results to the series of a rate figure."""

import warnings
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from uproc._checks import as_probability
from uproc.montecarlo.analysing.curves import Curve
from uproc.montecarlo.analysing.estimates import summarise
from uproc.montecarlo.design import BySetting, SettingLabels, value_at
from uproc.report.figures import drawing_on
from uproc.report.rate_figure import PowerLaw, Series, draw_rates
from uproc.report.rounding import shortened

if TYPE_CHECKING:
    from uproc.montecarlo.analysing.results import Results


def plot(
    results: "Results",
    outputs: list[str],
    x: str,
    quantile: float | None,
    expected: BySetting | None,
    constant: BySetting | None,
    ax: Axes | None,
) -> Axes:
    """The work of `Results.plot`."""
    if not outputs:
        raise ValueError("outputs is empty; name at least one")
    quantile = None if quantile is None else as_probability(quantile, "quantile")
    series = []
    for output in outputs:
        series += series_of(results, output, x, quantile, expected, constant)
    with drawing_on(ax) as axes:
        if len(outputs) > 1 or axes.containers:
            series = [one.named(one.output) for one in series]
        draw_rates(axes, series, x, quantile=quantile)
    return axes


def series_of(
    results: "Results",
    output: str,
    x: str,
    quantile: float | None = None,
    expected: BySetting | None = None,
    constant: BySetting | None = None,
) -> list[Series]:
    """One series for each combination of the other factors."""
    values, sizes, others = results._values(output), results._sizes(x), results._others(x)
    boolean = pd.api.types.is_bool_dtype(results.frame[output])
    if missing := int(np.isnan(values).sum()):
        warnings.warn(f"{missing:,} of {len(values):,} replicates have no {output!r}", stacklevel=4)
    series, groups = [], list(results._groups(others))
    names = cell_names([labels for labels, _ in groups])
    for name, (labels, rows) in zip(names, groups, strict=True):
        rows = rows[~np.isnan(values[rows])]
        if not len(rows):
            continue
        points = pd.DataFrame(
            {"size": size}
            | vars(summarise(group.to_numpy(), boolean=boolean, quantile=quantile, level=0.95))
            for size, group in pd.Series(values[rows]).groupby(sizes[rows])
        )
        exponent = results._exponent(output, x, labels, expected)
        scale = value_at(constant, labels, "constant")
        if scale is not None and exponent is None:
            raise ValueError(f"constant needs an exponent of {output!r}; give expected too")
        fit = theory = None
        try:
            curve = Curve.of(sizes[rows], values[rows], quantile=quantile)
        except ValueError:  # These points have no rate, so they are drawn without a line.
            pass
        else:
            (slope, _, high), (intercept, _, _) = curve.line(0.95)
            if not np.isnan(slope):
                fit = PowerLaw(float(np.exp(intercept)), slope, high - slope)
            if exponent is not None and scale is None:
                scale = curve.larger_half().constant_at(exponent, 0.95)[0]
        if exponent is not None and scale:
            theory = PowerLaw(scale, exponent)
        series.append(Series(output, name, points, fit, theory))
    return series


def cell_names(cells: list[SettingLabels]) -> list[str]:
    """What a figure calls each cell: its labels, for the factors in which the cells differ."""
    columns = {factor: [cell[factor] for cell in cells] for factor in next(iter(cells), {})}
    varying = {f: shortened(labels) for f, labels in columns.items() if len(set(labels)) > 1}
    return [", ".join(f"{f} = {varying[f][at]}" for f in varying) for at in range(len(cells))]
