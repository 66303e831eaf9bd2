"""Splits CSV and TSV text into cells. The header shows which delimiter the file uses."""

import csv
import io
import re
from collections.abc import Collection
from itertools import islice
from typing import NamedTuple

from uncensorbench.records.errors import InputError
from uncensorbench.sheets.header import SEARCHED_ROWS, count_known, find_header

_DELIMITERS = ",\t;|"
_ONE_COLUMN = "\0"
"""Decoded text never holds it, so each row is one cell and an unquoted comma stays in it."""
_START = 1 << 20
csv.field_size_limit(2**31 - 1)


class HeaderLine(NamedTuple):
    line: int
    """How many lines of text are above the header."""
    delimiter: str
    spaced: bool


def split_rows(text: str, name: str, known: Collection[str], most: int) -> list[list[str]]:
    """At most `most` rows, the empty ones among them, so that a row's place gives its number."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    _, separator, spaced = find_header_line(text, known) or (0, ",", False)
    rows: list[list[str]] = []
    lines = (line[0] for line in re.finditer(".*\n|.+", text))  # StringIO would take four bytes a character.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=True)
    try:
        rows.extend(islice(reader, most))
    except csv.Error as error:
        if separator == "\t" and (plain := _unquoted_tabs(text, most)):
            return plain
        raise InputError(
            f"{name}, row {len(rows) + 1}: a quotation mark opens a cell and does not close it at its end. "
            'Put the whole cell in quotes and double those inside it (""), or check that the file is whole.'
        ) from error
    return rows


def find_header_line(text: str, known: Collection[str]) -> HeaderLine | None:
    """Tries each delimiter, and takes the one that gives the header with the most `known` names."""
    best, found = (0, 0), None
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(text[:_START], newline=""), delimiter=delimiter)
        rows = [(cells, reader.line_num) for cells in islice(reader, SEARCHED_ROWS)]
        if (place := find_header([cells for cells, _ in rows], known)) is not None:
            header = rows[place][0]
            if (merit := (count_known(header, known), len(header))) > best:
                line, spaced = rows[place - 1][1] if place else 0, any(cell[:1] == " " for cell in header)
                best, found = merit, HeaderLine(line, delimiter if len(header) > 1 else _ONE_COLUMN, spaced)
    return found


def _unquoted_tabs(text: str, most: int) -> list[list[str]] | None:
    """Many programs write TSV with no quoting. That reading holds if every line is as wide as the rest."""
    rows = [line.split("\t") for line in text.split("\n", most)[:most]]
    return rows if len({len(cells) for cells in rows if cells != [""]}) == 1 else None
