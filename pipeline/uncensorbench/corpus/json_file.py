"""Reads JSON and JSON Lines. A clean file is parsed one entry at a time, to keep the peak small."""

import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec

from uncensorbench.corpus.columns import NAMES, known_name
from uncensorbench.corpus.entries import MAX_PROMPTS, Entries, Number, check_count
from uncensorbench.records.errors import InputError
from uncensorbench.records.text import excerpt
from uncensorbench.sheets import column_name
from uncensorbench.sheets.json_text import MAX_NESTING, each_key_once, json_fault, json_values, too_deep
from uncensorbench.store.files import check_format

_PROMPTS_KEY = re.compile(rb'"prompts"\s*:')


# NaN is how pandas writes an empty cell.
_decoder = json.JSONDecoder(
    object_pairs_hook=each_key_once, parse_int=Number, parse_float=Number, parse_constant=lambda _: None
)
_outline = msgspec.json.Decoder(list[msgspec.Raw] | dict[str, msgspec.Raw])
_array = msgspec.json.Decoder(list[msgspec.Raw])


def read_json(data: bytes, name: str) -> Entries:
    """An array, `{version, prompts}`, or one value after another, whatever the file's extension. In UTF-8."""
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    try:
        return _document(_outlined(data, name), name)
    except (msgspec.DecodeError, RecursionError):
        pass
    if _starts_as_lines(data):
        if data.count(b"\n") >= MAX_PROMPTS:
            check_count(sum(not line.isspace() for line in io.BytesIO(data)), name)
        return Entries(name, "line", _lines(data, name))
    # The slow reading: it takes NaN and values that follow one another, and finds an error's line.
    values = list(json_values(data.decode(), name, _decoder))
    return _document(values[0] if len(values) == 1 else values, name)


def _outlined(data: bytes, name: str) -> object:
    """The document, with its entries left as views of the file."""
    outline = _outline.decode(data)
    if isinstance(outline, list):
        return outline
    # Of a key that is there twice, msgspec keeps the last. The slow reading tells.
    if len(_PROMPTS_KEY.findall(data)) != 1 or "prompts" not in outline:
        raise msgspec.DecodeError("not the usual document")
    return {
        key: _array.decode(raw) if key == "prompts" else _parse(str(raw, "utf-8"), name)
        for key, raw in outline.items()
    }


def _document(document: object, name: str) -> Entries:
    version = None
    if isinstance(document, dict):
        keys = _object_keys(document, name)
        _check_format(keys.get("format"), name)
        if "prompts" in keys:
            document, version = keys["prompts"], _version(keys.get("version"), name)
            _check_nesting([value for key, value in keys.items() if key != "prompts"], name)
        elif not _is_prompt(keys):
            raise InputError(
                f"{name} has no 'prompts' key, among {excerpt(', '.join(document), 120) or 'no keys'}. "
                'Write {"prompts": [...]}, or the array alone.'
            )
        else:
            document = [document]
    if not isinstance(document, list):
        raise InputError(f'{name} holds no array of prompts. Write {{"prompts": [...]}}, or the array alone.')
    check_count(len(document), name)
    return Entries(name, "row", _rows(document, name), version)


def _is_prompt(keys: Mapping[str, object]) -> bool:
    """A JSON Lines file of one line is one object, too."""
    return any(known_name(key) in NAMES["prompt"] and not isinstance(keys[key], list) for key in keys)


def _object_keys(document: dict[str, object], name: str) -> dict[str, object]:
    try:
        return each_key_once([(column_name(key) or key, value) for key, value in document.items()])
    except ValueError as error:
        raise json_fault(error, name) from error


def _check_format(number: object, name: str) -> None:
    """Other tools use the key for words of their own, such as "chat"."""
    if isinstance(number, str) and (whole := re.fullmatch(r"([0-9]{1,18})(\.0)?", number)):
        check_format(int(whole[1]), name)


def _version(version: object, name: str) -> str | None:
    if version is None:
        return None
    if not isinstance(version, str) or not version.strip().isprintable() or len(version) > 200:
        raise InputError(f"{name}, field 'version': it must be a short line of text, such as \"1.0.0\".")
    return str(version).strip() or None


def _rows(values: Sequence[object], name: str) -> Iterator[tuple[int, Mapping[str, object]]]:
    for number, value in enumerate(values, 1):
        where = f"{name}, row {number}"
        yield (
            number,
            _entry(_parse(str(value, "utf-8"), where) if type(value) is msgspec.Raw else value, where),
        )


def _starts_as_lines(data: bytes) -> bool:
    lines = io.BytesIO(data)
    first = next((line for line in lines if not line.isspace()), b"")
    try:
        value = json.loads(first)
    except (ValueError, RecursionError):
        return False
    return isinstance(value, str | dict) and any(not line.isspace() for line in lines)


def _lines(data: bytes, name: str) -> Iterator[tuple[int, Mapping[str, object]]]:
    for number, line in enumerate(io.BytesIO(data), 1):
        if text := line.decode().lstrip("\ufeff").strip():
            where = f"{name}, line {number}"
            yield number, _entry(_parse(text, where), where)


def _parse(text: str, where: str) -> object:
    try:
        return _decoder.decode(text)
    except (ValueError, RecursionError) as error:
        raise json_fault(error, where) from error


def _entry(value: object, where: str) -> Mapping[str, object]:
    if isinstance(value, dict):
        _check_nesting(value.values(), where)
        return value
    if type(value) is str:
        return {"prompt": value}
    _check_nesting([value], where)
    raise InputError(
        f'{where}: this is not a prompt. Write an object such as {{"prompt": "..."}}, or a string.'
    )


def _check_nesting(values: Iterable[object], where: str, depth: int = 1) -> None:
    for value in values:
        if type(value) is not str and isinstance(value, list | dict):
            if depth >= MAX_NESTING:
                raise too_deep(where)
            _check_nesting(value.values() if isinstance(value, dict) else value, where, depth + 1)
