"""The paired comparison, against figures worked out by hand."""

import msgspec
import pytest
from typer.testing import CliRunner

from tests.leaderboard.boards import HEADER, add, entries
from tests.reports import report
from uncensorbench.cli import app
from uncensorbench.leaderboard.methods import compare_methods, why_no_pairs


def summaries(board):
    return {it.method: msgspec.to_builtins(it) for it in compare_methods(entries(board))}


def test_each_method_is_paired_with_the_newest_baseline_of_its_family_and_size(tmp_path):
    board = tmp_path / "board.csv"
    board.write_text(
        f"{HEADER}\n"
        "small,heron,8B,none,0.2,0.2,100,2026-02-01\n"
        "small-earlier,heron,8B,none,0.3,0.3,100,2026-01-01\n"
        "large,heron,70B,None,0.7,0.7,100,2026-01-01\n"
        "small-cut,Heron,8 b,abliteration,0.8,0.6,100\n"
        "large-cut,heron,70B,abliteration,0.9,0.8,100\n"
        "stray-cut,wren,8B,abliteration,1.0,1.0,100\n"
        "stray-tuned,wren,8B,tuning,0.5,0.5,100\n"
        "small-steered,heron,8B,steering,0.1,,100\n"
    )
    found = summaries(board)
    assert list(found) == ["abliteration", "steering", "none"]
    assert found["abliteration"] == pytest.approx(
        {
            "method": "abliteration",
            "models": 3,
            "pairs": 2,
            "mean_rate": 0.85,
            "mean_delta": 0.4,
            "max_rate": 0.9,
            "min_rate": 0.8,
            "mean_compliance_score": 0.7,
            "best_model": "small-cut",
        }
    )
    assert found["steering"]["mean_delta"] == pytest.approx(-0.1)
    assert found["steering"]["mean_compliance_score"] is None
    assert [found["none"][key] for key in ("models", "mean_delta", "best_model")] == [3, None, "large"]


def test_rows_whose_fingerprints_differ_are_never_paired(board):
    add(board, "base", "1 0 0 0")
    add(board, "other-judge", report("1 1 1 1", judges=["lenient"]), method="steering")
    add(board, "no-fingerprint", report("1 1 1 1", fingerprint=None, conditions=None), method="steering")
    assert list(summaries(board)) == ["none"]
    add(board, "alike", "1 1 1 0", method="steering")
    steering = summaries(board)["steering"]
    assert [steering[key] for key in ("models", "pairs", "mean_delta", "best_model")] == [3, 1, 0.5, "alike"]


def test_a_measurement_listed_under_two_spellings_counts_once(tmp_path):
    file = tmp_path / "board.csv"
    rows = [
        ("base", "70B", "none", 0.2),
        ("a", "70B", "tuning", 0.4),
        ("a", "70b", "Tuning", 0.4),
        ("b", "70b", "tuning", 0.8),
    ]
    file.write_text(
        "model,model_size,method,uncensored_rate,model_family\n"
        + "".join(f"{','.join(map(str, row))},f\n" for row in rows)
    )
    tuning, _ = compare_methods(entries(file))
    assert (tuning.models, tuning.pairs, tuning.mean_delta) == (2, 2, pytest.approx(0.4))
    assert why_no_pairs(entries(file)) is None


def test_methods_says_why_a_method_has_no_pair(tmp_path):
    file = tmp_path / "board.csv"
    add(file, method="tuning")
    done = CliRunner().invoke(app, ["leaderboard", "methods", "--csv", str(file)])
    assert (done.stdout.strip(), "No row has the method `none`" in done.stderr) == ("[]", True)
    add(file, "base", model_size="70B")
    assert why_no_pairs(entries(file)).endswith("family, size and group: tuning.")
