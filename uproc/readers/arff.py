"""Weka's ARFF, dense or sparse, through liac-arff."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from uproc.readers.tables import Table, collect, quoted
from uproc.readers.text import Text

_ATTRIBUTE = re.compile(r"""@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(\S.*)""", re.IGNORECASE)
_NUMERIC = ("numeric", "real", "integer")


def is_arff(text: Text) -> bool:
    """Whether the first line that is no comment declares a relation."""
    first = next((line for _, line in text.filled() if not line.startswith("%")), "")
    return first.lower().split()[:1] == ["@relation"]


def read_arff(text: Text) -> Table:
    """The attributes as columns. Those that are not declared numeric are text."""
    import arff

    numeric: list[bool] = []
    number, line = 0, ""  # Where the library has got to.

    def lines() -> Iterator[str]:
        nonlocal number, line
        for number, line in text.filled():  # noqa: B007
            # The library knows no dates and truncates "integer", so it gets only strings.
            if declared := _ATTRIBUTE.match(line):
                numeric.append(declared[2].lower().startswith(_NUMERIC))
                yield f"@attribute {declared[1]} string"
            else:
                yield "@relation r" if line.lower().startswith("@relation") else line

    try:
        found = arff.load(lines(), return_type=arff.DENSE_GEN)
        rows = ((number, [value or "NA" for value in row]) for row in found["data"])
        sheet = collect(rows, ",")
    except arff.ArffException:
        raise ValueError(
            f"line {number} is not valid ARFF here: {quoted(line)}. Give each attribute a name of "
            f"its own, then @data, and each row {len(numeric)} values with commas between them "
            "(? if missing, and in quotes if they hold a space)"
        ) from None
    header = [name for name, _ in found["attributes"]]
    column = partial(sheet.column, first=0)
    table = Table(header, len(header), column, lines=sheet.lines, separator=",")
    return replace(table, declared_text={j for j, known in enumerate(numeric) if not known})
