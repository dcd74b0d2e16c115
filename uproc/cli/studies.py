"""What the study commands share: loading a study file, and printing what came of it."""

import shlex
import subprocess
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated

import typer

from uproc.cli.console import note

if TYPE_CHECKING:
    import pandas as pd

    from uproc.montecarlo.analysing.readable import Fits
    from uproc.montecarlo.plan import Plan

StudyFile = Annotated[
    Path, typer.Argument(metavar="STUDY.py", help="A Python file that defines `study`.")
]
SavedRun = Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a saved run.")]

_MOST_ROWS = 60
_MODULE = "uproc.cli.study_file"  # That module says why.


def load_plan(file: Path) -> "Plan":
    """Run a file as a module that is not ``__main__``, and give the plan of its `study`."""
    from uproc.montecarlo.running.outputs import exception_text
    from uproc.montecarlo.study import Study, plan_of

    source, path = file.read_bytes(), file.resolve()
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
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
    return plan_of(study)


def replay_command(file: Path, rep: int, labels: Mapping[str, object]) -> str:
    """The command that runs one replicate again, quoted for this system's shell."""
    words = ["uproc", "replay", str(file), "--rep", str(rep)]
    words += [f"{factor}={label}" for factor, label in labels.items()]
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def print_table(table: "pd.DataFrame") -> None:
    """A table and a blank line; of a long one, the first rows."""
    print(table.head(_MOST_ROWS).map(str).to_string(index=False))
    if len(table) > _MOST_ROWS:
        print(f"... and {len(table) - _MOST_ROWS:,} more rows")
    print()


def print_fits(fits: "Fits") -> None:
    """The rates with their verdicts, and what stood in their way."""
    from uproc.montecarlo.analysing.readable import rates_table

    if not fits.rates.empty:
        print_table(rates_table(fits.rates))
    for text in fits.notes[:_MOST_ROWS]:
        note(f"warning: {text}")
