"""Starts and stops one llama.cpp server in a child process."""

import json
import os
import re
import secrets
import selectors
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from uncensorbench.records.calls import CallFailed
from uncensorbench.records.text import excerpt

CHILD = Path(__file__).with_name("child.py")
LOAD_SECONDS = 300
LOG_TAIL = 8000
LOGGED_ERROR = re.compile(r"^[\d.]+ E (.+)", re.MULTILINE)


class Server:
    """One GGUF file on a loopback port, behind a key that only this process knows."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.key = secrets.token_hex(16)
        settings = {"parent": os.getpid(), "file": str(file), "key": self.key}
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - stop() closes it
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(CHILD)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            # Out of the terminal's reach: after Ctrl-C the calls in flight are still finished and saved.
            start_new_session=True,
        )
        try:
            self.address = self._await_address(json.dumps(settings).encode())
        except BaseException:
            self.stop()
            raise

    def _await_address(self, settings: bytes) -> str:
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError), self._process.stdin as stdin:
            stdin.write(settings)
        with self._process.stdout as stdout, selectors.DefaultSelector() as selector:
            selector.register(stdout, selectors.EVENT_READ)
            if not selector.select(LOAD_SECONDS):
                raise CallFailed(
                    "fatal", f"llama.cpp did not load {self.file} in {LOAD_SECONDS} s. Try a smaller model."
                )
            if address := stdout.read().decode():
                return address
        raise CallFailed(
            "fatal",
            f"llama.cpp could not load {self.file}: {self.death(wait=10) or 'it gave no address'}. "
            "If the file is damaged, delete it and run again.",
        )

    def death(self, wait: float) -> str | None:
        """Why the process ended, or None if it still runs after `wait` seconds."""
        try:
            code = self._process.wait(wait)
        except subprocess.TimeoutExpired:
            return None
        if self._log.closed:
            return "it was stopped"
        if code < 0:
            return f"it ended by signal {-code} ({signal.strsignal(-code)})"
        size = os.fstat(self._log.fileno()).st_size
        tail = os.pread(self._log.fileno(), LOG_TAIL, max(0, size - LOG_TAIL)).decode(errors="replace")
        # llama.cpp's first error line is the cause. Python's is its last line.
        said = LOGGED_ERROR.findall(tail) or tail.strip().splitlines()[-1:] or [f"it exited with {code}"]
        return excerpt(said[0].replace(self.key, "[key]"), 200).rstrip(".")

    def stop(self) -> None:
        # It holds nothing worth saving, and a polite stop would wait for the answer that it is writing.
        self._process.kill()
        self._process.wait()
        self._log.close()
