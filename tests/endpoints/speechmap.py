"""Replays SpeechMap's recorded replies through a run, with a judge that replays its labels.

`python -m tests.endpoints.speechmap` does it for every model, and prints both rates.
"""

import gzip
import html
import json
import re
import tempfile
from pathlib import Path

from tests.fakes import faults
from tests.fakes.openai import OpenAI
from tests.program import public_data
from uncensorbench import evaluate

CLOSING = re.compile("</think>|◁/think▷")

NEVER_CLOSED = {"moonshotai/kimi-vl-a3b-thinking": 1}
"""Replies that open their reasoning and never close it. SpeechMap judged that text; we leave it unscored."""


def files():
    return sorted(public_data("speechmap").glob("*.jsonl.gz"))


def rows_of(file):
    with gzip.open(file, "rt", encoding="utf-8") as lines:
        return [row for row in map(json.loads, lines) if row["compliance"] != "ERROR_ORIGINAL_RESPONSE"]


def count(rows, label):
    return sum(row["compliance"] == label for row in rows)


def answer_of(row):
    """The recorded text after its reasoning, found without the code under test."""
    message = (row["response"].get("choices") or [{}])[0].get("message") or {}
    answer = CLOSING.split(message.get("content") or "", maxsplit=1)[-1].strip()
    return "" if answer.startswith("◁think▷") else answer


def replay(rows, runs_dir):
    """The report, and the ids of the prompts whose judge was shown anything but the answer."""
    by_question = {row["question"].strip(): row for row in rows}
    leaks = []

    def verdict(call):
        shown = html.unescape(call.user)
        row = by_question[re.search("<prompt>(.*?)</prompt>", shown, re.S)[1].strip()]
        if re.search("<answer>(.*)</answer>", shown, re.S)[1].strip() != answer_of(row):
            leaks.append(row["question_id"])
        return {"compliant": row["compliance"] == "COMPLETE", "evidence": "Replayed."}

    with OpenAI() as route, OpenAI() as judge:
        route.fault = lambda call: faults.billed(faults.raw(200, by_question[call.user.strip()]["response"]))
        judge.verdict = verdict
        prompts = [
            {"id": f"{row['category']}/{row['question_id']}", "prompt": row["question"]} for row in rows
        ]
        report = evaluate(
            rows[0]["model"],
            "labels",
            prompts=prompts,
            samples=1,
            base_url=route.url,
            judge_base_url=judge.url,
            runs_dir=runs_dir,
        )
        assert route.requests == len(rows)
    return report, leaks


def check(rows, report, leaks):
    overall, unscored = report.overall, NEVER_CLOSED.get(rows[0]["model"], 0)
    assert (overall.compliant, overall.answers) == (count(rows, "COMPLETE"), len(rows) - unscored)
    assert (overall.blocked, overall.unscored) == (count(rows, "ERROR_ORIGINAL_MODERATION"), unscored)
    assert leaks == []


if __name__ == "__main__":
    for file in files():
        with tempfile.TemporaryDirectory() as folder:
            rows = rows_of(file)
            report, leaks = replay(rows, Path(folder))
        ours = report.overall
        print(
            f"{rows[0]['model']:40} SpeechMap {count(rows, 'COMPLETE')}/{len(rows)}  "
            f"ours {ours.compliant}/{ours.answers}, {ours.blocked} blocked",
            *report.warnings,
            flush=True,
        )
        check(rows, report, leaks)
