"""The steps that both batch APIs share: sending a file, submitting, listing and reading results."""

import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

from uncensorbench.endpoints.batches.protocol import Batch, BatchLimits
from uncensorbench.endpoints.documents import decode, field, text_at
from uncensorbench.endpoints.http.service import Service
from uncensorbench.endpoints.http.transport import REPLY_LIMIT, HttpResult
from uncensorbench.records.calls import CallFailed, FailureKind, Reply
from uncensorbench.records.errors import StorageError

_PIECE = 1 << 16
_CUSTOM_ID = re.compile(rb'"custom_id"\s*:\s*"([A-Za-z0-9_-]{1,64})"')


def id_in(document: Any) -> str:
    if not re.fullmatch("[!-~]+", found := text_at(document, "id") or ""):
        raise ValueError("no id")
    return found


def segment(identifier: str) -> str:
    return quote(identifier, safe="")


def send_lines(
    service: Service,
    path: str,
    file: Path,
    limits: BatchLimits,
    frame: tuple[bytes, bytes, bytes],
    headers: Mapping[str, str],
) -> HttpResult:
    """Posts the file, a piece at a time. `frame` is what goes before, between and after its lines."""
    before, between, after = frame
    try:
        with file.open("rb") as stream:
            count = size = 0
            for line in stream:
                count += 1
                size += len(line.removesuffix(b"\n")) + 1
            if not 0 < count <= limits.requests or size > limits.bytes:
                raise CallFailed(
                    "fatal",
                    f"{file} holds {count:,} requests in {size:,} bytes, and a batch on {service.name} "
                    f"takes 1 to {limits.requests:,} in at most {limits.bytes:,}.",
                )
            stream.seek(0)
            pieces = (piece.replace(b"\n", between) for piece in _first(stream, size - 1))
            length = {"content-length": str(len(before) + size - 1 + len(after))}
            return service.transport.send(
                "POST", path, chain([before], pieces, [after]), headers={**headers, **length}
            )
    except OSError as error:
        raise StorageError(f"Cannot read {file}: {error.strerror}.") from error


def _first(stream: IO[bytes], size: int) -> Iterator[bytes]:
    while piece := stream.read(min(size, _PIECE)):
        size -= len(piece)
        yield piece


def submitted(service: Service, response: HttpResult, read: Callable[[Any], Batch]) -> Batch:
    try:
        return service.document(response, read)
    except CallFailed as failure:
        # A server's error, or a proxy's, can come after the batch was made.
        failure.maybe_billed |= failure.kind == "outage"
        raise


def listed(
    service: Service, path: str, cursor: str, read: Callable[[Any], Batch]
) -> Iterator[tuple[Batch, Any, HttpResult]]:
    """Every batch of the account, newest first, with its own document and the page that it came in."""

    def read_page(document: Any) -> tuple[list[tuple[Batch, Any]], bool]:
        if not isinstance(rows := field(document, "data"), list):
            raise ValueError("no list")
        return [(read(row), row) for row in rows], bool(field(document, "has_more"))

    after = ""
    while True:
        response = service.transport.send("GET", f"{path}?limit=100{after}")
        rows, more = service.document(response, read_page)
        yield from ((batch, row, response) for batch, row in rows)
        if not more:
            return
        previous, after = after, f"&{cursor}={segment(rows[-1][0].id)}" if rows else after
        if after == previous:
            raise CallFailed("outage", f"{service.name} does not give the next page of its batches.")


def outcomes(
    service: Service, paths: Iterable[str], read: Callable[[Any], Reply]
) -> Iterator[tuple[str, Reply | CallFailed]]:
    """`read` gives the Reply in one line, or raises its CallFailed."""
    nameless = 0
    for path in paths:
        for line in _download(service, path):
            too_long = len(line) > REPLY_LIMIT
            document = None if too_long else decode(line)
            if custom_id := text_at(document, "custom_id"):
                try:
                    outcome: Reply | CallFailed = read(document)
                except CallFailed as failure:
                    outcome = failure
                yield custom_id, outcome
            elif found := _CUSTOM_ID.search(line):
                flaw = f"is over the limit of {REPLY_LIMIT // 10**6} MB" if too_long else "is not JSON"
                message = f"{service.name} gave a result that {flaw}."
                kind: FailureKind = "rejected" if too_long else "outage"
                yield found[1].decode(), CallFailed(kind, message, maybe_billed=True)
            else:
                nameless += 1
    if nameless:
        # Ending quietly would tell the caller that those requests have no result, and may be sent again.
        raise CallFailed("outage", f"{service.name} gave {nameless} result line(s) with no custom_id.")


def _download(service: Service, path: str) -> Iterator[bytes]:
    """The lines, each cut just over the size limit. Fetched whole first, so a slow reader cannot time out."""
    try:
        with tempfile.TemporaryFile() as file:
            response = service.transport.send("GET", path, into=file)
            if response.status >= 300:
                service.document(response, id_in)
            file.seek(0)
            while line := file.readline(REPLY_LIMIT + 1):
                rest = line
                while rest and not rest.endswith(b"\n"):
                    rest = file.readline(_PIECE)
                if line.strip():
                    yield line
    except OSError as error:
        folder = tempfile.gettempdir()
        raise StorageError(f"Cannot keep a batch's results in {folder}: {error.strerror}.") from error
