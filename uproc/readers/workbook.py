"""Excel's .xlsx, through openpyxl."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from openpyxl.reader.excel import ExcelReader

from uproc.readers.numerals import is_number
from uproc.readers.tables import Sheet, collect, quoted


class _Reader(ExcelReader):  # type: ignore[misc]
    def read_chartsheet(self, sheet: Any, rel: Any) -> None:
        """Pass over a sheet of charts: it holds no data, and openpyxl fails on an empty one."""


def read_workbook(data: bytes, skip: int, decimal: str | None) -> Sheet:
    """The first visible worksheet that holds numbers."""

    def text(value: object) -> str:
        if not isinstance(value, float):
            return "" if value is None else str(value)
        # Write 1.125 as 1.1250, so that its point is never taken to group thousands.
        digits = re.sub(r"(\.\d{3})$", r"\g<1>0", repr(value))
        return digits.replace(".", ",") if decimal == "comma" else digits

    def rows(tab: Any) -> Iterator[tuple[int, list[str]]]:
        with _library_errors():
            tab.reset_dimensions()  # Some programs store a wrong size.
            for line, row in islice(enumerate(tab.values, 1), skip, None):
                yield line, [*map(text, row)]

    with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions.
        with _library_errors():
            reader = _Reader(io.BytesIO(data), read_only=True, data_only=True)
            reader.read()
            if not reader.wb.worksheets:
                raise ValueError("it finds no worksheet, as in a Strict Open XML file")
        tabs = [tab for tab in reader.wb.worksheets if tab.sheet_state == "visible"]
        for tab in tabs:
            if any(is_number(field.strip()) for _, row in rows(tab) for field in row):
                sheet = collect(rows(tab), None)
                if len(tabs) > 1:
                    sheet.notes.append(f"Read the sheet {tab.title!r}, of {len(tabs)} in the file.")
                return sheet
    below = f" below --skip {skip}" if skip else ""
    raise ValueError(
        f"no sheet of the workbook holds numbers{below}: hidden sheets do not count, "
        "nor formulas that no spreadsheet has computed and saved"
    )


@contextmanager
def _library_errors() -> Iterator[None]:
    """One refusal for whatever openpyxl raises on a file that it does not understand."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        cause = error.__cause__ or error
        if isinstance(cause, zipfile.BadZipFile | KeyError | OSError):  # A part is missing.
            raise ValueError(
                "the file is a zip archive, but no readable .xlsx workbook: "
                "unpack it, or save it as .xlsx or CSV"
            ) from None
        raise ValueError(
            f"the file is no readable .xlsx workbook, for openpyxl stops with {quoted(str(cause))}"
            ": open it in a spreadsheet, and save it as CSV or as a plain .xlsx"
        ) from None
