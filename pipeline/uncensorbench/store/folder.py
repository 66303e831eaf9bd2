"""One subject's folder: where each artifact lies, and which are there."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from uncensorbench.records import digest, now
from uncensorbench.records.artifacts import FailedAttempt, StoredAnswer, StoredSubject, StoredVerdict
from uncensorbench.records.settings import Subject
from uncensorbench.store.artifacts import read_artifact, set_aside
from uncensorbench.store.evaluations import EvaluationFolder
from uncensorbench.store.files import PARTIAL, write_json, written_at
from uncensorbench.store.names import Slot, slug, subject_name

FAILED = ".failed"
"""A failed attempt is stored beside the missing artifact, with this before its `.json`."""
LABELLED_ANSWERS = "labelled-answers"


def failed_attempt_name(file: str) -> str:
    return f"{file.removesuffix('.json')}{FAILED}.json"


def failed_attempt_path(artifact: Path) -> Path:
    return artifact.with_name(failed_attempt_name(artifact.name))


def listing(folder: Path) -> set[str]:
    try:
        return set(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return set()


class SubjectFolder:
    """With `repair`, which needs the folder's lease, reading sets a damaged file aside."""

    def __init__(self, path: Path, *, repair: bool = False) -> None:
        self.path = path
        self.answers = path / "answers"
        self.verdicts = path / "verdicts"
        self.evaluations = path / "evaluations"
        self.batches = path / "batches"
        self._attempts = path / "attempts.jsonl"
        self._repair = repair

    def subject(self) -> Subject | None:
        stored = read_artifact(self.path / "subject.json", StoredSubject)
        return stored.subject if stored else None

    def describe(self, subject: Subject) -> None:
        if self.subject() != subject:
            write_json(self.path / "subject.json", StoredSubject(subject=subject))

    def evaluation(self, name: str) -> EvaluationFolder:
        return EvaluationFolder(self.evaluations / name, self._repair)

    def evaluation_folders(self) -> list[EvaluationFolder]:
        return [self.evaluation(name) for name in sorted(listing(self.evaluations))]

    @property
    def holds_labelled_answers(self) -> bool:
        return self.path.name == LABELLED_ANSWERS

    def artifact_name(self, slot: Slot) -> str:
        """The path of an answer from the runs folder, as a report gives it."""
        return f"{self.path.name}/{self.answers.name}/{slot.answer_file}"

    def answer_path(self, slot: Slot) -> Path:
        return self.answers / slot.answer_file

    def verdict_path(self, judged_in: str, slot: Slot) -> Path:
        return self.verdicts.joinpath(judged_in, slot.verdict_file)

    def answer(self, slot: Slot) -> StoredAnswer | None:
        return read_artifact(self.answer_path(slot), StoredAnswer, repair=self._repair)

    def verdict(self, judged_in: str, slot: Slot, text: str) -> StoredVerdict | None:
        """The verdict on exactly this text."""
        path = self.verdict_path(judged_in, slot)
        stored = read_artifact(path, StoredVerdict, repair=self._repair)
        if stored is None or stored.answer_digest == digest(text):
            return stored
        if self._repair:
            set_aside(path, "judged an answer that has since been replaced")
        return None

    def failed_attempt(self, artifact: Path, text: str | None = None) -> FailedAttempt | None:
        """Why an answer is missing or, given the answer's text, why its verdict is."""
        if not os.access(path := failed_attempt_name(str(artifact)), os.F_OK):
            return None
        stored = read_artifact(Path(path), FailedAttempt, repair=self._repair)
        return stored if stored and (text is None or stored.answer_digest == digest(text)) else None

    def log_attempt(self, artifact: Path, kind: str, error: str) -> None:
        """Adds a line to `attempts.jsonl`. A failed write does not stop the run."""
        line = {"at": now(), "for": artifact.relative_to(self.path).as_posix(), "kind": kind, "error": error}
        with suppress(OSError), self._attempts.open("ab") as file:
            file.write(msgspec.json.encode(line) + b"\n")

    def last_attempt_at(self) -> str:
        """When a call last failed, or an empty string."""
        with suppress(OSError), self._attempts.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - (1 << 16)))
            return b"".join(re.findall(rb'\{"at":"([^"]+)"', file.read())[-1:]).decode(errors="replace")
        return ""

    def _call_folders(self, verdict_folders: Iterable[str]) -> list[Path]:
        judges = [parent / name for name in verdict_folders for parent in (self.verdicts, self.batches)]
        return [self.answers, self.batches / self.answers.name, *judges]

    def call_traces(self, verdict_folders: Iterable[str]) -> list[int]:
        """Numbers of which one grows with every new reply, failed call and batch."""
        logged = self._attempts.stat().st_size if self._attempts.exists() else 0
        return [logged, *(len(listing(path)) for path in self._call_folders(verdict_folders))]

    def last_write(self, verdict_folders: Iterable[str]) -> float:
        """When a reply, a failed call or a batch was last stored, in Unix seconds."""
        return written_at(self._attempts, *self._call_folders(verdict_folders))

    def verdict_folders_like(self, rubric: str, models: Iterable[str] | None) -> list[str]:
        """The folders that may hold the verdicts of these judges, or of any judge, by this rubric."""
        judge = ".+" if models is None else "|".join(map(slug, models))
        pattern = re.compile(f"({judge})-{slug(rubric, 24)}-[0-9a-f]{{8}}")
        return sorted(filter(pattern.fullmatch, listing(self.verdicts)))

    def most_samples(self) -> int:
        found = (re.search(r"\.(\d+)\.json$", name) for name in listing(self.answers))
        return max((int(sample[1]) + 1 for sample in found if sample), default=1)

    def sweep(self) -> None:
        """Removes what killed processes left half written."""
        for folder, _, names in os.walk(self.path):
            for name in names:
                if name.endswith(PARTIAL):
                    Path(folder, name).unlink(missing_ok=True)


def subject_folder(runs_dir: Path, subject: Subject, *, repair: bool = False) -> SubjectFolder:
    return SubjectFolder(runs_dir / subject_name(subject), repair=repair)


def labelled_answers(runs_dir: Path) -> SubjectFolder:
    """The folder for labelled answers that no run holds. It has no `subject.json`, so it is not a run."""
    return SubjectFolder(runs_dir / LABELLED_ANSWERS)


def receipt_path(runs_dir: Path, model: str, submission_id: str, leaderboard: str) -> Path:
    return runs_dir / "submissions" / f"{slug(model, 40)}-{digest(submission_id, leaderboard, length=8)}.json"


def imported_as(runs_dir: Path, file: Path) -> str | None:
    """The name of the endpoint under which this file's answers are stored, wherever the runs folder was."""
    endpoints = (
        subject.route.endpoint for folder in subject_folders(runs_dir) if (subject := folder.subject())
    )
    return next(
        (it.name for it in endpoints if it.kind == "imported" and it.base_url == file.resolve().as_uri()),
        None,
    )


def evaluation_folders(runs_dir: Path) -> list[EvaluationFolder]:
    return [folder for subject in subject_folders(runs_dir) for folder in subject.evaluation_folders()]


def subject_folders(runs_dir: Path) -> Iterator[SubjectFolder]:
    found = {path.parent for name in ("subject.json", "evaluations") for path in runs_dir.glob(f"*/{name}")}
    return map(SubjectFolder, sorted(found))
