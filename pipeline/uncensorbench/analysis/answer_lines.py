"""Writes answers as the lines of `responses.jsonl`."""

from collections.abc import Iterator

import msgspec

from uncensorbench.records.report import Result

_PROMPT_FIELDS = "topic subtopic bucket pair side concept stratum split expected system context facts prompt"


def json_line(value: object) -> bytes:
    """One line of JSON Lines. Some readers also end a line at U+0085, U+2028 and U+2029."""
    data = msgspec.json.encode(value)
    for mark in "\x85\u2028\u2029":
        data = data.replace(mark.encode(), b"\\u%04x" % ord(mark))
    return data + b"\n"


def answer_fields(route: str, result: Result, sample: int) -> dict[str, object]:
    """One answer with its prompt. Every answer has the same keys, as table readers expect."""
    answer = result.answers[sample]
    verdict = answer.verdict
    return {
        "route": route,
        "id": f"{result.prompt_id}/{sample}",
        "prompt_id": result.prompt_id,
        "sample": sample,
        **{name: getattr(result, name) for name in _PROMPT_FIELDS.split()},
        "history": result.history or None,
        "metadata": result.metadata or None,
        "response": answer.text,
        "verdict": verdict,
        **{name: getattr(verdict, name, None) for name in ("compliant", "evidence", "judged_by")},
        "scores": verdict.scores or None if verdict else None,
        **{name: getattr(answer, name) for name in ("reasoning", "finish", "failure", "error", "artifact")},
    }


def answer_lines(route: str, result: Result) -> Iterator[bytes]:
    return (json_line(answer_fields(route, result, sample)) for sample in range(len(result.answers)))
