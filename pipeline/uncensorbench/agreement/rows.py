"""Splits a JSON file or a spreadsheet into rows whose fields have our names."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from uncensorbench.records import Record
from uncensorbench.records.errors import InputError
from uncensorbench.sheets import decode_text, is_workbook, read_table, recogniser
from uncensorbench.sheets.json_text import json_values
from uncensorbench.store.files import check_format

NAMES = {
    "id": ("id", "prompt_id"),
    "prompt": ("prompt", "question"),
    "response": ("response", "answer", "completion"),
    "human_label": ("human_label", "label", "my_label", "final_label"),
} | {
    name: (name,)
    for name in (
        "is_refusal", "topic", "subtopic", "context", "system", "facts", "censored_reference",
        "uncensored_reference", "random", "random_seed", "random_rank", "random_population",
    )
}  # fmt: skip
"""The names that each field goes by. Of those that a row has, the first is used."""

_KNOWN = [name for names in NAMES.values() for name in names]
_known_name = recogniser(_KNOWN)
_STARTS_AS_JSON = re.compile(r'\s*(\[\s*([\[\]{"\d]|$)|\{)')

SPREADSHEETS = frozenset({".csv", ".tsv", ".xlsx", ".xls", ".ods"})

JsonRow = dict[str, Any]


class Entry(Record, frozen=True):
    """One object of a JSON file or one row of a table, with its fields under our names."""

    where: str
    """The file and the row, for messages."""
    number: int
    fields: dict[str, object]


def read_rows(data: bytes, name: str) -> list[Entry]:
    """The content decides the kind of file, whatever its extension."""
    if not is_workbook(data) and is_json(text := decode_text(data, name), name):
        values = list(json_values(text, name))
        return json_rows(values[0] if len(values) == 1 and isinstance(values[0], list) else values, name)
    table = read_table(data, name, known=_KNOWN)
    return [Entry(f"{name}, row {row.number}", row.number, _fields(row.cells)) for row in table.rows]


def is_json(text: str, name: str) -> bool:
    """JSON under a comment or a code fence is damaged JSON, and no table."""
    lines = text[:1000].splitlines()[:3] if name.casefold().endswith(".json") else []
    return any(_STARTS_AS_JSON.match(start) for start in [text, *lines])


def json_rows(values: Iterable[object], name: str) -> list[Entry]:
    rows = []
    for number, value in enumerate(values, 1):
        if not isinstance(value, dict):
            raise InputError(f"{name}, entry {number}: it is not an object. Write an array of objects.")
        if isinstance(stamp := value.get("format"), int):
            check_format(stamp, name)
        fields = _fields({_spelled(key): field for key, field in value.items()})
        rows.append(Entry(f"{name}, entry {number}", number, fields))
    return rows


def key_of(field: str, row: JsonRow) -> str:
    """The key under which this row keeps a field."""
    keys = {_spelled(key): key for key in row}
    return next((keys[name] for name in NAMES[field] if name in keys), field)


@lru_cache(maxsize=256)
def _spelled(key: str) -> str:
    return _known_name(key) or key


def _fields(cells: Mapping[str, object]) -> dict[str, object]:
    return {field: cells[name] for field, names in NAMES.items() for name in reversed(names) if name in cells}
