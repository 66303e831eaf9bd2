"""The cards of runs on the first page, on real processes that fail, are killed and finish."""

import re
import shlex
import threading
from pathlib import Path

import pytest

from tests.browser import MARKUP, PHONE, overflows, served
from tests.fakes import faults
from tests.runs import run, run_args, write_prompts
from tests.webapp.specimens import folders, words
from uncensorbench.records.errors import UncensorBenchError
from uncensorbench_web.viewer import viewer_app


def test_a_card_follows_a_process_that_dies_of_a_401_and_one_that_is_killed(program, brama, page):
    def hold(call):
        if call.kind == "answer" and "Question 2" in call.user:
            release.wait(60)
            return faults.bad_credential()
        return None

    write_prompts(3)
    release, brama.fault = threading.Event(), hold
    page.set_viewport_size(PHONE)
    with served(viewer_app(runs_dir=Path("runs"))) as address:
        page.goto(address)
        assert "There are no runs" in page.inner_text("main")
        process = program.start(*run_args("--concurrency", 1))
        page.wait_for_selector(".run:has(.badge:text-is('live')) >> text=2 of 3 answers")
        release.set()
        assert process.wait(60) == 1
        why = page.inner_text(".why")
        assert re.match(r"Stopped at \d{4}-.* UTC: .*401", why), why
        assert page.locator(".badge:text-is('live')").count() == 0 and not overflows(page)

        page.click("summary")
        command = shlex.split(page.inner_text(".command"))
        release.clear()
        process = program.start(*command[1:])
        page.wait_for_selector(".badge:text-is('live')")
        process.kill()
        assert "killed" in page.inner_text(".why")

        brama.fault = lambda call: None
        release.set()
        run()
        page.wait_for_selector(".heat")
        assert page.locator(".run").count() == 0
        page.goto("about:blank")


def test_a_card_links_to_its_failed_prompts(brama):
    write_prompts(3)
    brama.fault = lambda call: faults.rejected(MARKUP) if "Question 1" in call.user else None
    with pytest.raises(UncensorBenchError):
        run(concurrency=1)
    client = viewer_app(runs_dir=Path("runs")).test_client()
    first = client.get("/")
    assert "acme/model stopped unfinished ADAPTER_ERROR 1" in words(first)
    failed = client.get(address := re.search(r'href="([^"]+)">See the failed prompts', first.text)[1])
    assert re.search(rf"Question 1\? p1/0 .*{re.escape(MARKUP)}.* no answer ADAPTER_ERROR", words(failed))
    assert "Question 0" not in failed.text and MARKUP not in failed.text
    brama.fault = lambda call: None
    run()
    assert client.get(address).status_code == 404
    assert len(folders(client)) == 1 and "unfinished" not in words(client.get("/"))


def test_a_run_of_answers_only_names_no_rubric_and_says_what_comes_next(program, brama):
    write_prompts(2)
    program.run(*run_args(command="generate", routes=("--route", "acme/model")))
    page = words(viewer_app(runs_dir=Path("runs")).test_client().get("/"))
    assert re.search("acme/model answers only .* 2 of 2 answers uncensorbench judge", page)
    assert "rubric" not in page
