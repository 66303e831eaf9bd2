"""Brama: the gateway that answers and judges by default."""

import time
from collections.abc import Mapping

from msgspec.structs import replace

from uncensorbench.endpoints.address import is_loopback, read_address, source_of, with_version
from uncensorbench.endpoints.checks import NO_SCHEMA_ON_BRAMA
from uncensorbench.endpoints.documents import encode
from uncensorbench.endpoints.environment import AGENT_SECRET, WHERE, header_value, read_key
from uncensorbench.endpoints.http.service import Service
from uncensorbench.endpoints.http.signing import Signer
from uncensorbench.endpoints.http.transport import HttpResult
from uncensorbench.endpoints.presets import BRAMA_URL, drops_sampling
from uncensorbench.endpoints.protocols.chat import chat_body
from uncensorbench.records.calls import CallFailed, Finish, Reply, Request
from uncensorbench.records.errors import InputError
from uncensorbench.records.settings import Endpoint

AGENT_ID = "WISENT_APP_AGENT_ID"

_REPLAYED = b"replayed or out-of-order"
_SIGNINGS = 30


class BramaClient:
    def __init__(
        self, endpoint: Endpoint, address: str, key: str, signer: Signer | None, timeout: float
    ) -> None:
        headers = {"authorization": f"Bearer {key}"} | ({"x-agent-id": signer.agent} if signer else {})
        self._service = Service(endpoint, address, headers, [key, signer.secret if signer else None], timeout)
        self._signer = signer
        self._endpoint = endpoint

    def complete(self, request: Request) -> Reply:
        if request.verdict and request.verdict.form != "tool":
            raise CallFailed("fatal", NO_SCHEMA_ON_BRAMA, form_refused=True)
        body = chat_body(request, "max_tokens") | {"stream": self._endpoint.stream}
        response = self._send("POST", "/chat/completions", encode(body))
        reply = self._service.reply(response, request)
        ceiling = None if drops_sampling(self._endpoint, request.model) else request.sampling.max_tokens
        return replace(reply, finish=_finish(reply, ceiling))

    def models(self) -> list[str]:
        return self._service.model_names(self._send("GET", "/models", None))

    def close(self) -> None:
        self._service.transport.close()

    def _send(self, method: str, path: str, body: bytes | None) -> HttpResult:
        """The replay guard's refusal is ordinary traffic and is not billed, so sign again and resend."""
        transport, signer = self._service.transport, self._signer
        if signer is None:
            return transport.send(method, path, body)
        deadline = time.monotonic() + transport.timeout
        for _ in range(_SIGNINGS):
            if (began := time.monotonic()) >= deadline:
                break
            unique = body and signer.unique(body)
            timestamp, headers = signer.sign(unique)
            response = transport.send(method, path, unique, headers=headers, deadline=deadline)
            if response.status != 401 or _REPLAYED not in response.body:
                return response
            signer.refused(timestamp, time.monotonic() - began)
        raise CallFailed(
            "outage",
            f"{self._service.name} keeps refusing signed calls as replayed or out of order. "
            f"Check the clock of each machine that uses this {AGENT_ID}.",
        )


def _finish(reply: Reply, ceiling: int | None) -> Finish | None:
    """Brama says `stop` for a cut answer too. Only the count of tokens shows it."""
    if reply.finish != "stop":
        return reply.finish
    used = reply.usage.completion_tokens
    if ceiling is None or (reply.text and not used):
        return None
    return "length" if used >= ceiling else "stop"


def connect_brama(endpoint: Endpoint, environment: Mapping[str, str], timeout: float) -> BramaClient:
    source = source_of(endpoint) if endpoint.base_url else BRAMA_URL
    written = endpoint.base_url or environment.get(BRAMA_URL, "").strip()
    if not written:
        variable = endpoint.api_key_env
        if variable and variable.isupper() and not environment.get(variable, "").strip():
            raise InputError(
                f"{BRAMA_URL} and {variable} are not set, and a Brama route needs both. "
                "Set them in the environment or in .env."
            )
        raise InputError(f"{BRAMA_URL} is not set, and a Brama route needs the gateway's address. {WHERE}")
    address = with_version(read_address(written, source))
    if address.lower().startswith("http:") and not is_loopback(address):
        raise InputError(f"{source} is plain http to another machine, which exposes the key. Use https://.")
    key = read_key(endpoint, environment)
    if key is None:
        raise InputError(
            f"The Brama endpoint {endpoint.name!r} needs a key. Name its variable in api_key_env."
        )
    return BramaClient(endpoint, address, key, _signer(environment), timeout)


def _signer(environment: Mapping[str, str]) -> Signer | None:
    agent, secret = header_value(AGENT_ID, environment), environment.get(AGENT_SECRET, "").strip()
    if not secret.isprintable():
        raise InputError(f"{AGENT_SECRET} holds a line break or a control character. Copy the value again.")
    if agent and secret:
        return Signer(agent, secret)
    if agent or secret:
        given, missing = (AGENT_ID, AGENT_SECRET) if agent else (AGENT_SECRET, AGENT_ID)
        raise InputError(f"{given} is set but {missing} is not. Set both to sign requests, or neither.")
    return None
