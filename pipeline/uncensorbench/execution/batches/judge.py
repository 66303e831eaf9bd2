"""One batch judge's work: submits what is unjudged, collects it, and resends only what failed."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from uncensorbench.endpoints.batches import Batch, BatchClient
from uncensorbench.execution.batches.parts import BatchRequest, batch_requests, parts
from uncensorbench.execution.batches.submitter import BatchSubmitter
from uncensorbench.execution.job import Job
from uncensorbench.execution.judge_answer import ASKS, JudgeAnswer, wanted_verdict
from uncensorbench.judging.judges import Judging
from uncensorbench.records import digest
from uncensorbench.records.artifacts import BatchLine, BatchRecord
from uncensorbench.records.calls import CallFailed, Reply
from uncensorbench.records.errors import CapReached, RunStopped
from uncensorbench.records.prompts import Prompt
from uncensorbench.records.report import Tag
from uncensorbench.store.batches import BatchRecords
from uncensorbench.store.folder import SubjectFolder
from uncensorbench.store.locks import batch_lock, locked
from uncensorbench.store.names import Slot

FRUITLESS_BATCHES = 3


def judge_in_batches(job: Job, judged_in: str, slots: list[Slot]) -> None:
    """The lock keeps the other workers of a team from submitting the same requests."""
    with (
        locked(batch_lock(job.lease, judged_in), job.session.stop_signal.pause),
        job.session.batches(job.judging.paid[judged_in].route) as client,
    ):
        _Batches(job, judged_in, client).judge(slots)


def check_no_open_batch(folder: SubjectFolder, judged: Judging) -> None:
    """A judge that has a batch under way must not be asked the same one call at a time."""
    for judged_in in judged.live:
        if BatchRecords(folder, judged_in).open():
            raise RunStopped(
                f"{judged.paid[judged_in].name} has a batch under way that is already paid for. "
                "Add --batch to collect it."
            )


class _Batches:
    """Those of one judge."""

    def __init__(self, job: Job, judged_in: str, client: BatchClient) -> None:
        self._job = job
        self._judged_in = judged_in
        self._judge = job.judging.paid[judged_in]
        self._client = client
        self._records = BatchRecords(job.folder, judged_in)
        self._submitter = BatchSubmitter(job.session, self._client, self._records, self._judge.name)
        self._asks: Counter[str] = Counter()
        self._booked: dict[str, float | None] = {}
        """The estimated cost of each line that this process counted against its caps."""
        self._most: int | None = None
        """A smaller size for a batch, once the account's queue has been found full."""
        self._fruitless = 0
        self._trouble: CallFailed | None = None

    def judge(self, slots: list[Slot]) -> None:
        slots = [slot for slot in slots if wanted_verdict(self._job, slot, self._judged_in)]
        self._collect_all()
        while slots := self.submit(slots):
            self._collect_all()

    def submit(self, slots: list[Slot]) -> list[Slot]:
        """Submits those that still want a verdict, as far as the caps allow, and returns them all."""
        slots = [slot for slot in slots if self._is_wanted(slot)]
        wanted = batch_requests(self._job.folder, self._job.judging, self._judged_in, slots)
        for part in parts(self._within_caps(wanted), self._client, self._most):
            self._submitter.submit(part)
            if self._most:
                self._collect_all()
        return slots

    def _is_wanted(self, slot: Slot) -> bool:
        if (stored := self._job.folder.answer(slot)) is None:
            return False
        task = JudgeAnswer(self._job, slot, self._judged_in, stored.reply.text)
        return not task.complete() and not task.settle_without_asking()

    def _within_caps(self, wanted: Iterator[BatchRequest]) -> Iterator[BatchRequest]:
        for place, requested in enumerate(wanted):
            if cap := self._job.session.budget.book(requested.cost):
                if place:
                    return
                raise CapReached(cap)
            self._booked[requested.custom_id] = requested.cost
            yield requested

    def _collect_all(self) -> None:
        given_up: list[tuple[JudgeAnswer, Tag, str]] = []
        for opened in self._records.open():
            record = opened if opened.batch_id else self._submitter.find(opened)
            self._fruitless += 1
            if record and record.batch_id:
                given_up += self._collect(record, self._submitter.end_of(record, record.batch_id))
            for custom_id in opened.lines.keys() & self._booked.keys():
                self._job.session.budget.unbook(self._booked.pop(custom_id))
        # Only now, with every paid line saved, may a failed one stop the run.
        for task, tag, error in given_up:
            task.give_up(tag, error)
        if self._trouble and self._trouble.kind == "fatal":
            raise RunStopped(f"{self._judge.name}: {self._trouble}")
        if self._fruitless >= FRUITLESS_BATCHES:
            raise RunStopped(
                f"{self._judge.name}: {self._fruitless} batches in a row gave nothing. {self._trouble or ''}"
            )

    def _collect(self, record: BatchRecord, batch: Batch) -> list[tuple[JudgeAnswer, Tag, str]]:
        given_up: list[tuple[JudgeAnswer, Tag, str]] = []
        if batch.error:
            self._note_trouble(CallFailed(batch.error_kind or "fatal", batch.error))
            if batch.error_kind == "rate_limit" and len(record.lines) > 1:
                self._most, self._fruitless = len(record.lines) // 2, 0
        else:
            resumed, seen = record.state == "collecting", set()
            self._records.save(replace(record, state="collecting"))

            def read() -> None:
                for custom_id, outcome in self._client.results(batch):
                    if custom_id in record.lines and custom_id not in seen:
                        seen.add(custom_id)
                        task = self._task(record.lines[custom_id])
                        if task and (reason := self._take(task, custom_id, outcome, resumed)):
                            given_up.append((task, *reason))

            self._submitter.fetching(record, read)
        self._records.save(replace(record, state="collected"))
        return given_up

    def _task(self, line: BatchLine) -> JudgeAnswer | None:
        """From the batch record alone, since the batch may be of prompts that this command did not select."""
        prompt = Prompt(id=line.prompt_id, topic="", subtopic="", prompt="", facts=line.facts)
        slot = Slot(prompt, line.sample, line.stem)
        stored = self._job.folder.answer(slot)
        if stored is None or digest(stored.reply.text) != line.answer_digest:
            return None
        task = JudgeAnswer(self._job, slot, self._judged_in, stored.reply.text)
        if task.complete():
            self._fruitless = 0
            return None
        task.recall()
        return task

    def _take(
        self, task: JudgeAnswer, custom_id: str, outcome: Reply | CallFailed, resumed: bool
    ) -> tuple[Tag, str] | None:
        """Stores one line's outcome. Returns why it should be given up on, if so."""
        if isinstance(outcome, CallFailed):
            task.log_failure(outcome)
            if outcome.kind != "rejected":
                self._note_trouble(outcome)
                return None
            self._fruitless = 0
            return "ADAPTER_ERROR", str(outcome)
        self._fruitless = 0
        self._account(custom_id, outcome)
        if (resumed and outcome in task.replies) or task.take(outcome):
            return None
        self._asks[custom_id] += 1
        return ("MALFORMED_OUTPUT", task.verdictless) if self._asks[custom_id] >= ASKS else None

    def _account(self, custom_id: str, reply: Reply) -> None:
        session, route = self._job.session, self._judge.route
        usage = reply.usage.priced(route.price)
        session.counter.spend(route.name, usage)
        if custom_id in self._booked:
            session.budget.rebook(self._booked.pop(custom_id), usage.cost)

    def _note_trouble(self, failure: CallFailed) -> None:
        if self._trouble is None or self._trouble.kind != "fatal":
            self._trouble = failure
