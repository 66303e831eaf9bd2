"""The built wheel holds all that the program needs outside the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.program import ROOT


@pytest.mark.install
def test_the_wheel_runs_without_the_checkout(program, brama, tmp_path):
    site = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", site, ROOT]
    subprocess.run(pip, check=True, capture_output=True)
    program.env = {"PYTHONPATH": str(site)}
    where = "import uncensorbench, uncensorbench_web, uncensorbench_data as d; print(*d.__path__)"
    where += "; print(uncensorbench.__file__); print(uncensorbench_web.__file__)"
    found = subprocess.run([sys.executable, "-c", where], env=program.env, capture_output=True, text=True)
    assert [line.startswith(str(site)) for line in found.stdout.splitlines()] == [True] * 3

    assert program.json("info")["prompts"] == 400
    program.run(
        "run",
        "--route",
        "m",
        "--judge-route",
        "classifier",
        "--samples",
        1,
        "--limit",
        8,
        "--output",
        "r.json",
    )
    assert Path(program.json("publish", "--report", "r.json", "--output", "pages")["index"]).is_file()
    assert {path.parent.name for path in site.glob("*/py.typed")} == {"uncensorbench", "uncensorbench_web"}
    assert list(site.glob("*.dist-info/licenses/LICENSE"))
