"""The study: one function, a grid, and a number of replicates."""

import inspect
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from uproc._checks import as_count
from uproc.montecarlo.design import (
    BySetting,
    Design,
    Grid,
    Trial,
    check_output_names,
    expected_exponents,
    setting_text,
)
from uproc.montecarlo.plan import Options, Plan, as_processes, as_shard
from uproc.montecarlo.running.fingerprint import source_of
from uproc.montecarlo.running.replicates import one_thread, plain_outputs
from uproc.montecarlo.seeds import generator, setting_digest

if TYPE_CHECKING:
    from uproc.montecarlo.analysing.results import Results


class Study:
    """A Monte Carlo study: `reps` replicates of `trial` in each setting of `grid`.

    A replicate's random stream depends on the seed, its factors and its number alone, so the
    numbers are the same however the work is ordered, divided or resumed.

    Parameters
    ----------
    trial : callable
        ``trial(rng, **factors)`` returns a dict of numbers, booleans or strings. It must draw
        all its randomness from ``rng``, a `numpy.random.Generator`.
    grid : dict, or list of dicts
        Maps each factor to a list of such values, or to a dict from labels to objects: the trial
        gets the object, and the table gets the label. A list of grids is their union. A whole
        value of the factor ``n`` reaches the trial as an int, even if it is written ``1e4``.
    reps : int
        Replicates in each setting.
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
        reps: int,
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
        reps, seed = as_count(reps, "reps"), as_count(seed, "seed", least=0)
        exponents = expected_exponents(expected, design)
        self._plan = Plan(trial, source_of(trial), design, reps, seed, exponents)

    def __repr__(self) -> str:
        plan = self._plan
        return (
            f"Study(factors={plan.design.factors}, cells={len(plan.design.settings)}, "
            f"reps={plan.reps}, seed={plan.seed})"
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
    ) -> "Results":
        """Run the study.

        A replicate that raises is stored as failed and counted in a warning; it is never drawn
        again.

        Parameters
        ----------
        out : path, optional
            A folder in which to save as the run goes. Only what it lacks is computed.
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
        """
        from uproc.montecarlo.analysing.results import failure_note
        from uproc.montecarlo.running.runner import run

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
        )
        results = run(self._plan, options)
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
            The trial's outputs. An exception in the trial is not caught.
        """
        plan, rep = self._plan, as_count(rep, "rep", least=0, most=2**63)
        setting = plan.design.find(factors)
        with one_thread():
            result = plan.trial(
                generator(setting_digest(plan.seed, setting.key), rep), **setting.arguments
            )
        outputs = plain_outputs(result)
        check_output_names(outputs, setting.labels)
        return outputs


def plan_of(study: Study) -> Plan:
    """What a study asks for, for the commands that run it."""
    return study._plan


def _replay_call(rep: int, labels: Mapping[str, object]) -> str:
    return f"study.replay({rep}, {setting_text(labels)})" if labels else f"study.replay({rep})"
