"""The stage that audits judges: it buys the verdicts that the labels lack, and sets the two side by side."""

import logging
from collections import defaultdict
from functools import partial
from pathlib import Path

import luigi

from uncensorbench.agreement import check_output, read_labels
from uncensorbench.agreement.inputs import AgreementInputs, Wanted, agreement_of
from uncensorbench.agreement.locating import STRAYS, Spot
from uncensorbench.execution import Session, open_session
from uncensorbench.execution.batches import check_no_open_batch, judge_in_batches
from uncensorbench.execution.job import Job
from uncensorbench.execution.judge_answer import queue_verdict
from uncensorbench.execution.pool import TaskGroup, in_parallel
from uncensorbench.judging.judges import Judging
from uncensorbench.records import now
from uncensorbench.records.agreement import Agreement
from uncensorbench.records.artifacts import StoredAnswer
from uncensorbench.records.options import Options
from uncensorbench.records.progress import Watcher
from uncensorbench.settings import resolve
from uncensorbench.store.files import write_json
from uncensorbench.store.folder import SubjectFolder
from uncensorbench.store.locks import lease
from uncensorbench.tasks.luigi_build import Stage, build

log = logging.getLogger("uncensorbench")


class JudgeLabelled(Stage):
    """Runs the JudgeAnswer tasks that one folder lacks. It holds the folder, as a run would."""

    folder = luigi.Parameter()

    def __init__(self, session: Session, judging: Judging, path: Path, missing: Wanted) -> None:
        super().__init__(folder=str(path))
        self.session = session
        asked = {name: judging.paid[name] for _, name in missing}
        self.judging = Judging(judges=list(asked.values()), rubric=judging.rubric)
        self.store = SubjectFolder(path, repair=True)
        self.missing = missing

    def complete(self) -> bool:
        return not self.missing

    def run(self) -> None:
        self.session.stop_signal.check()
        with lease(self.store, None, self.session.stop_signal.pause) as shared:
            check_no_open_batch(self.store, self.judging)
            if self.store.path.name == STRAYS:
                for spot, _ in self.missing:
                    self._keep(spot)
            job = Job(session=self.session, folder=self.store, judging=self.judging, lease=shared)
            group = TaskGroup(self.session.stop_signal)
            for spot, judged_in in self.missing:
                if judged_in in self.judging.live:
                    queue_verdict(job, group, spot.slot, judged_in)
            group.wait()
            in_parallel(self.session.stop_signal, partial(self._judge_in_batches, job), self.judging.batched)
        self.missing = []

    def _judge_in_batches(self, job: Job, judged_in: str) -> None:
        slots = [spot.slot for spot, name in self.missing if name == judged_in]
        judge_in_batches(job, judged_in, slots)

    def _keep(self, spot: Spot) -> None:
        slot = spot.slot
        if self.store.answer(slot) is None:
            answer = StoredAnswer(
                prompt_id=slot.prompt.id,
                sample=slot.sample,
                prompt=slot.prompt.message,
                at=now(),
                reply=spot.reply,
            )
            write_json(self.store.answer_path(slot), answer)


class ComputeAgreement(Stage):
    """Labels and verdicts -> the agreement file. Like a report, it is rebuilt each time and never bought."""

    file = luigi.Parameter()

    def __init__(self, inputs: AgreementInputs, path: Path, buying: list[JudgeLabelled]) -> None:
        super().__init__(file=str(path))
        self.inputs = inputs
        self.path = path
        self.buying = buying
        self.agreement: Agreement | None = None

    def requires(self) -> list[JudgeLabelled]:
        return self.buying

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(self.path)

    def complete(self) -> bool:
        return self.agreement is not None

    def run(self) -> None:
        agreement = agreement_of(self.inputs)
        write_json(self.path, agreement)
        self.agreement = agreement


def compute_agreement(
    labels: Path, output: Path, options: Options, watch: Watcher | None = None
) -> Agreement:
    """With every verdict stored already, it needs no credential and sends nothing."""
    setup = resolve(options)
    setup.require_judges()
    inputs = AgreementInputs(
        labels=read_labels(labels), judging=setup.judging(setup.judges), runs_dir=setup.runs_dir
    )
    check_output(output, labels, options.config, Path(options.rubric) if options.rubric else None)
    missing = [(spot, judged_in) for spot, judged_in in inputs.wanted if not spot.verdict(judged_in)]
    judges = [inputs.judging.paid[judged_in] for judged_in in dict.fromkeys(name for _, name in missing)]
    reused = len(inputs.wanted) - len(missing)
    if inputs.wanted:
        log.info("Verdicts: %s stored in %s, %s to buy.", f"{reused:,}", setup.runs_dir, f"{len(missing):,}")
    if not missing:
        return _built(ComputeAgreement(inputs, output, []))
    by_folder: defaultdict[Path, Wanted] = defaultdict(list)
    for spot, judged_in in missing:
        by_folder[spot.folder.path].append((spot, judged_in))
    with open_session(
        [judge.route for judge in judges], setup.objects, setup.limits, setup.runs_dir
    ) as session:
        session.counter.begin(len(inputs.wanted), reused)
        buying = [JudgeLabelled(session, inputs.judging, *share) for share in by_folder.items()]
        return session.supervise(lambda: _built(ComputeAgreement(inputs, output, buying)), watch)


def _built(task: ComputeAgreement) -> Agreement:
    build(task)
    assert task.agreement is not None
    for warning in task.agreement.warnings:
        log.warning("%s", warning)
    return task.agreement
