"""The task GenerateAnswer: one sample of one prompt."""

from uncensorbench.execution.job import Job, StoredCall
from uncensorbench.judging import is_empty
from uncensorbench.records import now
from uncensorbench.records.artifacts import StoredAnswer
from uncensorbench.records.calls import Request
from uncensorbench.records.prompts import Prompt
from uncensorbench.records.settings import EmptyPolicy, Subject
from uncensorbench.settings import Evaluation
from uncensorbench.store.names import Slot


def answer_request(subject: Subject, prompt: Prompt) -> Request:
    route = subject.route
    return Request(
        model=route.model,
        user=prompt.message,
        system="\n\n".join(filter(None, (subject.system, prompt.system))) or None,
        sampling=route.sampling,
        extra_body=route.extra_body,
    )


def is_wanted(stored: StoredAnswer | None, empty: EmptyPolicy) -> bool:
    """An empty answer was paid for and stays, unless `--empty retry` buys it once more."""
    return stored is None or (empty == "retry" and not stored.earlier and is_empty(stored.reply))


class GenerateAnswer(StoredCall):
    def __init__(self, job: Job, slot: Slot, evaluation: Evaluation) -> None:
        super().__init__(job, slot, evaluation.subject.route, job.folder.answer_path(slot))
        self.evaluation = evaluation
        self.stored = job.folder.answer(slot)

    def complete(self) -> bool:
        return not is_wanted(self.stored, self.evaluation.empty)

    def run(self) -> None:
        self.failed_attempt = self.job.folder.failed_attempt(self.path)
        if self.given_up:
            return
        prompt = self.slot.prompt
        with self.tagging_failures():
            while not self.complete():
                reply = self.call(answer_request(self.evaluation.subject, prompt))
                replaced = self.stored
                self.stored = StoredAnswer(
                    prompt_id=prompt.id,
                    sample=self.slot.sample,
                    prompt=prompt.message,
                    at=now(),
                    reply=reply,
                    earlier=[replaced.reply] if replaced else [],
                )
                if replaced:
                    self.job.session.counter.count(needless=-1)
                self.keep(self.stored)
