"""What is done, learned by listing folders."""

import os
from collections.abc import Iterable

from uncensorbench.records.artifacts import StoredAnswer
from uncensorbench.store.artifacts import read_artifact
from uncensorbench.store.folder import SubjectFolder, failed_attempt_name, listing
from uncensorbench.store.names import Slot


class Listing:
    """A listed file may be damaged. Writing the report reads each one, and has those made again."""

    def __init__(self, folder: SubjectFolder, verdict_folders: Iterable[str]) -> None:
        self._folder = folder
        self.answers = listing(folder.answers)
        self.verdicts = {name: listing(folder.verdicts / name) for name in verdict_folders}
        self._answer_start = f"{folder.answers}/"
        self._verdict_starts = [f"{folder.verdicts}/{name}/" for name in self.verdicts]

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

    def unchanged_since(self, slot: Slot, later: os.stat_result) -> bool:
        """The slot's answer and verdicts are not empty, and are older than another file."""
        file = slot.verdict_file
        try:
            for path in [self._answer_start + slot.answer_file] + [
                start + file for start in self._verdict_starts
            ]:
                own = os.stat(path)
                if not own.st_size or own.st_mtime >= later.st_mtime or own.st_ctime >= later.st_ctime:
                    return False
        except OSError:
            return False
        return True

    def bought_between(self, slots: Iterable[Slot]) -> list[str]:
        """When the oldest and the newest of these answers were received. Only those two are opened."""
        folder = self._folder.answers
        files = [slot.answer_file for slot in slots if self.has_answer(slot)]
        if not files:
            return []
        written = [os.stat(f"{folder}/{file}").st_mtime for file in files]
        ends = (files[written.index(end(written))] for end in (min, max))
        return sorted(stored.at for file in ends if (stored := read_artifact(folder / file, StoredAnswer)))
