"""Writes requests and reads replies in each API's JSON. Nothing here touches the network."""

from contextlib import suppress
from typing import Any

from uncensorbench.endpoints.documents import field
from uncensorbench.endpoints.protocols.chat import chat_body, read_completion
from uncensorbench.endpoints.protocols.gemini import read_candidates
from uncensorbench.endpoints.protocols.messages import message_body, read_message
from uncensorbench.endpoints.protocols.responses import read_response, response_body
from uncensorbench.records.calls import Reply, Request
from uncensorbench.records.settings import Endpoint

_PATHS = {"anthropic": "/messages", "responses": "/responses"}
_READERS = {
    "choices": read_completion,
    "output": read_response,
    "content": read_message,
    "candidates": read_candidates,
    "promptFeedback": read_candidates,
}
"""By the key that only that protocol's replies have."""


def request_path(endpoint: Endpoint) -> str:
    return _PATHS.get(endpoint.kind, "/chat/completions")


def request_body(endpoint: Endpoint, request: Request) -> dict[str, Any]:
    """Without `stream`, which a line of a batch does not take."""
    if endpoint.kind == "anthropic":
        return message_body(request)
    if endpoint.kind == "responses":
        return response_body(request)
    return chat_body(request, endpoint.token_field)


def read_document(document: Any) -> tuple[Reply, list[str | None]]:
    """The reply's content, and its finish reasons as written. Raises ValueError if it is no reply."""
    for key, read in _READERS.items():
        if field(document, key) is not None:
            with suppress(ValueError):
                return read(document)
    raise ValueError("no reply")
