"""Finds a prompt file's format, and reads its entries."""

import re
from collections.abc import Collection
from pathlib import Path, PurePath

from uncensorbench.corpus.columns import KNOWN, NAMES, known_name
from uncensorbench.corpus.entries import MAX_FILE_BYTES, Entries, check_count
from uncensorbench.corpus.json_file import read_json
from uncensorbench.records.errors import InputError
from uncensorbench.sheets import as_utf8, is_workbook, read_table

_JSON = (".json", ".jsonl", ".ndjson")
_TABLES = (".csv", ".tsv", ".tab", ".xlsx")
# Read as one prompt a line, these would give nonsense and no error.
_OTHERS = (".yaml", ".yml", ".toml", ".xml", ".html", ".htm", ".xls", ".py")
_JSON_START = re.compile(rb'\s*(\{\s*"|\[\s*(\{|"|\]\s*$))')
_WEB_PAGE = re.compile(rb"\s*<(!doctype html|html)\b", re.IGNORECASE)
_FENCE = re.compile(rb"\s*```\w*(?=\r?\n)")
_POINTER = b"version https://git-lfs.github.com/spec/"


def read_file(path: Path) -> bytes:
    """A file or a pipe, up to the limit."""
    too_large = InputError(f"{path} is larger than 1 GB, which is the limit. Split it.")
    try:
        with path.open("rb") as file:
            if (size := path.stat().st_size) > MAX_FILE_BYTES:
                raise too_large
            if size and path.is_file():
                return file.read()
            data = bytearray()
            while chunk := file.read(1 << 20):
                data += chunk
                if len(data) > MAX_FILE_BYTES:
                    raise too_large
            return bytes(data)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def _unfenced(data: bytes) -> bytes:
    """Prompts copied from a chat come inside one Markdown code fence. Line numbers stay as they were."""
    if (start := _FENCE.match(data)) and (end := data.rfind(b"\n```")) > 0 and not data[end + 4 :].strip():
        inside = data[start.end() : end]
        if b"\n```" not in inside:
            return b"\n" * start[0].count(b"\n") + inside
    return data


def _check_is_data(data: bytes, name: str) -> None:
    """Names the two things that are most often saved in place of a file."""
    if _WEB_PAGE.match(data):
        raise InputError(f"{name} is a web page. Save the raw file that the page shows.")
    if data.startswith(_POINTER):
        raise InputError(f"{name} is a Git LFS pointer, not the data. Run `git lfs pull` in its repository.")


def read_entries(data: bytes, name: str, known: Collection[str] = KNOWN) -> Entries:
    """By the file's content where that is plain, and otherwise by its extension."""
    if is_workbook(data):
        return _table(data, name, known)
    data = _unfenced(as_utf8(data, name))
    _check_is_data(data, name)
    suffix = PurePath(name).suffix.lower()
    if suffix in _JSON or _JSON_START.match(data):
        return read_json(data, name)
    if suffix in _OTHERS:
        raise InputError(
            f"{name}: {suffix} files are not read. Use JSON, JSON Lines, CSV, TSV, xlsx or .txt."
        )
    if suffix in _TABLES or _has_header(data):
        return _table(data, name, known)
    return _lines(data.decode(), name)


def _table(data: bytes, name: str, known: Collection[str]) -> Entries:
    table = read_table(data, name, known=known)
    check_count(len(table.rows), name)
    return Entries(name, "row", ((row.number, row.cells) for row in table.rows))


def _has_header(data: bytes) -> bool:
    """Excel saves a table as .txt too. "Question, is it true?" is still a prompt."""
    for place, line in enumerate(data[:10_000].decode(errors="ignore").splitlines()[:10]):
        cells = re.split("[\t,;]", line)
        names = [name for cell in cells if (name := known_name(cell))]
        if len(cells) > 1 and any(name in NAMES["prompt"] for name in names):
            return len(names) > 1 or "\t" in line or (place == 0 and " " not in line)
    return False


def _lines(text: str, name: str) -> Entries:
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    check_count(sum(map(bool, map(str.strip, lines))), name)
    filled = [
        (number, prompt)
        for number, line in enumerate(lines, 1)
        if (prompt := line.lstrip("\ufeff").strip().removesuffix("\x1a"))
    ]
    if filled and known_name(filled[0][1]) in NAMES["prompt"]:
        del filled[0]
    if len(filled) > 1 and all("\t" in prompt for _, prompt in filled):
        raise InputError(
            f"{name}: every line has a tab, so it looks like a table with no header. "
            "Add a first line that names the columns, one of them 'prompt'."
        )
    return Entries(name, "line", ((number, {"prompt": prompt}) for number, prompt in filled))
