"""From replicates to what a panel shows: estimates, fitted laws and the scale of each axis."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from uproc._checks import Floats, Ints, as_number, check_choice
from uproc.montecarlo.analysing.estimates import as_quantile, is_event, summarise
from uproc.montecarlo.analysing.rates import FitOptions
from uproc.montecarlo.analysing.table import ReplicateTable
from uproc.montecarlo.design import SIZE, SettingLabels, value_at
from uproc.report.bends import bends
from uproc.report.rounding import shortened
from uproc.report.series import Fitted, Law, Panel, Series

MAX_SERIES = 200


@dataclass(frozen=True)
class PlotOptions:
    """The options of `Results.plot`. Each may be a dict from outputs to their own."""

    x: str = SIZE
    quantile: Any = None
    expected: Any = None
    constant: Any = None
    correction: Any = None
    scale: Any = None
    fit: Any = True
    line: Any = None

    def check(self, outputs: list[str]) -> None:
        """Refuse a dict that names something else than the outputs that are drawn."""
        if not outputs:
            raise ValueError("outputs is empty; name at least one")
        for name, option in vars(self).items():
            if isinstance(option, Mapping) and (strays := [o for o in option if o not in outputs]):
                raise ValueError(f"{name} must name outputs among {outputs}, not {strays[0]!r}")

    def of(self, output: str) -> Self:
        """The checked options of one output."""
        dicts = [
            (f, option)
            for f in fields(self)
            if isinstance(option := getattr(self, f.name), Mapping)
        ]
        own = replace(self, **{f.name: option.get(output, f.default) for f, option in dicts})
        if own.scale is not None:
            check_choice(own.scale, "scale", ["log", "linear"])
        line = None if own.line is None else as_number(own.line, "line")
        return replace(own, quantile=as_quantile(own.quantile), line=line)


def panels_of(
    table: ReplicateTable,
    outputs: list[str],
    options: PlotOptions,
    facets: list[str],
    most: int | None = None,
) -> dict[tuple[str, ...], Panel]:
    """A panel for each combination of the `facets`, under their titles, such as ``d = 2``.

    With `most`, only that many settings are drawn.
    """
    own = {output: options.of(output) for output in outputs}
    if len(kinds := {output in table.array_outputs for output in outputs}) > 1:
        raise ValueError("a curve and a number need panels of their own: use results.figure")
    band, log_y = kinds.pop(), all(is_log(table, output, own[output]) for output in outputs)
    lines = [one.line for one in own.values() if one.line is not None]
    if log_y and any(line <= 0 for line in lines):
        raise ValueError(f"a log axis cannot show line={min(lines):g}; pass scale='linear'")
    others = table.factors if band else table.others([options.x])
    groups = table.groups(others)[:most]
    if not groups:
        raise ValueError("there are no replicates to draw")
    places, categories = _places(table, options.x) if not band else (np.zeros(1), [])
    spread_out = log_y or options.x == SIZE or places.max() >= 20 * places.min()
    log_x = bool(places.min() > 0 and spread_out)
    names = setting_names(
        [{f: labels[f] for f in others if f not in facets} for labels, _ in groups]
    )
    titles = [
        [f"{f} = {level}" for level in shortened(labels[f] for labels, _ in groups)] for f in facets
    ]
    if len(set(names)) * len(outputs) > MAX_SERIES:
        raise ValueError(f"that is over {MAX_SERIES} series in a panel; keep fewer with where=")
    series: dict[tuple[str, ...], list[Series]] = {}
    for output in outputs:
        columns = {column: table.values(column) for column in columns_of(table, output)}
        for at, (labels, rows) in enumerate(groups):
            points = _points(table, output, columns, places, rows, own[output].quantile)
            one = Series(output, names[at], points)
            if not band and log_x:
                rows = rows[~np.isnan(columns[output][rows])]
                one = _with_laws(
                    one, table, labels, places[rows], columns[output][rows], own[output], log_y
                )
            found = series.setdefault(tuple(title[at] for title in titles), [])
            found += [one.named(output) if len(outputs) > 1 else one] * (not points.empty)
    x, y = "index" if band else options.x, _y_label(own)
    return {
        key: Panel(some, x, y, log_x, log_y, band, lines, categories)
        for key, some in series.items()
    }


def is_log(table: ReplicateTable, output: str, options: PlotOptions) -> bool:
    """Whether the y axis is logarithmic: as asked, or unless the output is an event or signed."""
    if options.scale is not None:
        return bool(options.scale == "log")
    groups = table.groups(table.factors)
    for column in columns_of(table, output):
        values = table.values(column)
        known = values[~np.isnan(values)]
        expected = options.expected is not None or output in table.expected
        zero_or_one = output == column and not expected and table.is_event(column)
        if pd.api.types.is_bool_dtype(table.frame[column]) or zero_or_one or not (known > 0).any():
            return False
        for _, rows in groups if (known < 0).any() else []:
            found = _summary(values[rows], False, options.quantile)
            if found["estimate"] < 0 or (found["low"] < 0 and not expected):
                return False
    return True


def columns_of(table: ReplicateTable, output: str) -> list[str]:
    """The output's own column, or all those of an array."""
    return list(table.array_outputs.get(output, {0: output}).values())


def _places(table: ReplicateTable, x: str) -> tuple[Floats, list[str]]:
    """Each replicate's place on the x axis, and the names of the places if x is not a number."""
    column = table.frame[x]
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        return table.sizes(x), []
    codes, levels = pd.factorize(column)
    return codes.astype(np.float64), [str(level) for level in shortened(levels)]


def _summary(values: Floats, boolean: bool, quantile: float | None) -> dict[str, float]:
    return vars(summarise(values[~np.isnan(values)], boolean=boolean, quantile=quantile))


def _points(
    table: ReplicateTable,
    output: str,
    columns: dict[str, Floats],
    places: Floats,
    rows: Ints,
    quantile: float | None,
) -> pd.DataFrame:
    """The estimates of one series: at each index of an array, or else at each place."""
    if output in table.array_outputs:
        samples = {float(i): columns[name][rows] for i, name in table.array_outputs[output].items()}
    else:
        samples = {at: columns[output][rows[places[rows] == at]] for at in np.unique(places[rows])}
    boolean = all(map(is_event, columns.values()))
    points = pd.DataFrame(
        {"size": at} | _summary(v, boolean, quantile) for at, v in samples.items()
    )
    return points.dropna(subset="estimate")


def _with_laws(
    series: Series,
    table: ReplicateTable,
    labels: SettingLabels,
    sizes: Floats,
    values: Floats,
    options: PlotOptions,
    log_y: bool,
) -> Series:
    """The series with its fitted law, on log axes, and with the expected one."""
    (exponent,) = table.exponents(series.output, [options.x], labels, options.expected)
    constant = value_at(options.constant, labels, "constant")
    correction = value_at(options.correction, labels, "correction")
    if constant is not None and exponent is None:
        raise ValueError(f"constant needs an exponent of {series.output!r}; give expected too")
    fitting = FitOptions(quantile=options.quantile, correction=correction)
    try:
        curve = fitting.curve(sizes[:, None], values)
    except ValueError:  # These points have no rate, so they are drawn without a line.
        if correction is not None and options.fit and len(values):
            raise
    else:
        if options.fit and log_y:
            law = fitting.law(curve, [None])
            (slope,), second = law.exponents, law.correction_constant
            terms = [(law.constant.value, slope.value)]
            terms += [] if second is None or correction is None else [(second, correction)]
            if not math.isnan(slope.value):
                fit = Fitted(tuple(terms), slope.low, slope.high, bends(law.lack_of_fit))
                series = replace(series, fit=fit)
        if exponent is not None and constant is None:
            constant = fitting.law(curve, [exponent]).constant.value
    if exponent is None or constant is None or not constant > 0:
        return series
    return replace(series, theory=Law(((constant, exponent),)))


def _y_label(options: dict[str, PlotOptions]) -> str:
    """The statistic and the outputs, as far as they are few."""
    quantiles = {one.quantile for one in options.values()}
    statistic = "estimate of"
    if len(quantiles) == 1:
        quantile = quantiles.pop()
        statistic = "mean" if quantile is None else f"{100 * quantile:g}% quantile of"
    names = ", ".join(options)
    return (
        f"{statistic} {names}"
        if len(options) == 1 or len(names) <= 40
        else statistic.removesuffix(" of")
    )


def setting_names(settings: Sequence[SettingLabels]) -> list[str]:
    """What a figure calls each setting: its labels for the factors that vary."""
    columns = {factor: [one[factor] for one in settings] for factor in next(iter(settings), {})}
    varying = {f: shortened(labels) for f, labels in columns.items() if len(set(labels)) > 1}
    return [", ".join(f"{f} = {varying[f][at]}" for f in varying) for at in range(len(settings))]
