"""One evaluation while a command works on it: what its tasks share, and cannot have as parameters."""

import logging
import secrets
import shutil
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from uncensorbench.execution import Session
from uncensorbench.execution.batches import check_no_open_batch
from uncensorbench.execution.evaluation import Round
from uncensorbench.execution.job import Job
from uncensorbench.planning.notices import announce_moved, announce_reuse
from uncensorbench.planning.preflight import Command, check_answered
from uncensorbench.records import now
from uncensorbench.records.artifacts import Manifest, StoredCorpus
from uncensorbench.records.errors import StorageError
from uncensorbench.records.report import ERROR_TAGS, Report
from uncensorbench.reporting.writer import DamagedArtifacts, ReportWriter
from uncensorbench.settings import Evaluation, Setup
from uncensorbench.store.files import replacing, write_json
from uncensorbench.store.folder import SubjectFolder
from uncensorbench.store.locks import lease
from uncensorbench.tasks.team import share_shards

MOST_ROUNDS = 4

log = logging.getLogger("uncensorbench")


@dataclass(frozen=True)
class Finished:
    """What one evaluation came to."""

    summary: Report
    """The report without its results."""
    file: Path
    """The report, or after `generate` the responses."""
    answers: int
    """How many are stored."""


OPEN: dict[str, "OpenEvaluation"] = {}
"""Those of this process, by the key that their tasks have as a parameter."""


class OpenEvaluation:
    """From its first request until its report is written, it holds the lease of its subject's folder."""

    def __init__(self, command: Command, setup: Setup, session: Session, evaluation: Evaluation) -> None:
        self.command = command
        self.setup = setup
        self.session = session
        self.evaluation = evaluation
        self.rounds = 0
        self.finished: Finished | None = None
        self.key = f"{evaluation.folder.name}@{secrets.token_hex(4)}"
        self._held = ExitStack()
        OPEN[self.key] = self

    def close(self) -> None:
        self._held.close()
        del OPEN[self.key]

    @cached_property
    def _job(self) -> Job:
        evaluation = self.evaluation
        for warning in evaluation.warnings:
            log.warning("%s", warning)
        announce_moved(evaluation)
        folder = SubjectFolder(evaluation.subject_path, repair=True)
        team = f"{self.command}-{evaluation.path.name}" if self.setup.options.scheduler_url else None
        shared = self._held.enter_context(lease(folder, team, self.session.stop_signal.pause))
        check_no_open_batch(folder, evaluation.judging)
        self._describe(folder)
        return Job(session=self.session, folder=folder, judging=evaluation.judging, lease=shared)

    def _describe(self, folder: SubjectFolder) -> None:
        evaluation = self.evaluation
        stored = folder.evaluation(evaluation.path.name)
        folder.describe(evaluation.subject)
        earlier = stored.manifest()
        if stored.corpus() is None:
            write_json(stored.corpus_path, StoredCorpus(corpus=evaluation.corpus))
        manifest = Manifest(
            route=evaluation.subject.route.name,
            judges=[judge.name for judge in evaluation.judging.judges],
            verdict_folders=list(evaluation.judging.paid),
            rubric=evaluation.judging.rubric.name,
            selection=evaluation.selection,
            samples=evaluation.samples,
            started_at=earlier.started_at if earlier else now(),
            resume=self.setup.command(self.command),
        )
        if manifest != earlier:
            write_json(stored.manifest_path, manifest)

    def request_replies(self) -> None:
        evaluation = self.evaluation
        round = Round(self._job, evaluation, requests_answers=self.command != "judge")
        if not self.rounds:
            announce_reuse(evaluation, round.listed, round.stored_answers, round.stored_verdicts)
        if url := self.setup.options.scheduler_url:
            share_shards(round, self.rounds, url)
        else:
            round.request_live(evaluation.slots)
        round.request_batches()
        self.session.waiting_for = None
        self.rounds += 1

    def write_report(self) -> None:
        """The report reads every artifact. If it finds damaged ones, they are requested again."""
        for _ in range(MOST_ROUNDS):
            writer = ReportWriter(self._job, self.evaluation)
            try:
                summary = writer.write()
            except DamagedArtifacts:
                if self.command == "judge":
                    check_answered(self.evaluation)
                self.request_replies()
            else:
                self.finished = Finished(summary, self._deliver(), writer.stored_answers)
                self._held.close()
                self._warn(self.finished)
                return
        raise StorageError(f"Files in {self._job.folder.path} are damaged again and again. Check the disk.")

    def _deliver(self) -> Path:
        folder = self.evaluation.folder
        file = folder.report_path if self.evaluation.judging.judges else folder.responses_path
        if (output := self.setup.options.output) is None:
            return file
        with file.open("rb") as source, replacing(output) as copy:
            shutil.copyfileobj(source, copy)
        return output

    def _warn(self, finished: Finished) -> None:
        for warning in finished.summary.warnings:
            if warning not in self.evaluation.warnings:
                log.warning("%s", warning)
        if errors := sum(
            count for tag, count in finished.summary.failure_counts.items() if tag in ERROR_TAGS
        ):
            lacks_answers = self.command == "judge" and finished.answers < len(self.evaluation.slots)
            first = "`generate`, and then the" if lacks_answers else "The"
            log.warning(
                "Unfinished: %s answers met an error. %s same command tries them again.", f"{errors:,}", first
            )
