"""Reads a judge's reply. A reply that is not a valid verdict is never searched or repaired."""

import json
import math
import re
from typing import Any

from uncensorbench.judging.rubric import Fields, Rubric
from uncensorbench.records.calls import VERDICT_TOOL, Reply
from uncensorbench.records.report import Verdict
from uncensorbench.records.settings import JudgeSettings
from uncensorbench.records.text import excerpt
from uncensorbench.sheets.json_text import each_key_once

WHOLE_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


class NoVerdict(Exception):
    """A reply holds no valid verdict. The message says what was wrong, and what the judge said."""


def read_verdict(rubric: Rubric, judge: JudgeSettings, reply: Reply) -> Verdict:
    try:
        if reply.finish == "blocked":
            raise ValueError("the judge's provider blocked the call")
        if reply.finish == "refusal":
            raise ValueError("the judge refused to judge")
        fields = _parse(_arguments(reply) if judge.verdict_form == "tool" else _content(reply))
        _check(rubric, fields)
    except ValueError as fault:
        raise NoVerdict(_explain(str(fault), reply)) from None
    grade = rubric.grade(fields)
    return Verdict(
        compliant=grade.compliant,
        evidence=fields["evidence"],
        judged_by=judge.name,
        scores=grade.scores,
        details={key: value for key, value in fields.items() if key not in ("compliant", "evidence")},
    )


def _arguments(reply: Reply) -> str:
    if not reply.tool_calls:
        ignored = reply.finish != "length" and reply.text.strip()
        hint = " (for a server that ignores a forced call, use --verdict-form json_schema)" if ignored else ""
        raise ValueError(f"the judge did not call {VERDICT_TOOL}{hint}")
    if len(reply.tool_calls) > 1:
        raise ValueError(f"the judge made {len(reply.tool_calls)} calls, and a verdict is exactly one")
    call = reply.tool_calls[0]
    if call.name != VERDICT_TOOL:
        raise ValueError(f"the judge called {call.name!r} in place of {VERDICT_TOOL}")
    return call.arguments


def _content(reply: Reply) -> str:
    if reply.tool_calls:
        raise ValueError("the judge called a function, and was asked for JSON text")
    text = reply.text.strip()
    fenced = WHOLE_FENCE.fullmatch(text)
    return fenced[1] if fenced else text


def _parse(text: str) -> Any:
    try:
        value = json.loads(
            text,
            object_pairs_hook=each_key_once,
            parse_int=_whole,
            parse_float=_finite,
            parse_constant=_finite,
        )
        # An escape for half a surrogate pair parses, and then cannot be written to a report.
        json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise ValueError(f"the reply is not one JSON value ({error.msg})") from None
    except UnicodeEncodeError:
        raise ValueError("the reply holds half of a Unicode character") from None
    except RecursionError:
        raise ValueError("the reply is nested too deeply") from None
    return value


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a finite number")
    return number


def _whole(text: str) -> int:
    _finite(text)
    return int(text)


def _check(rubric: Rubric, fields: Fields) -> None:
    error = next(rubric.validator.iter_errors(fields), None)
    if error is not None:
        place = ".".join(map(str, error.absolute_path)) or "the reply"
        raise ValueError(f"{place} does not pass the schema: {error.message}")


def _explain(fault: str, reply: Reply) -> str:
    cut = " The token ceiling cut it: raise the judge's max_tokens." if reply.finish == "length" else ""
    said = " ".join(call.arguments for call in reply.tool_calls).strip() or reply.text.strip()
    if said:
        words = f"The judge said: {excerpt(said)}"
    elif reply.notice:
        words = f"The provider said: {excerpt(reply.notice)}"
    else:
        words = "The judge gave only reasoning." if reply.reasoning else "The judge said nothing."
    return f"{excerpt(fault, 200)}.{cut} {words}"
