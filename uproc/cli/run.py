"""``uproc run``."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from uproc.cli.console import FAILED, note
from uproc.cli.studies import StudyFile, load_plan, print_fits, print_table, replay_command

_CONNECT_SECONDS = 10
_MOST_OUTPUTS = 4


def run(
    file: StudyFile,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to save in, or go on from.")],
    reps: Annotated[
        int | None, typer.Option(metavar="N", help="Replicates a setting, in place of the study's.")
    ] = None,
    jobs: Annotated[
        int, typer.Option(metavar="J", help="Worker processes; -1 is one for each core.")
    ] = -1,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Run the I-th of N parts, from 0.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Run failed replicates again, on their seeds.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Go on although the code or its numbers changed.")
    ] = False,
    precision: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OUTPUT=ERROR",
            help="Add replicates for this relative error of a mean; may be repeated.",
        ),
    ] = None,
    timeout: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Store a replicate that takes longer as failed."),
    ] = None,
) -> None:
    """Run the replicates of a study that its folder lacks."""
    from uproc._checks import as_count
    from uproc.montecarlo.analysing.readable import estimates_table, fit_outputs
    from uproc.montecarlo.analysing.results import failure_note, replicate_table
    from uproc.montecarlo.plan import Options, as_precision, as_processes, as_shard, as_timeout
    from uproc.montecarlo.running import runner
    from uproc.montecarlo.running.checks import BrokenTrial

    if shard is not None and not re.fullmatch(r"\d+/\d+", shard):
        raise ValueError(f"--shard must look like 0/4, not {shard!r}")
    part = as_shard(shard and [int(number) for number in shard.split("/")])
    errors, seconds = as_precision(dict(map(_target, precision or []))), as_timeout(timeout)
    processes, plan = as_processes(jobs), load_plan(file)
    if reps is not None:
        plan = replace(plan, reps=as_count(reps, "--reps"))
    try:
        with _connection(scheduler) as client:
            options = Options(
                out, processes, True, part, client, retry_failed, force, errors, seconds
            )
            results = runner.run(plan, options)
    except BrokenTrial as error:
        note(f"error: {error}\nTo see it again: {replay_command(file, error.rep, error.labels)}")
        raise typer.Exit(FAILED) from None
    if shard is None:
        if outputs := replicate_table(results).scalar_outputs()[:_MOST_OUTPUTS]:
            print_table(estimates_table(results, results.summary(), outputs))
        print_fits(fit_outputs(results, []))
    print(f"{len(results.frame):,} replicates{f' of shard {shard}' if shard else ''} are in {out}")
    if failures := failure_note(results, partial(replay_command, file)):
        note(failures)
        raise typer.Exit(FAILED)


def _target(word: str) -> tuple[str, float]:
    output, _, error = word.rpartition("=")
    with suppress(ValueError):
        if output:
            return output, float(error)
    raise ValueError(f"--precision must look like excess=0.02, not {word!r}")


@contextmanager
def _connection(address: str | None) -> Iterator[object]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("--scheduler needs Dask: pip install 'dask[distributed]'") from None
    with Client(address, timeout=_CONNECT_SECONDS, set_as_default=False) as client:
        yield client
