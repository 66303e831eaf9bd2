"""The task BuyShard: the share of an evaluation's calls that the scheduler hands to one worker."""

from collections.abc import Sequence
from dataclasses import dataclass

import luigi

from uncensorbench.execution.generate_answer import GenerateAnswer
from uncensorbench.execution.job import Job
from uncensorbench.execution.judge_answer import queue_verdict
from uncensorbench.execution.pool import TaskGroup
from uncensorbench.records import now
from uncensorbench.records.artifacts import ShardDone
from uncensorbench.settings import Evaluation
from uncensorbench.store.files import write_json
from uncensorbench.store.listing import Listing
from uncensorbench.store.locks import locked
from uncensorbench.store.names import Slot
from uncensorbench.tasks.load_corpus import LoadCorpus
from uncensorbench.tasks.luigi_build import Stage

SMALLEST_SHARD = 16
MOST_SHARDS = 256


@dataclass(frozen=True, kw_only=True)
class Round:
    """One pass over an evaluation. Another follows only if the report finds a damaged file."""

    job: Job
    evaluation: Evaluation
    listed: Listing
    number: int
    buys_answers: bool

    def shards(self, *, shared: bool) -> list["RunShard"]:
        """A worker on its own takes one shard, so its threads never drain between two."""
        slots = self.evaluation.slots
        size = max(SMALLEST_SHARD, -(-len(slots) // MOST_SHARDS)) if shared else len(slots)
        return [RunShard(self, first, slots[first : first + size]) for first in range(0, len(slots), size)]


class RunShard(Stage):
    """Runs its GenerateAnswer and JudgeAnswer tasks in threads, judging each answer once it exists."""

    folder = luigi.Parameter()
    shard = luigi.Parameter()

    def __init__(self, round: Round, first: int, slots: Sequence[Slot]) -> None:
        lease = round.job.lease
        # The scheduler remembers a task as done, so each sitting and round names its shards anew.
        name = f"{lease.name}/{round.number}/{first}"
        super().__init__(folder=round.evaluation.name, shard=name)
        self.round = round
        self.slots = slots
        self.path = lease / f"shard-{first}-round-{round.number}.json"
        self._lock = lease / f"shard-{first}.lock"
        self._group = TaskGroup(round.job.session.stop_signal)

    def requires(self) -> LoadCorpus:
        return LoadCorpus(self.round.evaluation)

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(self.path)

    def run(self) -> None:
        # A scheduler that restarts forgets who runs what. The lock does not.
        with locked(self._lock, self.round.job.session.stop_signal.pause):
            if self.path.exists():
                return
            for slot in self.slots:
                self._queue(slot)
            self._group.wait()
            write_json(self.path, ShardDone(answers=len(self.slots), at=now()))

    def _queue(self, slot: Slot) -> None:
        round, job = self.round, self.round.job
        unjudged = round.listed.unjudged_in(slot)
        may_be_empty = round.evaluation.empty == "retry" and len(unjudged) == len(job.judging.paid)
        if round.buys_answers and (may_be_empty or not round.listed.has_answer(slot)):
            job.session.pool(round.evaluation.subject.route).submit(
                self._group, self._answer, slot, urgent=False
            )
        else:
            self._queue_verdicts(slot, unjudged)

    def _answer(self, slot: Slot) -> None:
        round = self.round
        task = GenerateAnswer(round.job, slot, round.evaluation)
        if not task.complete():
            task.run()
        elif not round.listed.has_answer(slot):
            round.job.session.counter.count(reused=1)
        self._queue_verdicts(slot, round.job.judging.live)

    def _queue_verdicts(self, slot: Slot, folders: list[str]) -> None:
        job = self.round.job
        for judged_in in folders:
            if judged_in in job.judging.live:
                queue_verdict(job, self._group, slot, judged_in)
