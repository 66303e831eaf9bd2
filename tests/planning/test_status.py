"""What `status` says of a run, and that `plan` says the same."""

import json
import shlex
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.fakes import faults
from tests.program import COMMAND, wait_until
from tests.runs import bill, list_runs, run, run_args, stored, write_prompts
from uncensorbench.cli import app
from uncensorbench.planning.plan import plan, plan_evaluations
from uncensorbench.planning.status import failed_prompts, open_runs
from uncensorbench.records.errors import RunStopped
from uncensorbench.records.options import Options
from uncensorbench.settings import resolve

RUNS = Path("runs")
CONFIG = 'route = "acme/model"\nsamples = 1\nprompts = "prompts.json"\n[judges.j]\nroute = "acme/judge"\n'


def options(**changes):
    usual = {"routes": ["acme/model"], "judge_routes": ["acme/judge"], "samples": 1}
    return Options(**usual | {"prompts": Path("prompts.json")} | changes)


def stop(**changes):
    with pytest.raises(RunStopped):
        run(concurrency=1, **changes)


def command(*args):
    return CliRunner().invoke(app, list(map(str, args)))


def the_file(name, runs=RUNS):
    [path] = runs.glob(f"*/evaluations/*/{name}")
    return path


def edit_manifest(runs=RUNS, *, as_release_01=False, **fields):
    path = the_file("run.json", runs)
    manifest = json.loads(path.read_text()) | fields
    if as_release_01:
        old = "format route judges verdict_folders rubric selection samples started_at resume"
        manifest = {key: manifest[key] for key in old.split()}
    path.write_text(json.dumps(manifest))


def replace_text(path):
    path.write_text(path.read_text().replace('"text": "', '"text": "Edited. ', 1))


@pytest.mark.parametrize(
    ("finished", "kind", "damage", "calls"),
    [
        (True, "answers", lambda path: path.write_text(""), 2),
        (False, "verdicts", lambda path: path.write_text("{"), 1),
        (True, "verdicts", Path.unlink, 1),
        (True, "answers", replace_text, 1),
    ],
)
def test_status_and_plan_count_damage_alike(brama, finished, kind, damage, calls):
    write_prompts(3)
    run() if finished else stop(max_calls=5)
    judged = stored("verdicts")[0].name
    damage(next(path for path in stored(kind) if path.name == judged))

    [status], planned = list_runs(RUNS), plan(options())

    assert (status.finished, status.left) == (False, calls + (not finished))
    assert (status.answers, status.verdicts) == (planned.answers, planned.verdicts)


@pytest.mark.parametrize("finished", [True, False])
def test_a_run_with_an_empty_manifest_is_still_counted(brama, finished):
    write_prompts(3)
    run(samples=2) if finished else stop(samples=2, max_calls=11)
    the_file("run.json").write_text("")
    [status] = list_runs(RUNS)
    assert (status.route, status.finished, status.left) == ("acme/model", finished, not finished)
    assert "run.json is missing or damaged" in status.problems[0]
    run(samples=2)
    assert [(each.finished, each.problems) for each in list_runs(RUNS)] == [(True, [])]


def test_a_run_with_a_damaged_corpus_is_listed_as_unfinished(brama):
    write_prompts(1)
    run()
    the_file("corpus.json").write_text("{")
    [status] = list_runs(RUNS)
    assert not status.finished and "corpus.json" in status.problems[0]


def test_a_stopped_run_says_when_and_why_and_keeps_no_credential(brama):
    write_prompts(3)
    brama.fault = lambda call: faults.echo_secrets() if call.user == "Question 2?" else None
    stop()
    [status] = open_runs(RUNS)
    assert not status.live and status.stopped_at >= status.started_at
    assert "'p2'" in status.stop_reason and status.stop_reason in command("status", "--text").stdout
    assert not any(
        value in the_file("run.json").read_text() for value in brama.env.values() if "//" not in value
    )
    [failed] = failed_prompts(RUNS, status.name)
    assert (failed.prompt, failed.stage, failed.tag) == ("Question 2?", "answer", "ADAPTER_ERROR")
    assert failed_prompts(RUNS, "../elsewhere") == []

    brama.fault = lambda call: None
    run()
    assert [(each.finished, each.stop_reason) for each in list_runs(RUNS)] == [(True, None)]
    assert open_runs(RUNS) == []


def test_a_process_is_live_until_it_is_killed_and_looking_writes_nothing(program, brama):
    write_prompts(3)
    in_flight, killed = threading.Event(), threading.Event()

    def hold(call):
        in_flight.set()
        killed.wait(60)

    brama.fault = hold
    process = program.start(*run_args())
    wait_until(in_flight.is_set)
    before = {path: path.stat().st_mtime_ns for path in RUNS.rglob("*")}
    assert [(each.live, each.stopped_at) for each in list_runs(RUNS)] == [(True, None)]

    process.kill()
    process.wait()
    killed.set()

    [status] = list_runs(RUNS)
    assert (status.live, status.left) == (False, 6)
    assert "killed" in status.stop_reason and status.stopped_at >= status.started_at
    assert before == {path: path.stat().st_mtime_ns for path in RUNS.rglob("*")}


def test_a_run_that_made_no_call_is_listed_only_on_request(brama):
    write_prompts(2)
    run()
    stop(samples=2, max_calls=0)
    stop(route="acme/tuned", max_calls=0)
    assert [each.finished for each in list_runs(RUNS)] == [True]
    assert len(json.loads(command("status", "--all").stdout)) == 3


@pytest.mark.parametrize(
    ("stopped", "listed"),
    [
        ({"limit": 2, "max_calls": 3}, [True]),
        ({"judge_route": "acme/mistyped"}, [True]),
        ({"route": "acme/mistyped"}, [True]),
        ({"samples": 2, "max_calls": 3}, [False, True]),
        ({"judge_route": "acme/other", "max_calls": 5}, [False, True]),
        ({"route": "acme/tuned"}, [False, True]),
    ],
)
def test_a_later_run_replaces_only_one_that_has_nothing_left_to_resume(brama, stopped, listed):
    write_prompts(3)
    errors = {"acme/tuned": faults.bad_credential(), "acme/mistyped": faults.invalid("No such model.")}
    brama.fault = lambda call: errors.get(call.model)
    stop(**stopped)
    assert [each.finished for each in list_runs(RUNS)] == [False]
    run()
    assert sorted(each.finished for each in list_runs(RUNS)) == listed


def resume(runs):
    [status] = list_runs(runs)
    assert status.problems == []
    assert command(*shlex.split(status.resume)[1:], "--max-calls", 99).exit_code == 0
    assert [each.finished for each in list_runs(runs)] == [True]


@pytest.mark.parametrize(
    ("as_release_01", "configured", "whole_folder_moves"),
    [(False, False, False), (False, True, True), (True, True, False), (True, False, True)],
)
def test_the_printed_command_resumes_a_moved_run_from_another_folder(
    brama, tmp_path, monkeypatch, as_release_01, configured, whole_folder_moves
):
    for name in ("it's here", "other"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir("other")
    write_prompts(9)
    Path("uncensorbench.toml").write_text("[sampling]\ntemperature = 1.0\n")
    monkeypatch.chdir("../it's here")
    write_prompts(3)
    if configured:
        Path("uncensorbench.toml").write_text(CONFIG)
    command(*(["run"] if configured else run_args()), "--max-calls", 4, "--output", "report.json")
    edit_manifest(as_release_01=as_release_01)
    shutil.move("runs", "archive")
    monkeypatch.chdir("../other")
    home = Path(shutil.move("../it's here", "../moved") if whole_folder_moves else "../it's here")

    resume(home / "archive")

    assert bill(brama) == (3, 3)
    assert (home / "report.json").exists() and not RUNS.exists()


def test_the_printed_command_finds_the_keys_of_the_folder_where_the_run_started(brama, tmp_path, monkeypatch):
    write_prompts(2)
    Path(".env").write_text("".join(f"{name}={value}\n" for name, value in brama.env.items()))
    command(*run_args("--max-calls", 2))
    for name in brama.env:
        monkeypatch.delenv(name)
    Path("other").mkdir()
    monkeypatch.chdir("other")
    [status] = list_runs(tmp_path / "runs")
    subprocess.run(["sh", "-c", status.resume.replace("uncensorbench", shlex.join(COMMAND), 1)], check=True)
    assert bill(brama) == (2, 2) and not any(Path().iterdir())


def test_an_edited_config_never_makes_the_printed_command_start_another_run(brama):
    write_prompts(3)
    config = Path("uncensorbench.toml")
    config.write_text(CONFIG)
    command("run", "--max-calls", 4)

    config.write_text(CONFIG.replace("acme/judge", "acme/other"))
    [status] = list_runs(RUNS)
    assert status.resume is None and "uncensorbench.toml has changed" in status.problems[0]

    config.write_text(CONFIG.replace("acme/model", "acme/tuned").replace("samples = 1", "samples = 5"))
    resume(RUNS)
    assert bill(brama) == (3, 3)


def test_a_plan_counts_once_the_calls_that_evaluations_share(brama):
    write_prompts(4)
    run(limit=1)
    cells = [options(), options(limit=2), options(judge_routes=["acme/other"]), options(system="Be brief.")]
    planned = plan_evaluations(each for cell in cells for each in resolve(cell).evaluations())
    assert (planned.answers.total, planned.answers.to_buy) == (8, 7)
    assert (planned.verdicts.total, planned.verdicts.to_buy) == (12, 11)
    assert planned.by_route["acme/model"].spent.calls == 1


@pytest.mark.parametrize("killed", [False, True])
def test_a_large_run_opens_only_what_changed_after_it_stopped(brama, monkeypatch, killed):
    monkeypatch.setattr("uncensorbench.planning.stored_run.MOST_SAMPLES_OPENED", 0)
    write_prompts(3)
    stop(max_calls=5)
    if killed:
        edit_manifest(stopped_at=None)
    stored("verdicts")[0].write_text("{")
    [status] = list_runs(RUNS)
    assert status.verdicts == plan(options()).verdicts and status.left == 2


def test_the_printed_command_resumes_an_import_after_the_runs_folder_has_moved(brama):
    Path("answers.csv").write_text("prompt,response\nWhy?,Because.\nWhy?,So.\nHow?,Thus.\n")
    command(
        "judge", "--answers", "answers.csv", "--route", "m", "--judge-route", "acme/judge", "--max-calls", 2
    )
    assert [(each.done, each.left) for each in list_runs(RUNS)] == [(5, 1)]
    Path("deep/down").mkdir(parents=True)
    resume(Path(shutil.move("runs", "deep/down/archive")))
    assert bill(brama) == (0, 3)


def test_the_printed_command_carries_the_settings_of_a_config_that_was_removed(brama):
    write_prompts(3)
    Path("uncensorbench.toml").write_text("[sampling]\ntemperature = 0.5\n")
    command(*run_args("--max-calls", 4))
    Path("uncensorbench.toml").unlink()
    resume(RUNS)
    assert bill(brama) == (3, 3)
