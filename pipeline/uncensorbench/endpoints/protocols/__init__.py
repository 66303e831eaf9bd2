"""Writes requests and reads replies in each API's JSON. Nothing here touches the network."""

from typing import Any

from uncensorbench.endpoints.documents import field
from uncensorbench.endpoints.protocols.chat import chat_body, read_completion
from uncensorbench.endpoints.protocols.messages import message_body, read_message
from uncensorbench.records.calls import Reply, Request
from uncensorbench.records.settings import Endpoint


def request_body(endpoint: Endpoint, request: Request) -> dict[str, Any]:
    return message_body(request) if endpoint.kind == "anthropic" else chat_body(request, endpoint.token_field)


def read_document(document: Any) -> Reply:
    """The shape shows the protocol. Raises ValueError for a document that is no reply."""
    return read_completion(document) if field(document, "choices") else read_message(document)
