"""The separator and the quote of a text file.

CleverCSV (van den Burg, Nazábal and Sutton, 2019) finds both. It knows neither decimal commas nor
titles, so it sees only the middle lines, without the marks inside ``12,5`` or ``New York``.
"""

import re

from clevercsv import Detector

from uproc.readers.hints import SEP_ADVICE, Hints
from uproc.readers.numerals import counts_up, is_number
from uproc.readers.tables import COMMENT, quoted

_SAMPLE_CHARACTERS = 40_000
_DECIMAL = r"[-+\u2212]?\d[\d.]*,\d+(?:[eE][-+]?\d+)?"
_GROUPED = r"[-+\u2212]?\d{1,3}(?:,\d{3})+(?:\.\d+)?"
_NUMBER_WITH_COMMA = re.compile(rf"(?<![^\s;])(?:{_DECIMAL}|{_GROUPED})(?![^\s;])")
_IN_QUOTES = re.compile(r'(?<![^\s,;])"(?:\\"|[^"]|"")*+"(?![^\s,;])')


def find_dialect(head: list[str], hints: Hints) -> tuple[str, str]:
    """The separator, empty for one column, and the quote, from the first lines of a file."""
    if not hints.sep and _is_one_column(head, hints.decimal):
        return "", '"'
    with_digits = [line for line in head if re.search(r"\d", line) and not COMMENT.match(line)]
    if not with_digits:
        raise ValueError(
            f"the file holds no numbers: it starts with {quoted(head[0])}. If they come below a "
            "long preamble, pass over that with --skip"
        )
    body = with_digits[(len(with_digits) - 1) // 2 : len(with_digits) - len(with_digits) // 4]
    body = body[: max(2, _SAMPLE_CHARACTERS // len(body[0]))]
    rows = [_IN_QUOTES.sub('"a"', row.replace("\0", "")) for row in body]
    loose_commas = any("," in _NUMBER_WITH_COMMA.sub("", row) for row in rows)
    spaced_header = not loose_commas and any(" " in line and "," not in line for line in head)
    sample = "\n".join(_masked(row, spaced_header) for row in rows)
    dialect = Detector().detect(sample, delimiters=hints.sep or ",;\t ")
    if hints.sep:
        return hints.sep, (dialect and dialect.quotechar) or '"'
    if dialect is None:
        raise ValueError(
            f"cannot tell what separates the columns in {quoted(body[0])}: "
            "use one of comma, semicolon, tab or spaces throughout, and quote text that holds any; "
            f"or {SEP_ADVICE}"
        )
    return dialect.delimiter, dialect.quotechar or '"'


def _masked(row: str, spaced_header: bool) -> str:
    """The row without the commas and spaces that lie inside its values."""
    if re.search(r"[;\t]", row):
        row = re.sub(r", (?=[^\W\d])|[^\S\t]", "", row)
    row = re.sub(r" *, *", ",", row)
    row = re.sub(r"(?<=[^\W\d]) +(?=[^\W\d])", "", row)
    # "Plot 1,5" is a name and a number, unless the header says that spaces separate.
    name_and_number = re.fullmatch(r"[^,;\t]*,[^,;\t]*", row) and re.search(r"[^\W\deE]", row)
    if re.search(r"[;\t ]", row) and (spaced_header or not name_and_number):
        row = _NUMBER_WITH_COMMA.sub("1.5", row)
    return re.sub(r" +", " ", row)


def _is_one_column(head: list[str], decimal: str | None) -> bool:
    """Whether lines such as ``12,5`` or ``1 234`` are one number each, and not two."""
    start = next((index for index, line in enumerate(head) if is_number(line)), len(head))
    numbers = list(filter(is_number, head[start:]))
    others = [line for line in head[start:] if not (is_number(line) or COMMENT.match(line))]
    some_row_has_fields = any(re.search(r"\d[,;\t ]|[,;\t]\S", line) for line in others)
    if some_row_has_fields or len(numbers) <= max(len(others), start / 2):
        return False
    commas, spaces = ({line.count(mark) for line in numbers} for mark in ", ")
    if commas == {0}:
        return len(spaces) > 1
    above = _IN_QUOTES.sub("a", head[start - 1]) if start else ""
    if COMMENT.match(above) and not re.fullmatch(r"# \S+", above):
        above = ""  # A remark, and no names.
    if "," in above or (spaces == {above.count(" ")} != {0}):
        return False  # The header has two names.
    return len(commas) > 1 or (commas == {1} and _comma_is_inside(numbers, bool(above), decimal))


def _comma_is_inside(numbers: list[str], named: bool, decimal: str | None) -> bool:
    """Whether the one comma in each of these lines belongs to the number. `named`: under a name."""
    if any(re.search(r"\.(?!\d{3}[.,])", line) for line in numbers):
        return False  # The file has decimal points.
    left = [line.partition(",")[0] for line in numbers]
    if len(left) > 4 and counts_up(left, (0, 1)):
        return False  # These number the rows.
    if decimal == "point":
        return named and all(re.search(r",\d{3}$", line) for line in numbers)
    if decimal or named or any(re.search(r"\s|,0\d", line) for line in numbers):
        return True
    raise ValueError(
        f"{quoted(numbers[0])} may be one number or two, and there is no header to settle it: "
        "give --decimal comma for one column, or --decimal point for two (as --sep comma does)"
    )
