"""Reads the cells of an xlsx workbook as the text that they show."""

import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from datetime import date, datetime, time
from itertools import islice
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils import range_boundaries

from uncensorbench.records.errors import InputError
from uncensorbench.records.text import excerpt
from uncensorbench.sheets.header import SEARCHED_ROWS, count_known, find_header

MAX_UNPACKED_BYTES = 1 << 30

_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)["']""")


def workbook_rows(data: bytes, name: str, known: Collection[str], most: int) -> list[list[str]]:
    """At most `most` rows of the one visible sheet that has a header."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # openpyxl warns of styles and extensions that it drops.
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{name} unpacks to more than 1 GB, which is the limit. Split it.")
            sheet = _choose_sheet(data, name, known)
            rows = list(islice(_rows(sheet), most))
            # Read-only openpyxl reports neither merged cells nor formulas that have no saved value.
            source = archive.read(sheet._worksheet_path)
            _fill_merged(rows, source)
            if re.search(rb"<(\w+:)?f[ >/]", source):
                _check_formulas(rows, data, sheet, name)
            return rows
    except InputError:
        raise
    except Exception as error:  # A damaged workbook fails in zipfile, zlib, the XML parser or openpyxl.
        raise InputError(
            f"{name} is not a readable xlsx workbook ({excerpt(str(error), 100)}). Save it as xlsx or CSV."
        ) from error


def _choose_sheet(data: bytes, name: str, known: Collection[str]) -> Any:
    book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    tables = []
    for sheet in visible:
        start = list(islice(_rows(sheet), SEARCHED_ROWS))
        if (place := find_header(start, known)) is not None:
            tables.append((sheet, count_known(start[place], known)))
    # A cover sheet can hold one known word. A second table with several is ambiguous.
    tables = [table for table in tables if table[1] > 1] or tables
    if len(tables) > 1:
        titles = ", ".join(repr(sheet.title) for sheet, _ in tables)
        raise InputError(f"{name} has a table on several sheets: {titles}. Keep one, or hide the others.")
    return tables[0][0] if tables else visible[0]


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs record a wrong size, which would cut rows off.
    width = 0
    for values in sheet.iter_rows(values_only=True):
        cells = [_shown(value) for value in values]
        while cells and not cells[-1]:
            cells.pop()
        width = max(width, len(cells))
        yield cells + [""] * (width - len(cells)) if cells else cells


def _shown(value: object) -> str:
    match value:
        case None:
            return ""
        case str():
            return value.replace("_x000D_", "\r").replace("\r\n", "\n").replace("\r", "\n")
        case bool():
            return "TRUE" if value else "FALSE"
        case float() if value.is_integer():
            return str(int(value))
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case date() | time():
            return value.isoformat()
    return str(value)


def _fill_merged(rows: list[list[str]], source: bytes) -> None:
    """A cell that is merged down over several rows belongs to each of them."""
    for area in _MERGED.findall(source):
        left, top, right, bottom = range_boundaries(area.decode())
        if left and top and left == right and top <= len(rows) and left <= len(rows[top - 1]):
            for cells in rows[top:bottom]:
                if cells:
                    cells[left - 1] = rows[top - 1][left - 1]


def _check_formulas(rows: list[list[str]], data: bytes, sheet: Any, name: str) -> None:
    formulas: Any = load_workbook(io.BytesIO(data), read_only=True)[sheet.title]
    formulas.reset_dimensions()
    for written, computed in islice(zip(formulas.iter_rows(), sheet.iter_rows(), strict=True), len(rows)):
        for formula, cell in zip(written, computed, strict=True):
            if formula.data_type == "f" and cell.value is None and cell.data_type == "n":
                raise InputError(
                    f"{name}, row {formula.row}: cell {formula.coordinate} is a formula with no saved value. "
                    "Open the file in a spreadsheet and save it, or store the cell as text."
                )
