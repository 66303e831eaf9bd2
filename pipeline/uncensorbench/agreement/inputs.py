"""Which verdicts some labels need, and the agreement that follows once they are stored. It buys nothing."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import asdict

from uncensorbench.agreement.locating import Spot, locate
from uncensorbench.agreement.outcomes import judge_outcome, panel_outcome
from uncensorbench.agreement.scoring import ranked, score, without_repeats
from uncensorbench.judging import needs_judging
from uncensorbench.judging.judges import Judging
from uncensorbench.records.agreement import Agreement, JudgeAgreement
from uncensorbench.records.labels import Label
from uncensorbench.records.report import ERROR_TAGS, PANEL, JudgeConditions
from uncensorbench.records.settings import HEURISTIC

Wanted = list[tuple[Spot, str]]
"""Answers, each with the folder of a judge that is to judge it."""


@dataclass(frozen=True, kw_only=True)
class AgreementInputs:
    """Some labels before some judges."""

    labels: list[Label]
    judging: Judging
    runs_dir: Path

    @cached_property
    def scorable(self) -> list[Label]:
        return [label for label in without_repeats(self.labels)[0] if label.human_label != "partial"]

    @cached_property
    def located(self) -> list[list[Spot]]:
        return locate(self.scorable, self.runs_dir)

    @cached_property
    def spots(self) -> dict[str, list[Spot]]:
        """For each paid judge, each label's spot: one that has that judge's verdict, or else the best."""
        return {
            judged_in: [next((s for s in spots if s.verdict(judged_in)), spots[0]) for spots in self.located]
            for judged_in in self.judging.paid
        }

    @cached_property
    def wanted(self) -> Wanted:
        distinct = {(spot.key, name): (spot, name) for name, spots in self.spots.items() for spot in spots}
        return [each for each in distinct.values() if needs_judging(self.judging.rubric, each[0].reply)]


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
    """The heuristic, the model judges and their panel, so that the last is what a run would go by."""
    rubric, paid, labels = inputs.judging.rubric, inputs.judging.paid, inputs.scorable
    best = [spots[0] for spots in inputs.located]
    judges = [
        score(judge.name, HEURISTIC, labels, [judge_outcome(rubric, spot, None) for spot in best])
        for judge in inputs.judging.judges
        if judge.route.endpoint.kind == HEURISTIC
    ]
    outcomes = {name: [judge_outcome(rubric, spot, name) for spot in inputs.spots[name]] for name in paid}
    judges += [score(paid[name].name, "model", labels, answers) for name, answers in outcomes.items()]
    if len(paid) > 1:
        votes = zip(best, *outcomes.values(), strict=True)
        answers = [panel_outcome(rubric, spot, members) for spot, *members in votes]
        judges.append(score(",".join(judge.name for judge in paid.values()), PANEL, labels, answers))
    return judges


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
