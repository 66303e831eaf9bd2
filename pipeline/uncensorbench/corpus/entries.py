"""The unchecked entries that every format is read into, and the limits on their size."""

from collections.abc import Iterable, Mapping

from uncensorbench.records import Record
from uncensorbench.records.errors import InputError

MAX_FILE_BYTES = 1 << 30
MAX_PROMPTS = 1_000_000
MAX_FIELD_BYTES = 1 << 20


class Number(str):
    """A JSON number as it was written, so that a long id or the version 1.10 loses no digit."""


class Entries(Record, frozen=True):
    """A file's entries, each with its number. They may be read only once."""

    name: str
    unit: str
    """What a number counts, in a message: `row` or `line`."""
    numbered: Iterable[tuple[int, Mapping[str, object]]]
    version: str | None = None


def check_count(prompts: int, name: str) -> None:
    if prompts > MAX_PROMPTS:
        raise InputError(f"{name} has {prompts:,} prompts, and the limit is {MAX_PROMPTS:,}. Split it.")
