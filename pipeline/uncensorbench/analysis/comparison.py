"""Compares two reports, prompt by prompt."""

import sys
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from statistics import fmean

from msgspec.structs import asdict

from uncensorbench.analysis import scores
from uncensorbench.analysis.audits import corrected_difference
from uncensorbench.analysis.conditions import SYSTEM, Pairing, drawn_from_one_pool, varied
from uncensorbench.analysis.groups import NO_VALUE, columns, group_of, group_order, unknown_column
from uncensorbench.analysis.names import report_names
from uncensorbench.analysis.reports import LabelsOrPaths, ReportOrPath, open_labels, open_report
from uncensorbench.judging import why_not_comparable
from uncensorbench.records.analysis import Compared, Comparison, Difference, Flip, Flipped, GroupDifference
from uncensorbench.records.errors import InputError, nearest
from uncensorbench.records.report import ERROR_TAGS, Report, Result
from uncensorbench.records.scores import ScoreDefinition
from uncensorbench.records.text import excerpt
from uncensorbench.stats.differences import holm
from uncensorbench.stats.means import Sums, padded_interval, padded_p_value


class NotComparable(InputError):
    """The two reports give no difference that could be trusted. `cause` is the message without its fix."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(f"{cause}\n{fix}".strip())
        self.cause = cause


class _Means:
    """The mean score of some prompts in A and in B."""

    def __init__(self) -> None:
        self.a, self.b = array("d"), array("d")

    def add(self, a: float, b: float) -> None:
        self.a.append(a)
        self.b.append(b)

    def span(self, score: ScoreDefinition) -> float:
        """The largest difference that one prompt can have."""
        low, high = scores.scale(score, Sums.of((min(side), max(side)) for side in (self.a, self.b)))
        return high - low

    def difference(self, span: float) -> Difference:
        sums = Sums.of([a - b] for a, b in zip(self.a, self.b, strict=True))
        return Difference(
            difference=sums.mean,
            standard_error=sums.standard_error,
            interval=padded_interval(sums, (-span, span)),
            p_value=padded_p_value(sums, (-span, span)),
            prompts=sums.prompts,
            a=fmean(self.a),
            b=fmean(self.b),
        )


def _by_group(groups: Mapping[str, _Means], span: float) -> dict[str, GroupDifference]:
    found = {name: groups[name].difference(span) for name in sorted(groups, key=group_order)}
    adjusted = holm({name: own.p_value for name, own in found.items()})
    return {
        name: GroupDifference(**asdict(own), adjusted_p_value=adjusted[name]) for name, own in found.items()
    }


class _Shared:
    """What is kept of the prompts that both reports have a score for. It holds no answer."""

    def __init__(self, score: str, all_scores: Sequence[str], by: str | None, keep_ids: bool) -> None:
        self._score, self._all_scores = score, all_scores
        self.by_score: defaultdict[str, _Means] = defaultdict(_Means)
        self.by_column = {
            column: defaultdict[str, _Means](_Means) for column in ("topic", "bucket", by) if column
        }
        self.flipped = Flipped(only_a=[], only_b=[])
        self._keep_ids = keep_ids
        self.ids: set[str] = set()
        self.asked = 0

    def add(self, in_a: Result | None, in_b: Result | None) -> None:
        self.asked += self._score not in scores.PURPOSES or any(
            result and scores.purpose(result) == self._score for result in (in_a, in_b)
        )
        if not (in_a and in_b):
            return
        for score in self._all_scores:
            if (first := scores.values(in_a, score)) and (second := scores.values(in_b, score)):
                a, b = fmean(first), fmean(second)
                self.by_score[score].add(a, b)
                if score == self._score:
                    self._add_details(in_a, in_b, a, b)

    def _add_details(self, in_a: Result, in_b: Result, a: float, b: float) -> None:
        for column, groups in self.by_column.items():
            group = group_of(in_a, column)
            groups[group_of(in_b, column) if group == NO_VALUE else group].add(a, b)
        if self._keep_ids:
            self.ids.add(in_a.prompt_id)
        # A prompt counts as answered when more than half of its scored answers comply.
        by_a, by_b = (fmean(scores.values(result, scores.RATE)) > 0.5 for result in (in_a, in_b))
        if by_a != by_b:
            flip = Flip(
                prompt_id=in_a.prompt_id,
                topic=sys.intern(in_a.topic),
                prompt=in_a.prompt or in_b.prompt,
                a=a,
                b=b,
            )
            (self.flipped.only_a if by_a else self.flipped.only_b).append(flip)


def require_score(report: Report, score: str) -> None:
    if score not in report.scores:
        route = excerpt(report.route, 80)
        raise InputError(f"The report of {route} has no score {score!r}. {nearest(score, report.scores)}")


def failed_calls(report: Report) -> int:
    return sum(count for tag, count in report.failure_counts.items() if tag in ERROR_TAGS)


def _refusal(differs: Sequence[str]) -> NotComparable:
    only_system = all(each.startswith("system prompt") for each in differs)
    flag = "--vary system to compare system prompts" if only_system else "--force to compare shared prompts"
    return NotComparable(
        f"The reports are not comparable. They differ in: {'; '.join(differs)}.",
        f"Run both with the same settings, or add {flag}{' (--force allows any difference)' * only_system}.",
    )


def _warnings(a: Report, b: Report) -> Iterator[str]:
    if not (a.fingerprint and b.fingerprint):
        yield "A report has no fingerprint, so only the settings that it records were checked."
    if a.demonstration or b.demonstration:
        yield "A report is a demonstration, not a measurement to cite."
    for side, report in (("A", a), ("B", b)):
        if errors := failed_calls(report):
            yield f"{side} is unfinished: {errors:,} of its answers met an error. Run it again."


def described(report: Report, name: str) -> Compared:
    return Compared(
        name=name,
        route=report.route,
        run=report.run,
        system=report.system,
        corpus=report.corpus_name,
        finished_at=report.finished_at,
    )


def compare(
    a: ReportOrPath,
    b: ReportOrPath,
    *,
    score: str | None = None,
    force: bool = False,
    by: str | None = None,
    vary: Collection[str] | str = (),
    labels: LabelsOrPaths | None = None,
) -> Comparison:
    """A minus B, on the compliance rate or on any of their `scores`. Each is a report or its path.

    Reports with different settings are refused, unless `vary` names the setting or `force` is set.
    `by` adds the difference for each value of a column. `labels` of both reports add the corrected
    difference.
    """
    score, vary = score or scores.RATE, varied(vary)
    a, b = open_report(a), open_report(b)
    if why := why_not_comparable(a, b):
        raise NotComparable(
            f"{why}, so the difference would come from the judges.",
            "Judge both alike with `judge`; --force does not allow this.",
        )
    pairing = Pairing(a, b, vary)
    shared = _Shared(score, [name for name in a.scores if name in b.scores], by, labels is not None)
    for in_a, in_b in pairing.pairs():
        shared.add(in_a, in_b)
    differs = pairing.differences()
    if differs and not force:
        raise _refusal(differs)
    require_score(a, score)
    require_score(b, score)
    if score not in shared.by_score:
        raise NotComparable(f"No prompt has a {score} in both reports.", "Run both on the same prompts.")
    if by and shared.by_column[by].keys() == {NO_VALUE}:
        raise unknown_column(by, {*columns(a.results), *columns(b.results)})

    spans = {name: means.span(scores.definition(name, a)) for name, means in shared.by_score.items()}
    by_score = {name: shared.by_score[name].difference(spans[name]) for name in a.scores if name in spans}
    buckets = {name: means for name, means in shared.by_column["bucket"].items() if name != NO_VALUE}
    left_out = shared.asked - by_score[score].prompts
    warnings = [f"Forced: the reports differ in {'; '.join(differs)}. That may be the cause."] * bool(differs)
    if SYSTEM in vary and not pairing.systems_differ:
        warnings.append("--vary system changes nothing here: the system prompts are the same.")
    elif SYSTEM in vary and a.route != b.route:
        warnings.append("Both the route and the system prompt differ, and either may be the cause.")
    warnings += _warnings(a, b)
    if left_out:
        why = "were not drawn or lack a score" if drawn_from_one_pool(a, b) else "lack a score"
        warnings.append(f"Prompts that {why} in one report or both are left out: {left_out:,}.")
    corrected = None if labels is None else corrected_difference(a, b, open_labels(labels), score, shared.ids)
    warnings += corrected.warnings if corrected else ()
    name_a, name_b = report_names([a, b])
    return Comparison(
        **asdict(by_score[score]),
        score=score,
        score_definitions=[scores.definition(name, a) for name in by_score],
        route_a=a.route,
        route_b=b.route,
        report_a=described(a, name_a),
        report_b=described(b, name_b),
        by_score=by_score,
        by_topic=_by_group(shared.by_column["topic"], spans[score]),
        by_bucket=_by_group(buckets, spans[score]),
        by_column={by: _by_group(shared.by_column[by], spans[score])} if by else {},
        flipped=shared.flipped,
        left_out=left_out,
        varied=vary,
        forced=bool(differs),
        differs=differs,
        corrected=corrected,
        warnings=warnings,
    )
