"""The replicates of a study, and the tables made from them."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from uproc.montecarlo.analysing.estimates import Summary, as_quantile, summarise
from uproc.montecarlo.analysing.rates import FitOptions, fit_rates
from uproc.montecarlo.analysing.table import ReplicateTable
from uproc.montecarlo.design import (
    SIZE,
    BySetting,
    SettingLabels,
    as_label,
    check_output_names,
    setting_key,
)
from uproc.montecarlo.storing.rows import Replicates, table_of
from uproc.montecarlo.storing.store import Folder, Manifest

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SUMMARY_COLUMNS = ["output", *(field.name for field in fields(Summary)), "reps", "failed"]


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
            f"factors={self._factors}, outputs={replicate_table(self).outputs()})"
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
            A row for each setting and each output that is not text: the factors, ``output``,
            ``estimate``, its standard error ``mcse``, the 95% interval ``low`` and ``high``, the
            ``reps`` that gave a value, and those that ``failed`` to: they raised, gave NaN or left
            the output out.
        """
        table, quantile, rows = replicate_table(self), as_quantile(quantile), []
        columns = {output: table.values(output) for output in table.numeric_outputs()}
        boolean = {output: table.is_boolean(output) for output in columns}
        for labels, positions in table.groups(self._factors):
            for output, column in columns.items():
                values = column[positions]
                values = values[~np.isnan(values)]
                found = summarise(values, boolean=boolean[output], quantile=quantile)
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
        outputs = replicate_table(self).numeric_outputs()
        for name in columns:
            boolean = pd.api.types.is_bool_dtype(frame[name])
            always_decided = boolean and frame[name][ran].notna().all()
            gaps = (output for output in outputs if self.frame[output][ran].isna().any())
            if always_decided and (gap := next(gaps, None)) is not None:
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
        options = FitOptions(tolerance, quantile, log_power, exact, confidence)
        table = replicate_table(self)
        rates, notes = fit_rates(table, output, x, expected, constant, options, local=local)
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return rates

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
        from uproc.montecarlo.analysing.plotting import series_of
        from uproc.report.figures import drawing_on
        from uproc.report.rate_figure import draw_rates

        table, quantile = replicate_table(self).where(where or {}), as_quantile(quantile)
        series = []
        for name in (names := [outputs] if isinstance(outputs, str) else list(outputs)):
            series += series_of(table, name, table.slices(name, x, expected, constant), quantile)
            for note in table.missing(name):
                warnings.warn(note, stacklevel=2)
        if not names:
            raise ValueError("outputs is empty; name at least one")
        with drawing_on(ax) as ax:
            if len(names) > 1 or ax.containers:
                series = [one.named(one.output) for one in series]
            draw_rates(ax, series, x, quantile=quantile)
        return ax


def replicate_table(results: Results) -> ReplicateTable:
    """The replicates with their factors and expected rates, for the rest of the package."""
    return ReplicateTable(results.frame, results._factors, results._expected)


def failure_note(results: Results, replay: Callable[[int, SettingLabels], str]) -> str | None:
    """How many replicates raised, if any did, and the call that `replay` writes for the first."""
    failed = results.frame[results.frame["exception"].notna()]
    if failed.empty:
        return None
    labels = {factor: as_label(failed[factor].iloc[0], factor) for factor in results._factors}
    return (
        f"{len(failed):,} of {len(results.frame):,} replicates failed, the first with "
        f"{failed['exception'].iloc[0]}\nTo see it again: {replay(failed['rep'].iloc[0], labels)}"
    )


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
