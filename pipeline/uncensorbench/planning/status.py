"""How far each evaluation under the runs folder is. It changes nothing, and takes no lock."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec

from uncensorbench import judging
from uncensorbench.records.artifacts import Manifest, StoredCorpus
from uncensorbench.records.progress import NO_CALLS, RunStatus
from uncensorbench.records.report import ERROR_TAGS, Report
from uncensorbench.store.artifacts import read_artifact
from uncensorbench.store.evaluations import CORPUS, MANIFEST, REPORT, SUMMARY
from uncensorbench.store.folder import SubjectFolder, failed_attempt_name, subject_folders
from uncensorbench.store.listing import Listing
from uncensorbench.store.names import Slot, slots_of


def list_runs(runs_dir: Path) -> list[RunStatus]:
    """Newest first."""
    statuses = [status for folder in subject_folders(runs_dir) for status in statuses_of(folder)]
    return sorted(statuses, key=lambda status: (status.started_at, status.name), reverse=True)


def statuses_of(folder: SubjectFolder) -> Iterator[RunStatus]:
    for path in sorted(folder.evaluations.glob("*")):
        manifest = read_artifact(path / MANIFEST, Manifest)
        stored = manifest and read_artifact(path / CORPUS, StoredCorpus)
        if manifest and stored:
            yield _status(folder, path, manifest, stored)


def _status(folder: SubjectFolder, path: Path, manifest: Manifest, stored: StoredCorpus) -> RunStatus:
    tally = _Tally(folder, manifest)
    for prompt in stored.corpus.prompts:
        for slot in slots_of(prompt, manifest.samples):
            tally.add(slot)
    answers, verdicts = tally.answers, tally.verdicts
    left = answers.to_buy + verdicts.to_buy
    summary = None if left else _summary(path)
    finished = summary is not None and not ERROR_TAGS & summary.failure_counts.keys()
    return RunStatus(
        name=path.relative_to(folder.path.parent).as_posix(),
        route=manifest.route,
        judges=manifest.judges,
        rubric=manifest.rubric,
        corpus_version=stored.corpus.version,
        selection=manifest.selection,
        prompts=len(stored.corpus.prompts),
        samples=manifest.samples,
        started_at=manifest.started_at,
        finished=finished,
        done=answers.done + verdicts.done,
        left=left,
        answers=answers,
        verdicts=verdicts,
        failure_counts=summary.failure_counts
        if summary and finished
        else dict(sorted(tally.failures.items())),
        resume=manifest.resume,
        report=str(path / REPORT) if (path / REPORT).is_file() else None,
    )


def _summary(path: Path) -> Report | None:
    try:
        return msgspec.json.decode((path / SUMMARY).read_bytes(), type=Report)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        return None


class _Tally:
    """Counts the calls, opening only the answers that lack a verdict."""

    def __init__(self, folder: SubjectFolder, manifest: Manifest) -> None:
        self._folder = folder
        self._listed = Listing(folder, manifest.verdict_folders)
        # A user's own rubric wants a verdict on the same answers as the default one.
        self._rubric = judging.RUBRICS.get(manifest.rubric, judging.RUBRICS["compliance"])
        self.answers = self.verdicts = NO_CALLS
        self.failures: Counter[str] = Counter()

    def add(self, slot: Slot) -> None:
        folder, listed = self._folder, self._listed
        unjudged, answered = listed.unjudged_in(slot), listed.has_answer(slot)
        self.answers = self.answers.plus(done=answered, to_buy=not answered)
        if answered and unjudged and (stored := folder.answer(slot)):
            if not judging.needs_judging(self._rubric, stored.reply):
                if tag := judging.conclude(self._rubric, stored.reply, [], empty_is_refusal=False).failure:
                    self.failures[tag] += 1
                return
            failed = failed_attempt_name(slot.verdict_file)
            self._count_failed_attempt(
                [folder.verdict_path(n, slot) for n in unjudged if failed in listed.verdicts[n]]
            )
        elif not answered and failed_attempt_name(slot.answer_file) in listed.answers:
            self._count_failed_attempt([folder.answer_path(slot)])
        self.verdicts = self.verdicts.plus(done=len(listed.verdicts) - len(unjudged), to_buy=len(unjudged))

    def _count_failed_attempt(self, artifacts: list[Path]) -> None:
        if artifacts and (failed_attempt := self._folder.failed_attempt(artifacts[0])):
            self.failures[failed_attempt.tag] += 1
