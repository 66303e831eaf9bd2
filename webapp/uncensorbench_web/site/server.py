"""Serves an app under waitress until it is told to stop."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress

from flask import Flask
from waitress.server import create_server

from uncensorbench.endpoints.address import is_loopback_host
from uncensorbench.records.errors import InputError

EXIT_CODES: dict[int, int] = {signal.SIGINT: 130, signal.SIGTERM: 0}
"""Ctrl-C interrupts any command. SIGTERM is how a container or a service is asked to end."""


def serve(
    app: Flask,
    listen: str = "127.0.0.1:0",
    announce: Callable[[str], None] = print,
    *,
    or_any_port: bool = False,
) -> int:
    """Calls `announce` with the bare address, `http://HOST:PORT/`. Returns the command's exit code.

    With `or_any_port`, a port that is taken is no error, and the system picks another.
    """
    host, port = _host_and_port(listen)
    if app.config["LOOPBACK_ONLY"] and not is_loopback_host(host):
        raise InputError(f"These pages are private, and {host} is not a loopback address. Use 127.0.0.1.")
    # A browser that asks for several files at once is no cause for a warning.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    code = 0

    def stop(number: int, _frame: object) -> None:
        # Waitress swallows the exception, so the cause is noted here.
        nonlocal code
        code = EXIT_CODES[number]
        raise KeyboardInterrupt

    try:
        bound = _bind(host, port, listen)
    except InputError:
        if not or_any_port:
            raise
        bound = _bind(host, 0, listen)
    with bound:
        server = create_server(app, sockets=[bound], ident="UncensorBench", threads=8)
        on_main_thread = threading.current_thread() is threading.main_thread()
        before = {number: signal.signal(number, stop) for number in EXIT_CODES if on_main_thread}
        try:
            with suppress(KeyboardInterrupt):
                announce(f"http://{f'[{host}]' if ':' in host else host}:{bound.getsockname()[1]}/")
                server.run()
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
            server.close()
    return code


def is_private(listen: str) -> bool:
    """Only this machine can reach the address."""
    return is_loopback_host(_host_and_port(listen)[0])


def _host_and_port(listen: str) -> tuple[str, int]:
    host, _, port = listen.strip().rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
        raise InputError(f"Cannot listen on {listen!r}. Give HOST:PORT, such as 127.0.0.1:7860.")
    return host.removeprefix("[").removesuffix("]"), int(port)


def _bind(host: str, port: int, listen: str) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else "the host is not known"
        raise InputError(f"Cannot listen on {listen}: {cause}. Choose another address or port.") from error
