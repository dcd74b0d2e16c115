"""A study's replicates as one data frame, and the ways to split it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from uproc._checks import Floats, Ints
from uproc.montecarlo.design import SIZE, BySetting, SettingLabels, as_label, setting_key, value_at


@dataclass(frozen=True)
class Slice:
    """The replicates that have a value along one factor, with the other factors held fixed."""

    labels: SettingLabels
    sizes: Floats
    values: Floats
    exponent: float | None  # As expected; the constant too.
    constant: float | None


@dataclass(frozen=True)
class ReplicateTable:
    """What `Results` holds. `expected` gives exponents in n, by output and by the other factors."""

    frame: pd.DataFrame
    factors: list[str]
    expected: Mapping[str, Mapping[str, float]]

    def outputs(self) -> list[str]:
        """The columns that the trial returned."""
        return [
            name for name in self.frame.columns if name not in {*self.factors, "rep", "exception"}
        ]

    def numeric_outputs(self) -> list[str]:
        """The outputs that are not text."""
        return [name for name in self.outputs() if pd.api.types.is_numeric_dtype(self.frame[name])]

    def is_boolean(self, output: str) -> bool:
        """Whether the output is an event, whose mean is a probability."""
        return pd.api.types.is_bool_dtype(self.frame[output])

    def values(self, output: str) -> Floats:
        """The output in every replicate, with NaN where it is missing."""
        if output not in (outputs := self.numeric_outputs()):
            raise ValueError(f"there is no numeric output {output!r}; there are {outputs}")
        return self.frame[output].to_numpy(dtype=np.float64, na_value=np.nan)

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

    def slices(
        self,
        output: str,
        x: str,
        expected: BySetting | None = None,
        constant: BySetting | None = None,
    ) -> list[Slice]:
        """The output along the factor `x`, for each combination of the other factors."""
        values = self.values(output)
        if x not in self.factors:
            raise ValueError(f"x must be one of the factors {self.factors}, not {x!r}")
        if not pd.api.types.is_numeric_dtype(self.frame[x]):
            raise ValueError(f"x must be a factor whose values are numbers, and {x!r} is not")
        sizes, slices = self.frame[x].to_numpy(dtype=np.float64), []
        stored = self.expected.get(output, {}) if expected is None and x == SIZE else {}
        for labels, rows in self.groups([factor for factor in self.factors if factor != x]):
            rows = rows[~np.isnan(values[rows])]
            exponent = stored.get(setting_key(labels), value_at(expected, labels, "expected"))
            scale = value_at(constant, labels, "constant")
            slices.append(Slice(labels, sizes[rows], values[rows], exponent, scale))
        return slices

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
