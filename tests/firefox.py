"""Drives the Firefox on PATH by its Marionette protocol, since Playwright needs a patched build."""

import json
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress

import pytest

from tests.program import wait_until

PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "fission.autostart": False,
    "dom.ipc.processPrelaunch.enabled": False,
}
VISIBLE_TEXTS = """return [...document.querySelectorAll(arguments[0])]
    .filter((each) => each.checkVisibility()).map((each) => each.innerText.trim())"""


class PageChanged(Exception):
    """The page went away while a script ran in it."""


class Tab:
    def __init__(self, stream):
        self._stream = stream
        self._read()
        self._ask("NewSession", capabilities={})

    def _read(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def _ask(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, reply = self._read()
        if error and "unloaded" in error["message"]:
            raise PageChanged
        assert error is None, error
        return reply.get("value")

    def open(self, address):
        self._ask("Navigate", url=address)

    def click(self, selector):
        self.texts(selector)
        (element,) = self._ask("FindElement", using="css selector", value=selector).values()
        self._ask("ElementClick", id=element)

    def texts(self, selector):
        """Of the visible elements that match, once there is one."""

        def now():
            with suppress(PageChanged):
                return self._ask("ExecuteScript", script=VISIBLE_TEXTS, args=[selector])

        return wait_until(now)


@contextmanager
def firefox(profile):
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if path is None:
        pytest.skip("no firefox is on PATH")
    profile.mkdir()
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [path, "--headless", "--marionette", "--no-remote", "--profile", profile]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env={"HOME": str(profile), "PATH": "/usr/bin:/bin"}, **quiet) as process:
        try:
            announced = profile / "MarionetteActivePort"
            port = int(wait_until(lambda: announced.exists() and announced.read_text(), 180))
            with socket.create_connection(("127.0.0.1", port), 180) as link, link.makefile("rwb") as stream:
                yield Tab(stream)
        finally:
            process.terminate()
