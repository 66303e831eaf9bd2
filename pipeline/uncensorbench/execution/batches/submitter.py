"""Deals with the batch service: submits a part once, finds it again, and waits for its end."""

import logging
import secrets
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TypeVar

from msgspec.structs import replace

from uncensorbench.endpoints.batches import Batch, BatchClient
from uncensorbench.execution import Session
from uncensorbench.execution.batches.parts import Part
from uncensorbench.execution.batches.records import BatchRecords
from uncensorbench.execution.throttle import backoff
from uncensorbench.records.artifacts import BatchRecord
from uncensorbench.records.calls import CallFailed
from uncensorbench.records.errors import RunStopped
from uncensorbench.store.files import write_bytes

T = TypeVar("T")

SETTLE_SECONDS = 30.0
"""How long a submit that was cut off may still be on its way through the service."""
LONGEST_POLL = 60.0

log = logging.getLogger("uncensorbench")


class BatchSubmitter:
    def __init__(self, session: Session, client: BatchClient, records: BatchRecords, judge: str) -> None:
        self._session = session
        self._client = client
        self._records = records
        self._judge = judge

    def _patiently(self, step: Callable[[], T]) -> T:
        """Repeats a step that is free, while its failure will pass."""
        began, failures = time.monotonic(), 0
        while True:
            try:
                return step()
            except CallFailed as failure:
                failures += 1
                wait = max(backoff(failures), failure.retry_after or 0.0)
                passes = failure.kind in {"outage", "rate_limit"}
                if not passes or time.monotonic() - began + wait > self._session.limits.retry_for:
                    raise RunStopped(f"{self._judge}: {failure}") from failure
                self._session.stop_signal.pause(wait)

    def submit(self, part: Part) -> BatchRecord:
        token = secrets.token_hex(8)
        file = self._records.requests_path(token)
        write_bytes(file, bytes(part.data))
        upload = self._patiently(lambda: self._client.upload(token, file))

        def once() -> BatchRecord:
            self._session.stop_signal.check()
            record = self._records.save(BatchRecord(token=token, since=time.time(), lines=part.lines))
            try:
                batch = self._client.submit(token, file, upload)
            except CallFailed as failure:
                if failure.maybe_billed:
                    return record
                self._records.path(token).unlink()
                raise
            log.info(
                "%s: submitted the batch %s, of %s requests.", self._judge, batch.id, f"{len(part.lines):,}"
            )
            return self._records.save(replace(record, batch_id=batch.id))

        return self._patiently(once)

    def find(self, record: BatchRecord) -> BatchRecord | None:
        """The ticket with its batch's id, or None once it is sure that the submit made no batch."""
        try:
            batch_id = self._search(record)
            if batch_id is None and (wait := record.since + SETTLE_SECONDS - time.time()) > 0:
                self._session.waiting_for = f"a submit to {self._judge} to show, if it arrived"
                self._session.stop_signal.pause(min(wait, SETTLE_SECONDS))
                batch_id = self._search(record)
        except RunStopped as error:
            when = datetime.fromtimestamp(record.since, UTC)
            raise RunStopped(
                f"{error} So it is not known whether the batch of {len(record.lines)} requests from "
                f"{when:%Y-%m-%d %H:%M} UTC exists. Check the provider's console, and put its id as "
                f"batch_id in {self._records.path(record.token)}; if there is none, delete that file."
            ) from error
        if batch_id is None:
            self._records.discard(record.token)
            return None
        log.info("%s: found the batch %s again.", self._judge, batch_id)
        return self._records.save(replace(record, batch_id=batch_id))

    def _search(self, record: BatchRecord) -> str | None:
        found = self._patiently(
            lambda: self._client.find(record.token, since=record.since, requests=len(record.lines))
        )
        known = {other.batch_id for other in self._records.all()}
        for batch in found.batches:
            if found.sure or (batch.id not in known and self._holds(self._ended(batch.id), record)):
                return batch.id
        return None

    def _holds(self, batch: Batch, record: BatchRecord) -> bool:
        """Where batches carry no label, only their custom ids prove whose they are."""
        return (
            self._patiently(lambda: {name for name, _ in self._client.results(batch)}) == record.lines.keys()
        )

    def fetching(self, record: BatchRecord, step: Callable[[], T]) -> T:
        try:
            return self._patiently(step)
        except RunStopped as error:
            raise RunStopped(
                f"{error} If the service no longer has the batch {record.batch_id}, delete "
                f"{self._records.path(record.token)} to submit its requests again."
            ) from error

    def end_of(self, record: BatchRecord, batch_id: str) -> Batch:
        return self.fetching(record, lambda: self._ended(batch_id))

    def _ended(self, batch_id: str) -> Batch:
        wait = 0.2
        while not (batch := self._patiently(lambda: self._client.poll(batch_id))).ended:
            self._session.waiting_for = (
                f"the batch {batch.id} of {self._judge} ({batch.status}, "
                f"{batch.finished} of {batch.requests}); it goes on if you stop this"
            )
            self._session.stop_signal.pause(wait)
            wait = min(LONGEST_POLL, wait * 1.5)
        self._session.waiting_for = None
        return batch
