"""Keeps two processes from paying for the same calls.

These are the operating system's locks, which end with their process: a lock file that is left over
stops nobody.
"""

import fcntl
import logging
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from uncensorbench.records.errors import StorageError
from uncensorbench.store.evaluations import EvaluationFolder
from uncensorbench.store.folder import SubjectFolder

POLL_SECONDS = 0.1

Pause = Callable[[float], None]
"""Sleeps, and raises when the run has been told to stop."""

log = logging.getLogger("uncensorbench")


def _take(path: Path) -> FileLock | None:
    lock = FileLock(path, thread_local=False)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        return None
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from error
    return lock


@contextmanager
def locked(path: Path, pause: Pause) -> Iterator[None]:
    while (lock := _take(path)) is None:
        pause(POLL_SECONDS)
    try:
        yield
    finally:
        lock.release()


def _live_holders(locks: Path) -> list[str]:
    live = []
    for path in locks.glob("*.holder"):
        if (lock := _take(path)) is None:
            live.append(path.name)
        else:
            lock.release()
            path.unlink(missing_ok=True)
    return live


@contextmanager
def lease(folder: SubjectFolder, team: str | None, pause: Pause) -> Iterator[Path]:
    """Holds a subject's folder: alone, or with the other workers of the same team.

    Yields the folder in which the holders divide their work. It has a new name each time that the
    subject's folder goes from no holder to one.
    """
    locks = folder.path / "locks"
    told = False
    with ExitStack() as held:
        while True:
            with locked(locks / "door.lock", pause):
                holders = [name.split(".") for name in _live_holders(locks)]
                if all(theirs == team for theirs, *_ in holders):
                    name = holders[0][1] if holders else secrets.token_hex(4)
                    if not holders:
                        folder.sweep()
                        for over in locks.glob("sitting-*"):
                            shutil.rmtree(over, ignore_errors=True)
                    held.enter_context(
                        locked(locks / f"{team or 'alone'}.{name}.{secrets.token_hex(4)}.holder", pause)
                    )
                    break
            if not told:
                log.info(
                    "Another process is working in %s. Waiting for it, to reuse its replies.", folder.path
                )
                told = True
            pause(POLL_SECONDS)
        yield locks / f"sitting-{name}"


@contextmanager
def marked_live(folder: EvaluationFolder) -> Iterator[None]:
    """Each process has a file of its own, which nobody waits for, so that looking at it disturbs no run."""
    path = folder.path / f".{secrets.token_hex(4)}.live"
    for left in folder.path.glob(".*.live"):
        # A file that was made just now may be about to be locked.
        with suppress(OSError):
            if not _is_held(left) and left.stat().st_mtime < time.time() - 60:
                left.unlink()
    try:
        with locked(path, time.sleep):
            yield
    finally:
        with suppress(OSError):
            path.unlink()


def is_live(folder: EvaluationFolder) -> bool:
    """Needs no write access."""
    return any(map(_is_held, folder.path.glob(".*.live")))


def _is_held(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def shard_marker(lease: Path, evaluation: str, first: int, round: int) -> Path:
    return lease / f"{evaluation}-shard-{first}-round-{round}.json"


def shard_lock(lease: Path, evaluation: str, first: int) -> Path:
    return lease / f"{evaluation}-shard-{first}.lock"


def batch_lock(lease: Path, name: str) -> Path:
    return lease / f"batches-{name}.lock"
