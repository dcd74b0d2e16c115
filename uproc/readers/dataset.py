"""A user's data, ready for analysis, and the columns that they ask for by name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from uproc._checks import Bools, Floats, Ints
from uproc.readers.numerals import MISSING_CODES, MISSING_LABELS, is_missing, na_option
from uproc.readers.tables import Table, comma_list, quoted, texts, with_noun


@dataclass(frozen=True)
class Dataset:
    """The complete rows of a file. `kept`, `lines` and `row_names` cover all of its rows."""

    values: Floats  # Points, or a square matrix of dissimilarities.
    columns: list[str]
    labels: dict[str, Ints]
    kept: Bools
    lines: Ints
    unit: str  # "line" or "row", for messages.
    row_names: list[str] | None
    notes: list[str]

    def place(self, row: int) -> str:
        """A row of `values`, as the user's editor or spreadsheet numbers it."""
        return f"{self.unit} {self.lines[self.kept][row]}"


def column_names(table: Table) -> list[str]:
    """A distinct name for each column: an unnamed one goes by its number, from 1."""
    header = table.header or [""] * table.width
    given = [" ".join(unicodedata.normalize("NFC", name).split()) for name in header]
    taken, names = set(given), []
    seen: Counter[str] = Counter()
    for number, name in enumerate(given, 1):
        seen[name] += 1
        if not name:
            name = f"unnamed {number}" if str(number) in taken else str(number)
        elif seen[name] > 1:
            name = f"{name} (column {number})"
        names.append(name)
    return names


def find_columns(names: list[str], wanted: Sequence[str], option: str) -> dict[int, str]:
    """The `wanted` columns, as position: name. Case and spacing matter only where they must."""
    found = {}
    for name in (unicodedata.normalize("NFC", name) for name in wanted):
        matches = [j for j, known in enumerate(names) if known == name.strip()]
        matches = matches or [j for j, known in enumerate(names) if loose(known) == loose(name)]
        if len(matches) != 1:
            raise ValueError(
                f"{option}: there is no column {quoted(name)}. "
                f"The columns are {comma_list(names, 200)}"
            )
        found[matches[0]] = names[matches[0]]
    return found


def _read_labels(table: Table, position: int, name: str) -> Ints:
    """A code for each row's label, -1 where it is missing. Labels that look alike get a note."""
    column = pc.dictionary_encode(table.text(position))
    distinct = texts(column.dictionary)
    missing = {""} if table.declares_missing else MISSING_LABELS | _missing_codes(distinct)
    codes: dict[str, int] = {}
    recoded = []
    for text in distinct:
        label = re.sub(r"^(-?\d+)[.,]0$", r"\1", " ".join(text.split()))
        recoded.append(-1 if label in missing else codes.setdefault(label, len(codes)))
    if not codes:
        raise ValueError(f"--labels: the column {name!r} is empty")
    spellings: dict[str, str] = {}
    for label in codes:
        first = spellings.setdefault(loose(label).rstrip("."), label)
        if first != label and len(label) > 1:
            table.notes.append(
                f"In {name!r}, {quoted(first)} and {quoted(label)} count as two groups."
            )
            break
    if doubtful := next(filter(is_missing, codes), None):
        table.notes.append(
            f"In {name!r}, {quoted(doubtful)} counts as a group: "
            f"give {na_option(doubtful)} if it means missing."
        )
    return np.array(recoded, dtype=np.intp)[np.asarray(column.indices, dtype=np.intp)]


def _missing_codes(labels: list[str]) -> set[str]:
    """Stata's codes such as ``.a``, unless all labels start with a point, as file extensions do."""
    others = set(labels) - MISSING_LABELS
    return set() if all(label.startswith(".") for label in others) else MISSING_CODES


def complete_rows(
    table: Table, gaps: dict[str, Bools], labels: dict[int, str]
) -> tuple[Bools, dict[str, Ints]]:
    """Mark the rows that have no missing value, and read the columns of `labels` as codes.

    `gaps` marks the missing values of each feature, by its name.
    """
    codes = {name: _read_labels(table, position, name) for position, name in labels.items()}
    gaps = gaps | {name: code < 0 for name, code in codes.items()}
    kept = ~np.any(list(gaps.values()), axis=0)
    if kept.all():
        return kept, codes
    counts = comma_list([f"{name}: {gap.sum():,}" for name, gap in gaps.items() if gap.any()], 6)
    if kept.sum() < 2:
        raise ValueError(
            f"{'only 1' if kept.any() else 'none'} of the {len(kept):,} rows "
            f"have no missing value (missing in {counts}): choose fuller columns with --columns, "
            "or give --metric precomputed if this is a triangle of dissimilarities"
        )
    dropped = table.lines[~kept]
    rows = "1 row" if len(dropped) == 1 else f"{len(dropped):,} rows"
    table.notes.append(
        f"Left out {rows} with missing values: "
        f"{with_noun(table.unit, dropped.tolist())} (missing in {counts})."
    )
    return kept, codes


def loose(text: str) -> str:
    """A name without its letter case and spacing."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", text).casefold()).strip()
