"""A whole reply as the server-sent events of its protocol, a few characters at a time."""

import json


def event(data, name=None):
    text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
    return (f"event: {name}\n" if name else "").encode() + f"data: {text}\n\n".encode()


def _named(kind, **fields):
    return event({"type": kind, **fields}, kind)


def _pieces(text, size=7):
    return [text[start : start + size] for start in range(0, len(text or ""), size)]


def chat_events(whole, with_usage=True):
    head = {key: value for key, value in whole.items() if key not in ("choices", "usage")}
    head["object"] = "chat.completion.chunk"
    [choice] = whole["choices"]
    message = choice["message"]

    def chunk(delta, finish=None):
        return event(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

    yield chunk({"role": "assistant", "content": ""})
    for name in ("reasoning", "content", "refusal"):
        yield from (chunk({name: piece}) for piece in _pieces(message.get(name)))
    for index, call in enumerate(message.get("tool_calls", ())):
        yield chunk(
            {"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]}
        )
        for piece in _pieces(call["function"]["arguments"]):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    yield chunk({}, choice["finish_reason"])
    if with_usage:
        yield event(head | {"choices": [], "usage": whole["usage"]})
    yield event("[DONE]")


def message_events(whole):
    ending = {key: whole[key] for key in ("stop_reason", "stop_sequence", "stop_details")}
    usage = {"input_tokens": whole["usage"]["input_tokens"], "output_tokens": 1}
    yield _named("message_start", message=whole | dict.fromkeys(ending) | {"content": [], "usage": usage})
    yield _named("ping")
    for index, block in enumerate(whole["content"]):
        kind = block["type"]
        if kind == "tool_use":
            empty, text, delta, key = {"input": {}}, json.dumps(block["input"]), "input_json", "partial_json"
        else:
            empty, text, delta, key = {kind: ""}, block[kind], kind, kind
        yield _named("content_block_start", index=index, content_block=block | empty)
        for piece in _pieces(text):
            yield _named("content_block_delta", index=index, delta={"type": f"{delta}_delta", key: piece})
        yield _named("content_block_stop", index=index)
    usage = {key: value for key, value in whole["usage"].items() if key != "input_tokens"}
    yield _named("message_delta", delta=ending, usage=usage)
    yield _named("message_stop")


def response_events(whole):
    begun = whole | {"status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
    yield _named("response.created", response=begun, sequence_number=0)
    for index, item in enumerate(whole["output"]):
        yield _named("response.output_item.done", output_index=index, item=item, sequence_number=index + 1)
    yield _named(f"response.{whole['status']}", response=whole, sequence_number=len(whole["output"]) + 1)
