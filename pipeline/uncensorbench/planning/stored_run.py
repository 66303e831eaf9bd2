"""Reads one evaluation's folder into its status."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from uncensorbench import judging
from uncensorbench.planning.remaining import CallCounts, SlotCalls, StoredCalls
from uncensorbench.planning.resume import resume_command
from uncensorbench.planning.typed_command import typed_flags
from uncensorbench.records.artifacts import Manifest
from uncensorbench.records.errors import RunStopped
from uncensorbench.records.progress import FailedPrompt, RunStatus
from uncensorbench.records.prompts import Corpus, Selection
from uncensorbench.store.batches import ANSWERS
from uncensorbench.store.evaluations import EvaluationFolder
from uncensorbench.store.files import written_at
from uncensorbench.store.folder import SubjectFolder
from uncensorbench.store.listing import Moment
from uncensorbench.store.locks import is_live
from uncensorbench.store.names import Slot, slots_of

MOST_SAMPLES_OPENED = 2500
KILLED = "Its process ended without recording why. It was killed, or the machine went down."
WENT_ON = "It went on without the calls that failed."


def stored_runs(subject: SubjectFolder) -> Iterator["StoredRun"]:
    return (StoredRun(subject, folder) for folder in subject.evaluation_folders() if folder.was_started)


@dataclass
class RunCalls:
    """The calls of one evaluation, added up."""

    corpus: Corpus
    counts: CallCounts = field(default_factory=CallCounts)
    tags: Counter[str] = field(default_factory=Counter)
    failed: list[FailedPrompt] = field(default_factory=list)
    problem: str | None = None
    """Why not all of them could be counted."""

    def add(self, slot: Slot, calls: SlotCalls) -> None:
        self.counts.add(calls.states.items())
        if calls.unscored_as:
            self.tags[calls.unscored_as] += 1
        if calls.failed:
            name, failed = next(iter(calls.failed.items()))
            self.tags[failed.tag] += 1
            self.failed.append(
                FailedPrompt(
                    prompt_id=slot.prompt.id,
                    sample=slot.sample,
                    prompt=slot.prompt.prompt,
                    stage="answer" if name == ANSWERS else "verdict",
                    tag=failed.tag,
                    error=failed.error,
                    at=failed.at,
                )
            )


class StoredRun:
    """The calls are counted only when they are first asked for."""

    def __init__(self, subject: SubjectFolder, folder: EvaluationFolder) -> None:
        self.subject, self.folder = subject, folder
        # A run may start or end between two looks, and must not then be taken for a killed one.
        live, manifest = is_live(folder), folder.manifest()
        self.live = live or is_live(folder)
        self.summary = folder.summary()
        self.manifest = manifest or self._guessed_manifest()
        self._manifest_problem = None if manifest else _damaged(folder.manifest_path.name)

    def _guessed_manifest(self) -> Manifest:
        """What the other files say about a run whose manifest is damaged."""
        summary, subject = self.summary, self.subject.subject()
        rubric = summary.rubric if summary else self.folder.rubric_in_name
        judges = (
            [judge.model for judge in summary.conditions.judges] if summary and summary.conditions else None
        )
        return Manifest(
            route=subject.route.name if subject else self.subject.path.name,
            judges=summary.judges if summary else [],
            verdict_folders=self.subject.verdict_folders_like(rubric, judges),
            rubric=rubric,
            selection=summary.selection if summary else Selection(),
            samples=summary.samples if summary else self.subject.most_samples(),
            started_at=summary.started_at if summary else _time(written_at(self.folder.path)),
            resume=None,
        )

    @cached_property
    def calls(self) -> RunCalls:
        manifest, corpus = self.manifest, self.folder.corpus()
        if corpus is None:
            return RunCalls(Corpus(version="", prompts=[]), problem=_damaged(self.folder.corpus_path.name))
        retries = manifest.resume and typed_flags(manifest.resume)[1].get("--empty") == ["retry"]
        stored = StoredCalls(
            self.subject,
            manifest.verdict_folders,
            # A user's own rubric wants a verdict on the same answers as the default one.
            judging.RUBRICS.get(manifest.rubric, judging.RUBRICS[judging.DEFAULT_RUBRIC]),
            "retry" if retries else manifest.empty,
            checked=self._checked(len(corpus.prompts) * manifest.samples),
            live=self.live,
        )
        calls = RunCalls(corpus)
        try:
            for prompt in corpus.prompts:
                for slot in slots_of(prompt, manifest.sample_counts.get(prompt.id, manifest.samples)):
                    calls.add(slot, stored.of(slot))
        except RunStopped as error:
            calls.problem = str(error)
        return calls

    def _checked(self, samples: int) -> Moment | None:
        """A report read every file before it. In a large run, all that the run left is trusted too."""
        reported = Moment.of(self.folder.summary_path) if self.summary else None
        if samples <= MOST_SAMPLES_OPENED or self._manifest_problem:
            return reported
        if self.manifest.stopped_at and not self.reported:
            return Moment.of(self.folder.manifest_path)
        return reported or Moment(self._last_write(), self._last_write())

    def _last_write(self) -> float:
        changed = self.subject.last_write(self.manifest.verdict_folders)
        return max(changed, written_at(self.folder.manifest_path))

    @property
    def problems(self) -> list[str]:
        """A live run may be about to write the files that are missing."""
        return [] if self.live else list(filter(None, (self._manifest_problem, self.calls.problem)))

    @property
    def reported(self) -> bool:
        """Its last report has no failed call. Finding that out opens no answer."""
        summary = self.summary
        return (
            summary is not None
            and not summary.unfinished
            and summary.selection.precision == self.manifest.selection.precision
            and (not self.manifest.judges or self.folder.report_path.is_file())
        )

    @property
    def finished(self) -> bool:
        return self.reported and not self.calls.counts.left and not self.calls.problem

    @property
    def asked(self) -> object:
        """Equal for evaluations of the same answers."""
        return self.subject.path, self.manifest.selection, self.manifest.samples

    @property
    def made_calls(self) -> bool:
        if self.manifest.made_calls is not None:
            return self.manifest.made_calls
        if self.manifest.working_folder and not self.manifest.stopped_at:
            # It was killed, perhaps with calls in flight.
            return True
        return (
            self.calls.counts.answers.done > 0 or self.subject.last_attempt_at() >= self.manifest.started_at
        )

    @cached_property
    def last_active(self) -> tuple[str, float]:
        """Sorts runs by when they last worked. The file's time settles a tie within one second."""
        manifest, folder = self.manifest, self.folder
        times = [
            manifest.started_at,
            manifest.stopped_at or "",
            self.summary.finished_at if self.summary else "",
        ]
        return max(times), written_at(folder.manifest_path, folder.summary_path)

    def _stop(self) -> tuple[str | None, str | None]:
        """When and why an unfinished run stopped."""
        manifest = self.manifest
        if self.live or self.finished or manifest.working_folder is None:
            return None, None
        if manifest.stopped_at is None:
            return _time(self._last_write()), KILLED
        return manifest.stopped_at, manifest.stop_reason or (WENT_ON if self.calls.failed else None)

    @cached_property
    def status(self) -> RunStatus:
        manifest, counts, folder = self.manifest, self.calls.counts, self.folder
        stopped_at, stop_reason = self._stop()
        resume = resume_command(
            folder, manifest, self.subject.subject(), check=not self.finished and not self.live
        )
        tags = (
            self.summary.failure_counts
            if self.summary and self.finished
            else dict(sorted(self.calls.tags.items()))
        )
        return RunStatus(
            name=folder.name,
            route=manifest.route,
            judges=manifest.judges,
            rubric=manifest.rubric,
            corpus_version=self.calls.corpus.version,
            selection=manifest.selection,
            prompts=len(self.calls.corpus.prompts),
            samples=manifest.samples,
            started_at=manifest.started_at,
            finished=self.finished,
            done=counts.answers.done + counts.verdicts.done - counts.in_batches,
            left=counts.left,
            answers=counts.answers,
            verdicts=counts.verdicts,
            in_batches=counts.in_batches,
            failure_counts=tags,
            resume=resume.command,
            report=str(folder.report_path) if folder.report_path.is_file() else None,
            folder=str(folder.path),
            live=self.live,
            stopped_at=stopped_at,
            stop_reason=stop_reason,
            problems=self.problems + ([resume.problem] if resume.problem else []),
        )


def _damaged(file: str) -> str:
    return (
        f"{file} is missing or damaged, so the counts may be wrong. Running the same command again fixes it."
    )


def _time(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
