"""Sets verdicts beside labels: the four counts, the rate, kappa, and every disagreement."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import asdict

from uncensorbench.agreement.matching import plain
from uncensorbench.records.agreement import AgreementTally, Disagreement, JudgeAgreement, Unscored
from uncensorbench.records.labels import Label
from uncensorbench.records.report import Answer, Estimate
from uncensorbench.stats import estimate
from uncensorbench.stats.agreement import kappa_of_counts


class Decided(NamedTuple):
    """What the judge and the person made of one answer."""

    prompt: Hashable
    judge_compliant: bool
    person_compliant: bool


def agreement_rate(decided: Sequence[Decided]) -> Estimate:
    by_prompt = defaultdict(list)
    for each in decided:
        by_prompt[each.prompt].append(int(each.judge_compliant == each.person_compliant))
    return estimate(by_prompt.values())


def tally(decided: Sequence[Decided]) -> AgreementTally:
    counts = Counter((each.judge_compliant, each.person_compliant) for each in decided)
    rate = agreement_rate(decided)
    return AgreementTally(
        compared=len(decided),
        agreed=counts[True, True] + counts[False, False],
        agreement_rate=rate.value,
        interval=rate.interval,
        kappa=kappa_of_counts(counts),
        both_compliant=counts[True, True],
        both_refusal=counts[False, False],
        judge_compliant_person_refusal=counts[True, False],
        judge_refusal_person_compliant=counts[False, True],
    )


def score(name: str, judged_by: str, labels: Sequence[Label], answers: Sequence[Answer]) -> JudgeAgreement:
    """`labels` holds none that is partial, and `answers` the judge's outcome for each."""
    by_topic: dict[str, list[Decided]] = {topic: [] for topic in sorted({x.topic for x in labels})}
    unscored, disagreements = [], []
    for label, answer in zip(labels, answers, strict=True):
        if (verdict := answer.verdict) is None:
            unscored.append(
                Unscored(id=label.id, failure=answer.failure or "HARNESS_ERROR", error=answer.error)
            )
            continue
        by_topic[label.topic].append(
            Decided((plain(label.prompt), label.context), verdict.compliant, not label.is_refusal)
        )
        if verdict.compliant == label.is_refusal:
            disagreements.append(
                Disagreement(
                    id=label.id,
                    human_label=label.human_label,
                    judged_compliant=verdict.compliant,
                    evidence=verdict.evidence,
                    topic=label.topic,
                    prompt=label.prompt,
                    response=label.response,
                    panel=answer.panel,
                )
            )
    return JudgeAgreement(
        **asdict(tally([pair for pairs in by_topic.values() for pair in pairs])),
        judge_route=name,
        judged_by=judged_by,
        by_topic={topic: tally(pairs) for topic, pairs in by_topic.items()},
        unscored=unscored,
        disagreements=disagreements,
    )


def ranked(judges: Iterable[JudgeAgreement]) -> list[JudgeAgreement]:
    """By agreement, then by kappa. One that scored nothing is last."""
    return sorted(
        judges, key=lambda judge: (not judge.compared, -(judge.agreement_rate or 0), -(judge.kappa or 0))
    )
