"""Delimited text, from bytes to rows of fields.

chardet finds the encoding, and CleverCSV (van den Burg, Nazábal and Sutton, 2019) the separator
and the quote.
"""

import csv
import io
import re
import sys
from collections.abc import Callable, Iterator
from itertools import islice

import chardet
from clevercsv import Detector

from uproc.readers.numerals import is_number
from uproc.readers.tables import COMMENT, SEP_ADVICE, Sheet, collect, quoted

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_HEAD_LINES = 200
_SAMPLE_CHARACTERS = 40_000
_IN_QUOTES = re.compile(r'"[^"]*"')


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


def read_text(text: Text, sep: str | None, decimal: str | None) -> Sheet:
    """The rows of a delimited text file. The separator of a single column is the empty string."""
    head = [line.strip(" \n") for line in islice(filter(str.strip, text), _HEAD_LINES)]
    if not head:
        below = f" below --skip {text.skip}" if text.skip else ""
        raise ValueError(f"the file is empty{below}")
    rows = [line for line in head if re.search(r"\d", line) and not COMMENT.match(line)]
    if not rows:
        raise ValueError(
            f"the file holds no numbers: it starts with {quoted(head[0])}. If they come below a "
            "long preamble, pass over that with --skip"
        )
    # The middle rows hold neither a title nor a footer.
    sample = rows[(len(rows) - 1) // 2 : len(rows) - len(rows) // 4]
    sample = sample[: max(2, _SAMPLE_CHARACTERS // len(sample[0]))]
    offered = sep or _possible_separators(head, sample, decimal)
    dialect = Detector().detect("\n".join(sample).replace("\0", ""), delimiters=offered)
    if dialect is None and len(offered) > 1:
        raise ValueError(
            f"cannot tell what separates the columns in {quoted(sample[0])}: quote text that "
            f"holds a comma, a semicolon or a tab, or {SEP_ADVICE}"
        )
    separator = dialect.delimiter if dialect and len(offered) > 1 else offered
    quote = (dialect and dialect.quotechar) or '"'
    padded = separator != " " or not _single_spaced(text, quote)
    return collect(_rows(text, separator or "\t", quote, padded), separator)


def _possible_separators(head: list[str], sample: list[str], decimal: str | None) -> str:
    """The marks among which CleverCSV chooses: those that stand in the most lines, or else a space.

    Offered every mark, it splits free text at its spaces, and ``1,5 2,5`` at its commas.
    """
    head, sample = ([_IN_QUOTES.sub("text", line) for line in lines] for lines in (head, sample))
    marks = ";\t," if _comma_may_separate(head, sample, decimal) else ";\t"
    lines_with = {mark: sum(mark in line for line in sample) for mark in marks}
    if 2 * (most := max(lines_with.values())) >= len(sample):
        return "".join(mark for mark in marks if lines_with[mark] == most)
    if all(map(is_number, sample)):
        # The space in "1 234" groups thousands if another number, or the header, has none.
        lines = [_line_above(head, is_number) or " ", *filter(is_number, head)]
        return " " if all(" " in line for line in lines) else ""
    return " " if 2 * sum(" " in line for line in sample) >= len(sample) else ""


def _comma_may_separate(head: list[str], sample: list[str], decimal: str | None) -> bool:
    """Whether the commas are no decimal marks. For lines such as ``12,5``, the header decides."""
    with_commas = [line for line in sample if "," in line]
    if not with_commas or not all(map(_commas_fit_numbers, with_commas)):
        return True
    if re.search(r"[;\t]|,.* .*,", with_commas[0]):
        return False  # Something else separates these numbers.
    above = _line_above(head, _commas_fit_numbers)
    if above and ", " not in above:  # A comma before a space belongs to a title.
        return "," in above
    counts = {line.count(",") for line in sample}
    if counts == {1} and decimal is None:
        raise ValueError(
            f"the comma in {quoted(sample[0])} may be a decimal mark or a separator, and there is "
            "no header to settle it: give --decimal comma, or --sep comma"
        )
    return len(counts) == 1 and decimal != "comma"


def _commas_fit_numbers(line: str) -> bool:
    """Whether the line has commas, and each could be part of a number."""
    words = [word for word in re.split(r"[\s;]", line) if "," in word]
    return bool(words) and all(is_number(word) and word[-1] != "," for word in words)


def _line_above(head: list[str], is_row: Callable[[str], bool]) -> str:
    """The line above the first row. It is empty if there is none, or only a comment in words."""
    first = next((index for index, line in enumerate(head) if is_row(line)), 0)
    above = head[first - 1].removeprefix("# ") if first else ""
    is_remark = " " in above or above.startswith("```")
    return "" if is_remark and COMMENT.match(head[first - 1]) else above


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
