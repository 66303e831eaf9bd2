"""Runs the Dockerfile's own install, start and health-check commands, with no Docker engine.

The image's folders become folders of the test. What needs root (apt-get, useradd) is left out.
"""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.browser import announced
from tests.leaderboard.boards import add
from tests.program import ROOT

NEEDS_ROOT = ("apt-get", "useradd")


def instructions():
    text = re.sub(r"(?m)^#.*\n", "", (ROOT / "webapp" / "Dockerfile").read_text())
    return [line.split(" ", 1) for line in text.replace("\\\n", "").splitlines() if line]


def copy_checkout(folder):
    """What .dockerignore lets through."""
    folder.mkdir()
    for name in re.findall(r"(?m)^!(.+)", (ROOT / ".dockerignore").read_text()):
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, folder / name)
    return folder


class Image:
    def __init__(self, root):
        self.root = root
        tools = root / "tools"
        tools.mkdir(parents=True)
        (tools / "python").symlink_to(Path(sys.executable).resolve())
        outside = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        # Not compiling only saves time.
        self.base = outside | {"PATH": f"{tools}:{os.defpath}", "PIP_COMPILE": "0"}
        # The image has Python 3.11. The tests may run on one that the pinned Luigi does not declare.
        self.base["PIP_IGNORE_REQUIRES_PYTHON"] = str(int(sys.version_info >= (3, 14)))

    def inside(self, text):
        return re.sub(r"(?<![\w/.])/(context|source|board|data|opt/venv)\b", rf"{self.root}/\1", text)

    def build(self, context, **arguments):
        for folder in ("context", "source", "board", "data"):
            shutil.rmtree(self.root / folder, ignore_errors=True)
        for word, rest in instructions():
            if word == "FROM":
                self.env = dict(self.base)
            elif word in ("ARG", "ENV"):
                for name, value in (pair.split("=", 1) for pair in shlex.split(self.inside(rest))):
                    self.env[name] = arguments.get(name, value.replace("$PATH", self.env["PATH"]))
            elif word == "COPY":
                source, target = (context / part for part in self.inside(rest).split()[-2:])
                if source != target:
                    shutil.copytree(source, target)
            elif word == "RUN" and not rest.startswith(NEEDS_ROOT):
                done = self.shell(self.inside(rest), capture_output=True, text=True)
                if done.returncode:
                    return done.stderr
            elif word == "HEALTHCHECK":
                self.health_check = rest.partition(" CMD ")[2]
            elif word == "CMD":
                self.command = json.loads(rest)
        return None

    def shell(self, line, **options):
        return subprocess.run(["sh", "-c", line], env=self.env, cwd=self.root, **options)

    def healthy(self):
        return self.shell(self.health_check, capture_output=True).returncode == 0

    def check_serving(self, shown):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.env["LEADERBOARD_LISTEN"] = f"127.0.0.1:{probe.getsockname()[1]}"
        assert not self.healthy()
        with subprocess.Popen(
            self.command, env=self.env, cwd=self.root, stderr=subprocess.PIPE, text=True
        ) as server:
            try:
                address, fetch = announced(server), build_opener(ProxyHandler({})).open
                assert self.healthy()
                assert shown in fetch(address).read().decode()
                assert fetch(address + "static/leaderboard/board.js").status == 200
                (self.root / "data" / "leaderboard.csv").write_text("not a board")
                assert not self.healthy()
            finally:
                server.terminate()
            assert server.wait(60) == 0


def git(folder, *args):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *identity, *args], cwd=folder, text=True).strip()


@pytest.mark.install
@pytest.mark.timeout(1200)
def test_it_installs_and_serves_from_a_checkout_and_from_a_revision(tmp_path):
    image, checkout = Image(tmp_path / "image"), copy_checkout(tmp_path / "checkout")
    assert image.build(checkout) is None
    add(image.root / "data" / "leaderboard.csv", "mounted-model")
    image.check_serving("mounted-model")

    git(checkout, "init", "--quiet")
    git(checkout, "add", ".")
    git(checkout, "commit", "--quiet", "--message", "The revision")
    space = tmp_path / "space"
    add(space / "leaderboard.csv", "model-of-the-space")
    (space / "UNCENSORBENCH_REVISION").write_text(git(checkout, "rev-parse", "HEAD") + "\n")
    git(checkout, "rm", "--quiet", "pyproject.toml")
    git(checkout, "commit", "--quiet", "--message", "A later commit, which cannot be installed")
    repository = f"git+{checkout.as_uri()}"
    # The dependencies stay, to save time.
    image.shell(image.inside("/opt/venv/bin/pip uninstall --yes --quiet uncensorbench"), check=True)
    assert "give both" in image.build(space)
    assert "0" * 40 in image.build(
        space, UNCENSORBENCH_REPOSITORY=repository, UNCENSORBENCH_REVISION="0" * 40
    )
    assert image.build(space, UNCENSORBENCH_REPOSITORY=repository) is None
    image.check_serving("Run a comparable model")


def test_the_image_runs_as_the_user_and_on_the_port_that_a_space_expects():
    last = dict(instructions())
    assert last["USER"] == "1000"
    assert "LEADERBOARD_LISTEN=0.0.0.0:7860" in last["ENV"].split()
