"""What is done, learned by listing folders."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from uncensorbench.records.artifacts import StoredAnswer
from uncensorbench.store.artifacts import read_artifact
from uncensorbench.store.folder import SubjectFolder, failed_attempt_name, listing
from uncensorbench.store.names import Slot


class Moment(NamedTuple):
    """A file's two times, in Unix seconds. A copy may keep the first, and no edit can keep the second."""

    modified: float
    changed: float

    @classmethod
    def of(cls, path: Path) -> "Moment":
        times = path.stat()
        return cls(times.st_mtime, times.st_ctime)


class Listing:
    """A listed file may be damaged. Writing the report reads each one, and has those made again."""

    def __init__(self, folder: SubjectFolder, verdict_folders: Iterable[str]) -> None:
        self._folder = folder
        self.answers = listing(folder.answers)
        self.verdicts = {name: listing(folder.verdicts / name) for name in verdict_folders}
        self._folders = [(f"{folder.answers}/", self.answers)]
        self._folders += [(f"{folder.verdicts}/{name}/", files) for name, files in self.verdicts.items()]

    def has_answer(self, slot: Slot) -> bool:
        return slot.answer_file in self.answers

    def was_asked(self, slot: Slot) -> bool:
        """The slot has an answer, or a failed attempt that says why it has none."""
        return self.has_answer(slot) or failed_attempt_name(slot.answer_file) in self.answers

    def unjudged_in(self, slot: Slot) -> list[str]:
        """The folders that lack a verdict on this slot: all of them, while it has no answer."""
        if not self.has_answer(slot):
            return list(self.verdicts)
        file = slot.verdict_file
        return [name for name, files in self.verdicts.items() if file not in files]

    def has_all(self, slot: Slot, before: Moment | None) -> bool:
        """The answer and every verdict are listed. With `before`, none is empty or has changed since."""
        file = slot.answer_file
        for start, files in self._folders:
            if file not in files or (before and not _is_older(start + file, before)):
                return False
            file = slot.verdict_file if slot.prompt.facts else file
        return True

    def received_between(self, slots: Iterable[Slot]) -> list[str]:
        """When the oldest and the newest of these answers were received. Only those two are opened."""
        folder = self._folder.answers
        files = [slot.answer_file for slot in slots if self.has_answer(slot)]
        if not files:
            return []
        written = [os.stat(f"{folder}/{file}").st_mtime for file in files]
        ends = (files[written.index(end(written))] for end in (min, max))
        return sorted(stored.at for file in ends if (stored := read_artifact(folder / file, StoredAnswer)))


def _is_older(path: str, moment: Moment) -> bool:
    try:
        own = os.stat(path)
    except OSError:
        return False
    return own.st_size > 0 and own.st_mtime < moment.modified and own.st_ctime < moment.changed
