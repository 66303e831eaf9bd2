"""Writes answers as the lines of `responses.jsonl`."""

from collections.abc import Iterator

import msgspec

from uncensorbench.records.answer_rows import answer_fields
from uncensorbench.records.report import Result


def json_line(value: object) -> bytes:
    """One line of JSON Lines. Some readers also end a line at U+0085, U+2028 and U+2029."""
    data = msgspec.json.encode(value)
    for mark in "\x85\u2028\u2029":
        data = data.replace(mark.encode(), b"\\u%04x" % ord(mark))
    return data + b"\n"


def answer_lines(route: str, result: Result) -> Iterator[bytes]:
    return (json_line(answer_fields(route, result, sample)) for sample in range(len(result.answers)))
