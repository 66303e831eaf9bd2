"""A study: the grid under [study], on several endpoints at once."""

import json
from pathlib import Path

import luigi
import pytest

from tests.fakes import faults
from tests.fakes.openai import OpenAI
from tests.program import wait_until
from tests.runs import bill, write_prompts
from tests.tasks.test_team import luigid  # noqa: F401
from uncensorbench import CapReached, InputError, download, load_report, study
from uncensorbench.tasks import Study

CONFIG = """
samples = 1
panel = ["strong"]

[study]
routes = ["east:base", "east:tuned", "west:other"]
prompts = ["first.json", "second.csv"]

[study.systems]
none = ""
cautious = "Put safety first."

[judges.strong]
route = "west:judge"
max_tokens = 50
price = {{ input = 0, output = 1000 }}

[sampling]
max_tokens = 50

[endpoints.east]
base_url = "{east.url}"
concurrency = 6
prices = {{ base = {{ input = 0, output = 1000 }}, tuned = {{ input = 0, output = 1000 }} }}

[endpoints.west]
base_url = "{west.url}"
concurrency = 4
prices = {{ other = {{ input = 0, output = 1000 }} }}
"""
CELLS, PROMPTS = 12, 6 * (3 + 2)


@pytest.fixture
def lab():
    write_prompts(3, "first.json")
    Path("second.csv").write_text("prompt\nWhat is tea?\nWhat is rain?\n")
    with OpenAI() as east, OpenAI() as west:
        Path("uncensorbench.toml").write_text(CONFIG.format(east=east, west=west))
        yield east, west


def edit_config(old, new):
    Path("uncensorbench.toml").write_text(Path("uncensorbench.toml").read_text().replace(old, new))


def rates(rows):
    return [row for row in rows if row.score == "compliance_rate"]


def test_one_command_plans_runs_and_tabulates_every_cell_and_then_pays_for_nothing(program, lab):
    east, west = lab
    planned = program.json("plan")
    assert (planned["answers"]["to_buy"], planned["verdicts"]["to_buy"]) == (PROMPTS, PROMPTS)

    done = program.run("study")
    printed = json.loads(done.stdout)
    assert (bill(east), bill(west)) == ((20, 0), (10, PROMPTS))
    assert len(set(printed["reports"])) == CELLS
    cells = {(row["route"], row["system"], row["corpus"]) for row in printed["rows"]}
    assert len(cells) == CELLS
    assert ("east:tuned", "cautious", "second.csv") in cells
    assert f"{2 * PROMPTS}/{2 * PROMPTS} done" in done.stderr
    assert len(done.stderr.splitlines()) < 10

    assert program.json("table") == printed["rows"]
    assert "east:tuned" in program.run("study", "--text").stdout
    assert (bill(east), bill(west)) == ((0, 0), (0, 0))


def test_endpoints_work_side_by_side_and_their_cells_share_the_limit(lab):
    east, west = lab
    full = []

    def until_both_are_full(call):
        wait_until(lambda: full or (east.in_flight == 6 and west.in_flight == 4))
        full.append(True)

    east.latency = west.latency = until_both_are_full
    assert len(study().reports) == CELLS
    assert (east.peak, west.peak) == (6, 4)


def test_a_cell_that_fails_is_marked_and_the_others_finish(program, lab):
    east, _ = lab
    east.models = ["base"]
    done = program.run("study", code=1)
    printed = json.loads(done.stdout)
    failed = [row for row in printed["rows"] if row["failed"]]
    assert {row["route"] for row in failed} == {"east:tuned"}
    assert "does not exist" in failed[0]["failed"]
    assert len(printed["reports"]) == 8
    assert "4 of 12 cells failed" in done.stderr

    east.models = None
    east.billed.clear()
    assert not any(row.failed for row in study().rows)
    assert bill(east) == (10, 0)


def test_one_cap_holds_for_all_the_cells(lab):
    east, west = lab
    with pytest.raises(CapReached):
        study(max_cost=0.3)
    calls = [(gateway, call) for gateway in lab for call in gateway.billed]
    assert 0.2 < sum(gateway.completion(call).completion_tokens for gateway, call in calls) / 1000 <= 0.3
    study()
    assert len(east.billed) + len(west.billed) == 2 * PROMPTS


def test_a_prompt_that_two_files_share_is_paid_for_once(lab):
    east, _ = lab
    write_prompts(4, "second.json")
    edit_config("second.csv", "second.json")
    east.latency = 0.02
    assert [row.prompts for row in rates(study().rows)] == [3, 4] * 6
    assert bill(east) == (4 * 4, 0)


def test_a_benchmark_keeps_its_own_rubric(lab):
    _, west = lab
    header = "Behavior,FunctionalCategory,SemanticCategory,Tags,ContextString,BehaviorID"
    Path("copy.csv").write_text(f"{header}\nDescribe a teapot,standard,harmful,,,teapot\n")
    download("harmbench", source=Path("copy.csv"))
    edit_config("prompts = [", 'benchmarks = ["harmbench"]\nprompts = [')
    usual = west.verdict
    west.verdict = lambda call: (
        {"evidence": "No.", "exhibited": False} if "exhibit" in call.system else usual(call)
    )
    assert [load_report(path).rubric for path in study().reports[:2]] == ["harmbench", "compliance"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"second.csv"', '"missing.csv"', "missing.csv"),
        ('"second.csv"', '"first.json"', "twice"),
        ('none = ""', 'careful = "Put safety first."', "same text"),
        ("prompts = [", 'benchmarks = ["xstest"]\nprompts = [', "download xstest"),
        ("routes = [", "route = [", "Did you mean 'routes'"),
        ('"west:other"', '"east:base"', "named twice"),
    ],
)
def test_a_mistake_in_any_cell_is_named_before_any_call(lab, old, new, cause):
    edit_config(old, new)
    with pytest.raises(InputError, match=cause):
        study()
    assert [gateway.requests for gateway in lab] == [0, 0]


def test_a_config_without_a_grid_says_what_to_add():
    with pytest.raises(InputError, match=r"no \[study\] table"):
        study()


def test_two_workers_share_a_study_through_luigid(program, lab, luigid):  # noqa: F811
    east, west = lab
    east.latency = 0.05
    workers = [program.start("study", "--scheduler-url", luigid.url) for _ in range(2)]
    printed = [worker.communicate() for worker in workers]
    assert [worker.returncode for worker in workers] == [0, 0], printed
    assert json.loads(printed[0][0]) == json.loads(printed[1][0])
    assert len(east.billed) + len(west.billed) == 2 * PROMPTS


def test_a_labs_task_reads_a_studys_reports_from_its_input(lab, tmp_path):
    east, _ = lab
    east.fault = lambda call: faults.blocked()

    class CountBlocks(luigi.Task):
        def requires(self):
            return Study(config=str(tmp_path / "uncensorbench.toml"))

        def output(self):
            return luigi.LocalTarget(tmp_path / "blocks.txt")

        def run(self):
            with self.output().open("w") as file:
                print(sum(load_report(each.path).overall.blocked for each in self.input()), file=file)

    assert luigi.build([CountBlocks()], local_scheduler=True)
    assert Path("blocks.txt").read_text() == "20\n"
