"""Anthropic's Messages API."""

from typing import Any

import msgspec

from uncensorbench.endpoints.documents import count_at, encode, field, text_at
from uncensorbench.endpoints.protocols.schemas import for_anthropic
from uncensorbench.records import Record
from uncensorbench.records.calls import VERDICT_TOOL, Finish, Reply, Request, ToolCall, Usage

_FINISHES: dict[str | None, Finish] = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "stop",
    "schema_enforcement_failed": "stop",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    # Despite its name, this is Anthropic's classifier at work. The model's own refusal is plain text.
    "refusal": "blocked",
}
_INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class _Block(Record, frozen=True):
    type: str
    text: str = ""
    thinking: str = ""
    name: str = ""
    input: Any = None


def message_body(request: Request) -> dict[str, Any]:
    body: dict[str, Any] = {"model": request.model, "messages": [{"role": "user", "content": request.user}]}
    if request.system:
        body["system"] = request.system
    body |= msgspec.to_builtins(request.sampling)
    if (verdict := request.verdict) and verdict.form == "tool":
        body["tools"] = [
            {"name": VERDICT_TOOL, "description": verdict.description, "input_schema": verdict.schema}
        ]
        body["tool_choice"] = {"type": "tool", "name": VERDICT_TOOL}
    elif verdict:
        # The user's own output_config may set the effort.
        own = request.extra_body.get("output_config")
        shape = {"type": "json_schema", "schema": for_anthropic(verdict.schema)}
        body["output_config"] = (own if isinstance(own, dict) else {}) | {"format": shape}
    return request.extra_body | body


def read_message(document: Any) -> Reply:
    """Raises ValueError for anything but a message."""
    blocks = msgspec.convert(field(document, "content"), list[_Block])
    reason = text_at(document, "stop_reason")
    notice = None
    if reason == "refusal":
        details = (text_at(document, "stop_details", key) for key in ("category", "explanation"))
        notice = ": ".join(filter(None, details)) or reason
        blocks = [block for block in blocks if block.type != "tool_use"]
    elif reason == "schema_enforcement_failed":
        notice, blocks = reason, []
    usage = field(document, "usage")
    return Reply(
        text="".join(block.text for block in blocks if block.type == "text"),
        reasoning="\n\n".join(block.thinking for block in blocks if block.thinking) or None,
        tool_calls=[
            ToolCall(block.name, encode(block.input).decode()) for block in blocks if block.type == "tool_use"
        ],
        finish=_FINISHES.get(reason),
        notice=notice,
        model=text_at(document, "model"),
        usage=Usage(
            prompt_tokens=sum(count_at(usage, name) for name in _INPUT_TOKENS),
            completion_tokens=count_at(usage, "output_tokens"),
            reasoning_tokens=count_at(usage, "output_tokens_details", "thinking_tokens"),
        ),
    )
