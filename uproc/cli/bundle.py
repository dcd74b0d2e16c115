"""``uproc bundle``."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from uproc.cli.studies import SavedRun, StudyFile, load_plan


def bundle(
    file: StudyFile,
    folder: SavedRun,
    out: Annotated[Path, typer.Option(metavar="FILE.zip", help="The archive to write.")],
    include: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="Data that the study reads; may be repeated."),
    ] = None,
) -> None:
    """Pack a study, its modules, its saved run and its versions into a supplement."""
    from uproc.montecarlo.bundle import write_bundle
    from uproc.montecarlo.storing.store import Folder

    if out.suffix.lower() != ".zip":
        raise ValueError(f"--out must name a .zip file, such as supplement.zip, not {out}")
    saved, before = Folder(folder), set(sys.modules)
    plan = load_plan(file)
    names = write_bundle(plan, file, sys.modules.keys() - before, saved, out, include or [])
    shown = [name for name in names if not name.startswith("run/")]
    print(f"{out} holds the saved run, and {', '.join(shown)}")
