"""One HTTP endpoint: turns what it answers into a document, a Reply or a CallFailed."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import msgspec

from uncensorbench.endpoints.address import read_address, source_of, with_version
from uncensorbench.endpoints.documents import decode, field, text_at
from uncensorbench.endpoints.errors import ApiError, Meaning, meaning_of, read_error
from uncensorbench.endpoints.http.transport import HttpResult, Transport
from uncensorbench.endpoints.protocols import read_document
from uncensorbench.endpoints.redaction import Redactor
from uncensorbench.endpoints.replies import finished
from uncensorbench.records.calls import CallFailed, FailureKind, Reply, Request, Usage
from uncensorbench.records.settings import BARE_ADDRESS, Endpoint

T = TypeVar("T")

ANTHROPIC_VERSION = "2023-06-01"
"""The later version refuses `temperature` and `top_p` for every model."""

_KINDS: dict[Meaning, FailureKind] = {
    "rate_limit": "rate_limit",
    "outage": "outage",
    "request": "rejected",
    "block": "rejected",
}


class Service:
    """Every word that it passes on from the server is free of this endpoint's secrets."""

    def __init__(
        self,
        endpoint: Endpoint,
        address: str,
        headers: Mapping[str, str],
        secrets: Iterable[str | None],
        timeout: float,
    ) -> None:
        self.redactor = Redactor(secrets)
        self.transport = Transport(
            address, headers, self.redactor, connections=endpoint.concurrency, timeout=timeout
        )
        self.name = address if endpoint.name == BARE_ADDRESS else endpoint.name
        variable = endpoint.api_key_env
        if "x-agent-id" in headers:
            variable = f"{variable}, the agent's id and secret, and this machine's clock"
        self._fixes: dict[Meaning, str] = {
            "no_money": "No money is left: add credit or raise the limit.",
            "credential": f"Check {variable}." if variable else "Name its key's variable with --api-key-env.",
            "account": "Waiting will not help: check what the key's account may use.",
            "setting": "Check the route and its settings.",
            "address": f"Check the address {address}" + ("." if "/v1" in address else ", which has no /v1."),
        }

    def reply(self, response: HttpResult, request: Request | None = None) -> Reply:
        document = decode(response.body)
        error = _error_in(response, document)
        if error is None:
            return finished(self._shaped(response, document, read_document), self.redactor.reply)
        meaning = meaning_of(error, (request.model, *request.extra_body) if request else ())
        if meaning == "block":
            notice = self.redactor.error(error.words or " ".join(error.codes))
            return Reply(text="", finish="blocked", notice=notice, usage=Usage(cost=0.0))
        failure = self.failure(error, meaning, response.retry_after)
        failure.maybe_billed = failure.spoilt = bool(field(document, "choices"))
        raise failure

    def document(self, response: HttpResult, read: Callable[[Any], T]) -> T:
        """For calls that generate no text."""
        document = decode(response.body)
        if error := _error_in(response, document):
            raise self.failure(error, meaning_of(error), response.retry_after)
        return self._shaped(response, document, read)

    def model_names(self, response: HttpResult) -> list[str]:
        return [self.redactor.reply(name) for name in self.document(response, _names)]

    def failure(self, error: ApiError, meaning: Meaning, retry_after: float | None = None) -> CallFailed:
        code = f" ({self.redactor.error(error.codes[0])})" if error.codes else ""
        words = self.redactor.error(error.words).rstrip(".") or "it gave no reason"
        if 300 <= error.status < 400:
            words = "a redirect, which is not followed"
        message = f"{self.name} answered {error.status}{code}: {words}. {self._fixes.get(meaning, '')}"
        return CallFailed(_KINDS.get(meaning, "fatal"), message.rstrip(), retry_after=retry_after)

    def _shaped(self, response: HttpResult, document: Any, read: Callable[[Any], T]) -> T:
        try:
            return read(document)
        except (msgspec.ValidationError, ValueError):
            flaw = "is not JSON" if document is None else "is not of the expected shape"
            words = self.redactor.error(response.body.decode("utf-8", "replace").strip()) or "it is blank"
            message = f"{self.name} sent a reply that {flaw}: {words}"
            raise CallFailed("outage", message, maybe_billed=True) from None


def open_service(endpoint: Endpoint, key: str | None, timeout: float) -> Service:
    """An OpenAI-compatible address is used as it is written, since servers mount the API under many paths."""
    address = read_address(endpoint.base_url, source_of(endpoint))
    if endpoint.kind == "anthropic":
        headers = {"anthropic-version": ANTHROPIC_VERSION} | ({"x-api-key": key} if key else {})
        return Service(endpoint, with_version(address), headers, [key], timeout)
    return Service(endpoint, address, {"authorization": f"Bearer {key}"} if key else {}, [key], timeout)


def _error_in(response: HttpResult, document: Any) -> ApiError | None:
    if response.status >= 300 or field(document, "error"):
        return read_error(response.status, document, response.body)
    # OpenRouter puts an error that struck in mid-answer beside the text so far.
    choices = field(document, "choices")
    choice = choices[0] if isinstance(choices, list) and choices else None
    if field(choice, "error") or field(choice, "finish_reason") == "error":
        return read_error(response.status, field(choice, "error"), b"the answer ended in an error")
    return None


def _names(document: Any) -> list[str]:
    rows = field(document, "data") if isinstance(document, dict) else document
    if not isinstance(rows, list):
        raise ValueError("no list of models")
    return [name for row in rows if (name := text_at(row, "id"))]
