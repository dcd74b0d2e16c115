"""``uproc reproduce``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uproc.cli.console import FAILED, note
from uproc.paper.catalogue import CLAIMS

if TYPE_CHECKING:
    from uproc._checks import Floats


def reproduce(
    claims: Annotated[
        list[str] | None, typer.Argument(metavar="[CLAIM]...", help="By default, all of them.")
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder to write, or go on from.")
    ] = Path("runs/paper"),
    seed: Annotated[int, typer.Option(metavar="S", min=0, help="For every simulation.")] = 0,
    jobs: Annotated[
        int, typer.Option(metavar="J", help="Worker processes; -1 is one for each core.")
    ] = -1,
    quick: Annotated[
        bool, typer.Option("--quick", help="Few replicates: some verdicts stay inconclusive.")
    ] = False,
    list_claims: Annotated[bool, typer.Option("--list", help="List the claims.")] = False,
    covertype: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The Forest Covertype data.")
    ] = None,
) -> None:
    """Test the paper's claims by simulation, and write their figures and a report."""
    if list_claims:
        print("\n".join(f"{claim:17}{title}" for claim, title in CLAIMS.items()))
        return
    for claim in claims or []:
        if claim not in CLAIMS:
            raise ValueError(f"there is no claim {claim!r}. The claims are {', '.join(CLAIMS)}")

    from uproc.montecarlo.plan import as_processes
    from uproc.paper.lab import FailedReplicates, Lab
    from uproc.paper.reproduction import NEEDS_DATA, Reproduction, readable
    from uproc.report.tables import aligned_lines

    as_processes(jobs)
    data = _read_covertype(covertype) if covertype else None
    run = Reproduction(Lab(out, seed, jobs, quick, data))
    chosen = [claim for claim in CLAIMS if not claims or claim in claims]
    if not quick and (minutes := round(run.expected_seconds(chosen) / 60)):
        length = "a minute" if minutes == 1 else f"{minutes} minutes"
        note(f"This should take about {length}, though processors differ by up to three times.")
    tested = run.test(chosen)
    for claim in chosen:
        print(f"{claim}: {CLAIMS[claim]}", flush=True)
        try:
            statements = next(tested)
        except FailedReplicates as error:
            note(f"error: {error}")
            raise typer.Exit(FAILED) from None
        if statements is None:
            print(f"  not run: {NEEDS_DATA}\n")
            continue
        print(*aligned_lines(readable(statements), "<<<<"), "", sep="\n", flush=True)
    run.write_summary()
    print(f"{run.conclusion()}\nThe report is {out / 'report.html'}")
    if run.wrong():
        raise typer.Exit(FAILED)


def _read_covertype(file: Path) -> "Floats":
    from uproc.paper.claims.covertype import check
    from uproc.readers.points import read_points

    try:
        data = read_points(file)
        check(data.values)
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None
    for line in data.notes:
        note(f"{file.name}: {line}")
    return data.values
