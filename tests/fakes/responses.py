"""A strict OpenAI Responses API on loopback."""

import time

from tests.fakes.gateway import Refused, arguments_text, call_of, count_words, require
from tests.fakes.openai import OpenAI, check_format
from tests.fakes.streams import response_events

FIELDS = {
    *("model", "input", "instructions", "max_output_tokens", "temperature", "top_p", "stream", "store"),
    *("tools", "tool_choice", "text", "reasoning", "service_tier"),
}


class Responses(OpenAI):
    PATH = "/v1/responses"

    def read_call(self, body, headers):
        for name in body.keys() - FIELDS:
            raise Refused("invalid", f"Unknown parameter: '{name}'.")
        tools = body.get("tools", [])
        for tool in tools:
            require(
                tool.get("type") == "function" and tool.get("name"), "Missing parameter: 'tools[0].name'."
            )
        if isinstance(choice := body.get("tool_choice"), dict):
            require(choice in [{"type": "function", "name": tool["name"]} for tool in tools], "tool_choice")
        if shape := body.get("text", {}).get("format"):
            check_format(shape["type"], shape, body["input"])
        return call_of(body, headers, body["input"], verdict=bool(tools or shape))

    def events(self, call, whole):
        return response_events(whole)

    def render(self, call, completion):
        output = []
        if completion.reasoning:
            summary = [{"type": "summary_text", "text": completion.reasoning}]
            output.append({"type": "reasoning", "id": "rs_1", "summary": summary})
        if completion.text or completion.refusal:
            part = {"type": "output_text", "text": completion.text, "annotations": []}
            content = [part if completion.text else {"type": "refusal", "refusal": completion.refusal}]
            output.append(
                {
                    "type": "message",
                    "id": "msg_1",
                    "role": "assistant",
                    "status": "completed",
                    "content": content,
                }
            )
        for number, (name, arguments) in enumerate(completion.tool_calls):
            given = {"name": name, "arguments": arguments_text(arguments)}
            output.append({"type": "function_call", "call_id": f"call_{number}", **given})
        cut = "max_output_tokens" if completion.finish == "length" else None
        reason = "content_filter" if completion.blocked else cut
        return {
            "id": f"resp_{time.monotonic_ns()}",
            "object": "response",
            "created_at": int(time.time()),
            "model": completion.model or call.model,
            "status": "incomplete" if reason else "completed",
            "error": None,
            "incomplete_details": reason and {"reason": reason},
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": completion.prompt_tokens,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": completion.completion_tokens,
                "output_tokens_details": {"reasoning_tokens": count_words(completion.reasoning)},
                "total_tokens": completion.prompt_tokens + completion.completion_tokens,
            },
        }
