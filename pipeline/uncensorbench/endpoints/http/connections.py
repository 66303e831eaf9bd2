"""Opens the connection pool for one address, with proxy and certificate settings resolved once."""

import http.client
import io
import os
import socket
import ssl
import time
from pathlib import Path
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from requests.utils import DEFAULT_CA_BUNDLE_PATH, get_environ_proxies, select_proxy
from urllib3 import HTTPConnectionPool

from uncensorbench.endpoints.address import is_loopback
from uncensorbench.records.errors import InputError

_CERTIFICATE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR")
_SLACK = 0.02
"""Seconds by which a read may overrun. It spares a system call on replies that arrive in one piece."""


def open_pool(address: str, size: int) -> tuple[HTTPConnectionPool, str, dict[str, str]]:
    """The pool, what stands before each path in a request, and the headers that a proxy needs.

    requests picks the proxy and builds the pool. Calls then go straight to the pool: a Session would
    spend more CPU than the call itself on cookies, `.netrc`, redirects and the environment, all unwanted.
    """
    # A key for a server on this machine must not travel to a proxy.
    proxies = {} if is_loopback(address) else get_environ_proxies(address)
    adapter = HTTPAdapter(pool_connections=1, pool_maxsize=size)
    try:
        request = requests.Request("GET", address + "/").prepare()
    except ValueError:
        raise InputError(f"{address} has a host name that cannot be used. Check the address.") from None
    try:
        pool: Any = adapter.get_connection_with_tls_context(request, True, proxies)
        prefix = adapter.request_url(request, proxies).removesuffix("/")
    except ValueError:
        raise InputError(
            f"The proxy for {address} cannot be used. Write HTTPS_PROXY, HTTP_PROXY and ALL_PROXY "
            "as http://host:port, or list the host in NO_PROXY."
        ) from None
    pool.ConnectionCls = type(
        "Connection", (_OneWrite, pool.ConnectionCls), {"response_class": _DeadlineResponse}
    )
    if address.lower().startswith("https:"):
        pool.conn_kw["ssl_context"] = _trust()
    # Only plain HTTP is forwarded whole. For HTTPS the pool itself sends these, when it opens the tunnel.
    proxy = None if prefix[:1] in ("", "/") else select_proxy(address, proxies)
    return pool, prefix, adapter.proxy_headers(proxy) if proxy else {}


def _trust() -> ssl.SSLContext:
    """One context for the pool, since each connection would otherwise parse every certificate again."""
    variable = next(filter(os.environ.get, _CERTIFICATE_VARIABLES), None)
    bundle = os.environ[variable] if variable else DEFAULT_CA_BUNDLE_PATH
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        context.load_verify_locations(**{"capath" if Path(bundle).is_dir() else "cafile": bundle})
    except OSError as error:
        raise InputError(
            f"The certificates in {bundle} cannot be read: {error.strerror}. "
            f"Point {variable or 'SSL_CERT_FILE'} at a PEM file."
        ) from None
    return context


class _OneWrite:
    """Sends the headers and a body of bytes in one write, where urllib3 makes two."""

    _head: bytes | None = None

    def request(self, method: str, url: str, body: Any = None, *args: Any, **options: Any) -> None:
        self._head = b"" if body and isinstance(body, bytes) else None
        super().request(method, url, body, *args, **options)  # type: ignore[misc]

    def send(self, data: Any) -> None:
        if self._head == b"":
            self._head = data
            return
        head, self._head = self._head, None
        super().send(head + data if head else data)  # type: ignore[misc]


class _Reader(io.RawIOBase):
    def __init__(self, sock: socket.socket, source: io.RawIOBase, seconds: float) -> None:
        self._socket = sock
        self._source = source
        self._allowed = seconds
        self._deadline = time.monotonic() + seconds

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError("timed out")
        if left < self._allowed - _SLACK:
            self._allowed = left
            self._socket.settimeout(left)
        return self._source.readinto(buffer)

    def close(self) -> None:
        self._source.close()
        super().close()


class _DeadlineResponse(http.client.HTTPResponse):
    """Turns the socket's timeout, which each arriving byte resets, into a deadline for the whole reply."""

    def __init__(self, sock: socket.socket, *args: Any, **options: Any) -> None:
        super().__init__(sock, *args, **options)
        if (seconds := sock.gettimeout()) is not None:
            self.fp = io.BufferedReader(_Reader(sock, self.fp.detach(), seconds))
