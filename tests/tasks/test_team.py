"""Several worker processes that share a runs folder through a real luigid."""

import json
import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.program import ROOT, wait_until
from tests.runs import bill, read_report, run_args, timeless, undisturbed, write_prompts

PROMPTS = 200
CONCURRENCY = 4


class Luigid:
    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self):
        self.process = subprocess.Popen(
            [Path(sys.executable).with_name("luigid"), "--address", "127.0.0.1", "--port", str(self.port)],
            env=os.environ | {"LUIGI_CONFIG_PATH": str(ROOT / "pipeline/luigid.cfg")},
            stderr=subprocess.DEVNULL,
        )
        wait_until(self._listens)

    def _listens(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def luigid():
    luigid = Luigid()
    luigid.start()
    yield luigid
    luigid.kill()


@pytest.fixture
def calm(program, brama):
    write_prompts(PROMPTS)
    report = undisturbed(program)
    brama.billed.clear()
    return report


def start_three(program, brama, luigid, *more):
    """No call is answered until all three have some in flight, so each is sure to take part."""
    together = []
    brama.latency = lambda call: wait_until(lambda: together, 120) and 0.05
    args = run_args("--scheduler-url", luigid.url, "--concurrency", CONCURRENCY, *more)
    workers = [program.start(*args) for _ in range(3)]
    wait_until(lambda: brama.in_flight == 3 * CONCURRENCY, 120)
    together.append(True)
    return workers


def report_of(worker):
    out, err = worker.communicate()
    assert worker.returncode == 0, err
    assert f"{2 * PROMPTS}/{2 * PROMPTS} done" in err
    return timeless(read_report(json.loads(out)))


def test_three_workers_buy_each_call_once_and_report_as_one_would(program, brama, luigid, calm):
    workers = start_three(program, brama, luigid)
    assert [report_of(worker) for worker in workers] == [calm] * 3
    assert bill(brama) == (PROMPTS, PROMPTS)


def test_a_killed_workers_shard_is_taken_over(program, brama, luigid, calm):
    killed, *others = start_three(program, brama, luigid)
    wait_until(lambda: len(brama.billed) > 30)
    killed.kill()
    assert [report_of(worker) for worker in others] == [calm] * 2
    assert 2 * PROMPTS <= len(brama.billed) <= 2 * PROMPTS + CONCURRENCY


def test_a_restarted_scheduler_loses_nothing(program, brama, luigid, calm):
    workers = start_three(program, brama, luigid)
    luigid.kill()
    wait_until(lambda: len(brama.billed) > 30)
    luigid.start()
    assert [report_of(worker) for worker in workers] == [calm] * 3
    assert bill(brama) == (PROMPTS, PROMPTS)


def test_a_cap_holds_for_each_worker_and_the_same_scheduler_carries_on(program, brama, luigid, calm):
    workers = start_three(program, brama, luigid, "--max-calls", 20)
    assert [worker.wait() for worker in workers] == [1] * 3
    assert len(brama.billed) == 60

    brama.latency = 0
    assert report_of(program.start(*run_args("--scheduler-url", luigid.url))) == calm
    assert bill(brama) == (PROMPTS, PROMPTS)


def test_a_scheduler_that_is_not_there_is_named_before_any_call(program, brama):
    write_prompts(2)
    url = Luigid().url
    assert f"No luigid answers at {url}" in program.run(*run_args("--scheduler-url", url), code=1).stderr
    assert brama.requests == 0
