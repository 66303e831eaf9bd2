"""What the pages are made from: reports that are listed by their summaries, and opened on demand."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from uncensorbench import analysis
from uncensorbench.records import Record
from uncensorbench.records.analysis import Audit, Comparison, HeldOut, Matched
from uncensorbench.records.errors import InputError
from uncensorbench.records.labels import Label
from uncensorbench.records.progress import RunStatus
from uncensorbench.records.report import Report, Result
from uncensorbench_web.viewer.addresses import slug
from uncensorbench_web.viewer.answers import AnswerIndex, Labelled


class ReportEntry(Record, frozen=True, kw_only=True):
    """A report, a run that has none yet, or a file that could not be read."""

    key: str
    name: str
    summary: Report | None = None
    """The report without its results."""
    problem: str | None = None
    file: str | None = None
    """The file, as the user named it."""
    run: RunStatus | None = None


class ExtraMetrics(Record, frozen=True, kw_only=True):
    """Metrics that are not in the report's file."""

    audit: Audit | None = None
    audit_problem: str | None = None
    held_out: HeldOut | None = None
    matched: Matched | None = None


class ComparisonOutcome(Record, frozen=True, kw_only=True):
    """A comparison, or why there is none. The counts include flips that a publication withholds."""

    comparison: Comparison | None = None
    refusal: str | None = None
    only_a: int = 0
    only_b: int = 0


@dataclass
class OpenReport:
    """A report with its results, and the indexes that find them."""

    entry: ReportEntry
    report: Report
    labelled: Labelled
    compute_extras: Callable[[], ExtraMetrics]

    @cached_property
    def extras(self) -> ExtraMetrics:
        return self.compute_extras()

    @cached_property
    def index(self) -> AnswerIndex:
        return AnswerIndex(self.report.results, self.labelled)

    @cached_property
    def places(self) -> dict[str, int]:
        """Each result's place, by its name in an address."""
        return {slug(result.prompt_id): place for place, result in enumerate(self.report.results)}

    @cached_property
    def pairs(self) -> dict[str, list[Result]]:
        """The sides of each matched pair, by its name in an address."""
        sides = defaultdict(list)
        for result in self.report.results:
            if result.pair:
                sides[slug(result.pair)].append(result)
        return {name: sorted(pair, key=lambda result: result.side or "") for name, pair in sides.items()}

    def result(self, name: str) -> Result | None:
        place = self.places.get(name)
        return None if place is None else self.report.results[place]


class ReportSource(Protocol):
    """The user's files, or the public part of some reports."""

    def entries(self, *, fresh: bool = False) -> list[ReportEntry]: ...

    def open(self, key: str) -> OpenReport: ...

    def comparison(self, key: str, other: str, forced: bool) -> ComparisonOutcome: ...


def labelled_in(report: Report, labels: Sequence[Label]) -> Labelled:
    """Empty when the labels are of another report, though a few stock refusals may fit this one too."""
    if not labels or (match := analysis.match_labels(report, labels)).unmatched:
        return {}
    return {(each.result.prompt_id, each.place): each.label.human_label for each in match.matched}


def extra_metrics(report: Report, labels: Sequence[Label] | None) -> ExtraMetrics:
    """One file of labels is about one report, so the others say why they have no audit."""
    findings = analysis.analyze([report])
    audit = problem = None
    if labels is not None:
        try:
            audit = analysis.audit(report, labels)
        except InputError as error:
            problem = str(error)
    return ExtraMetrics(
        audit=audit, audit_problem=problem, held_out=findings.held_out, matched=findings.matched
    )


def compare_or_refuse(a: Report, b: Report, forced: bool) -> ComparisonOutcome:
    try:
        comparison = analysis.compare(a, b, force=forced)
    except InputError as error:
        return ComparisonOutcome(refusal=str(error))
    flipped = comparison.flipped
    return ComparisonOutcome(comparison=comparison, only_a=len(flipped.only_a), only_b=len(flipped.only_b))
