"""Find the header and the rows of a table among its title, comments and footer."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from uproc._checks import Floats
from uproc.readers.numerals import counts_up, is_number, is_word
from uproc.readers.tables import COMMENT, SEP_ADVICE, Sheet, Table, flags, quoted, with_noun

_SAMPLE_ROWS = 60
_FOOTER_ROWS = 20
_YEARS = range(1800, 2200)


@dataclass(frozen=True)
class _Body:
    """What the rows look like, judged from the lower half of the file, which holds no title."""

    sample: list[list[str]]
    length: int  # The usual number of fields in a row.
    width: int  # The same, without the empty fields at the end.
    margin: int  # Empty columns to the left of the table.
    filled: int  # Columns that hold something in most rows.
    numeric: list[int]  # The positions of the columns of numbers.

    def over_numbers(self, row: list[str]) -> list[str]:
        """The fields of `row` that lie in columns of numbers."""
        return [row[position] for position in self.numeric if position < len(row)]


def find_table(sheet: Sheet) -> Table:
    """Tell the header from any title above it and from the rows below it."""
    sheet = without_comments(sheet)
    has_columns = bool(sheet.separator and np.median(sheet.lengths) > 1)
    sheet = without_footer(sheet, lone_fields=has_columns)
    body = _sample_body(sheet)
    candidates = range(len(sheet) if body.numeric else 0)
    first = next((i for i in candidates if _is_data(sheet, i, body)), min(len(sheet), _SAMPLE_ROWS))
    ranks = {index: rank for index in range(first) if (rank := _header_rank(sheet, index, body))}
    heading = max(ranks, key=ranks.__getitem__, default=None)
    if heading is not None:
        return _under_header(sheet, heading, body)
    while first and _has_values(sheet, first - 1, body):
        first -= 1
    if first == len(sheet):
        raise ValueError(
            f"found no column of numbers below {quoted(' '.join(sheet.row(0)))}: pass over a "
            f"title with --skip, name a word for missing values with --na, or {SEP_ADVICE}"
        )
    if first < len(sheet) - 1 and _names_are_numbers(sheet.row(first), body):
        table = _under_header(sheet, first, body)
        table.notes.append(f"Read the numbers in {sheet.place(first)} as column names.")
        return table
    _check_lengths(sheet, first, body.width, body.length)
    return body_of(sheet, None, first, int(sheet.extents[first:].max()))


def header_row(sheet: Sheet, index: int) -> list[str]:
    """A row as names, without the ``#`` that numpy puts before them."""
    names = sheet.row(index)
    if sheet.separator == " " and names[0] == "#" and len(names) > 1:
        return names[1:]
    return [re.sub(r"^#\s+", "", names[0]), *names[1:]]


def without_comments(sheet: Sheet) -> Sheet:
    """Skip the comments, except a row of names after ``#`` that stands just above the data."""
    if sheet.separator is None:
        return sheet
    comments = flags(pc.match_substring_regex(sheet.column(0, 0), f"^(?:{COMMENT.pattern})"))
    if comments.all():
        return sheet
    first = next((i for i in range(len(sheet)) if not comments[i] and _has_number(sheet, i)), 0)
    if first and sheet.row(first - 1)[0].startswith("#"):
        names = header_row(sheet, first - 1)
        # "#" may also name a column of row numbers.
        comments[first - 1] &= any(map(is_number, names)) and names[0] != "#"
    return sheet.without(np.flatnonzero(comments), "comments")


def without_footer(sheet: Sheet, *, lone_fields: bool) -> Sheet:
    """Skip text below the last empty row and, with `lone_fields`, single words at the end."""
    start = len(sheet)
    for index in range(len(sheet) - 1, max(1, len(sheet) - _FOOTER_ROWS), -1):
        row = sheet.row(index)
        is_prose = re.search(r"[^\W\d]:( |$)", row[0])  # As in "Source: survey, 2024".
        if not any(map(is_word, row)) or (_has_number(sheet, index) and not is_prose):
            break
        apart = sheet.empty_lines[sheet.empty_lines > sheet.lines[0]]
        # In a double-spaced file, an empty row does not start a footer.
        below_gap = sheet.lines[index] - 1 in apart and sheet.lines[index - 1] - 1 not in apart
        if below_gap or (lone_fields and sheet.lengths[index] == 1 and start == index + 1):
            start = index
    if not any(_has_number(sheet, index) for index in range(max(0, start - _FOOTER_ROWS), start)):
        return sheet
    return sheet.without(np.arange(start, len(sheet)), "a footer")


def body_of(sheet: Sheet, header: list[str] | None, first: int, width: int) -> Table:
    """The rows from `first` on as a table, with notes on what was skipped above and among them."""
    lines, empty = sheet.lines[first:], sheet.empty_lines
    notes = list(sheet.without(np.arange(first - (header is not None)), "a title").notes)
    if among := empty[(lines[0] < empty) & (empty < lines[-1])].tolist():
        notes.append(f"Skipped the empty {with_noun(sheet.unit, among)}.")
    column = partial(sheet.column, first=first)
    return Table(header, width, column, lines=lines, separator=sheet.separator, notes=notes)


def _has_number(sheet: Sheet, index: int) -> bool:
    return any(map(is_number, sheet.row(index)))


def _sample_body(sheet: Sheet) -> _Body:
    chosen = np.unique(np.linspace(len(sheet) // 2, len(sheet) - 1, _SAMPLE_ROWS).astype(int))
    sample = [sheet.row(index) for index in chosen]
    width = length = int(sheet.extents[chosen].max())
    if sheet.separator is not None:  # A worksheet's rows end at their last value.
        length = Counter(map(len, reversed(sample))).most_common(1)[0][0]
        width = min(width, length)
    columns = [[row[j] for row in sample if j < len(row)] for j in range(width)]
    filled = sum(sum(map(bool, fields)) > len(sample) / 2 for fields in columns)
    counts = [(sum(map(is_number, fields)), sum(map(is_word, fields))) for fields in columns]
    numeric = [j for j, (numbers, words) in enumerate(counts) if numbers >= max(1, words)]
    margin = min(next(j for j, field in enumerate(row) if field) for row in sample)
    return _Body(sample, length, width, min(margin, width - 1), filled, numeric)


def _under_header(sheet: Sheet, heading: int, body: _Body) -> Table:
    """The table whose header is the row `heading`."""
    if heading == len(sheet) - 1:
        raise ValueError("the file has a header and no rows")
    header = header_row(sheet, heading)
    over_row_names = len(header) == body.width - 1 and sheet.separator is not None
    if over_row_names:
        header.insert(0, "")
    named = max(j for j, name in enumerate(header, 1) if name)
    _check_lengths(sheet, heading + 1, max(named, body.width), body.length)
    if over_row_names:
        _check_row_names(sheet, heading)
    width = max(named, int(sheet.extents[heading + 1 :].max()))
    return body_of(sheet, (header + [""] * width)[:width], heading + 1, width)


def _has_table_width(sheet: Sheet, index: int, body: _Body) -> bool:
    fits = sheet.lengths[index] >= body.width and sheet.extents[index] <= body.length
    return sheet.separator is None or bool(fits)


def _is_data(sheet: Sheet, index: int, body: _Body) -> bool:
    """Whether a row has numbers in most of the columns of numbers, and a fitting length."""
    row = sheet.row(index)
    numbers = sum(map(is_number, body.over_numbers(row)))
    # A row that is too long but has few words is faulty data, and not a title.
    overlong = len(row) > body.length and sum(map(is_word, row)) <= body.width - len(body.numeric)
    return numbers > len(body.numeric) / 2 and (_has_table_width(sheet, index, body) or overlong)


def _has_values(sheet: Sheet, index: int, body: _Body) -> bool:
    """Whether a row above the first clear row of data is data too, with gaps or faults."""
    row, count = sheet.row(index), len(body.numeric)
    if sheet.separator == " " and 1 < count <= len(row) and all(map(is_number, row[-count:])):
        return True  # Its name may have fewer words than those below.
    fields = body.over_numbers(row)
    return any(field and not is_word(field) for field in fields) and _has_table_width(
        sheet, index, body
    )


def _header_rank(sheet: Sheet, index: int, body: _Body) -> tuple[int, ...]:
    """A sort key, greatest for the row most like a header, and empty if it cannot be one."""
    row, width = header_row(sheet, index), body.width
    is_comment = row != sheet.row(index)
    stands_apart = sheet.lines[index] + 1 in sheet.empty_lines
    if sheet.separator is not None:
        may_be_short = not (is_comment or stands_apart)
        if any(row[body.length :]) or len(row) < width - may_be_short:
            return ()
        below = sheet.fields.take(sheet.starts[index + 1 :][:_SAMPLE_ROWS]).to_pylist()
        numbered = all(map(str.isdecimal, below)) and rises(plain_floats(below))
        if len(row) == width - 1 and (width > 2 or numbered):
            if counts_up(row):
                return (width + 1,)
            row = ["", *row]  # R gives the row names no field in the header.
    names = [field for field in row if field]
    size = min(len(names) + (not any(row[: body.margin + 1])), width)
    fields = body.over_numbers(row) or row
    words = sum(map(is_word, fields))
    if words <= sum(map(is_number, fields)) or size <= body.filled / 2:
        return ()
    is_sentence = any(len(name.split()) > 2 for name in names) and width == 1
    named = sum(map(is_word, fields[1:])) + (not fields[0] or is_word(fields[0]))
    # On a tie the upper row wins, so that a faulty first row is refused and never skipped.
    return size, named, not is_comment, not stands_apart, not is_sentence, -index


def _names_are_numbers(row: list[str], body: _Body) -> bool:
    """Whether a row of numbers names the columns, as 0, 1, 2, years or wavelengths do."""
    below = [(other + [""] * body.width)[: body.width] for other in body.sample if other != row]
    row = row[: body.width]
    positions = [j for j in body.numeric if j < len(row) and is_number(row[j])]
    words = [j for j, field in enumerate(row) if is_word(field)]
    if not (positions and below) or any(row[j] == other[j] for j in words for other in below):
        return False
    fields = [row[j] for j in positions]
    names = plain_floats(fields)
    values = np.array([plain_floats([other[j] for j in positions]) for other in below])
    corner = [other[body.margin] for other in below]
    over_row_names = not row[body.margin] and len(set(corner)) == len(corner)
    if over_row_names and all(map(is_word, corner)):
        return len(set(fields)) == len(fields) == len(row) - body.margin - 1
    if not rises(names):
        return False
    # Wavelengths or doses: they rise while no row below does, and are many or far from the data.
    if len(names) > 2 and not any(map(rises, values)):
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        far = np.abs(names - (low + high) / 2) > high - low
        if len(names) >= 8 or (len(below) >= 5 and far.all()):
            return True
    # Otherwise they must be whole and evenly spaced: years, or a count from 0 or from 1.
    if not all(map(str.isdecimal, fields)) or len(set(np.diff(names))) > 1:
        return False
    whole = [other[j] for other in below for j in positions if other[j].isdecimal()]
    if names[0] in _YEARS:
        return len(names) > 1 and sum(int(field) in _YEARS for field in whole) < len(below) / 2
    fractions = any(re.search("[.,]", other[j]) for other in below for j in positions)
    row = [field for field in row[body.margin :] if not is_word(field)]
    if not row[0]:
        return counts_up(row[1:])
    if counts_up(row):
        misplaced = len(names) < len(row) or (len(row) > 1 and bool(set(words) & set(body.numeric)))
        return misplaced or len(row) > 3 or (fractions and (len(row) > 1 or not whole))
    return fields[:3] == ["1", "2", "3"] and fractions and not whole


def plain_floats(fields: list[str]) -> Floats:
    """Plain numbers under either decimal mark, and NaN for the rest."""
    plain = (re.fullmatch(r"-?[0-9]+([.,][0-9]+)?([eE][-+]?[0-9]+)?", field) for field in fields)
    return np.array([float(match[0].replace(",", ".")) if match else np.nan for match in plain])


def rises(numbers: Floats) -> bool:
    """Whether the numbers increase strictly."""
    return bool((numbers[1:] > numbers[:-1]).all())


def _check_row_names(sheet: Sheet, heading: int) -> None:
    """Refuse a header that is one name short, unless the first column can be R's row names."""
    names = sheet.column(0, heading + 1)
    fractions = any(is_number(name) and not name.isdigit() for name in names[:1000].to_pylist())
    if fractions or len(names.unique()) < len(names):
        raise ValueError(
            f"line {sheet.lines[heading]} looks like the header, but has one name fewer than the "
            "rows have cells: name every column, or delete the line if it is a title "
            f"(--skip {sheet.lines[heading]} passes over it)"
        )


def _check_lengths(sheet: Sheet, first: int, least: int, most: int) -> None:
    """Refuse a row of the wrong length, since its fields would lie in the wrong columns."""
    if sheet.separator is None:
        return
    wrong = (sheet.lengths[first:] < least) | (sheet.extents[first:] > most)
    if wrong.any():
        if sheet.separator == " ":
            _check_spaces_in_names(sheet, first)
        index = first + int(np.argmax(wrong))
        shown = quoted(sheet.separator.join(sheet.row(index)))
        raise ValueError(
            f"line {sheet.lines[index]} does not have the table's {most} cells, but "
            f"{sheet.lengths[index]}: {shown}. Give it a cell for each column (NA if missing), "
            "quote text that holds the separator, or delete the line"
            + ("; if it is the header, delete the title above it" if index == first else "")
            + f". --skip passes over a title; if the columns were split wrongly, {SEP_ADVICE}"
        )


def _check_spaces_in_names(sheet: Sheet, first: int) -> None:
    """Refuse a row that has more words than the shortest row, and as many other fields."""
    shortest = first + int(sheet.lengths[first:].argmin())
    index = first + int((sheet.lengths[first:] > sheet.lengths[shortest]).argmax())
    short, long = sheet.row(shortest), sheet.row(index)
    names = [" ".join(pair) for pair in pairwise(long) if all(map(is_word, pair))]
    if names and sum(map(is_word, long)) - sum(map(is_word, short)) == len(long) - len(short) > 0:
        raise ValueError(
            f"line {sheet.lines[index]} has {len(long)} cells where another has {len(short)}, "
            f"because the space in {quoted(names[0])} separates cells: put such names in double "
            "quotes, or save the file with commas or tabs"
        )
