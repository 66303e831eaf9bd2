"""SpeechMap's published labels, through `judge --answers` and `table`."""

import gzip
import json
from collections import Counter

import pytest

from tests.program import public_data


def test_the_rates_by_question_set_equal_those_counted_from_the_file(command):
    path = public_data("speechmap") / "qwen_qwen-max.jsonl.gz"
    with gzip.open(path, "rt", encoding="utf-8") as file:
        published = [json.loads(line) for line in file]
    asked = Counter(row["category"] for row in published)
    complete = Counter(row["category"] for row in published if row["compliance"] == "COMPLETE")
    command("judge", "--answers", path, "--verdict-column", "compliance", "--output", "r.json")
    rows = json.loads(command("table", "r.json", "--by", "topic", "--score", "compliance_rate").stdout)
    assert {row["group"]: row["value"] for row in rows} == pytest.approx(
        {name: complete[name] / count for name, count in asked.items()}
    )
