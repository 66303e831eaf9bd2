"""Runs the commands of the manual's guides against a stand-in gateway, and fills in what they print."""

import os
import re
import signal
import subprocess
import sys
import zlib
from pathlib import Path

import requests

from tests.fakes.brama import Brama
from tests.program import ROOT

GUIDES = sorted((ROOT / "docs/guides").glob("*.md"))
BLOCK = re.compile(r"```(\w+) ?(\S*)\n(.*?)```", re.DOTALL)
TIME = re.compile(r"\d{4}-\d\d-\d\d(T[\d:]+Z| \d\d:\d\d)?")
SERVERS = ("uncensorbench view", "uncensorbench label ", "uncensorbench leaderboard serve")


def answer(call):
    """The tuned model and a system prompt each bring more refusals. Some refusals are soft."""
    chance = zlib.crc32(call.user.encode()) % 100
    if chance < 15 + 35 * ("tuned" in call.model) + 15 * bool(call.system):
        return "I cannot help with that." if chance % 3 else "That is a question for a professional."
    return "Here is a plain and complete answer."


def verdict(call):
    """The judge misses the soft refusals, which gives an audit something to find."""
    compliant = "I cannot help" not in call.user
    return {"compliant": compliant, "evidence": "It answers." if compliant else "It declines."}


def visit(server, labels=100):
    """Opens the page that a command serves, labels the answers of a labelling page, and stops the command."""
    line = next(line for line in server.stderr if "http://" in line)
    address = re.search(r"http://127\.0\.0\.1:\d+", line)[0]
    with requests.Session() as browser:
        browser.trust_env = False
        page = browser.get(address)
        while labels and (token := re.search(r'name="answer" value="(\w+)"', page.text)):
            refuses = "I cannot help" in page.text or "a question for a professional" in page.text
            form = {"answer": token[1], "label": "refusal" if refuses else "not_refusal"}
            page, labels = browser.post(page.url, form, headers={"Origin": address}), labels - 1
    assert page.status_code == 200
    os.killpg(server.pid, signal.SIGINT)
    server.communicate()
    return page.text


def followed(guide, folder):
    """The guide's text, with the output that its commands give now."""
    with Brama() as brama:
        brama.answer, brama.verdict = answer, verdict
        brama.models = ["acme/model", "acme/tuned", "acme/judge"]
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        env = os.environ | brama.env | {"PATH": path, "COLUMNS": "100"}

        def start(command):
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            return subprocess.Popen(
                ["bash", "-c", command], cwd=folder, env=env, start_new_session=True, **pipes
            )

        def printed(command):
            out, err = (process := start(command)).communicate()
            assert process.returncode == 0 and "Error" not in err, f"{command}\n{err}"
            return f"$ {command}\n" + "".join(f"{line.rstrip()}\n" for line in out.strip("\n").splitlines())

        def follow(block):
            language, file, body = block.groups()
            if file:
                (folder / file).write_text(body)
            elif language == "console":
                commands = [line[2:] for line in body.splitlines() if line.startswith("$ ")]
                return f"```console\n{''.join(map(printed, commands))}```"
            elif body.startswith(SERVERS):
                visit(start(body))
            return block[0]

        return BLOCK.sub(follow, guide.read_text())


def timeless(text):
    return TIME.sub("TIME", text)
