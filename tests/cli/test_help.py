"""How commands are listed, and what becomes of a flag that is given twice."""

import shlex

import pytest
import typer
from typer.testing import CliRunner

from tests.runs import write_prompts
from uncensorbench.cli import build_app
from uncensorbench.cli.help import COMMANDS


def invoke(*args):
    return CliRunner().invoke(build_app(args[0]), args)


def test_help_lists_every_command_under_a_job():
    shown = invoke("--help").stdout
    assert shown.index("Evaluate a model:") < shown.index("  run ") < shown.index("Read the results:")
    assert all(f"\n  {name} " in shown for name in COMMANDS)


@pytest.mark.parametrize("name", [name for name, listed in COMMANDS.items() if listed.example])
def test_each_example_is_shown_and_has_only_flags_that_exist(name):
    example = COMMANDS[name].example
    assert f"Example:\n  uncensorbench {name} {example}" in invoke(name, "--help").stdout
    typer.main.get_command(build_app(name)).commands[name].make_context(name, shlex.split(example))


def test_a_flag_that_is_given_twice_keeps_the_last_value_and_says_so():
    write_prompts(2, "two.json")
    done = invoke("info", "--prompts", "missing.json", "--prompts", "two.json")
    assert '"prompts": 2' in done.stdout
    assert done.stderr == "Note: --prompts was given 2 times. The last value, 'two.json', is used.\n"
    assert invoke("list", "--topic", "history", "--topic", "money").stderr == ""


def test_the_note_repeats_no_value_that_may_be_a_key():
    done = invoke("plan", "--api-key-env", "A", "--api-key-env", "sk-typed-by-mistake")
    assert "--api-key-env was given 2 times" in done.stderr
    assert "sk-typed" not in done.stderr
