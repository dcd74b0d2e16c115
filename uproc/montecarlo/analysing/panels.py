"""From replicates to what a panel shows: estimates, fitted laws, theory and the axes' scales."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import matplotlib as mpl
import numpy as np
import pandas as pd

from uproc._checks import Floats, Ints, as_number, check_choice
from uproc.montecarlo.analysing.estimates import as_quantile, is_event, summarise
from uproc.montecarlo.analysing.laws import is_law, prediction, resolved
from uproc.montecarlo.analysing.rates import FitOptions
from uproc.montecarlo.analysing.table import ReplicateTable
from uproc.montecarlo.design import SIZE, SettingLabels, as_label, value_at
from uproc.report.figures import COLORS, MARKERS, figure_text
from uproc.report.rounding import is_number, shortened, with_interval, with_margin
from uproc.report.series import FittedLine, Panel, Series
from uproc.report.wording import Label, Labels, bends

MAX_SERIES = 200
_DASHES = ["-", "--", ":", "-."]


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
        dicts = {name: one for name, one in vars(self).items() if isinstance(one, Mapping)}
        own = replace(self, **{n: dicts[n].get(output, getattr(PlotOptions, n)) for n in dicts})
        if own.scale is not None:
            check_choice(own.scale, "scale", ["log", "linear"])
        line = None if own.line is None else as_number(own.line, "line")
        return replace(own, quantile=as_quantile(own.quantile), line=line)


def panels_of(
    table: ReplicateTable,
    outputs: list[str],
    options: PlotOptions,
    facets: list[str],
    labels: Labels,
    *,
    first: int = 0,
) -> dict[tuple[tuple[Any, str], ...], Panel]:
    """A panel for each combination of the `facets`, under the level and the title of each.

    `first` series are on the axes already, so new ones take other colours and name their output.
    """
    own = {output: options.of(output) for output in outputs}
    table.check_uncontrolled([o for o in outputs if own[o].quantile is not None], "quantiles")
    if len(kinds := {output in table.array_outputs for output in outputs}) > 1:
        raise ValueError("a curve and a number need panels of their own: use results.figure")
    band, log_y = kinds.pop(), all(is_log(table, output, own[output]) for output in outputs)
    lines = [one.line for one in own.values() if one.line is not None]
    if log_y and any(line <= 0 for line in lines):
        raise ValueError(f"a log axis cannot show line={min(lines):g}; pass scale='linear'")
    groups = table.groups(table.factors if band else table.others([options.x]))
    if not groups:
        raise ValueError("there are no replicates to draw")
    places, levels = (np.zeros(1), []) if band else _places(table, options.x)
    spread_out = log_y or options.x == SIZE or places.max() >= 20 * places.min()
    log_x = bool(places.min() > 0 and spread_out)
    settings = [{f: level for f, level in one.items() if f not in facets} for one, _ in groups]
    if len({tuple(one.values()) for one in settings}) * len(outputs) > MAX_SERIES:
        raise ValueError(f"that is over {MAX_SERIES} series in a panel; keep fewer with where=")
    names = setting_names(settings, labels)
    titles = [_level_names(f, [one[f] for one, _ in groups], labels) for f in facets]
    looks = iter(looks_of([{"": o} | one for o in outputs for one in settings], first))
    series: dict[tuple[tuple[Any, str], ...], list[Series]] = {}
    for output, chosen in own.items():
        columns = {column: table.values(column) for column in columns_of(table, output)}
        printed = figure_text(labels.get(output))
        prefix = [[printed]] if len(outputs) > 1 or first else []
        for at, (setting, rows) in enumerate(groups):
            points = _points(table, output, columns, places, rows, chosen.quantile)
            one = Series(printed, prefix + names[at], points, next(looks))
            if not band and not points.empty:
                one = _with_theory(one, table, output, setting, levels, chosen, log_x and log_y)
                if log_x and log_y and chosen.fit:
                    rows = rows[~np.isnan(columns[output][rows])]
                    fit = _fitted_line(places[rows], columns[output][rows], setting, chosen)
                    one = replace(one, fit=fit)
            key = tuple(
                (setting[f], " = ".join(t[at])) for f, t in zip(facets, titles, strict=True)
            )
            series.setdefault(key, []).extend([] if points.empty else [one])
    x, y = axis_name("index" if band else options.x, labels), _y_label(own, labels)
    categories = level_texts(levels, labels)
    return {key: Panel(s, x, y, log_x, log_y, band, lines, categories) for key, s in series.items()}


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


def _places(table: ReplicateTable, x: str) -> tuple[Floats, list[Any]]:
    """Each replicate's place on the x axis, and the level at each place if x is not a number."""
    column = table.frame[x]
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        return table.sizes(x), []
    codes, levels = pd.factorize(column)
    return codes.astype(np.float64), levels.tolist()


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


def _with_theory(
    series: Series,
    table: ReplicateTable,
    output: str,
    setting: SettingLabels,
    levels: list[Any],
    options: PlotOptions,
    log_log: bool,
) -> Series:
    """The series with the line of its law, or with a slope guide if it has only an exponent."""
    x, places = options.x, series.points["size"].to_numpy()
    if x == SIZE and not levels and places[0] > 0:  # A law is a curve between the sizes too.
        between = np.geomspace(places[0], places[-1], 40)
        places = np.union1d(places, between[1:-1] if (places % 1).any() else between.round())
    full = [setting | {x: levels[int(at)] if levels else as_label(at, x)} for at in places]
    asked = full[:1] if x == SIZE else full  # Along another factor, each place has its own law.
    given = [_expectation(options.expected, one, x) for one in asked]
    constant = value_at(options.constant, setting, "constant")
    if any(map(is_law, given)):
        if constant is not None or SIZE not in full[0]:
            raise ValueError(f"a law needs the factor {SIZE!r}, and brings its own constant")
        laws = zip(given * len(full) if x == SIZE else given, full, strict=True)
        heights = [
            np.nan if a is None else prediction(a, b[SIZE], options.quantile) for a, b in laws
        ]
        return replace(series, theory=np.column_stack([places, heights]))
    (exponent,) = table.exponents(output, [x], setting, options.expected)
    if constant is None:
        return replace(series, guide=exponent if log_log else None)
    if exponent is None:
        raise ValueError(f"constant needs an exponent of {output!r}; give expected too")
    places = np.unique(places[[0, -1]]) if log_log else places[places > 0]
    return replace(series, theory=np.column_stack([places, constant * places**exponent]))


def _expectation(expected: Any, setting: SettingLabels, x: str) -> Any:
    """What `expected` gives here. It may name every factor but x, and for a law every one but n."""
    return resolved(
        expected, {f: v for f, v in setting.items() if f != SIZE or x != SIZE}, "expected"
    )


def _fitted_line(
    sizes: Floats, values: Floats, setting: SettingLabels, options: PlotOptions
) -> FittedLine | None:
    """The fitted power law, or the two terms. None if the estimates have no rate."""
    correction = value_at(options.correction, setting, "correction")
    fitting = FitOptions(quantile=options.quantile, correction=correction)
    try:
        law = fitting.law(fitting.curve(sizes[:, None], values), [None])
    except ValueError:
        if correction is None:
            return None
        raise
    (slope,), grid = (
        law.exponents,
        np.geomspace(sizes.min(), sizes.max(), 2 if correction is None else 50),
    )
    if math.isnan(slope.value):
        return None
    heights = law.constant.value * grid**slope.value
    if correction is None:
        text = str(with_margin(slope.value, (slope.high - slope.low) / 2))
    else:
        heights += (law.correction_constant or 0) * grid**correction
        text = str(with_interval(*slope)) if law.identified else "inconclusive"
    bent = bends(law.lack_of_fit)
    return FittedLine(
        np.column_stack([grid, heights]), slope.value, f"{text}†" if bent else text, bent
    )


def _y_label(options: dict[str, PlotOptions], labels: Labels) -> str:
    """The statistic and the outputs, as far as they are few. A label names a mean by itself."""
    quantiles, printed = {one.quantile for one in options.values()}, list(map(labels.get, options))
    statistic = "estimate of"
    if len(quantiles) == 1:
        quantile = quantiles.pop()
        statistic = "mean" if quantile is None else f"{100 * quantile:g}% quantile of"
    names = ", ".join(map(figure_text, printed))
    if len(printed) > 1 and len(names) > 40:
        return statistic.removesuffix(" of")
    whole = statistic == "mean" and len(printed) == 1 and isinstance(printed[0], Label)
    return names if whole else f"{statistic} {names}"


def axis_name(factor: str, labels: Labels) -> str:
    """A factor's label. Without one, a single letter is set in italics."""
    letter = len(factor) == 1 and factor.isascii() and factor.isalpha()
    return figure_text(labels.get(factor, Label(f"${factor}$") if letter else factor))


def level_texts(levels: Sequence[Any], labels: Labels) -> list[str]:
    """What a figure prints for each of a factor's levels."""
    return [figure_text(labels.get(*pair)) for pair in zip(levels, shortened(levels), strict=True)]


def _level_names(factor: str, levels: Sequence[Any], labels: Labels) -> list[list[str]]:
    """The sides of ``factor = level``, for each level."""
    sides = (labels.setting(factor, *pair) for pair in zip(levels, shortened(levels), strict=True))
    return [list(map(figure_text, one)) for one in sides]


def _varying(settings: Sequence[SettingLabels]) -> dict[str, list[Any]]:
    columns = {factor: [one[factor] for one in settings] for factor in next(iter(settings), {})}
    return {factor: levels for factor, levels in columns.items() if len(set(levels)) > 1}


def setting_names(settings: Sequence[SettingLabels], labels: Labels) -> list[list[list[str]]]:
    """The parts of each setting's name in a figure: its levels of the factors that vary."""
    columns = [_level_names(f, levels, labels) for f, levels in _varying(settings).items()]
    return [[column[at] for column in columns] for at in range(len(settings))]


def looks_of(settings: Sequence[SettingLabels], first: int) -> list[dict[str, Any]]:
    """The colour, marker and dashes of each setting. Equal settings look the same.

    If a factor has three or more numbers for levels, they get ordered colours, from dark to light,
    and the markers and dashes tell the other factors apart.
    """
    varying = _varying(settings)
    ordered = [v for v in varying.values() if len(set(v)) > 2 and all(map(is_number, v))][:1]
    others = [levels for levels in varying.values() if not ordered or levels is not ordered[0]]
    keys = [tuple(levels[at] for levels in others) for at in range(len(settings))]
    numbers = {key: first + index for index, key in enumerate(dict.fromkeys(keys))}
    looks = [
        {"color": COLORS[k % len(COLORS)], "marker": MARKERS[k % len(MARKERS)], "linestyle": "-"}
        for k in map(numbers.__getitem__, keys)
    ]
    for levels in ordered:
        ranks = np.unique(levels, return_inverse=True)[1]
        for look, rank, key in zip(looks, ranks, keys, strict=True):
            look["color"] = mpl.colormaps["viridis"](0.85 * rank / ranks.max())
            look["linestyle"] = _DASHES[numbers[key] % len(_DASHES)]
            if len(numbers) == 1 and not first:
                look["marker"] = MARKERS[rank % len(MARKERS)]
    return looks
