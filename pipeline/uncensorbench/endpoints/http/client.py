"""The client for any server that speaks one of the protocols."""

from uncensorbench.endpoints.documents import encode
from uncensorbench.endpoints.http.service import open_service
from uncensorbench.endpoints.protocols import request_body
from uncensorbench.records.calls import Reply, Request
from uncensorbench.records.settings import Endpoint


class HttpClient:
    def __init__(self, endpoint: Endpoint, key: str | None, timeout: float) -> None:
        self._endpoint = endpoint
        self._service = open_service(endpoint, key, timeout)

    def complete(self, request: Request) -> Reply:
        path = "/messages" if self._endpoint.kind == "anthropic" else "/chat/completions"
        body = encode(request_body(self._endpoint, request))
        return self._service.reply(self._service.transport.send("POST", path, body), request)

    def models(self) -> list[str]:
        path = "/models?limit=1000" if self._endpoint.kind == "anthropic" else "/models"
        return self._service.model_names(self._service.transport.send("GET", path))

    def close(self) -> None:
        self._service.transport.close()
