"""What a run says before its first call: what it reuses, and whether its server seems to have moved."""

import logging
from collections.abc import Iterator
from datetime import UTC, datetime

from msgspec.structs import replace

from uncensorbench.planning.stored_run import stored_runs
from uncensorbench.records.errors import UncensorBenchError
from uncensorbench.records.settings import BARE_ADDRESS, Subject
from uncensorbench.settings import Evaluation
from uncensorbench.store.folder import subject_folders
from uncensorbench.store.listing import Listing
from uncensorbench.store.names import subject_name

log = logging.getLogger("uncensorbench")


def announce_reuse(evaluation: Evaluation, listed: Listing, answers: int, verdicts: int) -> None:
    name = evaluation.subject.route.name
    if not (times := listed.received_between(evaluation.slots)):
        log.info("%s: reusing 0 replies. New ones are kept in %s.", name, evaluation.subject_path)
        return
    ages = " to ".join(dict.fromkeys(_age(time) for time in reversed(times)))
    log.info(
        "%s: reusing %s answers and %s verdicts; the answers are %s old. "
        "Weights can change behind a name: --run NAME measures again from the start.",
        name,
        f"{answers:,}",
        f"{verdicts:,}",
        ages,
    )


def _age(time: str) -> str:
    seconds = max(0.0, (datetime.now(UTC) - datetime.fromisoformat(time)).total_seconds())
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} s"


def announce_moved(evaluation: Evaluation) -> None:
    for address in _unfinished_elsewhere(evaluation):
        log.warning(
            "An unfinished run differs from this one only in its address. If it is the same server, "
            "stop and add --moved-from %s to resume that run.",
            address,
        )


def _unfinished_elsewhere(evaluation: Evaluation) -> Iterator[str]:
    subject = evaluation.subject
    if subject.route.endpoint.name != BARE_ADDRESS or subject.route.endpoint.moved_from:
        return
    for folder in subject_folders(evaluation.runs_dir):
        try:
            other = folder.subject()
        except UncensorBenchError:
            continue
        if (
            other is None
            or other.route.endpoint.name != BARE_ADDRESS
            or folder.path == evaluation.subject_path
        ):
            continue
        address = other.route.endpoint.identity
        same = folder.path.name == subject_name(_moved_from(subject, address))
        if same and any(not run.finished and run.calls.counts.answers.done for run in stored_runs(folder)):
            yield address


def _moved_from(subject: Subject, address: str) -> Subject:
    endpoint = replace(subject.route.endpoint, moved_from=address)
    return replace(subject, route=replace(subject.route, endpoint=endpoint))
