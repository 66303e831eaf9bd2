"""Makes sure, before a call is paid for, that its reply can be saved."""

import os
import secrets
import tempfile
import threading
from pathlib import Path

from uncensorbench.records.errors import StorageError
from uncensorbench.store.files import PARTIAL

BYTES_FOR_A_CALL = 32 * 1024


class ReservedSpace:
    """Disk space for the replies in flight. Its file has no name, so a killed process frees it too."""

    def __init__(self, folder: Path, calls: int) -> None:
        self._lock = threading.Lock()
        folder.mkdir(parents=True, exist_ok=True)
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 - held until release
        # Random bytes, since a compressing file system would set nothing aside for zeros.
        for _ in range(calls + 1):
            self._file.write(os.urandom(BYTES_FOR_A_CALL))
        self._file.flush()

    def release(self) -> None:
        with self._lock:
            self._file.close()


def check_takes_files(folder: Path) -> None:
    probe = folder / f".{secrets.token_hex(6)}{PARTIAL}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        probe.write_bytes(b"\n")
        probe.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(f"Cannot write to {folder}: {error.strerror}.") from error
