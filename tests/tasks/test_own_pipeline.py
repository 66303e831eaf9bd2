"""Our tasks in a lab's own Luigi pipeline."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.runs import bill, write_prompts

CONFIG = """
route = "acme/model"
samples = 1
prompts = "prompts.json"

[judges.strong]
route = "acme/judge"
"""


def luigi(*args):
    done = subprocess.run(
        [sys.executable, "-m", "luigi", *args, "--local-scheduler"],
        env=os.environ | {"PYTHONPATH": "."},
        capture_output=True,
        text=True,
    )
    assert "This progress looks :)" in done.stderr, done.stderr


def test_luigis_command_line_runs_an_evaluation_and_then_makes_no_call(brama):
    write_prompts(3)
    Path("lab.toml").write_text(CONFIG)
    command = ("--module", "uncensorbench.tasks", "uncensorbench.Evaluate", "--config", "lab.toml")
    luigi(*command)
    assert bill(brama) == (3, 3)
    [report] = Path("runs").glob("*/evaluations/*/report.json")
    assert json.loads(report.read_text())["overall"]["answers"] == 3
    luigi(*command)
    assert bill(brama) == (0, 0)
