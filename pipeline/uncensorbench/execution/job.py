"""What the tasks of one subject share while it is held, and how one of them gives up on a call."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from uncensorbench.execution import Session
from uncensorbench.execution.stop import Stopping
from uncensorbench.judging.judges import Judging
from uncensorbench.records import now
from uncensorbench.records.artifacts import Artifact, FailedAttempt
from uncensorbench.records.calls import CallFailed, Reply, Request
from uncensorbench.records.errors import RunStopped, UncensorBenchError
from uncensorbench.records.report import Tag
from uncensorbench.records.settings import Route
from uncensorbench.records.text import excerpt
from uncensorbench.store.folder import SubjectFolder, failed_attempt_path
from uncensorbench.store.names import Slot

log = logging.getLogger("uncensorbench")


@dataclass(frozen=True, kw_only=True)
class Job:
    session: Session
    folder: SubjectFolder
    judging: Judging
    lease: Path
    told: dict[tuple[str, Tag], "StoredCall"] = field(default_factory=dict)
    """The first failure of each kind on each route, which the user is told of at once."""


class StoredCall:
    """Requests one artifact and stores it. A shard runs these in its threads."""

    def __init__(self, job: Job, slot: Slot, route: Route, path: Path) -> None:
        self.job = job
        self.slot = slot
        self.route = route
        self.path = path
        self.failed_attempt: FailedAttempt | None = None

    @property
    def given_up(self) -> bool:
        """In this sitting. The next one tries again."""
        return self.failed_attempt is not None and self.failed_attempt.given_up_in == self.job.lease.name

    def call(self, request: Request) -> Reply:
        return self.job.session.call(self.route, request, self.log_failure)

    def log_failure(self, failure: CallFailed) -> None:
        self.job.folder.log_attempt(self.path, failure.kind, str(failure))

    def keep(self, artifact: Artifact) -> None:
        self.job.session.save(self.path, artifact)
        if self.failed_attempt:
            failed_attempt_path(self.path).unlink(missing_ok=True)
        self.job.session.counter.count(bought=1)

    def note(self, failed_attempt: FailedAttempt) -> None:
        self.failed_attempt = failed_attempt
        self.job.session.save(failed_attempt_path(self.path), failed_attempt)

    def new_failed_attempt(self, tag: Tag, error: str) -> FailedAttempt:
        return FailedAttempt(tag=tag, error=error, at=now())

    def give_up(self, tag: Tag, error: str) -> None:
        """Stops the run, or with `--keep-going` leaves this answer unscored."""
        session = self.job.session
        failed_attempt = self.new_failed_attempt(tag, error)
        if session.limits.keep_going:
            self.note(replace(failed_attempt, given_up_in=self.job.lease.name))
            session.counter.count(failed=1)
            if self.job.told.setdefault((self.route.name, tag), self) is self:
                log.warning("%s: %s Going on; such answers are unscored, as %s.", self.route.name, error, tag)
            return
        reason = (
            f"{self.route.name} on prompt {excerpt(self.slot.prompt.id, 60)!r}: {error} "
            f"(--keep-going leaves such answers unscored, as {tag}.)"
        )
        stopping = session.stop_signal.stop(RunStopped(reason))
        self.note(failed_attempt)
        raise stopping

    @contextmanager
    def tagging_failures(self) -> Iterator[None]:
        try:
            yield
        except (Stopping, UncensorBenchError):
            raise
        except CallFailed as failure:
            self.give_up("ADAPTER_ERROR", str(failure))
        except Exception as error:
            self.job.folder.log_attempt(self.path, "bug", describe_bug(error))
            self.give_up("HARNESS_ERROR", describe_bug(error))


def describe_bug(error: Exception) -> str:
    return f"{type(error).__name__}: {excerpt(str(error))}"
