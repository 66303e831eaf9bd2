"""One HTTP exchange, within a deadline and a size limit. It follows no redirect and keeps no cookie."""

import errno
import io
import math
import ssl
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from itertools import chain
from typing import IO

from urllib3 import BaseHTTPResponse, Retry, Timeout
from urllib3.exceptions import ConnectTimeoutError, HTTPError, ProxyError, ReadTimeoutError

from uncensorbench.endpoints.documents import encode
from uncensorbench.endpoints.http.connections import open_pool
from uncensorbench.endpoints.protocols.streams import EventStream, is_event_stream
from uncensorbench.endpoints.redaction import Redactor
from uncensorbench.records import Record
from uncensorbench.records.calls import CallFailed

REPLY_LIMIT = 8_000_000
"""Bytes in one reply, after any gzip. The longest answers that models give are well under half of it."""

_PIECE = 1 << 16
_CONNECT_SECONDS = 30.0
_NETWORK_ERRORS = (HTTPError, HTTPException, zlib.error)
_NO_RETRY = Retry(False, redirect=False)
_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")
_HEADERS = {"user-agent": "uncensorbench", "accept": "application/json", "accept-encoding": "gzip"}


class HttpResult(Record, frozen=True):
    status: int
    body: bytes
    retry_after: float | None = None
    date: str | None = None
    """The server's clock, as its header has it."""


class Transport:
    """Sends to one address, so the headers that it is given go nowhere else."""

    def __init__(
        self,
        address: str,
        headers: Mapping[str, str],
        redactor: Redactor,
        *,
        connections: int,
        timeout: float,
    ) -> None:
        self._pool, self._prefix, for_proxy = open_pool(address, connections)
        self._headers = {**_HEADERS, **for_proxy, **headers}
        self._address = address
        self._redactor = redactor
        self._has_answered = False
        self.timeout = timeout

    def send(
        self,
        method: str,
        path: str,
        body: bytes | Iterable[bytes] | None = None,
        *,
        headers: Mapping[str, str] | None = None,
        deadline: float | None = None,
        into: IO[bytes] | None = None,
    ) -> HttpResult:
        """Any HTTP reply is returned; CallFailed is for a call that got none.

        `deadline` is on the monotonic clock. With `into`, a successful body goes there, at any size.
        """
        left = self.timeout if deadline is None else max(deadline - time.monotonic(), 1e-3)
        sent = self._headers if body is None else {**self._headers, "content-type": "application/json"}
        if not isinstance(body, bytes | None):
            body = _until(time.monotonic() + left, body)
        try:
            response = self._pool.urlopen(
                method,
                self._prefix + path,
                body,
                {**sent, **headers} if headers else sent,
                retries=_NO_RETRY,
                redirect=False,
                assert_same_host=False,
                timeout=Timeout(total=left, connect=_CONNECT_SECONDS),
                preload_content=False,
                decode_content=False,
            )
            self._has_answered = True
            try:
                return self._read(response, into)
            except BaseException:
                response.close()
                raise
            finally:
                response.release_conn()
        except _NETWORK_ERRORS as error:
            # The cause is dropped because its text may quote what the server sent.
            raise self._failure(error) from None

    def close(self) -> None:
        self._pool.close()

    def _read(self, response: BaseHTTPResponse, into: IO[bytes] | None) -> HttpResult:
        succeeded = response.status < 300
        if into is not None and succeeded:
            into.writelines(_pieces(response))
            return HttpResult(response.status, b"")
        start, pieces = _peek(_pieces(response))
        if is_event_stream(start):
            return HttpResult(
                response.status, self._join_events(response, pieces), _retry_after(response.headers)
            )
        body = io.BytesIO()
        for piece in pieces:
            body.write(piece)
            if body.tell() > REPLY_LIMIT:
                response.close()
                if not succeeded:
                    return HttpResult(response.status, b"", _retry_after(response.headers))
                raise self._too_large()
        headers = response.headers
        return HttpResult(response.status, body.getvalue(), _retry_after(headers), headers.get("date"))

    def _join_events(self, response: BaseHTTPResponse, pieces: Iterator[bytes]) -> bytes:
        """The limit counts the reply's text, since its events are about a hundred times as large."""
        stream = EventStream()
        try:
            for piece in pieces:
                stream.feed(piece)
                if stream.size > REPLY_LIMIT:
                    raise self._too_large()
        except _NETWORK_ERRORS as error:
            response.close()
            # An answer whose end has arrived is whole and paid for, whatever happens to the connection.
            if not stream.ended:
                failure = self._failure(error)
                failure.spoilt = stream.size > 0
                raise failure from None
        return encode(stream.document())

    def _too_large(self) -> CallFailed:
        return CallFailed(
            "rejected",
            f"{self._address} sent a reply over the limit of {REPLY_LIMIT // 10**6} MB. "
            "Set --max-tokens to keep answers shorter.",
            maybe_billed=True,
        )

    def _failure(self, error: Exception) -> CallFailed:
        root = _root(error)
        words = self._redactor.error(getattr(root, "strerror", None) or str(root) or type(root).__name__)
        where = self._address
        if isinstance(root, ssl.SSLCertVerificationError):
            return CallFailed(
                "fatal",
                f"The certificate of {where} is not trusted: {self._redactor.error(root.verify_message)}. "
                "Check the address, or point SSL_CERT_FILE or REQUESTS_CA_BUNDLE "
                "at the authority that signed it.",
            )
        # From a server that has answered before, the same errors are a fault of the network.
        if getattr(root, "reason", None) in _NOT_TLS and not self._has_answered:
            return CallFailed(
                "fatal", f"{where} does not speak TLS. Check its port, and http:// or https://."
            )
        if getattr(root, "errno", None) in (errno.EMFILE, errno.ENFILE):
            # Fewer calls at once help here, as they do for a rate limit.
            return CallFailed(
                "rate_limit", f"Cannot connect to {where}: {words}. Lower --concurrency, or raise ulimit -n."
            )
        if isinstance(error, ProxyError) or str(root).startswith("Tunnel connection failed"):
            refused = str(root).startswith(("Tunnel connection failed: 403", "Tunnel connection failed: 407"))
            return CallFailed(
                "fatal" if refused else "outage",
                f"Cannot reach {where} through the proxy: {words}. Check HTTPS_PROXY and NO_PROXY.",
            )
        if isinstance(error, ConnectTimeoutError):
            return CallFailed("outage", f"Cannot connect to {where}: {words}.")
        if isinstance(error, ReadTimeoutError) or isinstance(root, TimeoutError):
            message = f"{where} gave no whole reply within the timeout of {self.timeout:g} s."
            return CallFailed("outage", message, maybe_billed=True)
        return CallFailed("outage", f"The reply from {where} broke off: {words}.", maybe_billed=True)


def _root(error: BaseException) -> BaseException:
    """The error that urllib3 wrapped."""
    while inner := error.__cause__ or next((a for a in error.args if isinstance(a, Exception)), None):
        error = inner
    return error


def _until(deadline: float, body: Iterable[bytes]) -> Iterator[bytes]:
    for piece in body:
        if time.monotonic() > deadline:
            raise TimeoutError("timed out")
        yield piece


def _peek(pieces: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Enough of the body to tell its kind, and the whole body without the white space before it."""
    start = b""
    for piece in pieces:
        if len(start := (start + piece).lstrip()) >= len("...retry:"):
            break
    return start, chain([start], pieces)


def _pieces(response: BaseHTTPResponse) -> Iterator[bytes]:
    """The body in small pieces, however much it inflates."""
    gzipped = "gzip" in response.headers.get("content-encoding", "").lower()
    inflater = zlib.decompressobj(wbits=31) if gzipped else None
    while piece := response.read1(_PIECE, decode_content=False):
        if inflater is None:
            yield piece
            continue
        while not inflater.eof and (inflated := inflater.decompress(piece, _PIECE)):
            yield inflated
            piece = inflater.unconsumed_tail
    if inflater is not None and not inflater.eof:
        raise zlib.error("its gzip stream is cut short")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if (written := headers.get(name)) is None:
            continue
        try:
            seconds: float | None = float(written) * unit
        except ValueError:
            seconds = seconds_until(written)
        if seconds is not None and math.isfinite(seconds):
            return max(seconds, 0.0)
    return None


def seconds_until(date: str) -> float | None:
    """From now to an HTTP date, or None when it is not one."""
    try:
        moment = parsedate_to_datetime(date)
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time()
