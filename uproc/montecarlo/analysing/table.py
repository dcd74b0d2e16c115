"""A study's replicates as one data frame, and the ways to split it."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from uproc._checks import Floats, Ints
from uproc.montecarlo.analysing.estimates import is_event
from uproc.montecarlo.design import (
    OWN_COLUMNS,
    SIZE,
    BySetting,
    Label,
    SettingLabels,
    as_label,
    setting_key,
    value_at,
)

# One expected exponent, or one for each factor that it names.
Expected: TypeAlias = BySetting | Mapping[str, BySetting] | None

_CURVE_VALUE = re.compile(r"(.+)\[(\d+)\]", re.DOTALL)


@dataclass(frozen=True)
class ReplicateTable:
    """What `Results` holds.

    `expected` gives exponents in n, by output and by the other factors. The `controlled` outputs
    have had a control variate taken off, so only their means keep their sense.
    """

    frame: pd.DataFrame
    factors: list[str]
    expected: Mapping[str, Mapping[str, float]]
    controlled: frozenset[str] = frozenset()

    @classmethod
    def sorted(
        cls, frame: pd.DataFrame, factors: list[str], expected: Mapping[str, Mapping[str, float]]
    ) -> Self:
        """With the rows in a study's order: by the factors, numbers before text, then by number."""
        ranks = [pd.factorize(frame[name], sort=True)[0] for name in [*factors, "rep"]]
        return cls(frame.iloc[np.lexsort(ranks[::-1])].reset_index(drop=True), factors, expected)

    def outputs(self) -> list[str]:
        """The columns that the trial returned."""
        own = {*self.factors, *OWN_COLUMNS}
        return [name for name in self.frame.columns if name not in own]

    def numeric_outputs(self) -> list[str]:
        """The outputs that are not text."""
        return [name for name in self.outputs() if pd.api.types.is_numeric_dtype(self.frame[name])]

    @cached_property
    def array_outputs(self) -> dict[str, dict[int, str]]:
        """For each output that was an array, the column of each position: ``curve[0]``, ..."""
        arrays = defaultdict[str, dict[int, str]](dict)
        for name in self.numeric_outputs():
            if (match := _CURVE_VALUE.fullmatch(name)) and match[1] not in self.frame:
                arrays[match[1]][int(match[2])] = name
        return {name: dict(sorted(columns.items())) for name, columns in arrays.items()}

    def scalar_outputs(self) -> list[str]:
        """The numeric outputs that are no part of an array."""
        parts = {name for columns in self.array_outputs.values() for name in columns.values()}
        return [name for name in self.numeric_outputs() if name not in parts]

    def abridged(self, outputs: list[str]) -> list[str]:
        """The names, with one entry for all the columns of an array."""
        short = {
            name: f"{array}[{min(columns)}..{max(columns)}]"
            for array, columns in self.array_outputs.items()
            for name in columns.values()
        }
        return list(dict.fromkeys(short.get(name, name) for name in outputs))

    def is_event(self, output: str) -> bool:
        """Whether the output is a boolean, or always 0 or 1, so that its mean is a probability."""
        return is_event(self.values(output))

    def events(self) -> set[str]:
        """The outputs that are events. A part of an array is one only if all its parts are."""
        groups = [[name] for name in self.scalar_outputs()]
        groups += [list(columns.values()) for columns in self.array_outputs.values()]
        return {name for group in groups if all(map(self.is_event, group)) for name in group}

    def values(self, output: str) -> Floats:
        """The output in every replicate, with NaN where it is missing."""
        if not isinstance(output, str):
            raise TypeError(f"name one output, as a string, not {output!r}")
        known = output in self.frame and output not in {*self.factors, *OWN_COLUMNS}
        if not known or not pd.api.types.is_numeric_dtype(self.frame[output]):
            outputs = self.abridged(self.numeric_outputs())
            raise ValueError(f"there is no numeric output {output!r}; there are {outputs}")
        return self.frame[output].to_numpy(dtype=np.float64, na_value=np.nan)

    def check_uncontrolled(self, outputs: list[str], wanted: str) -> None:
        """Refuse to give what is `wanted` of an output of which only the mean has a meaning."""
        for output in self.controlled.intersection(outputs):
            raise ValueError(
                f"{output!r} is controlled, so only its mean keeps its sense; take {wanted} from "
                "the results as they were before controlled()"
            )

    def missing(self, output: str) -> list[str]:
        """A note on the replicates that lack the output, if there are any."""
        count = int(np.isnan(self.values(output)).sum())
        return [f"{count:,} of {len(self.frame):,} replicates have no {output!r}"] if count else []

    def groups(self, factors: list[str]) -> list[tuple[SettingLabels, Ints]]:
        """The labels and the row positions of each combination of some factors."""
        if not factors:
            return [({}, np.arange(len(self.frame)))] if len(self.frame) else []
        codes = self.frame.groupby(factors, sort=False).ngroup().to_numpy()
        groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes)))[:-1]
        firsts = self.frame[factors].iloc[[rows[0] for rows in groups]].to_dict("records")
        return [
            ({factor: as_label(first[factor], factor) for factor in factors}, rows)
            for first, rows in zip(firsts, groups, strict=True)
        ]

    def levels(self, factor: str) -> list[Label]:
        """The values of a factor, in order: numbers before text."""
        return [as_label(level, factor) for level in pd.factorize(self.frame[factor], sort=True)[1]]

    def others(self, named: list[str], argument: str = "x") -> list[str]:
        """The factors but those that an `argument` names."""
        for name in named:
            if name not in self.factors:
                raise ValueError(
                    f"{argument} must be one of the factors {self.factors}, not {name!r}"
                )
        return [factor for factor in self.factors if factor not in named]

    def sizes(self, factor: str, argument: str = "x") -> Floats:
        """A numeric factor in every replicate."""
        self.others([factor], argument)
        if not pd.api.types.is_numeric_dtype(self.frame[factor]):
            raise ValueError(
                f"{argument} must be a factor whose values are numbers, and {factor!r} is not"
            )
        return self.frame[factor].to_numpy(dtype=np.float64)

    def exponents(
        self, output: str, xs: list[str], labels: SettingLabels, expected: Expected = None
    ) -> list[float | None]:
        """The expected exponent in each of the factors `xs`, where the others have these labels."""
        if expected is None:
            return [self._stored_exponent(output, xs, labels) if x == SIZE else None for x in xs]
        if not isinstance(expected, Mapping):
            if len(xs) > 1:
                raise TypeError(f"a joint fit takes expected by factor, such as {{{xs[0]!r}: -1}}")
            expected = {xs[0]: expected}
        if strays := [name for name in expected if name not in xs]:
            raise ValueError(f"expected must name factors of x, {xs}, not {strays[0]!r}")
        return [value_at(expected.get(x), labels, "expected") for x in xs]

    def _stored_exponent(self, output: str, xs: list[str], labels: SettingLabels) -> float | None:
        """The study's exponent in n, if it is the same at every level of the other `xs`."""
        stored, joined = self.expected.get(output, {}), [x for x in xs if x != SIZE]
        levels = [level for level, _ in self.groups(joined)] if joined else [{}]
        found = {stored.get(setting_key(labels | level)) for level in levels} - {None}
        return found.pop() if len(found) == 1 else None

    def where(self, where: Mapping[str, Any]) -> Self:
        """The replicates that have, of each named factor, the given value or one of those given."""
        frame = self.frame
        for factor, value in where.items():
            if factor not in self.factors:
                raise ValueError(f"where must name factors, {self.factors}, not {factor!r}")
            levels = frame[factor].unique().tolist()
            chosen = list(value) if pd.api.types.is_list_like(value) else [value]
            for one in chosen:
                if one not in levels:
                    raise ValueError(f"where: {factor} must be one of {levels}, not {one!r}")
            frame = frame[frame[factor].isin(chosen)]
        return replace(self, frame=frame)
