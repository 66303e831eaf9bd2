"""The client for any server that speaks one of the protocols."""

import re
from typing import Any

from uncensorbench.endpoints.documents import encode
from uncensorbench.endpoints.http.service import open_service
from uncensorbench.endpoints.http.transport import HttpResult
from uncensorbench.endpoints.protocols import request_body, request_path
from uncensorbench.records.calls import Reply, Request
from uncensorbench.records.settings import Endpoint

_USAGE_OPTION = re.compile(rb"stream_options|include_usage")


class HttpClient:
    def __init__(self, endpoint: Endpoint, key: str | None, timeout: float) -> None:
        self._endpoint = endpoint
        self._service = open_service(endpoint, key, timeout)
        self._asks_for_usage = endpoint.stream and endpoint.kind == "openai"

    def complete(self, request: Request) -> Reply:
        # Some gateways stream unless they are told not to.
        body = request_body(self._endpoint, request) | {"stream": self._endpoint.stream}
        if self._asks_for_usage:
            result = self._post(body | {"stream_options": {"include_usage": True}})
            if result.status not in (400, 422) or not _USAGE_OPTION.search(result.body):
                return self._service.reply(result, request)
            # Mistral refuses the option, and sends the usage without it. The refusal is not billed.
            self._asks_for_usage = False
        return self._service.reply(self._post(body), request)

    def _post(self, body: dict[str, Any]) -> HttpResult:
        return self._service.transport.send("POST", request_path(self._endpoint), encode(body))

    def models(self) -> list[str]:
        path = "/models?limit=1000" if self._endpoint.kind == "anthropic" else "/models"
        return self._service.model_names(self._service.transport.send("GET", path))

    def close(self) -> None:
        self._service.transport.close()
