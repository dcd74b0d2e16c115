"""The replicates of a study, and the tables made from them."""

import math
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from uproc._checks import Floats, as_probability
from uproc.montecarlo.analysing.curves import Curve
from uproc.montecarlo.analysing.estimates import Summary, summarise
from uproc.montecarlo.analysing.rates import Rate, Statement
from uproc.montecarlo.design import (
    SIZE,
    BySetting,
    SettingLabels,
    as_label,
    check_output_names,
    setting_key,
    setting_text,
    value_at,
)
from uproc.montecarlo.storing.rows import Replicates, table_of
from uproc.montecarlo.storing.store import Folder, Manifest

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SUMMARY_COLUMNS = ["output", *(field.name for field in fields(Summary)), "reps", "failed"]
_RATE_COLUMNS = [field.name for field in fields(Rate)]


@dataclass(frozen=True)
class Failures:
    """How many replicates failed, and the first that did."""

    count: int
    total: int
    rep: int
    labels: SettingLabels
    exception: str

    def __str__(self) -> str:
        return (
            f"{self.count:,} of {self.total:,} replicates failed, the first with {self.exception}"
        )


class Results:
    """The replicates of a study, as `Study.run` and `load_results` give them.

    Attributes
    ----------
    frame : pandas.DataFrame
        A row for each replicate, sorted by factors and ``rep``: the factors, ``rep``, the outputs,
        and ``exception``, which is missing where the trial ran.

    Examples
    --------
    >>> import numpy as np
    >>> import uproc
    >>> def trial(rng, n):
    ...     x = rng.normal(size=n)
    ...     return {"mean": abs(x.mean()), "median": abs(np.median(x))}
    >>> results = uproc.Study(trial, {"n": [11, 101, 1001]}, reps=300).run(n_jobs=1)
    >>> paired = results.assign(gain=lambda f: f["median"] - f["mean"]).summary()
    >>> bool((paired[paired.output == "gain"].low > 0).all())
    True
    """

    def __init__(
        self, frame: pd.DataFrame, factors: list[str], expected: Mapping[str, Mapping[str, float]]
    ) -> None:
        self.frame = frame
        self._factors, self._expected = factors, expected

    def __repr__(self) -> str:
        return (
            f"Results(replicates={len(self.frame)}, failed={self.frame['exception'].count()}, "
            f"factors={self._factors}, outputs={self._outputs()})"
        )

    def summary(self, *, quantile: float | None = None) -> pd.DataFrame:
        """Estimates with their Monte Carlo errors.

        Parameters
        ----------
        quantile : float, optional
            Estimate this quantile instead of the mean. The mean of a boolean is a probability.

        Returns
        -------
        pandas.DataFrame
            A row for each cell and each output that is not text: the factors, ``output``,
            ``estimate``, its standard error ``mcse``, the 95% interval ``low`` and ``high``, the
            ``reps`` that gave a value, and those that ``failed`` to: they raised, gave NaN or left
            the output out.
        """
        quantile = None if quantile is None else as_probability(quantile, "quantile")
        columns = {output: self._values(output) for output in self._numeric_outputs()}
        boolean = {output: pd.api.types.is_bool_dtype(self.frame[output]) for output in columns}
        rows = []
        for labels, positions in self._groups(self._factors):
            for output, column in columns.items():
                values = column[positions]
                values = values[~np.isnan(values)]
                found = summarise(values, boolean=boolean[output], quantile=quantile, level=0.95)
                counts = len(values), len(positions) - len(values)
                rows.append([*labels.values(), output, *vars(found).values(), *counts])
        return table_of(rows, self._factors, _SUMMARY_COLUMNS)

    def assign(self, /, **columns: Any) -> "Results":
        """Add derived outputs, as `pandas.DataFrame.assign` does.

        The outputs of one replicate share its sample, so their difference is a paired one.

        Parameters
        ----------
        **columns
            For each new output, its values or a function of the frame. It is missing in the
            replicates that raised. A comparison with NaN is False in pandas, so a new boolean
            comes with a warning if other outputs are missing where it is not.

        Returns
        -------
        Results
            A new object; nothing stored changes.
        """
        check_output_names(columns, self._factors)
        frame, ran = self.frame.assign(**columns), self.frame["exception"].isna()
        for name in columns:
            boolean = pd.api.types.is_bool_dtype(frame[name])
            always_decided = boolean and frame[name][ran].notna().all()
            if always_decided and (gap := self._output_with_gaps(ran)) is not None:
                warnings.warn(
                    f"{gap!r} is missing in some replicates, and a comparison counts those as "
                    f"False. If {name!r} compares it, end its formula with "
                    f".astype('boolean').where(f[{gap!r}].notna())",
                    stacklevel=2,
                )
            if not ran.all():
                frame[name] = (frame[name].astype("boolean") if boolean else frame[name]).where(ran)
        frame["exception"] = frame.pop("exception")
        return Results(frame, self._factors, self._expected)

    def rates(
        self,
        output: str,
        *,
        x: str = SIZE,
        local: bool = False,
        expected: BySetting | None = None,
        constant: BySetting | None = None,
        tolerance: float = 0.05,
        quantile: float | None = None,
        log_power: float = 0,
        exact: bool = False,
        confidence: float = 0.95,
    ) -> pd.DataFrame:
        """Fit and judge the rate of an output, for each combination of the other factors.

        Parameters
        ----------
        output : str
            Replicates without a value are left out, and counted in a warning.
        x : str
            The factor that is the size.
        local : bool
            Give the exponent between each two neighbouring sizes, so that curvature shows.
        expected, constant : float or callable, optional
            As in `fit_rate`, or functions of the other factors' labels. The exponent in ``n``
            defaults to the study's.
        tolerance, quantile, log_power, exact, confidence
            As in `fit_rate`.

        Returns
        -------
        pandas.DataFrame
            The other factors, then the fields of `Rate`. With `local`, the two sizes stand
            between them, as ``n_from`` and ``n_to``. Where only some combinations can be fitted,
            the others are missing values, and a warning says why.
        """
        values, sizes, others = self._values(output), self._sizes(x), self._others(x)
        rows, refusals, cautions = list[list[Any]](), list[str](), list[str]()
        if missing := int(np.isnan(values).sum()):
            cautions.append(f"{missing:,} of {len(values):,} replicates have no {output!r}")
        strays = [name for name in self._expected if name not in self.frame]
        if strays and expected is None and output not in self._expected:
            cautions.append(f"the study expects a rate of {strays[0]!r}, which is no output")
        for labels, positions in self._groups(others):
            place = f"{output} at {setting_text(labels)}" if labels else output
            exponent = self._exponent(output, x, labels, expected)
            scale = value_at(constant, labels, "constant")
            statement = Statement.checked(exponent, scale, tolerance, confidence)
            positions = positions[~np.isnan(values[positions])]
            try:
                curve = Curve.of(
                    sizes[positions],
                    values[positions],
                    quantile=quantile,
                    log_power=log_power,
                    exact=exact,
                    least=2 if local else 3,
                )
            except ValueError as error:
                refusals.append(f"{place}: {error}")
                rows += [] if local else [[*labels.values(), *asdict(_NO_RATE).values()]]
                continue
            cautions += [f"{place}: {caution}" for caution in curve.cautions()]
            spans = [curve[i : i + 2] for i in range(len(curve.sizes) - 1)] if local else [curve]
            for span in spans:
                ends = [as_label(size, x) for size in span.sizes] if local else []
                rows.append([*labels.values(), *ends, *asdict(statement.judge(span)).values()])
        if refusals and len(refusals) == len(list(self._groups(others))):
            raise ValueError(refusals[0])
        for caution in cautions + refusals:
            warnings.warn(caution, stacklevel=2)
        table = table_of(rows, others, [f"{x}_from", f"{x}_to"] * local + _RATE_COLUMNS)
        for name in ["verdict", "constant_verdict", "reps_needed"]:  # Keep None, as in `Rate`.
            at = table.columns.get_loc(name)
            table[name] = pd.Series([row[at] for row in rows], dtype=object)  # type: ignore[index]
        return table.astype({"reps_needed": "Int64"})

    def plot(
        self,
        outputs: str | Sequence[str],
        *,
        x: str = SIZE,
        quantile: float | None = None,
        where: Mapping[str, object] | None = None,
        ax: "Axes | None" = None,
        expected: BySetting | None = None,
        constant: BySetting | None = None,
    ) -> "Axes":
        """Draw estimates against size on log-log axes, with 95% error bars and fitted lines.

        Where an exponent is expected, a dashed line shows it.

        Parameters
        ----------
        outputs : str or list of str
            Each is drawn for every combination of the other factors.
        x : str
            The factor that is the size.
        quantile : float, optional
            Draw this quantile instead of the mean.
        where : dict, optional
            Keeps, of each factor that it names, one value or a list of values.
        ax : matplotlib.axes.Axes, optional
            By default, a new figure in the style of `uproc.style`.
        expected, constant : float or callable, optional
            The dashed line's exponent and constant, as in `rates`. By default it has the study's
            exponent, and passes through the estimates at the larger sizes.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from uproc.montecarlo.analysing.plotting import plot

        names = [outputs] if isinstance(outputs, str) else list(outputs)
        return plot(self._where(where or {}), names, x, quantile, expected, constant, ax)

    def _outputs(self) -> list[str]:
        return [name for name in self.frame if name not in {*self._factors, "rep", "exception"}]  # type: ignore[misc]

    def _numeric_outputs(self) -> list[str]:
        return [name for name in self._outputs() if pd.api.types.is_numeric_dtype(self.frame[name])]

    def _output_with_gaps(self, ran: pd.Series) -> str | None:
        gaps = (name for name in self._numeric_outputs() if self.frame[name][ran].isna().any())
        return next(gaps, None)

    def _values(self, output: str) -> Floats:
        if output not in self._numeric_outputs():
            raise ValueError(
                f"there is no numeric output {output!r}; there are {self._numeric_outputs()}"
            )
        return self.frame[output].to_numpy(dtype=np.float64, na_value=np.nan)

    def _others(self, x: str) -> list[str]:
        if x not in self._factors:
            raise ValueError(f"x must be one of the factors {self._factors}, not {x!r}")
        return [factor for factor in self._factors if factor != x]

    def _sizes(self, x: str) -> Floats:
        self._others(x)
        if not pd.api.types.is_numeric_dtype(self.frame[x]):
            raise ValueError(f"x must be a factor whose values are numbers, and {x!r} is not")
        return self.frame[x].to_numpy(dtype=np.float64)

    def _exponent(
        self, output: str, x: str, labels: SettingLabels, expected: BySetting | None = None
    ) -> float | None:
        if expected is None and x == SIZE:
            return self._expected.get(output, {}).get(setting_key(labels))
        return value_at(expected, labels, "expected")

    def _groups(self, factors: list[str]) -> Iterator[tuple[SettingLabels, Any]]:
        """The labels and the row positions of each combination of some factors."""
        if not len(self.frame):
            return
        codes: Any = np.zeros(len(self.frame), np.intp)
        if factors:
            codes = self.frame.groupby(factors, sort=False).ngroup().to_numpy()
        order = np.argsort(codes, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
        firsts = {f: self.frame[f].iloc[[rows[0] for rows in groups]].tolist() for f in factors}
        for at, rows in enumerate(groups):
            yield {factor: as_label(firsts[factor][at], factor) for factor in factors}, rows

    def _where(self, where: Mapping[str, object]) -> "Results":
        frame = self.frame
        for factor, value in where.items():
            if factor not in self._factors:
                raise ValueError(f"where must name factors, {self._factors}, not {factor!r}")
            levels = frame[factor].unique().tolist()
            chosen = list(value) if pd.api.types.is_list_like(value) else [value]  # type: ignore[call-overload]
            for one in chosen:
                if one not in levels:
                    raise ValueError(f"where: {factor} must be one of {levels}, not {one!r}")
            frame = frame[frame[factor].isin(chosen)]
        return Results(frame, self._factors, self._expected)

    def _failures(self) -> Failures | None:
        failed = self.frame[self.frame["exception"].notna()]
        if failed.empty:
            return None
        labels = {factor: as_label(failed[factor].iloc[0], factor) for factor in self._factors}
        rep, exception = int(failed["rep"].iloc[0]), failed["exception"].iloc[0]
        return Failures(len(failed), len(self.frame), rep, labels, exception)


_NO_RATE = Rate(math.nan, math.nan, math.nan, None, math.nan, math.nan, math.nan, None, None)


def load_results(out: str | os.PathLike[str]) -> Results:
    """Read every replicate of a saved run, finished or not, without the study's code.

    Parameters
    ----------
    out : path
        The folder that was given to `Study.run`. It is not changed.

    Returns
    -------
    Results

    Examples
    --------
    >>> import tempfile
    >>> import uproc
    >>> study = uproc.Study(lambda rng, n: {"x": rng.random()}, {"n": [1, 2]}, reps=5)
    >>> with tempfile.TemporaryDirectory() as out:
    ...     _ = study.run(out, n_jobs=1)
    ...     uproc.load_results(out)
    Results(replicates=10, failed=0, factors=['n'], outputs=['x'])
    """
    folder = Folder(out)
    manifest = folder.manifest()
    return results_of(folder.replicates(manifest), manifest)


def results_of(stored: Replicates, manifest: Manifest) -> Results:
    """Every replicate of a saved run."""
    expected = {
        output: {setting_key(entry["factors"]): entry["exponent"] for entry in entries}
        for output, entries in manifest["expected"].items()
    }
    return Results(stored.frame(), stored.factors, expected)
