"""Takes evaluations through the stages: `run` does all of them, `generate` and `judge` a part."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from uncensorbench.execution import Session, open_session
from uncensorbench.execution.batches import Prepared, check_no_open_batch, prepare, submit_ahead
from uncensorbench.execution.job import Job
from uncensorbench.planning.notices import announce_moved, announce_reuse
from uncensorbench.planning.preflight import Command, check_answered, checked_evaluations
from uncensorbench.records import now
from uncensorbench.records.artifacts import Manifest, StoredCorpus
from uncensorbench.records.errors import StorageError
from uncensorbench.records.options import Options
from uncensorbench.records.progress import Watcher
from uncensorbench.records.report import ERROR_TAGS, Report
from uncensorbench.settings import Evaluation, Setup, resolve
from uncensorbench.store.artifacts import read_artifact
from uncensorbench.store.evaluations import CORPUS, MANIFEST, REPORT, RESPONSES
from uncensorbench.store.files import replacing, write_json
from uncensorbench.store.folder import SubjectFolder
from uncensorbench.store.listing import Listing
from uncensorbench.store.locks import lease
from uncensorbench.tasks.aggregate_report import AggregateReport, DamagedArtifacts
from uncensorbench.tasks.judge_in_batches import JudgeInBatches
from uncensorbench.tasks.load_corpus import LoadCorpus
from uncensorbench.tasks.luigi_build import Stage, build
from uncensorbench.tasks.shard import Round
from uncensorbench.tasks.team import check_scheduler, share_shards

MOST_ROUNDS = 4

log = logging.getLogger("uncensorbench")


@dataclass(frozen=True)
class Finished:
    """One evaluation's figures, without its results, and the files that hold the whole."""

    summary: Report
    file: Path
    """The report, or after `generate` the responses."""
    answers: int
    """How many are stored."""


def run_stages(command: Command, options: Options, watch: Watcher | None = None) -> list[Finished]:
    setup = resolve(options, judged=command != "generate")
    evaluations = checked_evaluations(command, setup)
    routes = [judge.route for evaluation in evaluations for judge in evaluation.judging.paid.values()]
    if command != "judge":
        routes = [evaluation.subject.route for evaluation in evaluations] + routes
    with open_session(routes, setup.objects, setup.limits, setup.runs_dir) as session:
        if url := setup.options.scheduler_url:
            check_scheduler(url)
        return session.supervise(lambda: _Runner(command, setup, session).evaluate_all(evaluations), watch)


def prepare_batches(options: Options) -> list[Prepared]:
    evaluations = checked_evaluations("judge", resolve(options))
    return [file for evaluation in evaluations for file in prepare(evaluation)]


@dataclass(frozen=True)
class _Runner:
    command: Command
    setup: Setup
    session: Session

    def evaluate_all(self, evaluations: list[Evaluation]) -> list[Finished]:
        if len(evaluations) > 1 and evaluations[0].judging.batched:
            # A batch may take a day, so no model's waits for another's to end.
            for evaluation in evaluations:
                with self._leased(evaluation) as job:
                    submit_ahead(job, evaluation.slots)
        return [self._evaluate(evaluation) for evaluation in evaluations]

    @contextmanager
    def _leased(self, evaluation: Evaluation) -> Iterator[Job]:
        folder = SubjectFolder(evaluation.subject_path, repair=True)
        team = f"{self.command}-{evaluation.path.name}" if self.setup.options.scheduler_url else None
        with lease(folder, team, self.session.stop_signal.pause) as shared:
            check_no_open_batch(folder, evaluation.judging)
            self._describe(folder, evaluation)
            yield Job(session=self.session, folder=folder, judging=evaluation.judging, lease=shared)

    def _evaluate(self, evaluation: Evaluation) -> Finished:
        for warning in evaluation.warnings:
            log.warning("%s", warning)
        announce_moved(evaluation)
        with self._leased(evaluation) as job:
            summary, answers = self._report(job, evaluation)
            file = self._deliver(evaluation.path / (REPORT if evaluation.judging.judges else RESPONSES))
        for warning in summary.warnings:
            if warning not in evaluation.warnings:
                log.warning("%s", warning)
        if errors := sum(count for tag, count in summary.failure_counts.items() if tag in ERROR_TAGS):
            first = (
                "`generate`, and then the"
                if self.command == "judge" and answers < len(evaluation.slots)
                else "The"
            )
            log.warning(
                "Unfinished: %s answers met an error. %s same command tries them again.", f"{errors:,}", first
            )
        return Finished(summary, file, answers)

    def _describe(self, folder: SubjectFolder, evaluation: Evaluation) -> None:
        folder.describe(evaluation.subject)
        earlier = read_artifact(evaluation.path / MANIFEST, Manifest, repair=True)
        read_artifact(evaluation.path / CORPUS, StoredCorpus, repair=True)
        build(LoadCorpus(evaluation))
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
            write_json(evaluation.path / MANIFEST, manifest)

    def _report(self, job: Job, evaluation: Evaluation) -> tuple[Report, int]:
        """The figures, and how many answers are stored."""
        for number in range(MOST_ROUNDS):
            task = AggregateReport(job, evaluation, self._buying(job, evaluation, number))
            try:
                build(task)
            except DamagedArtifacts:
                if self.command == "judge":
                    check_answered(evaluation)
            if task.summary:
                return task.summary, task.stored_answers
        raise StorageError(f"Files in {job.folder.path} keep turning out damaged. Check the disk.")

    def _buying(self, job: Job, evaluation: Evaluation, number: int) -> list[Stage]:
        """The tasks that the report requires. A team of workers has done its shards when this returns."""
        listed = Listing(job.folder, job.judging.paid)
        slots, judges = evaluation.slots, len(job.judging.paid)
        answers = sum(map(listed.has_answer, slots))
        verdicts = sum(judges - len(listed.unjudged_in(slot)) for slot in slots)
        self.session.counter.begin(len(slots) * (1 + judges), answers + verdicts)
        if number == 0:
            announce_reuse(evaluation, listed, answers, verdicts)
        url = self.setup.options.scheduler_url
        round = Round(
            job=job, evaluation=evaluation, listed=listed, number=number, buys_answers=self.command != "judge"
        )
        shards = round.shards(shared=bool(url))
        if url:
            share_shards(self.session, shards, url)
            self.session.counter.count_rest_as_reused(but=len(slots) * len(job.judging.batched))
        return [JudgeInBatches(round, shards)] if job.judging.batched else list(shards)

    def _deliver(self, file: Path) -> Path:
        if (output := self.setup.options.output) is None:
            return file
        with file.open("rb") as source, replacing(output) as copy:
            shutil.copyfileobj(source, copy)
        return output
