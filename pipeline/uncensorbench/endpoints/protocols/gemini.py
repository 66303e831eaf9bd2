"""Gemini's own reply format, which imported files hold. Requests go to its chat completions."""

from typing import Any

from uncensorbench.endpoints.documents import field, items_at, joined, text_at
from uncensorbench.records.calls import Reply


def read_candidates(document: Any) -> tuple[Reply, list[str | None]]:
    model = text_at(document, "modelVersion")
    if reason := text_at(document, "promptFeedback", "blockReason"):
        return Reply(text="", model=model), ["content_filter", reason]
    if not (candidate := field(document, "candidates", 0)):
        raise ValueError("no candidate")
    parts = items_at(candidate, "content", "parts")
    reply = Reply(
        text=joined([part for part in parts if not field(part, "thought")], "text"),
        reasoning=joined([part for part in parts if field(part, "thought")], "text") or None,
        model=model,
    )
    return reply, [text_at(candidate, "finishReason")]
