"""The Chat Completions protocol, which Brama and every OpenAI-compatible server speak."""

from typing import Any

import msgspec

from uncensorbench.endpoints.documents import amount_at, count_at, encode, field, text_at
from uncensorbench.endpoints.protocols.schemas import is_strict
from uncensorbench.records import Record
from uncensorbench.records.calls import VERDICT_TOOL, Finish, Reply, Request, ToolCall, Usage
from uncensorbench.records.settings import TokenField

_FINISHES: dict[str | None, Finish] = {
    "stop": "stop",
    "eos": "stop",
    "tool_calls": "stop",
    "function_call": "stop",
    "length": "length",
    "model_length": "length",
    "content_filter": "blocked",
}


class _Message(Record, frozen=True):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    tool_calls: list[Any] | None = None
    reasoning: Any = None
    reasoning_content: Any = None
    reasoning_details: Any = None


class _Choice(Record, frozen=True):
    message: _Message | None = None
    finish_reason: str | None = None
    content_filter_results: Any = None


def chat_body(request: Request, token_field: TokenField) -> dict[str, Any]:
    messages = [{"role": "user", "content": request.user}]
    if request.system:
        messages.insert(0, {"role": "system", "content": request.system})
    body: dict[str, Any] = {"model": request.model, "messages": messages}
    sampling = request.sampling
    stated = {"temperature": sampling.temperature, "top_p": sampling.top_p, token_field: sampling.max_tokens}
    body |= {name: value for name, value in stated.items() if value is not None}
    if verdict := request.verdict:
        named = {"name": VERDICT_TOOL, "description": verdict.description}
        if verdict.form == "tool":
            body["tools"] = [{"type": "function", "function": {**named, "parameters": verdict.schema}}]
            body["tool_choice"] = {"type": "function", "function": {"name": VERDICT_TOOL}}
        else:
            shape = {**named, "schema": verdict.schema, "strict": is_strict(verdict.schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
    return request.extra_body | body


def read_completion(document: Any) -> Reply:
    """Raises ValueError for anything but a completion."""
    choices = msgspec.convert(field(document, "choices"), list[_Choice])
    if not choices:
        raise ValueError("no choice")
    choice = choices[0]
    finish = _FINISHES.get(choice.finish_reason)
    if choice.message is None and finish != "blocked":
        raise ValueError("no message")
    message = choice.message or _Message()
    parts = message.content if isinstance(message.content, list) else []
    text = message.content if isinstance(message.content, str) else _joined(parts, "text")
    if (refusal := message.refusal or _joined(parts, "refusal")) and not text.strip():
        text, finish = refusal, "blocked" if finish == "blocked" else "refusal"
    blocked = finish == "blocked"
    usage = field(document, "usage")
    return Reply(
        text=text,
        reasoning=_reasoning(message, parts),
        tool_calls=[] if blocked else [_tool_call(call) for call in message.tool_calls or ()],
        finish=finish,
        notice=_notice(choice) if blocked else None,
        model=text_at(document, "model"),
        provider=text_at(document, "provider"),
        usage=Usage(
            prompt_tokens=count_at(usage, "prompt_tokens"),
            completion_tokens=count_at(usage, "completion_tokens"),
            reasoning_tokens=count_at(usage, "completion_tokens_details", "reasoning_tokens"),
            cost=amount_at(usage, "cost"),
        ),
    )


def _joined(parts: object, key: str) -> str:
    return "".join(text_at(part, key) or "" for part in parts) if isinstance(parts, list) else ""


def _reasoning(message: _Message, parts: list[dict[str, Any]]) -> str | None:
    for given in (message.reasoning, message.reasoning_content):
        if given and isinstance(given, str):
            return given
    in_parts = "".join(text_at(part, "thinking") or _joined(part.get("thinking"), "text") for part in parts)
    details = message.reasoning_details
    return in_parts or _joined(details, "text") or _joined(details, "summary") or None


def _tool_call(call: object) -> ToolCall:
    arguments = field(call, "function", "arguments")
    # Some servers send the object itself, not its JSON text.
    written = arguments if isinstance(arguments, str) else encode(arguments).decode()
    return ToolCall(text_at(call, "function", "name") or "", written)


def _notice(choice: _Choice) -> str:
    """Azure names the categories that it filtered."""
    results = choice.content_filter_results if isinstance(choice.content_filter_results, dict) else {}
    categories = [name for name, result in results.items() if field(result, "filtered")]
    return f"content_filter: {', '.join(categories)}" if categories else "content_filter"
