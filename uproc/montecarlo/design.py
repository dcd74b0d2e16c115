"""The settings of a study: every combination of the factors in its grid."""

import inspect
import itertools
import json
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from uproc._checks import as_count, as_number

Label: TypeAlias = bool | int | float | str
SettingLabels: TypeAlias = dict[str, Label]
Grid: TypeAlias = Mapping[str, Iterable[Any]]
Trial: TypeAlias = Callable[..., Mapping[str, Any]]
BySetting: TypeAlias = float | Callable[..., float | None]

SIZE = "n"
OWN_COLUMNS = ("rep", "exception")
MAX_SETTINGS = 10**6
EXACT_INTEGERS = 2**53


@dataclass(frozen=True)
class Setting:
    """One combination of factors: what tables show, and what the trial gets."""

    labels: SettingLabels
    arguments: dict[str, Any]
    key: str


def as_label(value: object, factor: str) -> Label:
    """The canonical form of a factor's value: 100, 100.0 and ``np.int64(100)`` are all 100."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str.__str__(value)  # The text itself, for a member of an enumeration too.
    if not isinstance(value, int | float):
        raise TypeError(
            f"factor {factor!r} has a value of type {type(value).__name__}; use numbers, booleans "
            "or strings, or give a dict from labels to objects"
        )
    if value != value:
        raise ValueError(f"factor {factor!r} has the value NaN; give it a label instead")
    if abs(value) <= EXACT_INTEGERS:
        return int(value) if value == int(value) else value
    if isinstance(value, int):
        raise ValueError(f"factor {factor!r} has the value {value}, above 2**53; give it a label")
    return value


def setting_key(labels: Mapping[str, object]) -> str:
    """The identity of a setting. Seeds come from it, so it can never change."""
    canonical = {name: as_label(value, name) for name, value in labels.items()}
    return json.dumps(canonical, sort_keys=True, separators=(",", ":"))


def setting_text(labels: Mapping[str, object]) -> str:
    """A setting as a person reads it: ``n=100, method='mean'``."""
    return ", ".join(f"{name}={as_label(value, name)!r}" for name, value in labels.items())


def check_output_names(names: Collection[object], factors: Collection[str]) -> None:
    """Refuse a name that could not be a column of its own."""
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"an output's name must be a string, not {name!r}")
        if name in OWN_COLUMNS or name in factors:
            raise ValueError(
                f"an output cannot be named {name!r}: the table has that column already; rename it"
            )


class Design:
    """The distinct settings of one grid, or of a union of grids."""

    def __init__(self, grid: Grid | Sequence[Grid]) -> None:
        grids = [grid] if isinstance(grid, Mapping) else grid
        if not isinstance(grids, list | tuple) or not all(isinstance(g, Mapping) for g in grids):
            raise TypeError("grid must be a dict from factors to their values, or a list of those")
        if not grids:
            raise ValueError("grid is an empty list; give at least one dict of factors")
        self.factors = list(grids[0])
        for factor in self.factors:
            if not isinstance(factor, str):
                raise TypeError(f"a factor's name must be a string, not {factor!r}")
            if factor in (*OWN_COLUMNS, "rng"):
                raise ValueError(f"a factor cannot be named {factor!r}; rename it")
        self.levels: dict[str, dict[Label, Any]] = {factor: {} for factor in self.factors}
        self.settings: dict[str, Setting] = {}
        self._spellings: dict[tuple[str, Label], Label] = {}  # To Python, True is 1.
        for one in grids:
            self._add(one)

    def _add(self, grid: Grid) -> None:
        if set(grid) != set(self.factors):
            raise ValueError(
                f"every grid needs the same factors, but one has {self.factors} and another "
                f"{list(grid)}; give each missing factor one value"
            )
        grid = {factor: _sized(grid[factor]) for factor in self.factors}
        sizes = [len(values) if isinstance(values, Sized) else 1 for values in grid.values()]
        if (count := len(self.settings) + math.prod(max(size, 1) for size in sizes)) > MAX_SETTINGS:
            raise ValueError(f"the grid has {count:,} settings; the limit is {MAX_SETTINGS:,}")
        levels = [_levels(factor, values) for factor, values in grid.items()]
        for factor, pairs in zip(self.factors, levels, strict=True):
            for label, argument in pairs:
                twin = self._spellings.setdefault((factor, label), label)
                if type(twin) is not type(label):
                    raise ValueError(
                        f"factor {factor!r} has both {twin} and {label}, which a table "
                        "cannot tell apart; give them labels"
                    )
                self.levels[factor].setdefault(label, argument)
        for combination in itertools.product(*levels):
            labels = {f: label for f, (label, _) in zip(self.factors, combination, strict=True)}
            arguments = {f: value for f, (_, value) in zip(self.factors, combination, strict=True)}
            key = setting_key(labels)
            self.settings.setdefault(key, Setting(labels, arguments, key))

    def find(self, labels: Mapping[str, object]) -> Setting:
        """The setting with these labels. A factor that has one value may be left out."""
        for name in labels:
            if name not in self.levels:
                raise ValueError(f"the study has no factor {name!r}; it has {self.factors}")
        chosen = {}
        for factor, levels in self.levels.items():
            if factor not in labels and len(levels) > 1:
                raise ValueError(f"give a value for the factor {factor!r}: one of {list(levels)}")
            chosen[factor] = as_label(labels.get(factor, next(iter(levels))), factor)
            if chosen[factor] not in levels:
                raise ValueError(f"{factor} must be one of {list(levels)}, not {chosen[factor]!r}")
        if setting_key(chosen) not in self.settings:
            raise ValueError(f"no grid of the study holds the setting {setting_text(chosen)}")
        return self.settings[setting_key(chosen)]

    def grids(self) -> list[Grid]:
        """One grid for each setting. Their union is this design."""
        return [
            {factor: {label: one.arguments[factor]} for factor, label in one.labels.items()}
            for one in self.settings.values()
        ]

    def beyond(self, labels: SettingLabels) -> Setting | None:
        """A setting outside the grid, if its labels alone say what the trial would get."""
        arguments = {}
        for factor, levels in self.levels.items():
            label, (known, example) = labels[factor], next(iter(levels.items()))
            if label in levels:
                arguments[factor] = levels[label]
            elif not (isinstance(example, Label) and example == known):
                return None  # The factor's labels stand for objects.
            elif isinstance(label, str) != isinstance(known, str):
                return None
            else:
                arguments[factor] = float(label) if isinstance(example, float) else label
        return Setting(labels, arguments, setting_key(labels))


def _sized(values: Any) -> Any:
    """Turn an iterator into a list. It may be endless, so stop just past the limit."""
    if isinstance(values, Iterable) and not isinstance(values, Sized):
        return list(itertools.islice(values, MAX_SETTINGS + 1))
    return values


def _levels(factor: str, values: object) -> list[tuple[Label, Any]]:
    """Each label of a factor, with what the trial gets for it."""
    if isinstance(values, Mapping):
        levels = [(as_label(label, factor), value) for label, value in values.items()]
    elif isinstance(values, Iterable) and not isinstance(values, str | bytes):
        levels = []
        for value in values:
            label = as_label(value, factor)
            plain = value.item() if isinstance(value, np.generic) else value
            levels.append((label, label if factor == SIZE else plain))
    else:
        raise TypeError(f"factor {factor!r} needs a list of values, such as [{values!r}]")
    if not levels:
        raise ValueError(f"factor {factor!r} has no values")
    return levels


def call_with_factors(function: Callable[..., Any], factors: Mapping[str, Any], name: str) -> Any:
    """Call a user's function with those of the `factors` that it names."""
    parameters = inspect.signature(function).parameters.values()
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return function(**factors)
    for parameter in parameters:
        if parameter.name not in factors and parameter.default is parameter.empty:
            raise TypeError(
                f"{name} takes {parameter.name!r}, but can only take these factors: {list(factors)}"
            )
    return function(**{p.name: factors[p.name] for p in parameters if p.name in factors})


def value_at(rule: BySetting | None, factors: Mapping[str, Any], name: str) -> float | None:
    """A number, or what a function gives for those of the `factors` that it names."""
    value = call_with_factors(rule, factors, name) if callable(rule) else rule
    return None if value is None else as_number(value, name)


def _value_in(setting: Setting, factors: list[str], rule: BySetting, name: str) -> float | None:
    """What a rule gives for a setting's labels; or for its objects, if it was written for those."""
    try:
        return value_at(rule, {factor: setting.labels[factor] for factor in factors}, name)
    except (AttributeError, LookupError, TypeError):
        return value_at(rule, {factor: setting.arguments[factor] for factor in factors}, name)


def replicate_counts(reps: int | Callable[..., int], design: Design) -> int | dict[str, int]:
    """The number of replicates: for all settings, or by key if `reps` is a function."""
    if not callable(reps):
        return as_count(reps, "reps")
    return {
        key: as_count(
            _value_in(setting, design.factors, reps, "reps"),
            f"reps at {setting_text(setting.labels)}",
        )
        for key, setting in design.settings.items()
    }


def expected_exponents(
    expected: Mapping[str, BySetting] | None, design: Design
) -> dict[str, dict[str, float]]:
    """For each output, its exponent under the key of each combination of the other factors."""
    if expected is None:
        return {}
    if not isinstance(expected, Mapping) or not all(isinstance(name, str) for name in expected):
        raise TypeError("expected must be a dict from outputs to their exponents in n")
    if expected and SIZE not in design.factors:
        raise ValueError(f"expected gives exponents in {SIZE!r}, but the grid has no such factor")
    others = [factor for factor in design.factors if factor != SIZE]
    curves = {
        setting_key({f: setting.labels[f] for f in others}): setting
        for setting in design.settings.values()
    }
    exponents: dict[str, dict[str, float]] = {output: {} for output in expected}
    for (output, rule), (key, setting) in itertools.product(expected.items(), curves.items()):
        exponent = _value_in(setting, others, rule, f"expected[{output!r}]")
        if exponent is not None:
            exponents[output][key] = exponent
    return exponents
