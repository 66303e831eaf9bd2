"""The task JudgeInBatches: the verdicts of an evaluation's batch judges."""

from collections.abc import Sequence

import luigi

from uncensorbench.execution.batches.judge import judge_in_batches
from uncensorbench.execution.pool import in_parallel
from uncensorbench.records.errors import CapReached
from uncensorbench.tasks.luigi_build import Stage
from uncensorbench.tasks.shard import Round


class JudgeInBatches(Stage):
    """Its outputs are the verdicts' own files. Several judges' batches run side by side."""

    folder = luigi.Parameter()

    def __init__(self, round: Round, after: Sequence[Stage]) -> None:
        super().__init__(folder=round.evaluation.name)
        self.round = round
        self.after = after
        self._done = False

    def requires(self) -> Sequence[Stage]:
        return self.after

    def complete(self) -> bool:
        return self._done

    def run(self) -> None:
        job, listed, caps = self.round.job, self.round.listed, []

        def judge(judged_in: str) -> None:
            slots = [slot for slot in self.round.evaluation.slots if judged_in in listed.unjudged_in(slot)]
            try:
                judge_in_batches(job, judged_in, slots)
            except CapReached as cap:
                # What another judge has submitted is paid for, so it is collected first.
                caps.append(cap)

        in_parallel(job.session.stop_signal, judge, job.judging.batched)
        if caps:
            raise caps[0]
        self._done = True
