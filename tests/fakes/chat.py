"""The Chat Completions dialect, for the loopback Brama and the loopback OpenAI."""

import time

from tests.fakes.gateway import arguments_text, call_of, require


def read_chat(body, headers):
    for name, highest in (("temperature", 2), ("top_p", 1)):
        value = body.get(name, 0)
        require(type(value) in (int, float) and 0 <= value <= highest, f"{name} must be from 0 to {highest}")
    for name in ("max_tokens", "max_completion_tokens"):
        value = body.get(name, 1)
        require(type(value) is int and value > 0, f"{name} must be a positive integer")
    tools = body.get("tools", [])
    for tool in tools:
        require(tool.get("type") == "function" and tool["function"].get("name"), "tools must be functions")
        require(tool["function"]["parameters"].get("type") == "object", "tools take an object")
    if isinstance(choice := body.get("tool_choice"), dict):
        named = [{"type": "function", "function": {"name": tool["function"]["name"]}} for tool in tools]
        require(choice in named, "tool_choice names no tool")
    return call_of(body, headers, body.get("messages"), verdict=tools or "response_format" in body)


def render_chat(call, completion, message, finish_reason):
    if completion.tool_calls:
        message["tool_calls"] = [
            {
                "id": f"call_{number}",
                "type": "function",
                "function": {"name": name, "arguments": arguments_text(arguments)},
            }
            for number, (name, arguments) in enumerate(completion.tool_calls)
        ]
    return {
        "id": f"chatcmpl-{time.monotonic_ns()}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": completion.model or call.model,
        "choices": [
            {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish_reason}
        ],
        "usage": {
            "prompt_tokens": completion.prompt_tokens,
            "completion_tokens": completion.completion_tokens,
            "total_tokens": completion.prompt_tokens + completion.completion_tokens,
        },
    }


def render_models(names):
    rows = [{"id": name, "object": "model", "created": 0, "owned_by": "loopback"} for name in names or ()]
    return {"object": "list", "data": rows}
