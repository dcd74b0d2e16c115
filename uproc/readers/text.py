"""Delimited text: from bytes to rows of fields."""

import csv
import io
import sys
from collections.abc import Iterator
from itertools import islice

import chardet

from uproc.readers.dialect import find_dialect
from uproc.readers.hints import Hints
from uproc.readers.tables import COMMENT, Sheet, collect

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_HEAD_LINES = 200


class Text:
    """The lines of a text file below the first `skip`. They can be read any number of times."""

    def __init__(self, data: bytes, skip: int) -> None:
        self.data, self.skip = data, skip
        self.encoding = chardet.detect(
            data, include_encodings=_ENCODINGS, max_bytes=sys.maxsize, no_match_encoding=None
        )["encoding"]
        if self.encoding is None:
            raise ValueError(
                "the file is binary, or text in an encoding other than UTF-8, UTF-16 and "
                "Windows-1252: save it as CSV in UTF-8, .xlsx, .parquet or .npy"
            )

    def __iter__(self) -> Iterator[str]:
        return islice(io.TextIOWrapper(io.BytesIO(self.data), self.encoding), self.skip, None)

    def filled(self) -> Iterator[tuple[int, str]]:
        """The lines that hold anything, with their numbers and without their padding."""
        numbered = enumerate(map(str.strip, self), self.skip + 1)
        return ((number, line) for number, line in numbered if line)


def read_text(text: Text, hints: Hints) -> Sheet:
    """The rows of a delimited text file."""
    head = [line.strip(" \n") for line in islice(filter(str.strip, text), _HEAD_LINES)]
    if not head:
        raise ValueError("the file is empty" + f" below --skip {text.skip}" * (text.skip > 0))
    separator, quote = find_dialect(head, hints)
    padded = separator != " " or not _single_spaced(text, quote)
    return collect(_rows(text, separator or "\t", quote, padded), separator)


def _single_spaced(text: Text, quote: str) -> bool:
    """Whether two spaces in a row enclose an empty field, and do not just line the columns up."""
    with_gaps, full = set[int](), set[int]()
    for _, row in _rows(text, " ", quote, padded=False):
        if any(row) and not COMMENT.match(row[0]):
            (full if all(row) else with_gaps).add(len(row))
        if len(with_gaps) > 1:
            return False
    return bool(with_gaps & full)


def _rows(text: Text, separator: str, quote: str, padded: bool) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line on which it starts."""
    lined_up = separator == " " and padded
    reader = csv.reader(
        (line.expandtabs().strip() + "\n" for line in text) if lined_up else text,
        delimiter=separator,
        quotechar=quote,
        escapechar="\\" if separator == " " else None,  # R's write.table escapes quotes so.
        skipinitialspace=padded,
        strict=True,  # Or a quote that is never closed would swallow the rows below it.
    )
    line = text.skip + 1
    try:
        for row in reader:
            yield line, row
            line = text.skip + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"line {line} has a quote ({quote}) that does not close at the end of its cell, or a "
            f"cell that is too long ({error}): close the quote, or remove it. If it stands in a "
            "title, pass over that with --skip; if the separator is wrong, name it with --sep"
        ) from None
