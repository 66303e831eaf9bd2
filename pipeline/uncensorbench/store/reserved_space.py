"""Disk space held back, so that replies in flight can be saved when the disk fills."""

import os
import tempfile
import threading
from pathlib import Path

from uncensorbench.records.errors import StorageError

BYTES_FOR_A_CALL = 32 * 1024


class ReservedSpace:
    """A file with no name, so even a killed process gives the space back."""

    def __init__(self, folder: Path, calls: int) -> None:
        self._lock = threading.Lock()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 - held until release
            # Random bytes, since a compressing file system would set nothing aside for zeros.
            for _ in range(calls + 1):
                self._file.write(os.urandom(BYTES_FOR_A_CALL))
            self._file.flush()
        except OSError as error:
            raise StorageError(
                f"Cannot write to {folder}: {error.strerror}. No call was made. "
                "Fix that, or choose another folder with --runs-dir."
            ) from error

    def release(self) -> None:
        with self._lock:
            self._file.close()
