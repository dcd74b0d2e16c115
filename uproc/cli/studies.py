"""The commands for studies: ``run``, ``status``, ``replay``, ``report`` and ``bundle``.

Each imports what it needs when it is called, so that ``uproc --help`` answers at once.
"""

import re
import shlex
import subprocess
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uproc.cli.console import FAILED, note

if TYPE_CHECKING:
    import pandas as pd

    from uproc.montecarlo.analysing.readable import Fits

StudyFile = Annotated[
    Path, typer.Argument(metavar="STUDY.py", help="A Python file that defines `study`.")
]
SavedRun = Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a saved run.")]
Jobs = Annotated[int, typer.Option(metavar="J", help="Worker processes; -1 is one for each core.")]

_CONNECT_SECONDS = 10
_MOST_OUTPUTS, _MOST_ROWS = 4, 60  # In a printed table.


def run(
    file: StudyFile,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to save in, or go on from.")],
    reps: Annotated[
        int | None, typer.Option(metavar="N", help="Replicates a setting, in place of the study's.")
    ] = None,
    jobs: Jobs = -1,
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
    from uproc.montecarlo.plan import Options, as_precision, as_processes, as_shard, as_timeout
    from uproc.montecarlo.running.replicates import BrokenTrial
    from uproc.montecarlo.study import load_plan, run_plan

    if shard is not None and not re.fullmatch(r"\d+/\d+", shard):
        raise ValueError(f"--shard must look like 0/4, not {shard!r}")
    part = as_shard(shard and [int(number) for number in shard.split("/")])
    errors = as_precision(dict(map(_precision_target, precision or [])))
    seconds = as_timeout(timeout)
    processes, plan = as_processes(jobs), load_plan(file)
    if reps is not None:
        plan = replace(plan, reps=as_count(reps, "--reps"))
    try:
        with _connection(scheduler) as client:
            options = Options(
                out, processes, True, part, client, retry_failed, force, errors, seconds
            )
            results = run_plan(plan, options)
    except BrokenTrial as error:
        note(f"error: {error}\nTo see it again: {_replay_command(file, error.rep, error.labels)}")
        raise typer.Exit(FAILED) from None
    from uproc.montecarlo.analysing.readable import estimates_table, fit_outputs
    from uproc.montecarlo.analysing.results import failure_note

    if shard is None:
        if outputs := results.replicate_table.scalar_outputs()[:_MOST_OUTPUTS]:
            _print_table(estimates_table(results, results.summary(), outputs))
        _print_fits(fit_outputs(results, []))
    print(f"{len(results.frame):,} replicates{f' of shard {shard}' if shard else ''} are in {out}")
    if failures := failure_note(results, partial(_replay_command, file)):
        note(failures)
        raise typer.Exit(FAILED)


def status(folder: SavedRun) -> None:
    """Count the done, failed and missing replicates of a saved run."""
    from uproc.montecarlo.storing.status import status_of
    from uproc.montecarlo.storing.store import Folder

    saved = Folder(folder)
    manifest = saved.manifest()
    found = status_of(saved.replicates(manifest), manifest)
    unfinished = found.settings[found.settings["failed"] + found.settings["missing"] > 0]
    if not unfinished.empty:
        _print_table(unfinished)
    for exception, count in found.exceptions:
        print(f"{count:,} failed with {exception}")
    for change in manifest["changes"]:
        print(f"{change['time']}: {change['change']}{' (forced)' if change['forced'] else ''}")
    print(found)


def replay(
    file: StudyFile,
    rep: Annotated[int, typer.Option(metavar="R", help="The replicate's number, from 0.")],
    factors: Annotated[
        list[str] | None, typer.Argument(metavar="FACTOR=VALUE...", help="Its setting.")
    ] = None,
) -> None:
    """Run one replicate in this process, and show its outputs or its traceback."""
    from uproc._checks import as_count
    from uproc.montecarlo.running.replicates import Batch, Job
    from uproc.montecarlo.running.workers import InProcess
    from uproc.montecarlo.study import load_plan

    plan, labels = load_plan(file), {}
    for word in factors or []:
        name, equals, text = word.partition("=")
        if not equals:
            raise ValueError(f"a factor must be given as FACTOR=VALUE, not {word!r}")
        labels[name] = _label(text, plan.design.levels.get(name, ()))
    here = InProcess(Job(plan.trial, plan.seed, [plan.design.find(labels)]))
    here.submit(Batch(0, [as_count(rep, "--rep", least=0, most=2**63)]))
    _, outcome = here.collect()
    if outcome.traceback:
        note(outcome.traceback)
        raise typer.Exit(FAILED)
    for name, (value,) in outcome.outputs.items():
        print(f"{name} = {value!r}")


def report(
    folder: SavedRun,
    venue: Annotated[
        str, typer.Option(help="Whose text width the figures take: neurips, jmlr, icml or aistats.")
    ] = "neurips",
) -> None:
    """Write the tables, figures and page of a saved run into DIR/report/."""
    from uproc.montecarlo.analysing.publish import publish
    from uproc.montecarlo.storing.store import Folder

    page, status, fits = publish(Folder(folder), venue)
    _print_fits(fits)
    extra = ", and the report uses them too" if status.extra else ""
    print(f"Replicates: {status}{extra}. The report is {page}")


def bundle(
    file: StudyFile,
    folder: SavedRun,
    out: Annotated[Path, typer.Option(metavar="FILE.zip", help="The archive to write.")],
    include: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="Data that the study reads; may be repeated."),
    ] = None,
    external: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH|NAME", help="Data or a variable to name, but leave out."),
    ] = None,
    env: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="An environment variable whose value the README sets."),
    ] = None,
    jobs: Jobs = -1,
) -> None:
    """Pack a study, its modules, its saved run and its packages into a supplement."""
    from uproc.montecarlo.bundle import write_bundle
    from uproc.montecarlo.storing.store import Folder

    if out.suffix.lower() != ".zip":
        raise ValueError(f"--out must name a .zip file, such as supplement.zip, not {out}")
    names = write_bundle(
        file,
        Folder(folder),
        out,
        include=include or [],
        external=external or [],
        variables=env or [],
        jobs=jobs,
    )
    shown = [name for name in names if not name.startswith("run/")]
    print(f"{out} holds the saved run, and {', '.join(shown)}")


def _replay_command(file: Path, rep: int, labels: Mapping[str, object]) -> str:
    """The command that runs one replicate again, quoted for this system's shell."""
    words = ["uproc", "replay", str(file), "--rep", str(rep)]
    words += [f"{factor}={label}" for factor, label in labels.items()]
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def _print_table(table: "pd.DataFrame") -> None:
    """A table and a blank line; of a long one, the first rows."""
    print(table.head(_MOST_ROWS).map(str).to_string(index=False))
    if len(table) > _MOST_ROWS:
        print(f"... and {len(table) - _MOST_ROWS:,} more rows")
    print()


def _print_fits(fits: "Fits") -> None:
    """The rates with their verdicts, and what stood in their way."""
    from uproc.montecarlo.analysing.readable import rates_table

    if not fits.rates.empty:
        _print_table(rates_table(fits.rates))
    for text in fits.notes[:_MOST_ROWS]:
        note(f"warning: {text}")


def _precision_target(word: str) -> tuple[str, float]:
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


def _label(text: str, labels: Collection[object]) -> object:
    """The label that is written so; else the number that the text spells."""
    for label in labels:
        if text == str(label) or (isinstance(label, bool) and text == str(label).lower()):
            return label
    with suppress(ValueError):
        return float(text)
    return text
