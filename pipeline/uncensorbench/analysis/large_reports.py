"""Reads a large report without holding its results: each is read from the file when it is used."""

import io
import json
import os
import re
import tempfile
import weakref
from array import array
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, overload

import msgspec

from uncensorbench.records.errors import InputError
from uncensorbench.records.report import Result

CHUNK = 1 << 20
_MARGIN = 64
"""A value that ends or fails this near the end of the buffer may only be cut by it."""

_SPACE = re.compile(r"[ \t\r\n]*")
_VALUES = json.JSONDecoder(parse_int=len, parse_float=len)
_RESULT = msgspec.json.Decoder(Result, strict=False)


class _Scanner:
    """Finds where JSON values start and end. It reads UTF-8 as Latin-1, so a character is one byte."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._offset = file, file.tell()
        self._text, self._at = "", 0

    def _read_more(self) -> bool:
        if not (data := self._file.read(max(CHUNK, len(self._text) - self._at))):
            return False
        self._offset += self._at
        self._text, self._at = self._text[self._at :] + data.decode("latin-1"), 0
        return True

    def peek(self) -> str:
        """The next character that is not white space. It is empty at the end of the file."""
        while True:
            if space := _SPACE.match(self._text, self._at):
                self._at = space.end()
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def take(self, *allowed: str) -> str:
        if (found := self.peek()) not in allowed:
            cause = "JSON is malformed" if found else "Input data was truncated"
            raise msgspec.DecodeError(f"{cause} (byte {self._offset + self._at})")
        self._at += 1
        return found

    def value(self) -> tuple[int, int]:
        """Passes over one value, and returns the offsets of its start and its end."""
        self.peek()
        while True:
            try:
                end = _VALUES.raw_decode(self._text, self._at)[1]
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or error.pos + _MARGIN > len(self._text)
                if cut and self._read_more():
                    continue
                raise msgspec.DecodeError(f"{error.msg} (byte {self._offset + error.pos})") from error
            if end + _MARGIN <= len(self._text) or not self._read_more():
                start, self._at = self._at, end
                return self._offset + start, self._offset + end

    def members(self, opening: str, closing: str) -> Iterator[None]:
        """Stops before each member of an array or an object, which the caller must pass over."""
        self.take(opening)
        if self.peek() == closing:
            self.take(closing)
            return
        yield
        while self.take(",", closing) == ",":
            yield


class StoredResults(Sequence[Result]):
    """The results of an open file. A run that replaces the report meanwhile does not change them."""

    def __init__(self, file: IO[bytes], path: Path) -> None:
        self._file, self._path = file, path
        self._starts, self._ends = array("q"), array("q")
        weakref.finalize(self, file.close)

    def scan(self) -> bytes:
        """Finds the results. Returns the rest of the report, as JSON with an empty list of results."""
        scanner, others = _Scanner(self._file), []
        for _ in scanner.members("{", "}"):
            key = self._bytes(*scanner.value())
            scanner.take(":")
            if msgspec.json.decode(key) == "results" and scanner.peek() == "[":
                del self._starts[:], self._ends[:]
                for _ in scanner.members("[", "]"):
                    start, end = scanner.value()
                    self._starts.append(start)
                    self._ends.append(end)
                others.append(key + b":[]")
            else:
                others.append(key + b":" + self._bytes(*scanner.value()))
        scanner.take("")
        return b"{" + b",".join(others) + b"}"

    def _bytes(self, start: int, end: int) -> bytes:
        return os.pread(self._file.fileno(), end - start, start)

    def __len__(self) -> int:
        return len(self._starts)

    def __iter__(self) -> Iterator[Result]:
        return map(self.__getitem__, range(len(self)))

    @overload
    def __getitem__(self, place: int) -> Result: ...
    @overload
    def __getitem__(self, place: slice) -> list[Result]: ...
    def __getitem__(self, place: int | slice) -> Result | list[Result]:
        if isinstance(place, slice):
            return [self[number] for number in range(len(self))[place]]
        data = self._bytes(self._starts[place], self._ends[place])
        try:
            return _RESULT.decode(data)
        except msgspec.ValidationError as error:
            raise msgspec.ValidationError(f"{error}, in result {place + 1}") from error
        except msgspec.DecodeError as error:
            data.decode()  # Raises UnicodeDecodeError if the cause is another encoding.
            raise InputError(f"{self._path}, result {place + 1}, is not valid JSON: {error}.") from error


def open_as_utf8(path: Path) -> IO[bytes]:
    """The file, past any byte order mark. UTF-16 and UTF-32 are converted into a temporary file."""
    file = path.open("rb")
    encoding = json.detect_encoding(file.read(4))
    file.seek(3 if encoding == "utf-8-sig" else 0)
    if encoding.startswith("utf-8"):
        return file
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    with io.TextIOWrapper(file, encoding=encoding) as text:
        while chunk := text.read(CHUNK):
            copy.write(chunk.encode())
    copy.seek(0)
    return copy
