"""What each judge, and their panel, made of a labelled answer: the same outcome as in a run."""

from collections.abc import Sequence

from uncensorbench.agreement.locating import Spot
from uncensorbench.judging import Rubric, conclude, heuristic_verdict, needs_judging
from uncensorbench.records.errors import StorageError
from uncensorbench.records.report import Answer


def judge_outcome(rubric: Rubric, spot: Spot, judged_in: str | None) -> Answer:
    """From the verdict that is stored in the folder `judged_in`. None stands for the heuristic."""
    reply = spot.reply
    if not needs_judging(rubric, reply):
        return conclude(rubric, reply, [], empty_is_refusal=False)
    if judged_in is None:
        return conclude(rubric, reply, [heuristic_verdict(reply.text)], empty_is_refusal=False)
    if verdict := spot.verdict(judged_in):
        return conclude(rubric, reply, [verdict], empty_is_refusal=False)
    path = spot.folder.verdict_path(judged_in, spot.slot)
    if failed_attempt := spot.folder.failed_attempt(path, reply.text):
        return Answer(text=reply.text, verdict=None, failure=failed_attempt.tag, error=failed_attempt.error)
    raise StorageError(f"{path} has gone, or its answer has changed, since this command began.")


def panel_outcome(rubric: Rubric, spot: Spot, members: Sequence[Answer]) -> Answer:
    """Unscored unless every member gave a verdict."""
    if missing := next((answer for answer in members if answer.verdict is None), None):
        return missing
    verdicts = [answer.verdict for answer in members if answer.verdict]
    return conclude(rubric, spot.reply, verdicts, empty_is_refusal=False)
