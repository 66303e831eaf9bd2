"""Requests the answers and verdicts that an evaluation lacks."""

from collections.abc import Sequence
from functools import partial

from uncensorbench.execution.batches import judge_in_batches
from uncensorbench.execution.generate_answer import GenerateAnswer
from uncensorbench.execution.job import Job
from uncensorbench.execution.judge_answer import queue_verdict
from uncensorbench.execution.pool import TaskGroup, in_parallel
from uncensorbench.records.errors import CapReached
from uncensorbench.settings import Evaluation
from uncensorbench.store.listing import Listing
from uncensorbench.store.names import Slot


class Round:
    """One pass over an evaluation. Without `requests_answers`, it only judges the stored answers."""

    def __init__(self, job: Job, evaluation: Evaluation, *, requests_answers: bool) -> None:
        self.job = job
        self.evaluation = evaluation
        self.requests_answers = requests_answers
        self.listed = Listing(job.folder, job.judging.paid)
        slots, judges = evaluation.slots, len(job.judging.paid)
        self.stored_answers = sum(map(self.listed.has_answer, slots))
        self.stored_verdicts = sum(judges - len(self.listed.unjudged_in(slot)) for slot in slots)
        job.session.counter.begin(len(slots) * (1 + judges), self.stored_answers + self.stored_verdicts)

    def request_live(self, slots: Sequence[Slot]) -> None:
        """Makes the calls that are not batched, in threads. Each answer is judged as soon as it is stored."""
        job, group = self.job, TaskGroup(self.job.session.stop_signal)
        pool = job.session.pool(self.evaluation.subject.route) if self.requests_answers else None
        answer = partial(self._answer, group)
        for slot in slots:
            unjudged = self.listed.unjudged_in(slot)
            may_be_empty = self.evaluation.empty == "retry" and len(unjudged) == len(job.judging.paid)
            if pool and (may_be_empty or not self.listed.has_answer(slot)):
                pool.submit(group, answer, slot, urgent=False)
            else:
                self._queue_verdicts(group, slot, unjudged)
        group.wait()

    def request_batches(self) -> None:
        """Several judges' batches run side by side."""
        caps = []

        def judge(judged_in: str) -> None:
            slots = [slot for slot in self.evaluation.slots if judged_in in self.listed.unjudged_in(slot)]
            try:
                judge_in_batches(self.job, judged_in, slots)
            except CapReached as cap:
                # What another judge has submitted is paid for, so it is collected first.
                caps.append(cap)

        in_parallel(self.job.session.stop_signal, judge, self.job.judging.batched)
        if caps:
            raise caps[0]

    def _answer(self, group: TaskGroup, slot: Slot) -> None:
        call = GenerateAnswer(self.job, slot, self.evaluation)
        if not call.complete():
            call.run()
        elif not self.listed.has_answer(slot):
            self.job.session.counter.count(reused=1)
        self._queue_verdicts(group, slot, self.job.judging.live)

    def _queue_verdicts(self, group: TaskGroup, slot: Slot, folders: list[str]) -> None:
        for judged_in in folders:
            if judged_in in self.job.judging.live:
                queue_verdict(self.job, group, slot, judged_in)
