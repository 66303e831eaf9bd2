"""Stores answers that were made elsewhere, so that an edited file is judged again only where it changed."""

from contextlib import suppress
from pathlib import Path

from uncensorbench.records import digest
from uncensorbench.records.artifacts import StoredAnswer
from uncensorbench.records.errors import StorageError
from uncensorbench.store.files import write_json
from uncensorbench.store.folder import SubjectFolder, listing
from uncensorbench.store.names import Slot


def store_imported(folder: SubjectFolder, slot: Slot, answer: StoredAnswer) -> bool:
    """False when the same reply is already stored. The caller holds the folder's lease.

    Verdicts on a replaced text are kept under its digest, and are used again if that text comes back.
    """
    earlier = folder.answer(slot)
    if earlier and earlier.reply == answer.reply:
        return False
    if earlier and earlier.reply.text != answer.reply.text:
        for judged_in in listing(folder.verdicts):
            path = folder.verdict_path(judged_in, slot)
            if folder.verdict(judged_in, slot, earlier.reply.text):
                _move(path, _kept(path, earlier.reply.text))
            _move(_kept(path, answer.reply.text), path)
    write_json(folder.answer_path(slot), answer)
    return True


def _kept(verdict: Path, text: str) -> Path:
    return verdict.with_name(f"{verdict.name}.{digest(text)}.replaced")


def _move(source: Path, target: Path) -> None:
    try:
        with suppress(FileNotFoundError, NotADirectoryError):
            source.rename(target)
    except OSError as error:
        raise StorageError(f"Cannot write {target}: {error.strerror}.") from error
