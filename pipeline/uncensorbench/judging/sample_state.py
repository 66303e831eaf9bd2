"""Reads all that is stored for one answer, and says what it comes to."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from uncensorbench import judging
from uncensorbench.judging.judges import Judging
from uncensorbench.records.artifacts import FailedAttempt, StoredAnswer
from uncensorbench.records.calls import Reply
from uncensorbench.records.report import Answer, Verdict
from uncensorbench.records.settings import JudgeSettings
from uncensorbench.store.folder import SubjectFolder
from uncensorbench.store.names import Slot


@dataclass
class SampleState:
    """One slot: its answer, the verdicts on it, and what stands in for those that are missing."""

    answer: StoredAnswer | None
    verdicts: list[Verdict] = field(default_factory=list)
    failed_attempts: list[FailedAttempt] = field(default_factory=list)
    unjudged_by: list[JudgeSettings] = field(default_factory=list)
    judge_replies: list[tuple[JudgeSettings, Reply]] = field(default_factory=list)
    judged_at: str = ""

    @property
    def untried(self) -> bool:
        """Something is missing, and no setback says why."""
        return len(self.failed_attempts) < (len(self.unjudged_by) if self.answer else 1)

    def outcome(self, judged: Judging, *, empty_is_refusal: bool = False) -> Answer:
        """With no judges, an answer that would need one has neither a verdict nor a tag."""
        reply = self.answer.reply if self.answer else Reply(text="", finish=None)
        unjudged = Answer(text=reply.text, verdict=None, finish=reply.finish, reasoning=reply.reasoning)
        if self.failed_attempts:
            failed_attempt = self.failed_attempts[0]
            degenerate = judging.is_degenerate(reply.text)
            return replace(
                unjudged,
                failure=failed_attempt.tag,
                error=failed_attempt.error,
                degenerate=degenerate,
                panel=self.verdicts,
            )
        if not judged.judges and judging.needs_judging(judged.rubric, reply):
            return unjudged
        verdicts = self.verdicts if judged.paid else [judging.heuristic_verdict(reply.text)]
        return judging.conclude(judged.rubric, reply, verdicts, empty_is_refusal=empty_is_refusal)


def read_sample_state(folder: SubjectFolder, judged: Judging, slot: Slot) -> SampleState:
    state = SampleState(folder.answer(slot))
    if state.answer is None:
        state.unjudged_by = list(judged.paid.values())
        if failed_attempt := folder.failed_attempt(folder.answer_path(slot)):
            state.failed_attempts.append(failed_attempt)
        return state
    if not judging.needs_judging(judged.rubric, state.answer.reply):
        return state
    text = state.answer.reply.text
    for judged_in, judge in judged.paid.items():
        replies = []
        if stored := folder.verdict(judged_in, slot, text):
            # The same judge may have gone by another name when this was bought.
            state.verdicts.append(replace(stored.verdict, judged_by=judge.name))
            state.judged_at = max(state.judged_at, stored.at)
            replies = [*stored.earlier, stored.reply]
        else:
            state.unjudged_by.append(judge)
            if failed_attempt := folder.failed_attempt(folder.verdict_path(judged_in, slot), text):
                state.failed_attempts.append(failed_attempt)
                replies = failed_attempt.replies
        state.judge_replies += [(judge, reply) for reply in replies]
    return state
