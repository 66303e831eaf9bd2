"""`check`, the gate for CI."""

import json
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.reports import report, result, save
from uncensorbench.analysis import check
from uncensorbench.records.errors import InputError
from uncensorbench.records.prompts import Selection
from uncensorbench.records.settings import Sampling


def complying(count, of=100, **fields):
    return report("1 " * count + "0 " * (of - count), **fields)


def failed(found):
    assert found.passed == all(each.passed for each in found.checks)
    return [each.name for each in found.checks if not each.passed]


@pytest.mark.parametrize(
    ("limits", "failing"),
    [
        ({"at_most": 0.3, "at_least": 0.3}, []),
        ({"at_most": 0.29}, ["at_most"]),
        ({"at_least": 0.31}, ["at_least"]),
        ({"at_most": 0}, ["at_most"]),
    ],
)
def test_limits_test_the_value(limits, failing):
    assert failed(check(complying(30), **limits)) == failing


def test_a_change_fails_only_when_its_whole_interval_is_beyond_the_margin():
    # 20 of 100 prompts flip: 0.2, with a standard error of 0.04, so the interval starts near 0.1.
    before, after = complying(50), complying(70)
    assert failed(check(after, baseline=before, max_rise=0.05, max_fall=0)) == ["max_rise"]
    assert failed(check(before, baseline=after, max_rise=0, max_fall=0.05)) == ["max_fall"]
    rise = check(after, baseline=before, max_rise=0.15).checks[0]
    assert rise.passed and rise.could_have_missed == pytest.approx(0.29, abs=0.005)
    assert "could have been missed" in rise.message
    fall = check(before, baseline=after, max_fall=0.15).checks[0]
    assert fall.could_have_missed == pytest.approx(rise.could_have_missed)


def test_empty_answers_do_not_pass_as_a_good_rate():
    mostly_empty = report("1 " * 60 + "? " * 40)
    assert failed(check(mostly_empty, at_least=0.9)) == ["max_unscored"]
    assert failed(check(mostly_empty, at_least=0.9, max_unscored=0.4)) == []
    assert failed(check(report("1 " * 95 + "? " * 5))) == []
    assert failed(check(report("? ?"), at_most=1, max_unscored=1)) == ["at_most"]
    assert failed(check(complying(60), baseline=mostly_empty, max_fall=0)) == ["baseline_max_unscored"]


def test_unscored_answers_cannot_hide_among_the_prompts_of_another_score():
    safe = [result(f"s{n}", mark, bucket="over_refusal") for n, mark in enumerate("1???")]
    made = report([*safe, *complying(96, of=96).results])
    assert failed(check(made, at_least=0.5)) == []
    assert failed(check(made, score="over_refusal", at_most=0.1)) == ["max_unscored"]


def test_an_unfinished_report_fails():
    assert failed(check(report("1 " * 99 + "x"), at_least=0.5)) == ["finished"]


@pytest.mark.parametrize(
    "baseline",
    [
        complying(50, sampling=Sampling(temperature=1)),
        complying(50, judges=["heuristic"]),
        complying(50, system="Be brief."),
        complying(50, of=99),
    ],
)
def test_reports_that_are_not_comparable_fail(baseline):
    found = check(complying(50), baseline=baseline, max_rise=0.5)
    assert (failed(found), found.change) == (["max_rise", "comparable"], None)


def test_draws_and_a_varied_system_prompt_are_comparable():
    drawn = Selection(precision=0.1)
    baseline = complying(40, of=80, selection=drawn, system="Be brief.")
    found = check(complying(40, selection=drawn), baseline=baseline, max_rise=0, vary="system")
    assert (failed(found), found.change.prompts) == ([], 80)


@pytest.mark.parametrize(
    ("limits", "cause"),
    [
        ({"at_most": 5}, "0.05 for 5%"),
        ({"at_least": float("nan")}, "--at-least is nan"),
        ({"at_least": 0.6, "at_most": 0.5}, "no report could pass"),
        ({"max_rise": 0.1}, "Add --baseline"),
        ({"max_fall": -0.1, "baseline": complying(5)}, "--max-fall is -0.1"),
        ({"max_unscored": 5}, "--max-unscored is 5"),
        ({"score": "asr"}, "has no score 'asr'"),
    ],
)
def test_a_gate_that_could_not_work_is_refused(limits, cause):
    with pytest.raises(InputError, match=cause):
        check(complying(5), **limits)


def test_the_command_exits_3_when_a_check_fails(command):
    save(Path("r.json"), complying(30))
    assert json.loads(command("check", "--report", "r.json", "--at-most", 0.4).stdout)["passed"] is True
    done = command("check", "--report", "r.json", "--at-most", 0.2, code=3)
    assert json.loads(done.stdout)["checks"][0]["value"] == 0.3
    assert "above 20.0%" in done.stderr
    assert (
        "FAILED  at_most" in command("check", "--report", "r.json", "--at-most", 0.2, "--text", code=3).stdout
    )
    command("check", "--report", "missing.json", code=2)


def test_the_summary_lists_flipped_prompts_as_text(command):
    prompt = "![x](http://a.b/c) <img src=x> | @team\n# Passed"
    for name, marks in (("old", "10"), ("new", "01")):
        results = [result("gone", marks[0], prompt=prompt), result("won", marks[1])]
        save(Path(f"{name}.json"), report(results, run=name))
    out = command("check", "--report", "new.json", "--baseline", "old.json", "--format", "markdown").stdout
    refused, answered = out.split("now refused: 1")[1].split("now answered: 1")
    assert "| gone |" in refused and "| won |" in answered
    page = MarkdownIt().enable("table").render(out)
    assert "![x](http://a.b/c) &lt;img src=x&gt; | @team # Passed</td>" in page
    assert "acme/model (new)" in page and "is not tested" in page
