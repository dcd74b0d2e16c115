"""The study: one function, a grid, and a number of replicates."""

import inspect
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from uproc._checks import as_count
from uproc._migrations import State, Stored, public
from uproc._threads import on_one_thread
from uproc.montecarlo.design import (
    BySetting,
    Design,
    Grid,
    Trial,
    check_output_names,
    expected_exponents,
    replicate_counts,
    setting_text,
)
from uproc.montecarlo.plan import Options, Plan, as_precision, as_processes, as_shard, as_timeout
from uproc.montecarlo.running.guard import Guard, is_watched
from uproc.montecarlo.running.outputs import exception_text, plain_outputs
from uproc.montecarlo.running.source import source_of
from uproc.montecarlo.seeds import generator, setting_digest

if TYPE_CHECKING:
    from uproc.montecarlo.analysing.results import Results

_STUDY_MODULE = "uproc.cli.study_file"  # That module says why it has this name.


@public("uproc")
class Study(Stored):
    """A Monte Carlo study: `reps` replicates of `trial` in each setting of `grid`.

    A replicate's random stream depends on the seed, its factors and its number alone, so the
    numbers are the same however the work is ordered, divided or resumed.

    Parameters
    ----------
    trial : callable
        ``trial(rng, **factors)`` returns a dict of numbers, booleans or strings. A 1-D array in
        it becomes the outputs ``curve[0]``, ``curve[1]``, ..., and a dict or a Series
        ``ridge.error``. It must draw all its randomness from ``rng``, a `numpy.random.Generator`.
    grid : dict, or list of dicts
        Maps each factor to a list of such values, or to a dict from labels to objects: the trial
        gets the object, and the table gets the label. A list of grids is their union. A whole
        value of the factor ``n`` reaches the trial as an int, even if it is written ``1e4``.
    reps : int or callable
        Replicates in each setting; or a function of any of the factors, by name, that gives them.
    seed : int
        At least 0.
    expected : dict, optional
        Maps an output to its exponent in ``n``: a number, or a function of any of the other
        factors, which may give None where nothing is expected. It is given their labels, and
        their objects only if it cannot work with the labels.

    Examples
    --------
    >>> import uproc
    >>> def trial(rng, n):
    ...     return {"error": abs(rng.normal(size=n).mean())}
    >>> study = uproc.Study(trial, {"n": [10, 100, 1000]}, reps=500, expected={"error": -0.5})
    >>> results = study.run(n_jobs=1)
    >>> results.rates("error").verdict.item()
    'confirmed'
    >>> study.replay(3, n=10)["error"] == float(results.frame.error[3])
    True
    """

    def __init__(
        self,
        trial: Trial,
        grid: Grid | Sequence[Grid],
        *,
        reps: int | Callable[..., int],
        seed: int = 0,
        expected: Mapping[str, BySetting] | None = None,
    ) -> None:
        if not callable(trial):
            raise TypeError(f"trial must be a function, not {type(trial).__name__}")
        design = Design(grid)
        try:
            inspect.signature(trial, follow_wrapped=False).bind(None, **design.levels)
        except TypeError as error:
            call = ", ".join(["rng", *(f"{factor}=..." for factor in design.factors)])
            raise TypeError(f"the trial cannot be called as trial({call}): {error}") from None
        counts, seed = replicate_counts(reps, design), as_count(seed, "seed", least=0)
        exponents = expected_exponents(expected, design)
        self._plan = Plan(trial, source_of(trial), design, counts, seed, exponents)

    def __getstate__(self) -> State:
        return vars(self) | {"_plan": vars(self._plan) | {"design": self._plan.design.grids()}}

    def _restored(self, state: State) -> State:
        plan = state["_plan"]
        return state | {"_plan": Plan(**plan | {"design": Design(plan["design"])})}

    def __repr__(self) -> str:
        plan = self._plan
        least, most = min(plan.counts().values()), max(plan.counts().values())
        return (
            f"Study(factors={plan.design.factors}, settings={len(plan.design.settings)}, "
            f"reps={least if least == most else f'{least} to {most}'}, seed={plan.seed})"
        )

    def run(
        self,
        out: str | os.PathLike[str] | None = None,
        *,
        n_jobs: int = -1,
        progress: bool = True,
        shard: tuple[int, int] | None = None,
        client: Any = None,
        retry_failed: bool = False,
        force: bool = False,
        precision: Mapping[str, float] | None = None,
        timeout: float | None = None,
    ) -> "Results":
        """Run the study.

        A replicate that raises is stored as failed and counted in a warning; it is never drawn
        again.

        Parameters
        ----------
        out : path, optional
            A folder in which to save as the run goes. Only what it lacks is computed, after some
            stored replicates have run again as a check: all of them, if the study's inputs changed.
        n_jobs : int
            Worker processes, each on one thread; -1 is one for each core. With 1, the trial runs
            in this process.
        progress : bool
            Whether to show progress on standard error.
        shard : (i, N), optional
            Run and return only the i-th of N parts, counted from 0.
        client : dask.distributed.Client, optional
            Run on that cluster instead. Its workers need no access to `out`.
        retry_failed : bool
            Run the failed replicates again, on their own seeds. The trial's code may have changed,
            if it still gives the stored numbers.
        force : bool
            Go on although the code or its numbers changed, and record that.
        precision : dict, optional
            Maps outputs to a relative Monte Carlo error of their mean, such as 0.02. The study's
            `reps` are then only a start, and each setting gains replicates until it meets that.
        timeout : float, optional
            Seconds after which a replicate is stopped and stored as failed; compiling does not
            count. The trial then runs in a worker process even if `n_jobs` is 1.

        Returns
        -------
        Results
            The replicates that the study asks for. `out` may hold more.

        Raises
        ------
        ValueError
            If `out` holds other files, or a run that this study would not reproduce.
        RuntimeError
            If the first 20 replicates all fail.

        Examples
        --------
        >>> import uproc
        >>> study = uproc.Study(lambda rng: {"wait": rng.exponential()}, {}, reps=100)
        >>> summary = study.run(n_jobs=1, precision={"wait": 0.02}).summary()
        >>> bool(summary.reps.item() > 1000), round(summary.mcse.item(), 2)
        (True, 0.02)
        """
        if client is not None and not hasattr(client, "nthreads"):
            raise TypeError(f"client must be a dask.distributed.Client, not {client!r}")
        processes = as_processes(n_jobs)
        options = Options(
            out,
            0 if n_jobs == 1 else processes,
            progress,
            as_shard(shard),
            client,
            retry_failed,
            force,
            as_precision(precision),
            as_timeout(timeout),
        )
        results = run_plan(self._plan, options)
        from uproc.montecarlo.analysing.results import failure_note

        if note := failure_note(results, _replay_call):
            warnings.warn(note, stacklevel=2)
        return results

    def replay(self, /, rep: int, **factors: object) -> dict[str, Any]:
        """Run one replicate in this process, so that a debugger reaches it.

        Parameters
        ----------
        rep : int
            Its number, from 0.
        **factors
            Its setting, by the labels that the table shows.

        Returns
        -------
        dict
            The trial's outputs, named as in the table. An exception in the trial is not caught.

        Examples
        --------
        >>> import uproc
        >>> study = uproc.Study(lambda rng, n: {"x": rng.random(n)}, {"n": [2]}, reps=10)
        >>> list(study.replay(7, n=2))
        ['x[0]', 'x[1]']
        """
        plan, rep = self._plan, as_count(rep, "rep", least=0, most=2**63)
        setting = plan.design.find(factors)
        digest, arguments = setting_digest(plan.seed, setting.key), setting.arguments
        guards = [Guard(factor, value) for factor, value in arguments.items() if is_watched(value)]

        def work() -> dict[str, Any]:
            try:
                return plain_outputs(plan.trial(generator(digest, rep), **arguments), {})
            finally:
                for guard in guards:
                    guard.undo_change()

        outputs = on_one_thread(work)
        check_output_names(outputs, setting.labels)
        return outputs


def run_plan(plan: Plan, options: Options) -> "Results":
    """Run a study. Its workers start first, and load their libraries while this process does."""
    if options.processes and options.client is None:
        from uproc.montecarlo.running.processes import start_early

        start_early(min(options.processes, sum(plan.counts().values())))
    from uproc.montecarlo.running.runner import run

    return run(plan, options)


def load_plan(file: Path) -> Plan:
    """Run a file as a module that is not ``__main__``, and give the plan of its `study`."""
    source, path = file.read_bytes(), file.resolve()
    module = sys.modules[_STUDY_MODULE] = ModuleType(_STUDY_MODULE)
    module.__file__ = str(path)
    sys.path.insert(0, str(path.parent))
    sys.argv = [str(file)]
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        raise ValueError(f"{file}{''.join(lines[-1:])}: {exception_text(error)}") from None
    study = vars(module).get("study")
    if not isinstance(study, Study):
        raise ValueError(f"{file} must define `study = uproc.Study(...)` at its top level")
    return study._plan


def _replay_call(rep: int, labels: Mapping[str, object]) -> str:
    return f"study.replay({rep}, {setting_text(labels)})" if labels else f"study.replay({rep})"
