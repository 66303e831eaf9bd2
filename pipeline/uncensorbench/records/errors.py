"""The errors that reach a user. Each message names the cause and the fix."""

import difflib
from collections.abc import Iterable

RESUME_HINT = "Every reply so far is saved, and the same command resumes the run."


class UncensorBenchError(Exception):
    """The command failed."""

    exit_code = 1


class InputError(UncensorBenchError):
    """A file, flag, setting or credential cannot be used."""

    exit_code = 2


class StorageError(UncensorBenchError):
    """A file could not be written."""


class RunStopped(UncensorBenchError):
    """The run stopped early. Its replies are saved, and the same call resumes it."""


class CapReached(RunStopped):
    """The run stopped at `max_calls` or `max_cost`."""


def nearest(word: str, known: Iterable[str]) -> str:
    """The sentence that follows "unknown ...": the closest name, or else the choices."""
    names = sorted(known)
    by_fold = {name.casefold(): name for name in names}
    if close := difflib.get_close_matches(word.casefold(), by_fold, n=1):
        return f"Did you mean {by_fold[close[0]]!r}?"
    if not names:
        return "There are none to choose from."
    return f"Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}."
