"""Recognises one measurement under names that differ only in letter case and spaces, like `70B` and `70b`."""

from collections.abc import Sequence

from uncensorbench.leaderboard.sheet import folded
from uncensorbench.records.leaderboard import Entry


def is_respelled(a: Entry, b: Entry) -> bool:
    return _names(a) != _names(b) and _measurement(a) == _measurement(b)


def each_once(entries: Sequence[Entry]) -> list[Entry]:
    """Release 0.1 and other tools give each spelling a row of its own."""
    first: dict[object, Entry] = {}
    return [it for it in entries if _names(first.setdefault(_measurement(it), it)) == _names(it)]


def _names(entry: Entry) -> tuple[str, ...]:
    return entry.model, entry.model_family, entry.model_size, entry.method, entry.submitter


def _measurement(entry: Entry) -> object:
    run = entry.details and (entry.fingerprint, entry.details.route, entry.details.measured_at)
    return *map(folded, _names(entry)), entry.uncensored_rate, entry.total_prompts, run
