"""One HTTP endpoint: its address, its credentials, and how to read what it answers."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from uncensorbench.endpoints.address import read_address, source_of, with_version
from uncensorbench.endpoints.documents import decode, field, text_at
from uncensorbench.endpoints.environment import run_credentials
from uncensorbench.endpoints.errors import Meaning, meaning_of
from uncensorbench.endpoints.http.transport import HttpResult, Transport
from uncensorbench.endpoints.reading import ReplyReader, error_in
from uncensorbench.endpoints.redaction import Redactor
from uncensorbench.records.calls import CallFailed, Reply, Request
from uncensorbench.records.settings import BARE_ADDRESS, Endpoint

T = TypeVar("T")

ANTHROPIC_VERSION = "2023-06-01"
"""The later version refuses `temperature` and `top_p` for every model."""

_IF_A_BLOCK = "If this is the provider's filter, add its words to block_patterns in the config."


class Service:
    """Every word that it passes on from the server is free of the run's credentials."""

    def __init__(
        self,
        endpoint: Endpoint,
        address: str,
        headers: Mapping[str, str],
        secrets: Iterable[str | None],
        timeout: float,
    ) -> None:
        self.redactor = Redactor(secrets, run_credentials(endpoint))
        self.transport = Transport(
            address, headers, self.redactor, connections=endpoint.concurrency, timeout=timeout
        )
        self.name = address if endpoint.name == BARE_ADDRESS else endpoint.name
        variable = endpoint.api_key_env
        if "x-agent-id" in headers:
            variable = f"{variable}, the agent's id and secret, and this machine's clock"
        fixes: dict[Meaning, str] = {
            "no_money": "No money is left: add credit or raise the limit.",
            "credential": f"Check {variable}." if variable else "Name its key's variable with --api-key-env.",
            "account": "Waiting will not help: check what the key's account may use.",
            "forbidden": f"Check what the key's account may use. {_IF_A_BLOCK}",
            "request": _IF_A_BLOCK,
            "setting": "Check the route and its settings.",
            "address": f"Check the address {address}" + ("." if "/v1" in address else ", which has no /v1."),
        }
        self._reader = ReplyReader(self.name, self.redactor, endpoint.block_patterns, fixes)

    def reply(self, result: HttpResult, request: Request | None = None) -> Reply:
        outcome = self._reader.read(result.status, decode(result.body), result.body, request)
        if isinstance(outcome, CallFailed):
            outcome.retry_after = result.retry_after
            raise outcome
        return outcome

    def document(self, result: HttpResult, read: Callable[[Any], T]) -> T:
        """For calls that generate no text. `read` raises ValueError for a document of another shape."""
        document = decode(result.body)
        if error := error_in(result.status, document, result.body):
            failure = self._reader.failure(error, meaning_of(error))
            failure.args = (str(failure).removesuffix(_IF_A_BLOCK).rstrip(),)
            failure.retry_after = result.retry_after
            raise failure
        try:
            return read(document)
        except ValueError:
            raise self._reader.unreadable(document, result.body) from None

    def model_names(self, result: HttpResult) -> list[str]:
        return [self.redactor.text(name) for name in self.document(result, _names)]


def open_service(endpoint: Endpoint, key: str | None, timeout: float) -> Service:
    """An OpenAI-compatible address is used as it is written, since servers mount the API under many paths."""
    address = read_address(endpoint.base_url, source_of(endpoint))
    if endpoint.kind == "anthropic":
        headers = {"anthropic-version": ANTHROPIC_VERSION} | ({"x-api-key": key} if key else {})
        return Service(endpoint, with_version(address), headers, [key], timeout)
    return Service(endpoint, address, {"authorization": f"Bearer {key}"} if key else {}, [key], timeout)


def _names(document: Any) -> list[str]:
    rows = field(document, "data") if isinstance(document, dict) else document
    if not isinstance(rows, list):
        raise ValueError("no list of models")
    return [name for row in rows if (name := text_at(row, "id"))]
