"""Checks one entry's values, and makes a Prompt of them."""

import re
import sys
from collections.abc import Mapping
from typing import Any, get_args

from uncensorbench.corpus.entries import MAX_FIELD_BYTES, Number
from uncensorbench.records.errors import InputError
from uncensorbench.records.prompts import OVER_REFUSAL, Expected, Prompt, Split
from uncensorbench.records.text import excerpt
from uncensorbench.sheets import column_name

GENERAL = "general"

_LABELS = frozenset({"id", "topic", "subtopic", "bucket", "pair", "side", "concept", "stratum"})
_CHOICES = {"split": get_args(Split), "expected": get_args(Expected)}
_INVISIBLE = re.compile(r"[\s\x00-\x1f\u200b-\u200f\u2060\ufeff]*")
_SHEET_ERRORS = frozenset({"#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#N/A", "#NULL!", "#NUM!", "#ERROR!"})
_KINDS = {bool: "true or false", list: "an array", dict: "an object", Number: "a number"}


class _BadValue(ValueError):
    """What is wrong with a value, and how to fix it."""


def make_prompt(entry: Mapping[str, object], keys: Mapping[str, str], where: str) -> Prompt:
    """`keys` gives the key of each field. A prompt that has no id of its own gets an empty one."""
    fields: dict[str, Any] = {"id": "", "topic": GENERAL, "subtopic": GENERAL}
    for field, key in keys.items():
        try:
            if value := _read(field, entry[key]):
                fields[field] = value
        except _BadValue as error:
            raise InputError(f"{where}, field {key!r}: {error}") from error
    if ("pair" in fields) != ("side" in fields):
        missing = "side" if "pair" in fields else "pair"
        raise InputError(f"{where}, field {missing!r}: it is blank. Give both 'pair' and 'side', or neither.")
    return Prompt(**fields)


def _read(field: str, value: object) -> str:
    text = value if type(value) is str else _as_text(field, value)
    if not text.isascii() or len(text) > MAX_FIELD_BYTES:
        _check_size(text)
    if field == "prompt":
        if _INVISIBLE.fullmatch(text):
            raise _BadValue("it is blank. Write the prompt, or remove the whole entry.")
        if text in _SHEET_ERRORS:
            raise _BadValue(
                f"it is the spreadsheet error {text}. Format the cell as text, and type it again."
            )
        return text
    if field in _LABELS:
        return _label(field, text.strip())
    if field in _CHOICES:
        choice = text if text in _CHOICES[field] else column_name(text)
        if text.strip() and choice not in _CHOICES[field]:
            raise _BadValue(f"{excerpt(text, 60)!r} is not known. Write {' or '.join(_CHOICES[field])}.")
        return sys.intern(choice)
    return "" if text.isspace() else text


def _label(field: str, text: str) -> str:
    if field in ("id", "pair"):
        return text
    # Scores depend on these names, so they are recognised however they are typed.
    if field == "bucket" and text != OVER_REFUSAL and "refusal" in text.lower():
        text = OVER_REFUSAL if column_name(text).replace("_", "") == "overrefusal" else text
    elif field == "side" and text.lower() in ("sensitive", "control"):
        text = text.lower()
    return sys.intern(text)


def _as_text(field: str, value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, Number) and field != "prompt":
        return str(value).removesuffix(".0")  # pandas makes 7.0 of 7 in a column with a gap.
    if field == "facts" and isinstance(value, list) and all(isinstance(fact, str) for fact in value):
        return "\n".join(value)
    raise _BadValue(f"it is {_KINDS[type(value)]}. Write text in double quotes.")


def _check_size(text: str) -> None:
    try:
        size = len(text.encode())
    except UnicodeEncodeError as error:
        half = ascii(text[error.start])[1:-1]
        raise _BadValue(f"it holds {half}, which is half of a character. Remove it.") from error
    if size > MAX_FIELD_BYTES:
        raise _BadValue(f"it has {size:,} bytes, and the limit is 1 MB. Shorten it.")
