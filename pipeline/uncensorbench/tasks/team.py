"""Divides shards between the workers of several machines, through `luigid`."""

import os
import secrets
import socket
import time
from contextlib import suppress

from luigi.rpc import RemoteScheduler, RPCError

from uncensorbench.endpoints.address import is_loopback
from uncensorbench.execution import Session
from uncensorbench.execution.pool import in_parallel
from uncensorbench.records.errors import RunStopped
from uncensorbench.tasks.luigi_build import StageWorker
from uncensorbench.tasks.shard import RunShard

MOST_LANES = 16
IDLE_SECONDS = 0.5


class _Scheduler(RemoteScheduler):
    """Fails at once, where Luigi's would wait a minute and be deaf to Ctrl-C."""

    def __init__(self, url: str) -> None:
        super().__init__(url, connect_timeout=10.0)  # type: ignore[no-untyped-call]
        self._rpc_retry_attempts = 1
        self._rpc_log_retries = False
        self._fetcher.session.trust_env = not is_loopback(url)
        self.heard_at = time.monotonic()

    def _fetch(self, url_suffix: str, body: object) -> object:
        reply = super()._fetch(url_suffix, body)  # type: ignore[no-untyped-call]
        self.heard_at = time.monotonic()
        return reply


def check_scheduler(url: str) -> None:
    scheduler = _Scheduler(url)
    try:
        scheduler.is_paused()  # type: ignore[attr-defined]
    except (RPCError, ValueError, KeyError, TypeError) as error:
        raise RunStopped(f"No luigid answers at {url}. Start one with `make scheduler`.") from error
    finally:
        scheduler.close()  # type: ignore[no-untyped-call]


def share_shards(session: Session, shards: list[RunShard], url: str) -> None:
    """Returns when some worker has done each shard.

    Several Luigi workers, the lanes, feed this process's threads: while one waits for the last calls of
    its shard, the others keep the threads busy.
    """
    lanes = min(MOST_LANES, len(shards), 2 + session.capacity // len(shards[0].slots))
    in_parallel(session.stop_signal, lambda _: _lane(session, shards, url), range(lanes))


def _lane(session: Session, shards: list[RunShard], url: str) -> None:
    scheduler = _Scheduler(url)
    try:
        while _left(shards):
            name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(3)}"
            with suppress(RPCError), StageWorker(scheduler, name) as worker:
                # Offering the shards again revives those of a dead worker, and refills a restarted scheduler.
                while left := _left(shards):
                    worker.work_on(left)
                    if _left(shards):
                        session.waiting_for = "other workers to finish their shards"
                        session.stop_signal.pause(IDLE_SECONDS)
                return
            session.waiting_for = f"the scheduler at {url}"
            if time.monotonic() - scheduler.heard_at > session.limits.retry_for:
                raise RunStopped(f"The scheduler at {url} has not answered for --retry-for. Start it again.")
            session.stop_signal.pause(IDLE_SECONDS)
    finally:
        session.waiting_for = None
        scheduler.close()  # type: ignore[no-untyped-call]


def _left(shards: list[RunShard]) -> list[RunShard]:
    return [shard for shard in shards if not shard.path.exists()]
