"""From results to the series of a rate figure."""

from contextlib import suppress

import numpy as np
import pandas as pd

from uproc.montecarlo.analysing.curves import Curve
from uproc.montecarlo.analysing.estimates import summarise
from uproc.montecarlo.analysing.table import ReplicateTable, Slice
from uproc.montecarlo.design import SettingLabels
from uproc.report.rate_figure import PowerLaw, Series
from uproc.report.rounding import shortened


def series_of(
    table: ReplicateTable, output: str, slices: list[Slice], quantile: float | None = None
) -> list[Series]:
    """One series for each slice that has values."""
    series, boolean = [], table.is_boolean(output)
    for name, one in zip(setting_names([one.labels for one in slices]), slices, strict=True):
        if one.constant is not None and one.exponent is None:
            raise ValueError(f"constant needs an exponent of {output!r}; give expected too")
        points = pd.DataFrame(
            {"size": size} | vars(summarise(np.asarray(group), boolean=boolean, quantile=quantile))
            for size, group in pd.Series(one.values).groupby(one.sizes)
        )
        if len(points):
            series.append(Series(output, name, points, *_fit_and_theory(one, quantile)))
    return series


def _fit_and_theory(one: Slice, quantile: float | None) -> tuple[PowerLaw | None, PowerLaw | None]:
    fit, scale = None, one.constant
    with suppress(ValueError):  # Points that have no rate are drawn without a line.
        curve = Curve.of(one.sizes, one.values, quantile)
        (slope, _, high), (intercept, _, _) = curve.line(0.95)
        if not np.isnan(slope):
            fit = PowerLaw(float(np.exp(intercept)), slope, high - slope)
        if one.exponent is not None and scale is None:
            scale = curve.larger_half().constant_at(one.exponent, 0.95)[0]
    return fit, PowerLaw(scale, one.exponent) if one.exponent is not None and scale else None


def setting_names(settings: list[SettingLabels]) -> list[str]:
    """What a figure calls each setting: its labels for the factors that vary."""
    columns = {factor: [one[factor] for one in settings] for factor in next(iter(settings), {})}
    varying = {f: shortened(labels) for f, labels in columns.items() if len(set(labels)) > 1}
    return [", ".join(f"{f} = {varying[f][at]}" for f in varying) for at in range(len(settings))]
