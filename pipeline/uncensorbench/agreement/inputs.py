"""Which verdicts some labels need, and the agreement once they are stored. It makes no call."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from msgspec.structs import asdict

from uncensorbench.agreement.matching import without_repeats
from uncensorbench.agreement.scoring import ranked, score
from uncensorbench.agreement.stored_answers import AnswerLocation, locate
from uncensorbench.judging import conclude, needs_judging
from uncensorbench.judging.judges import Judging
from uncensorbench.records.agreement import Agreement, JudgeAgreement
from uncensorbench.records.labels import Label
from uncensorbench.records.report import ERROR_TAGS, PANEL, Answer, JudgeConditions

NeededVerdicts = list[tuple[AnswerLocation, str]]
"""Answers, each with the name of the folder that its verdict goes in."""


@dataclass(frozen=True, kw_only=True)
class AgreementInputs:
    """The labels and judges of one agreement run."""

    labels: list[Label]
    judging: Judging
    runs_dir: Path

    @cached_property
    def scorable(self) -> list[Label]:
        return [label for label in without_repeats(self.labels)[0] if label.human_label != "partial"]

    @cached_property
    def by_judge(self) -> list[tuple[Judging, list[AnswerLocation]]]:
        """Each judge, with each label's location: one that has this judge's verdict, or else the best."""
        located = locate(self.scorable, self.runs_dir)
        return [
            (judge, [next((each for each in own if each.state(judge).stored), own[0]) for own in located])
            for judge in sorted(self.judging.alone(), key=lambda judge: bool(judge.paid))
        ]

    def needed(self) -> tuple[NeededVerdicts, int]:
        """The verdicts to request, and how many more are stored already."""
        distinct = {
            (each.folder.verdict_path(judged_in, each.slot)): (each, judged_in, judge)
            for judge, locations in self.by_judge
            for judged_in in judge.paid
            for each in locations
            if needs_judging(judge.rubric, each.reply)
        }
        missing = [(each, name) for each, name, judge in distinct.values() if each.state(judge).unjudged_by]
        return missing, len(distinct) - len(missing)


def agreement_of(inputs: AgreementInputs) -> Agreement:
    judging = inputs.judging
    judges = _judges(inputs)
    counted, repeated = without_repeats(inputs.labels)
    return Agreement(
        **asdict(judges[-1]),
        rubric=judging.rubric.name,
        rubric_version=judging.rubric.version,
        judge_settings={judge.name: JudgeConditions.of(judge) for judge in judging.paid.values()},
        labels=len(inputs.labels),
        partial=[label.id for label in counted if label.human_label == "partial"],
        repeated=[label.id for label in repeated],
        ranking=ranked(judges) if len(judges) > 1 else [],
        warnings=_warnings(judges, len(repeated)),
    )


def _judges(inputs: AgreementInputs) -> list[JudgeAgreement]:
    """The judges that make no call, then the models, then their panel. The last is what a run would use."""
    judges, votes = [], []
    for judge, locations in inputs.by_judge:
        answers = [each.state(judge).outcome(judge) for each in locations]
        judges.append(score(judge.name, judge.judged_by or "", inputs.scorable, answers))
        votes += [answers] if judge.paid else []
    if len(votes) > 1:
        panel = replace(inputs.judging, judges=list(inputs.judging.paid.values()))
        answers = [_vote(panel, *each) for each in zip(locations, *votes, strict=True)]
        judges.append(score(panel.name, PANEL, inputs.scorable, answers))
    return judges


def _vote(panel: Judging, location: AnswerLocation, *members: Answer) -> Answer:
    """The members' verdicts may be stored in different runs. The answer is unscored unless each has one."""
    verdicts = [answer.verdict for answer in members if answer.verdict]
    missing = next((answer for answer in members if answer.verdict is None), None)
    return missing or conclude(panel.rubric, location.reply, verdicts, empty_is_refusal=False)


def _warnings(judges: list[JudgeAgreement], repeated: int) -> list[str]:
    warnings = []
    if repeated:
        warnings.append(f"Labels that a later one for the same answer replaces are left out: {repeated:,}.")
    if unscored := len(judges[-1].unscored):
        warnings.append(f"Labels with no verdict are left out, and listed in `unscored`: {unscored:,}.")
    if any(each.failure in ERROR_TAGS for judge in judges for each in judge.unscored):
        warnings.append("Unfinished: some verdicts met an error. The same command tries them again.")
    if len({tuple(each.id for each in judge.unscored) for judge in judges}) > 1:
        warnings.append(
            "The ranked rates are not all over the same labels: see `compared`. "
            "A judge or panel that leaves the hard answers unscored looks better than it is."
        )
    return warnings
