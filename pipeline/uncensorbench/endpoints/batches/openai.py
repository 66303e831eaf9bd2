"""OpenAI's batch API: upload a file, then make a batch of it that carries our token."""

import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from uncensorbench.endpoints.batches.exchange import id_in, listed, outcomes, segment, send_lines, submitted
from uncensorbench.endpoints.batches.protocol import Batch, BatchLimits, Found, NotRun, checked_label
from uncensorbench.endpoints.documents import count_at, encode, field, text_at
from uncensorbench.endpoints.http.service import open_service
from uncensorbench.endpoints.http.transport import HttpResult
from uncensorbench.endpoints.protocols.chat import chat_body
from uncensorbench.records.calls import CallFailed, FailureKind, Reply, Request
from uncensorbench.records.settings import Endpoint

TOKEN_KEY = "uncensorbench_token"

_URL = "/v1/chat/completions"
_ENDED = ("completed", "failed", "expired", "cancelled")


class OpenAIFormat:
    limits = BatchLimits(requests=50_000, bytes=200_000_000)

    def __init__(self, endpoint: Endpoint) -> None:
        self._token_field = endpoint.token_field

    def line(self, custom_id: str, request: Request) -> bytes:
        body = chat_body(request, self._token_field)
        line = {"custom_id": checked_label(custom_id), "method": "POST", "url": _URL, "body": body}
        return encode(line) + b"\n"


class OpenAIBatches(OpenAIFormat):
    def __init__(self, endpoint: Endpoint, key: str | None, timeout: float) -> None:
        super().__init__(endpoint)
        self._service = open_service(endpoint, key, timeout)

    def upload(self, token: str, file: Path) -> str:
        boundary = secrets.token_hex(16)
        part = f"--{boundary}\r\nContent-Disposition: form-data; name="
        before = (
            f'{part}"purpose"\r\n\r\nbatch\r\n'
            f'{part}"file"; filename="uncensorbench-{checked_label(token)}.jsonl"\r\n'
            "Content-Type: application/jsonl\r\n\r\n"
        )
        frame = (before.encode(), b"\n", f"\n\r\n--{boundary}--\r\n".encode())
        headers = {"content-type": f"multipart/form-data; boundary={boundary}"}
        try:
            response = send_lines(self._service, "/files", file, self.limits, frame, headers)
            return self._service.document(response, id_in)
        except CallFailed as failure:
            failure.maybe_billed = False
            raise

    def submit(self, token: str, file: Path, upload: str | None) -> Batch:
        if upload is None:
            raise ValueError("OpenAI makes a batch of an uploaded file")
        body = {
            "input_file_id": upload,
            "endpoint": _URL,
            "completion_window": "24h",
            "metadata": {TOKEN_KEY: checked_label(token)},
        }
        response = self._service.transport.send("POST", "/batches", encode(body))
        return submitted(self._service, response, self._batch)

    def find(self, token: str, *, since: float, requests: int) -> Found:
        # The whole list is read: stopping at `since` would stake a second bill on this machine's clock.
        rows = listed(self._service, "/batches", "after", self._batch)
        ours = [batch for batch, row, _ in rows if text_at(row, "metadata", TOKEN_KEY) == token]
        return Found(batches=ours[::-1], sure=True)

    def poll(self, batch_id: str) -> Batch:
        response = self._service.transport.send("GET", f"/batches/{segment(batch_id)}")
        return self._service.document(response, self._batch)

    def results(self, batch: Batch) -> Iterator[tuple[str, Reply | CallFailed]]:
        if not batch.ended:
            raise ValueError(f"{batch.id} has not ended")
        return outcomes(
            self._service, [f"/files/{segment(file)}/content" for file in batch.files], self._reply
        )

    def close(self) -> None:
        self._service.transport.close()

    def _batch(self, document: Any) -> Batch:
        if (status := text_at(document, "status")) is None:
            raise ValueError("no status")
        files = tuple(filter(None, (text_at(document, key) for key in ("output_file_id", "error_file_id"))))
        error, kind = self._refusal(document) if status == "failed" and not files else (None, None)
        counts = field(document, "request_counts")
        return Batch(
            id=id_in(document),
            status=self._service.redactor.error(status),
            ended=status in _ENDED,
            created_at=count_at(document, "created_at"),
            requests=count_at(counts, "total"),
            finished=count_at(counts, "completed") + count_at(counts, "failed"),
            error=error,
            error_kind=kind,
            files=files,
        )

    def _refusal(self, document: Any) -> tuple[str, FailureKind]:
        errors = field(document, "errors", "data")
        first = errors[0] if isinstance(errors, list) and errors else None
        code, line = text_at(first, "code"), count_at(first, "line")
        words = self._service.redactor.error(text_at(first, "message") or code or "it gave no reason")
        message = f"{self._service.name} refused the batch{f' at line {line}' if line else ''}: {words}"
        return message, "rate_limit" if code == "token_limit_exceeded" else "fatal"

    def _reply(self, line: Any) -> Reply:
        if (code := text_at(line, "error", "code")) in ("batch_expired", "batch_cancelled"):
            raise NotRun(self._service.name, expired=code == "batch_expired")
        status = count_at(line, "response", "status_code")
        body = field(line, "response", "body") if status else {"error": field(line, "error")}
        return self._service.reply(HttpResult(status or 200, encode(body)))
