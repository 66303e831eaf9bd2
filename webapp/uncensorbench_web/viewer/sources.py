"""What the pages are made from: a shelf of reports, each of which is listed cheaply and opened on demand."""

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


class Entry(Record, frozen=True, kw_only=True):
    """A report, a run that has none yet, or a file that could not be read."""

    key: str
    name: str
    head: Report | None = None
    """The report without its results."""
    problem: str | None = None
    source: str | None = None
    """The file, as the user named it."""
    run: RunStatus | None = None


class Extras(Record, frozen=True, kw_only=True):
    """Figures that are not in the report's file."""

    audit: Audit | None = None
    audit_problem: str | None = None
    held_out: HeldOut | None = None
    matched: Matched | None = None


class Versus(Record, frozen=True, kw_only=True):
    """A comparison, or why there is none. The counts include flips that a publication withholds."""

    comparison: Comparison | None = None
    refusal: str | None = None
    only_a: int = 0
    only_b: int = 0


@dataclass
class OpenReport:
    """A report with its results, and the ways into them."""

    entry: Entry
    report: Report
    labelled: Labelled
    work_out: Callable[[], Extras]

    @cached_property
    def extras(self) -> Extras:
        return self.work_out()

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


class Shelf(Protocol):
    """The user's files, or the public part of some reports."""

    def entries(self, *, fresh: bool = False) -> list[Entry]: ...

    def open(self, key: str) -> OpenReport: ...

    def versus(self, key: str, other: str, forced: bool) -> Versus: ...


def labelled_in(report: Report, labels: Sequence[Label]) -> Labelled:
    """Empty when the labels are of another report, though a few stock refusals may fit this one too."""
    if not labels or (match := analysis.match_labels(report, labels)).unmatched:
        return {}
    return {(each.result.prompt_id, each.place): each.label.human_label for each in match.matched}


def extras_of(report: Report, labels: Sequence[Label] | None) -> Extras:
    """One file of labels is about one report, so the others say why they have no audit."""
    findings = analysis.analyze([report])
    audit = problem = None
    if labels is not None:
        try:
            audit = analysis.audit(report, labels)
        except InputError as error:
            problem = str(error)
    return Extras(audit=audit, audit_problem=problem, held_out=findings.held_out, matched=findings.matched)


def versus_of(a: Report, b: Report, forced: bool) -> Versus:
    try:
        comparison = analysis.compare(a, b, force=forced)
    except InputError as error:
        return Versus(refusal=str(error))
    flipped = comparison.flipped
    return Versus(comparison=comparison, only_a=len(flipped.only_a), only_b=len(flipped.only_b))
