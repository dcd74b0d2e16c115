"""Find the header and the rows of a dissimilarity matrix below its title."""

import numpy as np

from uproc.readers.layout import (
    body_of,
    header_row,
    plain_floats,
    rises,
    without_comments,
    without_footer,
)
from uproc.readers.numerals import DASHES, is_missing, is_number, is_word, is_zero
from uproc.readers.tables import Sheet, Table


def find_matrix(sheet: Sheet, extra_columns: int) -> Table:
    """Tell the header from the body. `extra_columns` of labels stand beside the matrix."""
    sheet = without_footer(without_comments(sheet), lone_fields=False).replaced(DASHES, "")
    first = _below_title(sheet)
    rows = len(sheet) - first
    top = header_row(sheet, first)
    while top and not top[-1]:
        top.pop()
    width = int(sheet.extents[first + 1 :].max(initial=len(top)))
    rows_are_named = sum(map(is_word, sheet.column(0, first).to_pylist())) > rows / 2
    if _repeats_row_names(sheet, first):
        has_header = True
    elif (
        rows_are_named
        and len(top) == width
        and is_word(top[0])
        and width == rows + 1 + extra_columns
    ):
        has_header = False
    elif len(top) == 1 or rows == 1:
        has_header = rows > 1 and is_word(top[0]) and not rows_are_named
    else:
        has_header = sum(map(is_word, top[1:])) > len(top[1:]) / 2 or _numbers_name_columns(
            sheet, first, top, width - extra_columns, rows_are_named
        )
    if not has_header:
        # A lower triangle without its diagonal has an empty first row and last column.
        strictly_lower = (
            (first, sheet.lines[first], width) == (0, 2, rows)
            and not is_zero(sheet.row(first)[0])
            and (sheet.lengths == rows + 1).all()
        )
        return body_of(sheet, None, first, width + 1 if strictly_lower else width)
    if rows == 1:
        raise ValueError("the file has a header and no rows")
    # R gives the row names no field in the header, nor does a table lined up with spaces.
    names_last = sum(map(is_word, sheet.column(width - 1, first).to_pylist())) > rows / 2
    has_row_names = rows_are_named or width - (names_last and not extra_columns) > len(top)
    if has_row_names and top[0] and len(top) == rows - 1 + extra_columns:
        top = ["", *top]
    width = max(width, len(top))
    return body_of(sheet, (top + [""] * width)[:width], first + 1, width)


def _below_title(sheet: Sheet) -> int:
    """The first row that belongs to the matrix."""
    for index in range(len(sheet) - 1):
        row = [field for field in header_row(sheet, index) if field]
        below = len(sheet) - index - 1
        words = sum(map(is_word, row))
        if _repeats_row_names(sheet, index) or (len(row) > 1 and all(map(is_missing, row))):
            return index
        if row == [str(below)] and sheet.extents[index + 1 :].max() > 1:
            return index + 1  # The number of points, as in PHYLIP.
        # A word and one number, as in "Exported,2024", start a triangle only if that is zero.
        fields = sheet.row(index)
        is_detail = is_word(fields[0]) and sheet.extents[index] == 2 and not is_zero(fields[1])
        if words <= 1 and any(map(is_number, row)) and not (is_detail and below > 1):
            return index
        if words and (len(row) >= below or sheet.extents[index:].max() == 1):
            following = sheet.row(index + 1)
            if sum(map(is_word, following[1:])) <= len(following[1:]) / 2:
                return index
        second = sheet.row(index + 1)[: sheet.extents[index + 1]]
        triangle = len(second) == 2 and sheet.extents[-1] == below + 1
        if len(row) == 1 and triangle and not is_zero(second[1]):
            return index  # The first name of a lower triangle without its diagonal.
        if words > 1 and sum(map(is_number, row)) > words:
            return index
    return 0


def _repeats_row_names(sheet: Sheet, index: int) -> bool:
    """Whether a row lists the names that stand below it in the first column."""
    row_names = sheet.column(0, index + 1).to_pylist()
    shared = set(header_row(sheet, index)) & set(row_names) - {""}
    return len(shared) > max(1, len(row_names) / 2) and any(map(is_word, shared))


def _numbers_name_columns(
    sheet: Sheet, first: int, top: list[str], width: int, rows_are_named: bool
) -> bool:
    """Whether a first row of numbers is the header, as pandas' 0, 1, 2 or a list of ids is."""
    rows = len(sheet) - first
    names = top[1:] if len(top) >= rows else top
    names = names[: rows - 1]
    row_names, inner = sheet.column(0, first + 1).to_pylist(), [*sheet.row(first + 1), ""]
    all_numbers = all(map(is_number, names + row_names)) and len(names) == rows - 1 > 1
    if all_numbers and not top[0] and inner[1] and is_zero(inner[1]):
        # The corner is empty and the diagonal starts in the next row. A matrix that has only lost
        # its first zero looks the same, so the numbers must look like names: whole, or rising.
        if all(map(str.isdigit, names)) or rises(plain_floats(names)):
            return True
        raise _names_or_entries(sheet, first)
    if len(set(names)) < rows - 1 or not all(name.isdigit() for name in names):
        return False
    if len(top) == rows - 1:
        # An upper triangle without its diagonal starts like this too, but then narrows.
        return width == rows - 1 or sorted(names) == sorted(row_names)
    if is_number(top[0]) or (rows_are_named and is_word(top[0])):
        return False
    if top[0] or sorted(names) != sorted(row_names):
        return bool(top[0]) and sorted(names) == sorted(row_names)
    # A matrix with no names and an empty diagonal also has a first row equal to its first column.
    if names != row_names or inner[1] or not any(inner[2:]):
        return True
    if (np.diff([int(name) for name in names]) == 1).all():
        return True
    raise _names_or_entries(sheet, first)


def _names_or_entries(sheet: Sheet, first: int) -> ValueError:
    return ValueError(
        f"cannot tell whether {sheet.place(first)} holds names or dissimilarities: "
        "write zeros on the diagonal, or a word in the corner if they are names"
    )
