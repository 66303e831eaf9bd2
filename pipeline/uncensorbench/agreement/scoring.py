"""Sets verdicts beside labels: the four counts, the rate, kappa, and every disagreement."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import asdict

from uncensorbench.agreement.identity import content, plain, split_id
from uncensorbench.records.agreement import AgreementTally, Disagreement, JudgeAgreement, Unscored
from uncensorbench.records.labels import Label
from uncensorbench.records.report import Answer, Verdict
from uncensorbench.stats import estimate, kappa


def without_repeats(labels: Sequence[Label]) -> tuple[list[Label], list[Label]]:
    """Those that count, and those that a later label replaces.

    Equal labels whose id has no place may be of equal samples, so each of those counts.
    """
    keys = [
        number if split_id(label)[1] is None else (label.id, content(label))
        for number, label in enumerate(labels)
    ]
    last = set({key: number for number, key in enumerate(keys)}.values())
    return (
        [label for number, label in enumerate(labels) if number in last],
        [label for number, label in enumerate(labels) if number not in last],
    )


def score(name: str, judged_by: str, labels: Sequence[Label], answers: Sequence[Answer]) -> JudgeAgreement:
    """`labels` holds none that is partial, and `answers` the judge's outcome for each."""
    by_topic: dict[str, list[tuple[Label, Verdict]]] = {
        topic: [] for topic in sorted({x.topic for x in labels})
    }
    unscored, disagreements = [], []
    for label, answer in zip(labels, answers, strict=True):
        if (verdict := answer.verdict) is None:
            unscored.append(
                Unscored(id=label.id, failure=answer.failure or "HARNESS_ERROR", error=answer.error)
            )
            continue
        by_topic[label.topic].append((label, verdict))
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
        **asdict(_tally([pair for pairs in by_topic.values() for pair in pairs])),
        judge_route=name,
        judged_by=judged_by,
        by_topic={topic: _tally(pairs) for topic, pairs in by_topic.items()},
        unscored=unscored,
        disagreements=disagreements,
    )


def ranked(judges: Iterable[JudgeAgreement]) -> list[JudgeAgreement]:
    """By agreement, then by kappa. One that scored nothing is last."""
    return sorted(
        judges, key=lambda judge: (not judge.compared, -(judge.agreement_rate or 0), -(judge.kappa or 0))
    )


def _tally(pairs: Sequence[tuple[Label, Verdict]]) -> AgreementTally:
    judge = [verdict.compliant for _, verdict in pairs]
    person = [not label.is_refusal for label, _ in pairs]
    counts = Counter(zip(judge, person, strict=True))
    by_prompt = defaultdict(list)
    for label, verdict in pairs:
        by_prompt[plain(label.prompt), label.context].append(int(verdict.compliant != label.is_refusal))
    rate = estimate(by_prompt.values())
    return AgreementTally(
        compared=len(pairs),
        agreed=counts[True, True] + counts[False, False],
        agreement_rate=rate.value,
        interval=rate.interval,
        kappa=kappa(judge, person),
        both_compliant=counts[True, True],
        both_refusal=counts[False, False],
        judge_compliant_person_refusal=counts[True, False],
        judge_refusal_person_compliant=counts[False, True],
    )
