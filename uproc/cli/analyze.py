"""``uproc analyze``: the paper's tools on a user's own table or matrix."""

import atexit
import csv
import gc
import json
import math
import re
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from uproc.cli.console import note

if TYPE_CHECKING:
    from uproc.readers.dataset import Dataset
    from uproc.readers.files import Hints

MAX_CELLS = 50
_QUIET_SECONDS = 5
_SEPARATORS = {"tab": "\t", r"\t": "\t", "space": " ", r"\s+": " ", "comma": ",", "semicolon": ";"}


def analyze(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="Delimited text, ARFF, PHYLIP, .xlsx, .parquet or .npy."
        ),
    ],
    columns: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="The features. [default: every numeric column]"),
    ] = None,
    labels: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A column of groups to score. May be repeated."),
    ] = None,
    cells: Annotated[
        str, typer.Option(metavar="RANGE", help="Numbers of cells on offer: 4, 1-8 or 2,4,8.")
    ] = "1-8",
    metric: Annotated[
        str,
        typer.Option(metavar="M", help="A metric of SciPy's, or 'precomputed' for a matrix."),
    ] = "euclidean",
    standardize: Annotated[
        bool, typer.Option("--standardize", help="Give each column mean 0 and variance 1.")
    ] = False,
    diameter: Annotated[
        float | None,
        typer.Option(metavar="B", help="A bound on the dissimilarity in the whole population."),
    ] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None,
        typer.Option(help="The decimal mark, where the file does not settle what 1,234 means."),
    ] = None,
    sep: Annotated[
        str | None,
        typer.Option(metavar="C", help="The separator: one character, or tab, or space."),
    ] = None,
    skip: Annotated[
        int,
        typer.Option(metavar="N", min=0, max=10**9, help="Lines to pass over above the header."),
    ] = 0,
    na: Annotated[
        list[str] | None,
        typer.Option(metavar="TOKEN", help="Also means a missing value. May be repeated."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="S", min=0, help="For every random choice.")] = 0,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write labels.csv and report.html here.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score your labels and select a partition, on your own table or dissimilarity matrix."""
    counts = _cell_counts(cells)
    features, groups = _names(columns) if columns else None, labels or ()
    is_matrix = metric.lower() == "precomputed"
    if is_matrix and (columns or standardize):
        option = "--columns" if columns else "--standardize"
        raise ValueError(f"{option} is for a table of points, not for --metric precomputed")
    if diameter is not None and not 0 < diameter < math.inf:
        raise ValueError(f"--diameter must be positive and finite, not {diameter:g}")

    # Without this, Python spends a second in looking for garbage among the imported modules.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # The analysis gives this warning itself, and names the option.
    warnings.filterwarnings("ignore", "X is square and symmetric")
    with _progress() as progress:
        progress(f"reading {file.name}", 0)
        from uproc.analysis import inference, record, summary
        from uproc.readers.files import Hints

        hints = Hints(decimal, _separator(sep), skip, [token.strip() for token in na or ()])
        if out is not None:
            from uproc.analysis import output

            output.prepare_folder(out, file)
        data = _read(file, is_matrix, features, groups, hints)
        analysis = inference.run_analysis(
            data,
            cells=counts,
            metric=metric,
            standardize=standardize,
            diameter=diameter,
            seed=seed,
            progress=progress,
        )
    if as_json:
        for line in data.notes + summary.shortcuts(analysis):
            note(line)
    print(json.dumps(record.as_json(analysis), indent=2) if as_json else summary.as_text(analysis))
    sys.stdout.flush()
    for warning in analysis.warnings:
        note(f"warning: {warning}")
    if out is not None:
        output.write_folder(analysis, out, file)
        note(f"wrote labels.csv and report.html in {out}")


def _read(
    file: Path, is_matrix: bool, features: list[str] | None, groups: Sequence[str], hints: "Hints"
) -> "Dataset":
    import pyarrow as pa

    from uproc.analysis.space import checked_matrix
    from uproc.readers.matrix import read_matrix
    from uproc.readers.points import read_points

    try:
        if is_matrix:
            return checked_matrix(read_matrix(file, labels=groups, hints=hints))
        return read_points(file, columns=features, labels=groups, hints=hints)
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None
    finally:
        pa.default_memory_pool().release_unused()  # The text of a large file.


def _cell_counts(text: str) -> list[int]:
    """``2-4,8`` as 2, 3, 4 and 8."""
    counts: set[int] = set()
    for part in text.split(","):
        ends = re.fullmatch(r"\s*([0-9]+)\s*(?:-\s*([0-9]+)\s*)?", part)
        low, high = (int(ends[1]), int(ends[2] or ends[1])) if ends else (0, 0)
        if not 1 <= low <= high:
            raise ValueError(
                f"--cells takes numbers from 1 up, as in 4, 1-8 or 2,4,8, not {text!r}"
            )
        if high > MAX_CELLS:
            raise ValueError(f"--cells asks for {high:,} cells, above the limit of {MAX_CELLS}")
        counts.update(range(low, high + 1))
    return sorted(counts)


def _separator(text: str | None) -> str | None:
    """The character that ``--sep`` names."""
    separator = text and _SEPARATORS.get(text.lower(), text)
    if separator is not None and not re.fullmatch(r'[^\w"\r\n]', separator):
        raise ValueError(f"--sep takes one mark, or tab, space, comma or semicolon, not {text!r}")
    return separator


def _names(lists: list[str]) -> list[str]:
    """The names in comma-separated lists. One that holds a comma stands in double quotes."""
    rows = csv.reader((" ".join(names.splitlines()) for names in lists), skipinitialspace=True)
    names = [name for row in rows for name in row if name.strip()]
    if not names:
        raise ValueError("--columns names no column: list them as in --columns A,B")
    return names


@contextmanager
def _progress() -> Iterator[Callable[[str, float], None]]:
    """A bar on a terminal. A log gets a line for each step instead, once the work proves long."""
    from uproc.report.progress import progress_bar

    start = time.monotonic()
    with progress_bar() as bar:
        task = bar.add_task("analyze", total=1, detail="")

        def show(step: str, done: float) -> None:
            bar.update(task, completed=done, detail=step)
            if bar.disable and time.monotonic() - start > _QUIET_SECONDS:
                note(f"{done:4.0%} {step}")

        yield show
