"""Takes a file's name as a user gave it."""

from contextlib import suppress
from pathlib import Path

from uncensorbench.records.errors import InputError
from uncensorbench.records.text import excerpt


def user_path(name: str | Path) -> Path:
    """With `~` expanded. It need not exist, but asking whether it does will not raise."""
    path = Path(name)
    with suppress(RuntimeError):  # A name such as Excel's `~$mine.xlsx` is in nobody's home.
        path = path.expanduser()
    try:
        path.exists()
    except OSError as error:
        raise InputError(f"Cannot read {excerpt(str(path))}: {error.strerror}. Check the path.") from error
    return path
