"""Keeps a paid reply whose own file cannot be written, until a later run can write it.

One file in the runs folder is opened before any call, so adding to it needs no new inode and no writable
folder. If it cannot grow either, a file in the cache folder takes the reply.
"""

import fcntl
import os
import secrets
import threading
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import msgspec

from uncensorbench.records import Record, digest
from uncensorbench.store.cache import cache_folder
from uncensorbench.store.files import write_bytes
from uncensorbench.store.folder import SubjectFolder, failed_attempt_path

PREFIX = ".unsaved-"


class _Entry(Record, frozen=True):
    path: str
    """From the runs folder."""
    artifact: msgspec.Raw


class UnsavedReplies:
    """Raises OSError if the runs folder takes no file."""

    def __init__(self, runs_dir: Path) -> None:
        self._runs_dir = runs_dir
        self._folders = (runs_dir, cache_folder() / "unsaved" / digest(os.path.realpath(runs_dir)))
        self._lock = threading.Lock()
        self._files = {runs_dir: _open_locked(runs_dir)}
        self.kept_in: set[Path] = set()

    def add(self, path: Path, artifact: object) -> bool:
        """False if no place took it."""
        entry = _Entry(
            path.relative_to(self._runs_dir).as_posix(), msgspec.Raw(msgspec.json.encode(artifact))
        )
        # The first line feed ends any line that an earlier write left cut short.
        line = b"\n" + msgspec.json.encode(entry) + b"\n"
        with self._lock:
            for folder in self._folders:
                with suppress(OSError):
                    if folder not in self._files:
                        self._files[folder] = _open_locked(folder)
                    file = self._files[folder]
                    if file.write(line) == len(line) and os.path.exists(file.name):
                        os.fsync(file.fileno())
                        self.kept_in.add(Path(file.name))
                        return True
        return False

    def restore(self, subject: SubjectFolder) -> int:
        """Writes the kept replies of a subject whose lease the caller holds. Returns how many."""
        restored, own = 0, {Path(file.name) for file in self._files.values()}
        for folder in self._folders:
            for path in sorted(set(folder.glob(f"{PREFIX}*")) - own):
                with suppress(FileNotFoundError, PermissionError), path.open("rb") as file:
                    restored += self._restore_from(file, subject)
        return restored

    def _restore_from(self, file: BinaryIO, subject: SubjectFolder) -> int:
        is_abandoned, kept_at = _lock(file), os.fstat(file.fileno()).st_mtime
        entries: dict[Path, bytes] = {}
        for line in file:
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                entry = msgspec.json.decode(line, type=_Entry)
                if not os.path.isabs(entry.path) and ".." not in Path(entry.path).parts:
                    entries[self._runs_dir / entry.path] = bytes(entry.artifact)
        missing = [path for path in entries if not path.exists() or path.stat().st_mtime < kept_at]
        own = [path for path in missing if path.is_relative_to(self._runs_dir / subject.path.name)]
        for path in own:
            write_bytes(path, msgspec.json.format(entries[path]) + b"\n")
        for path in own:
            failed_attempt_path(path).unlink(missing_ok=True)
        if is_abandoned and len(own) == len(missing):
            os.unlink(file.name)
        return len(own)

    def close(self) -> None:
        for file in self._files.values():
            if Path(file.name) not in self.kept_in:
                with suppress(OSError):
                    os.unlink(file.name)
            file.close()


def _open_locked(folder: Path) -> BinaryIO:
    """The lock tells other processes that the file is in use. It ends with this process."""
    folder.mkdir(parents=True, exist_ok=True)
    while True:
        file = open(folder / f"{PREFIX}{secrets.token_hex(6)}", "xb", buffering=0)  # noqa: SIM115
        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX)
        # Another process may have found it unlocked and empty, and removed it.
        if os.path.exists(file.name):
            return file
        file.close()


def _lock(file: BinaryIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return False
    return True
