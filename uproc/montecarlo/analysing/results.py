"""The replicates of a study, and the tables made from them."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from uproc._migrations import public
from uproc.montecarlo.analysing.estimates import Summary, as_quantile, summarise
from uproc.montecarlo.analysing.frames import derived, table_from_frame
from uproc.montecarlo.analysing.laws import LawBySetting, ratio_table
from uproc.montecarlo.analysing.performance import performance_table
from uproc.montecarlo.analysing.rate_tables import fit_rates, fit_several
from uproc.montecarlo.analysing.rates import FitOptions
from uproc.montecarlo.analysing.splitting import with_control, worst_case
from uproc.montecarlo.analysing.table import Expected, ReplicateTable
from uproc.montecarlo.design import (
    SIZE,
    BySetting,
    SettingLabels,
    as_label,
    setting_key,
)
from uproc.montecarlo.storing.provenance import Manifest
from uproc.montecarlo.storing.rows import Replicates, table_of
from uproc.montecarlo.storing.store import Folder

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_T = TypeVar("_T")
ByOutput: TypeAlias = _T | Mapping[str, _T] | None

_SUMMARY_COLUMNS = ["output", *(field.name for field in fields(Summary)), "reps", "failed"]


@public("uproc")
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

    _controlled: frozenset[str] = frozenset()

    def __init__(
        self,
        frame: pd.DataFrame,
        factors: list[str],
        expected: Mapping[str, Mapping[str, float]],
        controlled: frozenset[str] = frozenset(),
    ) -> None:
        self.frame = frame
        self._factors, self._expected, self._controlled = factors, expected, controlled

    @property
    def replicate_table(self) -> ReplicateTable:
        """The replicates with their factors and expected rates, for the rest of the package."""
        return ReplicateTable(self.frame, self._factors, self._expected, self._controlled)

    def __repr__(self) -> str:
        table = self.replicate_table
        return (
            f"Results(replicates={len(self.frame)}, failed={self.frame['exception'].count()}, "
            f"factors={self._factors}, outputs={table.abridged(table.outputs())})"
        )

    @classmethod
    def from_frame(cls, frame: Any, factors: str | Sequence[str]) -> "Results":
        """Results from replicates that were made elsewhere.

        Parameters
        ----------
        frame : pandas, polars or Arrow data frame
            A row for each replicate. A column ``rep`` numbers those of each setting; without one,
            they are numbered in order. Anything but a blank, False or 0 in a column ``exception``
            marks a replicate as failed, and its outputs are then left out. The other columns are
            outputs, and a word in a column of numbers is refused. The frame is not changed.
        factors : list of str
            The columns that say which setting a row belongs to.

        Returns
        -------
        Results

        Examples
        --------
        >>> import pandas as pd
        >>> import uproc
        >>> frame = pd.DataFrame({"method": ["a", "b", "a", "b"], "error": [1, 2, 3, 6]})
        >>> uproc.Results.from_frame(frame, ["method"]).summary().estimate.tolist()
        [2.0, 4.0]
        """
        table = table_from_frame(frame, factors)
        return cls(table.frame, table.factors, table.expected)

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

        Examples
        --------
        >>> import uproc
        >>> study = uproc.Study(lambda rng: {"heads": rng.random() < 0.5}, {}, reps=400)
        >>> study.run(n_jobs=1).summary()[["output", "estimate", "mcse"]].round(1)
          output  estimate  mcse
        0  heads       0.5   0.0
        """
        table, quantile, rows = self.replicate_table, as_quantile(quantile), []
        columns = {output: table.values(output) for output in table.numeric_outputs()}
        events = table.events()
        if quantile is not None:
            table.check_uncontrolled(list(columns), "quantiles")
        for labels, positions in table.groups(self._factors):
            for output, column in columns.items():
                values = column[positions]
                values = values[~np.isnan(values)]
                found = summarise(values, boolean=output in events, quantile=quantile)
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
            replicates that raised. The function sees a missing output as pandas' ``NA``, so a
            comparison with it is missing too.

        Returns
        -------
        Results
            A new object; nothing stored changes.

        Examples
        --------
        >>> import uproc
        >>> results = uproc.Study(lambda rng: {"z": rng.normal()}, {}, reps=5).run(n_jobs=1)
        >>> results.assign(square=lambda f: f.z**2)
        Results(replicates=5, failed=0, factors=[], outputs=['z', 'square'])
        """
        table, notes = derived(self.replicate_table, columns)
        _warn(notes)
        return _results(table)

    def controlled(self, output: str, *, by: str) -> "Results":
        """Sharpen the mean of an output with a control variate.

        A control is an output whose mean is known to be zero, and which rises and falls with
        `output`. Taking a multiple of it off each replicate removes noise and leaves the mean as
        it was. The multiple is fitted in each setting, always on other replicates than those that
        it adjusts, so there is no bias, however poor the control is.

        Parameters
        ----------
        output : str
            The output to sharpen. Only its mean keeps its sense, so its quantiles are refused.
        by : str
            The control. It is refused if its mean is clearly not zero in some setting.

        Returns
        -------
        Results
            With `output` adjusted, and missing where the control is. A setting of fewer than 30
            replicates is left as it was, with a warning.

        Examples
        --------
        >>> import uproc
        >>> def trial(rng):
        ...     u = rng.random()
        ...     return {"square": u**2, "centred": u - 0.5}
        >>> results = uproc.Study(trial, {}, reps=400).run(n_jobs=1)
        >>> sharper = results.controlled("square", by="centred")
        >>> round(results.summary().mcse[0] / sharper.summary().mcse[0])
        4
        """
        table, notes = with_control(self.replicate_table, output, by)
        _warn(notes)
        return _results(table)

    def against(self, output: str, law: LawBySetting, *, tolerance: float = 0.1) -> pd.DataFrame:
        """Judge the mean of an output against a law, in each setting. Nothing is fitted.

        Parameters
        ----------
        output : str
            Replicates without a value are left out, and counted in a warning.
        law : Law or callable
            Any object that has ``terms`` and gives the mean when it is called with n. Or a function
            of the other factors that returns one, or None to leave those settings out.
        tolerance : float
            The law is confirmed where the interval of the ratio lies within ``1 ± tolerance``, and
            refuted where it lies wholly outside.

        Returns
        -------
        pandas.DataFrame
            A row for each setting: the factors, the ``predicted`` mean, the ``ratio`` of the
            simulated mean to it, that ratio's 95% interval ``low`` and ``high``, and the
            ``verdict``. The interval takes the law as exact. If some replicates gave no value, a
            column ``failed`` counts them.

        Examples
        --------
        >>> import uproc
        >>> def trial(rng, n):
        ...     return {"loss": rng.chisquare(20) / (20 * n)}
        >>> results = uproc.Study(trial, {"n": [10, 100]}, reps=400).run(n_jobs=1)
        >>> results.against("loss", uproc.Law({-1: 1}))[["n", "predicted", "verdict"]]
             n  predicted    verdict
        0   10       0.10  confirmed
        1  100       0.01  confirmed
        """
        table, notes = ratio_table(self.replicate_table, output, law, tolerance)
        _warn(notes)
        return table

    def rates(
        self,
        output: str | Sequence[str],
        *,
        x: str | Sequence[str] = SIZE,
        local: bool = False,
        expected: ByOutput[Expected | LawBySetting] = None,
        constant: ByOutput[BySetting] = None,
        correction: ByOutput[BySetting] = None,
        tolerance: float = 0.05,
        quantile: float | None = None,
        log_power: float = 0,
        exact: bool = False,
        confidence: float = 0.95,
    ) -> pd.DataFrame:
        """Fit and judge the rate of an output, for each combination of the other factors.

        Parameters
        ----------
        output : str or list of str
            Replicates without a value are left out, and counted in a warning. With a list, the
            first column is ``output``, and the theory may be given in dicts by output.
        x : str or list of str
            The factor that is the size. With a list, the law is a product of their powers, such as
            C · n^a · K^b, and `log_power` belongs to the first.
        local : bool
            Give the exponent between each two neighbouring sizes, so that curvature shows.
        expected, constant, correction : float or callable, optional
            As in `fit_rate`, or functions of the other factors' labels. The exponent in ``n``
            defaults to the study's. In a joint fit, `expected` is a dict from factors to exponents.
            It may also be a law, whose slowest term is judged; one of several terms needs
            `correction`.
        tolerance, quantile, log_power, exact, confidence
            As in `fit_rate`.

        Returns
        -------
        pandas.DataFrame
            The other factors, then the fields of `Rate`. Between them stand, with `local`, the two
            sizes as ``n_from`` and ``n_to``, and in a joint fit the ``factor`` of each row. Where
            only some combinations can be fitted, the others are missing values, and a warning says
            why. A curve that bends gives a warning too. If some replicates gave no value, a last
            column ``failed`` counts them.

        Examples
        --------
        >>> import uproc
        >>> def trial(rng, n, K):
        ...     return {"loss": rng.chisquare(K) / n}
        >>> results = uproc.Study(trial, {"n": [10, 1000], "K": [2, 8, 32]}, reps=400).run(n_jobs=1)
        >>> rates = results.rates("loss", x=["n", "K"], expected={"n": -1})
        >>> rates[["factor", "exponent", "verdict"]].round(1)
          factor  exponent    verdict
        0      n      -1.0  confirmed
        1      K       1.0       None
        """
        table = self.replicate_table
        options = FitOptions(tolerance, quantile, log_power, exact, confidence)
        theory: dict[str, Any] = {
            "expected": expected,
            "constant": constant,
            "correction": correction,
        }
        if isinstance(output, str):
            rates, notes = fit_rates(table, output, x, options, local=local, **theory)
        else:
            rates, notes = fit_several(table, _names(output), x, options, local=local, **theory)
        _warn(notes)
        return rates

    def worst(
        self, output: str, *, over: str, bad: Literal["high", "low", "far"] | None = None
    ) -> "Results":
        """The replicates of the level of a factor at which the mean of an output is worst.

        Half of the replicates choose that level, for each combination of the other factors, and the
        other half are kept. Their mean is unbiased for the chosen level, where the worst of all
        the means would be too extreme. If levels are nearly tied, it may not be the very worst.

        Parameters
        ----------
        output : str
            The output whose means are compared.
        over : str
            The factor to take the worst case over.
        bad : {"high", "low", "far"}, optional
            Which mean is worst: the highest, as for a loss; the lowest, as for a coverage; or the
            farthest from zero, as for a bias. It is needed for booleans and for outputs with
            negative values. Any other output is taken for a loss.

        Returns
        -------
        Results
            Without that factor, and with the chosen level in the column ``worst_<over>``.

        Examples
        --------
        >>> import uproc
        >>> def trial(rng, p):
        ...     return {"loss": (rng.binomial(20, p) / 20 - p) ** 2}
        >>> results = uproc.Study(trial, {"p": [0.05, 0.5, 0.9]}, reps=400).run(n_jobs=1)
        >>> worst = results.worst("loss", over="p")
        >>> len(worst.frame), set(worst.frame.worst_p)
        (200, {0.5})
        """
        table = self.replicate_table
        worst = worst_case(table, output, over, bad)
        _warn(table.missing(output))
        return _results(worst)

    def performance(
        self, output: str, true: float | str, *, stderr: str | None = None
    ) -> pd.DataFrame:
        """How well an estimator does, by the measures of Morris, White and Crowther (2019).

        Parameters
        ----------
        output : str
            The estimate. Replicates without a value are left out, and counted in a warning.
        true : float or str
            What it estimates: a number, or the name of a factor or an output. If that output varies
            within a setting, ``empirical_se`` is the standard deviation of the errors, estimate
            minus true, and not of the estimates. A column ``note`` then says so.
        stderr : str, optional
            The output that holds the estimate's own standard error.

        Returns
        -------
        pandas.DataFrame
            A row for each setting and ``measure``, with its ``estimate``, its Monte Carlo error
            ``mcse`` and the ``reps`` that it used. The measures are ``bias``, ``empirical_se``,
            ``mse`` and ``rmse``. With `stderr` come ``model_se``, the ``coverage`` of the normal
            95% interval and the ``power`` of its test of zero. If some replicates gave no value,
            a column ``failed`` counts them.

        Examples
        --------
        >>> import uproc
        >>> def trial(rng):
        ...     x = rng.normal(1, size=100)
        ...     return {"mean": x.mean(), "se": x.std(ddof=1) / 10}
        >>> results = uproc.Study(trial, {}, reps=500).run(n_jobs=1)
        >>> table = results.performance("mean", 1, stderr="se").set_index("measure")
        >>> table.estimate[["rmse", "model_se", "power"]].round(1).tolist()
        [0.1, 0.1, 1.0]
        """
        table, notes = performance_table(self.replicate_table, output, true, stderr)
        _warn(notes)
        return table

    def plot(
        self,
        outputs: str | Sequence[str],
        *,
        x: str = SIZE,
        quantile: ByOutput[float] = None,
        where: Mapping[str, object] | None = None,
        ax: "Axes | None" = None,
        expected: ByOutput[BySetting | LawBySetting] = None,
        constant: ByOutput[BySetting] = None,
        correction: ByOutput[BySetting] = None,
        scale: ByOutput[Literal["log", "linear"]] = None,
        fit: bool = True,
        line: ByOutput[float] = None,
        legend: bool = True,
        labels: Mapping[Any, str] | None = None,
    ) -> "Axes":
        """Draw estimates against a factor, with 95% error bars and, on log-log axes, fitted laws.

        An output that was an array is drawn against its index, with a pointwise 95% band.
        `quantile`, `expected`, `constant`, `correction`, `scale` and `line` may be dicts by output.

        Parameters
        ----------
        outputs : str or list of str
            Each is drawn for every combination of the other factors.
        x : str
            The factor along the x axis.
        quantile : float, optional
            Draw this quantile instead of the mean.
        where : dict, optional
            Keeps, of each factor that it names, one value or a list of values.
        ax : matplotlib.axes.Axes, optional
            By default, a new figure in the style of `uproc.style`. Your own figure is laid out to
            make room for the text, unless you have set its margins.
        expected : Law, float or callable, optional
            A law is drawn as a dashed line, named theory. An exponent alone, by default the
            study's, is drawn as a slope guide, apart from the data. A function of the other
            factors may return either.
        constant : float or callable, optional
            With an exponent, this makes a law of one term, which is drawn as theory.
        correction : float or callable, optional
            Fit two terms, as in `rates`.
        scale : {"log", "linear"}, optional
            Of the y axis. By default it is linear for booleans, and for outputs whose mean is
            negative or, with values of both signs, may be.
        fit : bool
            Whether to draw the fitted laws and give their slopes.
        line : float, optional
            A level to mark, such as 0.95.
        legend : bool
            Whether to name the series. Without a legend, a curve that bends gives a warning.
        labels : dict, optional
            What to print for the name of an output, a factor or a level. Only here is ``$...$``
            read as mathematics. A level's label replaces ``factor = level``, unless the factor has
            a label too.

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> import matplotlib.pyplot as plt
        >>> import uproc
        >>> def trial(rng, n):
        ...     return {"covers": abs(rng.standard_t(n)) < 1.96}
        >>> results = uproc.Study(trial, {"n": [3, 10, 30]}, reps=200).run(n_jobs=1)
        >>> ax = results.plot("covers", line=0.95)
        >>> ax.get_yscale(), ax.get_ylabel()
        ('linear', 'mean covers')
        >>> plt.close(ax.figure)
        """
        from uproc.montecarlo.analysing.panels import PlotOptions
        from uproc.montecarlo.analysing.plotting import figure_labels, plot

        options = PlotOptions(x, quantile, expected, constant, correction, scale, fit, line)
        table = self.replicate_table.where(where or {})
        return plot(table, _names(outputs), options, figure_labels(labels), legend, ax)

    def figure(
        self,
        outputs: str | Sequence[str],
        *,
        col: str | None = None,
        row: str | None = None,
        venue: str | float = "neurips",
        x: str = SIZE,
        quantile: ByOutput[float] = None,
        where: Mapping[str, object] | None = None,
        expected: ByOutput[BySetting | LawBySetting] = None,
        constant: ByOutput[BySetting] = None,
        correction: ByOutput[BySetting] = None,
        scale: ByOutput[Literal["log", "linear"]] = None,
        fit: bool = True,
        line: ByOutput[float] = None,
        legend: bool = True,
        labels: Mapping[Any, str] | None = None,
    ) -> "Figure":
        """A finished figure of panels, at a venue's text width, with one legend.

        Parameters
        ----------
        outputs : str or list of str
            Without `col` and `row`, each gets a panel. With one of them, they share each panel,
            unless their scales differ. Name ``"output"`` in `col` or `row` to part them anyway.
        col, row : str, optional
            Factors whose values get a column or a row of panels. Without `row`, more columns
            than four, or than a narrow figure has room for, are wrapped.
        venue : {"neurips", "jmlr", "icml", "aistats"} or float
            As in `uproc.style`.
        x, quantile, where, expected, constant, correction, scale, fit, line, legend, labels
            As in `plot`. Each panel lists its own slopes.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import matplotlib.pyplot as plt
        >>> import uproc
        >>> def trial(rng, n, d):
        ...     return {"loss": rng.chisquare(d) / n}
        >>> results = uproc.Study(trial, {"n": [10, 100, 1000], "d": [2, 5]}, reps=50).run(n_jobs=1)
        >>> figure = results.figure("loss", col="d", expected=-1)
        >>> [ax.get_title() for ax in figure.axes]
        ['d = 2', 'd = 5']
        >>> plt.close(figure)
        """
        from uproc.montecarlo.analysing.panels import PlotOptions
        from uproc.montecarlo.analysing.plotting import figure, figure_labels

        table = self.replicate_table.where(where or {})
        options = PlotOptions(x, quantile, expected, constant, correction, scale, fit, line)
        return figure(
            table, _names(outputs), options, figure_labels(labels), legend, col, row, venue
        )

    def qq(
        self,
        output: str,
        law: LawBySetting,
        *,
        where: Mapping[str, object] | None = None,
        labels: Mapping[Any, str] | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw the quantiles of an output against those of a law, from 1% to 99%.

        If the law is right, each point lies in the band with probability 95%. Several settings are
        drawn together, each divided by the law's mean if those means are positive.

        Parameters
        ----------
        output : str
            Replicates without a value are left out, and counted in a warning.
        law : Law or callable
            As in `against`, with a method ``quantile(n, q)``.
        where, labels, ax
            As in `plot`. At most 12 settings may be left.

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> import matplotlib.pyplot as plt
        >>> import uproc
        >>> class Flat:
        ...     terms = {"exponent": [-1], "constant": [0.5]}
        ...
        ...     def __call__(self, n):
        ...         return 0.5 / n
        ...
        ...     def quantile(self, n, q):
        ...         return q / n
        >>> study = uproc.Study(lambda rng, n: {"gap": rng.random() / n}, {"n": [10]}, reps=200)
        >>> ax = study.run(n_jobs=1).qq("gap", Flat())
        >>> ax.get_ylabel()
        'simulated quantile'
        >>> plt.close(ax.figure)
        """
        from uproc.montecarlo.analysing.plotting import figure_labels, qq

        return qq(self.replicate_table.where(where or {}), output, law, figure_labels(labels), ax)

    def heatmap(
        self,
        output: str,
        *,
        x: str,
        y: str,
        rate: bool = False,
        where: Mapping[str, object] | None = None,
        labels: Mapping[Any, str] | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw the mean of an output, or its rate, over two factors, with the values written in.

        Each value ends at the first digit of its Monte Carlo error, and has four digits at most.

        Parameters
        ----------
        output : str
            Replicates without a value are left out, and counted in a warning.
        x, y : str
            The factors along the axes, of up to 40 levels. Any other must have a single level.
        rate : bool
            Draw the fitted exponent in ``n`` instead. A dagger marks a curve that bends.
        where, labels, ax
            As in `plot`.

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> import matplotlib.pyplot as plt
        >>> import uproc
        >>> study = uproc.Study(lambda rng, a, b: {"sum": a + b}, {"a": [1, 2], "b": [10]}, reps=2)
        >>> ax = study.run(n_jobs=1).heatmap("sum", x="a", y="b")
        >>> [text.get_text() for text in ax.texts]
        ['11', '12']
        >>> plt.close(ax.figure)
        """
        from uproc.montecarlo.analysing.plotting import figure_labels, heatmap

        table = self.replicate_table.where(where or {})
        return heatmap(table, output, x, y, rate, figure_labels(labels), ax)


def _names(outputs: str | Sequence[str]) -> list[str]:
    return [outputs] if isinstance(outputs, str) else list(dict.fromkeys(outputs))


def _results(table: ReplicateTable) -> Results:
    return Results(table.frame, table.factors, table.expected, table.controlled)


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=3)


def failure_note(results: Results, replay: Callable[[int, SettingLabels], str]) -> str | None:
    """How many replicates raised, if any did, and the call that `replay` writes for the first."""
    failed = results.frame[results.frame["exception"].notna()]
    if failed.empty:
        return None
    labels = {
        factor: as_label(failed[factor].iloc[0], factor)
        for factor in results.replicate_table.factors
    }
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
