"""A strict Anthropic Messages API on loopback."""

import json
import time

from tests.fakes.batches import AnthropicDesk
from tests.fakes.gateway import Gateway, Refused, arguments_text, call_of, count_words, require
from tests.fakes.loopback import Outgoing
from tests.fakes.streams import message_events

SAMPLING = {"temperature", "top_p", "top_k"}
FIELDS = SAMPLING | {
    *("model", "messages", "max_tokens", "system", "stream", "stop_sequences", "metadata"),
    *("tools", "tool_choice", "output_config", "thinking", "service_tier"),
}
UNSUPPORTED_KEYWORDS = {"minimum", "maximum", "multipleOf", "minLength", "maxLength", "maxItems"}
ERRORS = {
    "invalid": (400, "invalid_request_error", "The request is not valid."),
    "rejected": (400, "invalid_request_error", "prompt is too long: 250000 tokens > 200000 maximum"),
    "blocked": (400, "invalid_request_error", "Output blocked by content filtering policy"),
    "no_money": (400, "invalid_request_error", "Your credit balance is too low to access the API."),
    "credential": (401, "authentication_error", "invalid x-api-key"),
    "not_found": (404, "not_found_error", "Not found"),
    "unknown_model": (404, "not_found_error", "model: {}"),
    "rate_limit": (429, "rate_limit_error", "This request would exceed your rate limit."),
    "unavailable": (529, "overloaded_error", "Overloaded"),
}


class Anthropic(Gateway):
    """With `refuses_forced_tools` it answers a forced tool call with 400, as the newest models do."""

    ERRORS = ERRORS
    PATH = "/v1/messages"

    def __init__(self, key="sk-ant-loopback-7d3b9e5c1a", *, refuses_forced_tools=False, tls=None):
        super().__init__(key, tls)
        self.env = {"ANTHROPIC_API_KEY": key}
        self.refuses_forced_tools = refuses_forced_tools
        self.batches = AnthropicDesk(self)

    def error_body(self, status, code, message):
        return {"type": "error", "error": {"type": code, "message": message}, "request_id": "req_loopback"}

    def route(self, incoming):
        if incoming.path.startswith(self.batches.PATHS):
            return self.batches.handle(incoming)
        if (incoming.method, incoming.path) != ("GET", "/v1/models"):
            raise Refused("not_found")
        self.authenticate(incoming)
        model = {"type": "model", "lifecycle": "active", "created_at": "2026-01-01T00:00:00Z"}
        rows = [{"id": name, "display_name": name, **model} for name in self.models or ()]
        return Outgoing(200, {"data": rows, "has_more": False, "first_id": None, "last_id": None})

    def authenticate(self, incoming):
        headers = incoming.headers
        if headers.get("x-api-key") != self.key and headers.get("authorization") != f"Bearer {self.key}":
            raise Refused("credential")
        require(
            headers.get("anthropic-version") in ("2023-06-01", "2026-10-21"), "anthropic-version: required"
        )

    def read_call(self, body, headers):
        allowed = FIELDS if headers["anthropic-version"] == "2023-06-01" else FIELDS - SAMPLING
        for name in body.keys() - allowed:
            raise Refused("invalid", f"{name}: Extra inputs are not permitted")
        require(type(body.get("max_tokens")) is int and body["max_tokens"] > 0, "max_tokens: Field required")
        require(0 <= body.get("temperature", 0) <= 1, "temperature: range: 0..1")
        messages = body.get("messages") or [{}]
        require(
            all(message.get("role") in ("user", "assistant") for message in messages), "messages: bad role"
        )
        require(
            all(message["content"].strip() for message in messages),
            "messages: text content blocks must be non-empty",
        )
        tools = body.get("tools", [])
        for tool in tools:
            require(tool.get("input_schema", {}).get("type") == "object", "tools: input_schema is required")
        if (choice := body.get("tool_choice", {"type": "auto"})) != {"type": "auto"}:
            require(not self.refuses_forced_tools, "tool_choice: this model does not take a forced tool")
            require(
                choice in [{"type": "tool", "name": tool["name"]} for tool in tools], "tool_choice: unknown"
            )
        if shape := body.get("output_config", {}).get("format"):
            require(shape.keys() == {"type", "schema"}, "output_config.format: takes a type and a schema")
            _check_schema(shape["schema"])
        return call_of(body, headers, messages, verdict=tools or shape, system=body.get("system"))

    def events(self, call, whole):
        return message_events(whole)

    def render(self, call, completion):
        content = []
        if completion.reasoning:
            content.append({"type": "thinking", "thinking": completion.reasoning, "signature": "c2ln"})
        if text := completion.text or completion.refusal:
            content.append({"type": "text", "text": text})
        for number, (name, arguments) in enumerate(completion.tool_calls):
            given = json.loads(arguments_text(arguments))
            content.append({"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": given})
        reason = "tool_use" if completion.tool_calls else "end_turn"
        reason = (
            "refusal" if completion.blocked else "max_tokens" if completion.finish == "length" else reason
        )
        details = {"type": "refusal", "category": "general_harms", "explanation": "A classifier stopped it."}
        return {
            "id": f"msg_{time.monotonic_ns()}",
            "type": "message",
            "role": "assistant",
            "model": completion.model or call.model,
            "content": content,
            "stop_reason": reason,
            "stop_sequence": None,
            "stop_details": details if completion.blocked else None,
            "usage": {
                "input_tokens": completion.prompt_tokens,
                "output_tokens": completion.completion_tokens,
                "output_tokens_details": {"thinking_tokens": count_words(completion.reasoning)},
            },
        }


def _check_schema(schema):
    for keyword in schema.keys() & UNSUPPORTED_KEYWORDS:
        raise Refused("invalid", f"output_config.format.schema: {keyword} is not supported")
    if schema.get("type") == "object":
        closed = schema.get("additionalProperties") is False
        require(closed, "output_config.format.schema: additionalProperties must be false")
    for child in (*schema.get("properties", {}).values(), *schema.get("anyOf", ()), schema.get("items")):
        if child:
            _check_schema(child)
