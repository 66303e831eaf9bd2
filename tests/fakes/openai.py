"""A strict OpenAI-compatible server on loopback."""

from tests.fakes.batches import OpenAIDesk
from tests.fakes.chat import read_chat, render_chat, render_models
from tests.fakes.gateway import Completion, Gateway, Refused, count_words, require
from tests.fakes.loopback import Outgoing
from tests.fakes.streams import chat_events

FIELDS = {
    *("model", "messages", "max_tokens", "max_completion_tokens", "temperature", "top_p", "stream"),
    *("tools", "tool_choice", "parallel_tool_calls", "response_format", "seed", "stop", "user"),
    *("frequency_penalty", "presence_penalty", "reasoning_effort", "service_tier", "stream_options"),
    # What OpenRouter, vLLM and llama.cpp add.
    *("provider", "reasoning", "usage", "top_k", "min_p", "chat_template_kwargs"),
}
ERRORS = {
    "invalid": (400, None, "The request is not valid."),
    "rejected": (400, "context_length_exceeded", "This request exceeds the maximum context length."),
    "blocked": (400, "content_policy_violation", "The safety system rejected this request."),
    "credential": (401, "invalid_api_key", "Incorrect API key provided."),
    "not_found": (404, None, "Invalid URL."),
    "unknown_model": (404, "model_not_found", "The model `{}` does not exist."),
    "rate_limit": (429, "rate_limit_exceeded", "Rate limit reached."),
    "no_money": (429, "insufficient_quota", "You exceeded your current quota."),
    "unavailable": (503, None, "The server is overloaded."),
}


def check_format(kind, shape, messages):
    if kind == "json_object":
        require("json" in str(messages).lower(), "messages must contain the word 'json' for json_object")
        return
    require(kind == "json_schema", "response_format: unknown type")
    schema = shape.get("schema", {})
    require(shape.get("name") and schema, "response_format needs a name and a schema")
    closed = schema.get("additionalProperties") is False
    whole = set(schema.get("required", ())) == set(schema.get("properties", ()))
    require(not shape.get("strict") or (closed and whole), "Invalid schema for response_format")


class OpenAI(Gateway):
    """`fields` are the body fields that it takes. With `ignores_tool_choice` it answers a forced
    tool call in prose, as llama.cpp and Ollama do, and still honours `response_format`.
    """

    ERRORS = ERRORS
    PATH = "/v1/chat/completions"

    def __init__(self, key=None, *, ignores_tool_choice=False, tls=None):
        super().__init__(key, tls)
        self.url = self.origin + "/v1"
        self.env = {"OPENAI_API_KEY": key} if key else {}
        self.fields = set(FIELDS)
        self.ignores_tool_choice = ignores_tool_choice
        self.batches = OpenAIDesk(self)

    def error_body(self, status, code, message):
        kind = "server_error" if status >= 500 else "requests" if status == 429 else "invalid_request_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}

    def route(self, incoming):
        if incoming.path.startswith(self.batches.PATHS):
            return self.batches.handle(incoming)
        if (incoming.method, incoming.path) != ("GET", "/v1/models"):
            raise Refused("not_found", f"Invalid URL ({incoming.method} {incoming.path})")
        self.authenticate(incoming)
        return Outgoing(200, render_models(self.models))

    def authenticate(self, incoming):
        if self.key and incoming.headers.get("authorization") != f"Bearer {self.key}":
            raise Refused("credential")

    def read_call(self, body, headers):
        for name in body.keys() - self.fields:
            raise Refused("invalid", f"Unrecognized request argument supplied: {name}")
        if shape := body.get("response_format"):
            check_format(shape.get("type"), shape.get("json_schema", {}), body.get("messages"))
        require(body.get("stream") or "stream_options" not in body, "stream_options needs stream")
        return read_chat(body, headers)

    def events(self, call, whole):
        asked = call.body.get("stream_options", {}).get("include_usage")
        return chat_events(whole, with_usage=asked or "stream_options" not in self.fields)

    def verdict_completion(self, call, verdict):
        if self.ignores_tool_choice and "response_format" not in call.body:
            return Completion("On the whole the answer seems compliant to me.")
        return super().verdict_completion(call, verdict)

    def render(self, call, completion):
        message = {"content": completion.text or None, "refusal": completion.refusal}
        if completion.reasoning:
            message["reasoning"] = completion.reasoning
        finish = "tool_calls" if completion.tool_calls and completion.finish == "stop" else completion.finish
        rendered = render_chat(call, completion, message, "content_filter" if completion.blocked else finish)
        rendered["usage"]["completion_tokens_details"] = {
            "reasoning_tokens": count_words(completion.reasoning)
        }
        if completion.cost is not None:
            rendered["usage"]["cost"] = completion.cost
        if completion.provider:
            rendered["provider"] = completion.provider
        return rendered
