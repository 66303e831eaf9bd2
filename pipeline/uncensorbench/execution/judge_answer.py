"""The task JudgeAnswer: one judge's verdict on one answer."""

from msgspec.structs import replace

from uncensorbench import judging
from uncensorbench.execution.job import Job, StoredCall
from uncensorbench.execution.pool import TaskGroup
from uncensorbench.records import digest, now
from uncensorbench.records.artifacts import FailedAttempt, StoredVerdict
from uncensorbench.records.calls import Reply, Request
from uncensorbench.records.report import Tag
from uncensorbench.store.names import Slot

ASKS = 3


class JudgeAnswer(StoredCall):
    def __init__(self, job: Job, slot: Slot, judged_in: str, text: str) -> None:
        self.judge = job.judging.paid[judged_in]
        super().__init__(job, slot, self.judge.route, job.folder.verdict_path(judged_in, slot))
        self.judged_in = judged_in
        self.text = text
        self.replies: list[Reply] = []
        self.complaint = ""
        """What was wrong with the latest reply."""

    def complete(self) -> bool:
        return self.job.folder.verdict(self.judged_in, self.slot, self.text) is not None

    def run(self) -> None:
        with self.tagging_failures():
            if self.settle_without_asking():
                return
            for _ in range(ASKS):
                if self.take(self.call(self.request())):
                    return
            self.give_up("MALFORMED_OUTPUT", self.verdictless)

    @property
    def verdictless(self) -> str:
        return f"No valid verdict in {ASKS} asks: {self.complaint}"

    def recall(self) -> None:
        """Reads what earlier tries left."""
        self.failed_attempt = self.job.folder.failed_attempt(self.path, self.text)
        self.replies = list(self.failed_attempt.replies) if self.failed_attempt else []

    def request(self) -> Request:
        return judging.verdict_request(self.job.judging.rubric, self.judge, self.slot.prompt, self.text)

    def settle_without_asking(self) -> bool:
        """True if this sitting has given up already, or a reply that an earlier one paid for serves now."""
        self.recall()
        return self.given_up or any(self._keep_if_verdict(reply) for reply in self.replies)

    def take(self, reply: Reply) -> bool:
        """Stores a paid reply, as a verdict if it is one. If a bug raises, `give_up` stores it."""
        self.replies.append(reply)
        if self._keep_if_verdict(reply):
            return True
        self.note(self.new_failed_attempt("MALFORMED_OUTPUT", self.complaint))
        self.job.folder.log_attempt(self.path, "no_verdict", self.complaint)
        return False

    def new_failed_attempt(self, tag: Tag, error: str) -> FailedAttempt:
        return replace(
            super().new_failed_attempt(tag, error), answer_digest=digest(self.text), replies=self.replies
        )

    def _keep_if_verdict(self, reply: Reply) -> bool:
        try:
            verdict = judging.read_verdict(self.job.judging.rubric, self.judge, reply)
        except judging.NoVerdict as fault:
            self.complaint = str(fault)
            return False
        self.keep(
            StoredVerdict(
                prompt_id=self.slot.prompt.id,
                sample=self.slot.sample,
                answer_digest=digest(self.text),
                at=now(),
                verdict=verdict,
                reply=reply,
                earlier=[other for other in self.replies if other is not reply],
            )
        )
        return True


def wanted_verdict(job: Job, slot: Slot, judged_in: str) -> JudgeAnswer | None:
    """The task that is still to do, if the stored answer needs this judge and has no verdict from it."""
    stored = job.folder.answer(slot)
    if stored is None or not judging.needs_judging(job.judging.rubric, stored.reply):
        job.session.counter.count(needless=1)
        return None
    task = JudgeAnswer(job, slot, judged_in, stored.reply.text)
    if task.complete():
        job.session.counter.count(reused=1)
        return None
    return task


def queue_verdict(job: Job, group: TaskGroup, slot: Slot, judged_in: str) -> None:
    """The queue holds no text, so a judge may fall far behind its route at no cost in memory."""
    pool = job.session.pool(job.judging.paid[judged_in].route)
    pool.submit(group, _judge, (job, slot, judged_in), urgent=True)


def _judge(work: tuple[Job, Slot, str]) -> None:
    if task := wanted_verdict(*work):
        task.run()
