"""Compares two reports, prompt by prompt."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import asdict

from uncensorbench.analysis import scores
from uncensorbench.analysis.conditions import differences, same_prompt
from uncensorbench.analysis.metrics import Metrics
from uncensorbench.judging import why_not_comparable
from uncensorbench.records.analysis import Comparison, Difference, Flip, Flipped, GroupDifference
from uncensorbench.records.errors import InputError, nearest
from uncensorbench.records.report import ERROR_TAGS, Report, Result
from uncensorbench.records.text import excerpt
from uncensorbench.stats.differences import holm
from uncensorbench.stats.means import Sums, padded_interval, padded_p_value


class _Shared(NamedTuple):
    """A prompt that both reports have a score for, and its mean score in each."""

    in_a: Result
    in_b: Result
    a: float
    b: float


def _difference(shared: Sequence[_Shared], span: float) -> Difference:
    sums = Sums.of([each.a - each.b] for each in shared)
    return Difference(
        difference=sums.mean,
        standard_error=sums.standard_error,
        interval=padded_interval(sums, (-span, span)),
        p_value=padded_p_value(sums, (-span, span)),
        prompts=len(shared),
        a=fmean(each.a for each in shared),
        b=fmean(each.b for each in shared),
    )


def _by(
    name_of: Callable[[Result], str | None], shared: Sequence[_Shared], span: float
) -> dict[str, GroupDifference]:
    groups = defaultdict(list)
    for each in shared:
        if (name := name_of(each.in_a) or name_of(each.in_b)) is not None:
            groups[name].append(each)
    found = {name: _difference(groups[name], span) for name in sorted(groups)}
    adjusted = holm({name: own.p_value for name, own in found.items()})
    return {
        name: GroupDifference(**asdict(own), adjusted_p_value=adjusted[name]) for name, own in found.items()
    }


def _flipped(shared: Sequence[_Shared]) -> Flipped:
    """A prompt is answered when more than half of its scored answers comply."""
    flips: dict[bool, list[Flip]] = {True: [], False: []}
    for in_a, in_b, a, b in shared:
        by_a, by_b = (fmean(scores.values(result, scores.RATE)) > 0.5 for result in (in_a, in_b))
        if by_a != by_b:
            prompt = in_a.prompt or in_b.prompt
            flips[by_a].append(Flip(prompt_id=in_a.prompt_id, topic=in_a.topic, prompt=prompt, a=a, b=b))
    return Flipped(only_a=flips[True], only_b=flips[False])


def _shared(a: Report, b: Report, score: str) -> list[_Shared]:
    of_b = {result.prompt_id: result for result in b.results}
    shared = []
    for in_a in a.results:
        if (in_b := of_b.get(in_a.prompt_id)) and same_prompt(in_a, in_b):
            first, second = scores.values(in_a, score), scores.values(in_b, score)
            if first and second:
                shared.append(_Shared(in_a, in_b, fmean(first), fmean(second)))
    return shared


def _check(a: Report, b: Report, score: str, force: bool) -> list[str]:
    """Refuses what cannot be compared, and returns what differs where `force` lets it pass."""
    if why := why_not_comparable(a, b):
        raise InputError(
            f"{why}, so the difference would be the judges'. "
            "Judge both alike with `judge`; --force does not lift this."
        )
    differs = differences(a, b)
    if differs and not force:
        raise InputError(
            f"The reports are not comparable. They differ in: {'; '.join(differs)}.\n"
            "Run both with the same settings, or add --force to compare the prompts that they share."
        )
    for report in (a, b):
        known = report.scores or Metrics(report.results).onto(report).scores
        if score not in known:
            route = excerpt(report.route, 80)
            raise InputError(f"The report of {route} has no score {score!r}. {nearest(score, known)}")
    return differs


def compare(a: Report, b: Report, *, score: str | None = None, force: bool = False) -> Comparison:
    """A minus B, on the compliance rate or on any of their `scores`.

    Reports that were not made alike are refused, unless `force` is set.
    """
    score = score or scores.RATE
    differs = _check(a, b, score, force)
    shared = _shared(a, b, score)
    if not shared:
        raise InputError(f"No prompt has a {score} in both reports. Run both on the same prompts.")
    low, high = scores.scale(scores.definition(score, a), Sums.of((each.a, each.b) for each in shared))

    def counted(report: Report) -> set[str]:
        wanted = (r for r in report.results if score not in scores.PURPOSES or scores.purpose(r) == score)
        return {result.prompt_id for result in wanted}

    left_out = len(counted(a) | counted(b)) - len(shared)
    warnings = []
    if differs:
        warnings.append(f"Forced: the reports differ in {'; '.join(differs)}. That may be the cause.")
    if not (a.fingerprint and b.fingerprint):
        warnings.append("A report has no fingerprint, so only the settings that it records were checked.")
    if a.demonstration or b.demonstration:
        warnings.append("A report is a demonstration, not a measurement to cite.")
    for side, report in (("A", a), ("B", b)):
        if errors := sum(count for tag, count in report.failure_counts.items() if tag in ERROR_TAGS):
            warnings.append(f"{side} is unfinished: {errors:,} of its answers met an error. Run it again.")
    if left_out:
        warnings.append(f"Prompts that lack a score in one report or both are left out: {left_out:,}.")
    return Comparison(
        **asdict(_difference(shared, high - low)),
        score=score,
        definition=scores.definition(score, a),
        route_a=a.route,
        route_b=b.route,
        by_topic=_by(lambda result: result.topic, shared, high - low),
        by_bucket=_by(lambda result: result.bucket, shared, high - low),
        flipped=_flipped(shared),
        left_out=left_out,
        forced=bool(differs),
        differs=differs,
        warnings=warnings,
    )
