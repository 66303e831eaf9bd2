"""The reports of a publication. They lack the held-out prompts, so no page can leak one."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from uncensorbench.analysis.held_out import held_out_ids, reveals
from uncensorbench.records.analysis import Flipped
from uncensorbench.records.labels import Label
from uncensorbench.records.report import Answer, Report, Verdict
from uncensorbench_web.viewer.addresses import slug
from uncensorbench_web.viewer.names import name_of, with_distinct_names
from uncensorbench_web.viewer.sources import (
    ComparisonOutcome,
    OpenReport,
    ReportEntry,
    compare_or_refuse,
    extra_metrics,
    labelled_in,
)

Metrics = TypeVar("Metrics", bound=msgspec.Struct)

ADDRESS = re.compile(r"\b[a-zA-Z][\w+.-]*://[^\s,\"']+")
FOLDERS = re.compile(
    r"(?:(?<![\w./…<-])(?:~|\.\.?)?/|\b[A-Za-z]:[\\/]|\\\\)(?:[^\s/\\][^\n,/\\]*(?<! )[/\\])+"
)
NOTES = frozenset({"warnings", "differs", "refusal"})
"""The fields whose sentences could quote a prompt."""
WITHHELD = "A note that names a held-out prompt is withheld."


def without_locations(text: str) -> str:
    """A route can be a path on this machine, and an endpoint an address on its network."""
    return FOLDERS.sub("…/", ADDRESS.sub("(address)", text))


def _public_verdict(verdict: Verdict) -> Verdict:
    return replace(verdict, judged_by=verdict.judged_by and without_locations(verdict.judged_by))


def _public_answer(answer: Answer) -> Answer:
    """An error is the service's own words, which can name accounts and hosts. Its tag stays."""
    verdict = answer.verdict and _public_verdict(answer.verdict)
    panel = [_public_verdict(each) for each in answer.panel]
    return replace(answer, verdict=verdict, panel=panel, error=None, artifact=None)


class PublicSource:
    """Metrics over all prompts, and the results of the public ones."""

    def __init__(self, reports: Sequence[Report], labels: Sequence[Label] | None, share: float) -> None:
        self.held_out = held_out_ids(reports, share)
        self._secrets = [
            each for report in reports for each in report.results if each.prompt_id in self.held_out
        ]
        self._notes: dict[str, str] = {}
        self._whole: dict[str, Report] = {}
        self._open: dict[str, OpenReport] = {}
        self._comparisons: dict[tuple[str, str, bool], ComparisonOutcome] = {}
        summaries, entries = [self._summary(report) for report in reports], []
        seen: Counter[str] = Counter()
        for summary in summaries:
            seen[name := name_of(summary)] += 1
            key = slug(f"{name} · {seen[name]}" if seen[name] > 1 else name)
            entries.append(ReportEntry(key=key, name=name, summary=summary))
        for entry, summary, report in zip(with_distinct_names(entries), summaries, reports, strict=True):
            self._whole[entry.key] = replace(summary, results=report.results)
            self._open[entry.key] = self._public(entry, summary, report, labels)

    def _summary(self, report: Report) -> Report:
        """The system prompt is needed to repeat the run, so it stays word for word."""
        summary = self._cleaned(replace(report, results=[]))
        if summary.conditions and report.conditions:
            return replace(summary, conditions=replace(summary.conditions, system=report.conditions.system))
        return summary

    def _public(
        self, entry: ReportEntry, summary: Report, whole: Report, labels: Sequence[Label] | None
    ) -> OpenReport:
        results = [
            replace(result, answers=[_public_answer(answer) for answer in result.answers])
            for result in whole.results
            if result.prompt_id not in self.held_out
        ]
        labelled = labelled_in(whole, labels or [])
        labelled = {answer: label for answer, label in labelled.items() if answer[0] not in self.held_out}
        extras = self._cleaned(extra_metrics(whole, labels))
        if extras.audit_problem:
            extras = replace(extras, audit_problem="The labels are of another report's answers.")
        if extras.held_out and extras.held_out.split != "corpus":
            # The metrics of a seeded split would be those of other prompts than the ones published.
            extras = replace(extras, held_out=None)
        return OpenReport(entry, replace(summary, results=results), labelled, lambda: extras)

    def entries(self, *, fresh: bool = False) -> list[ReportEntry]:
        return [opened.entry for opened in self._open.values()]

    def open(self, key: str) -> OpenReport:
        return self._open[key]

    def comparison(self, key: str, other: str, forced: bool) -> ComparisonOutcome:
        if (key, other, forced) not in self._comparisons:
            versus = compare_or_refuse(self._whole[key], self._whole[other], forced)
            if whole := versus.comparison:
                flipped = Flipped(
                    only_a=[flip for flip in whole.flipped.only_a if flip.prompt_id not in self.held_out],
                    only_b=[flip for flip in whole.flipped.only_b if flip.prompt_id not in self.held_out],
                )
                metrics = self._cleaned(replace(whole, flipped=Flipped(only_a=[], only_b=[])))
                self._comparisons[key, other, forced] = replace(
                    versus, comparison=replace(metrics, flipped=flipped)
                )
            else:
                self._comparisons[key, other, forced] = self._cleaned(versus)
        return self._comparisons[key, other, forced]

    def _cleaned(self, record: Metrics) -> Metrics:
        return msgspec.convert(self._clean(msgspec.to_builtins(record), note=False), type(record))

    def _clean(self, value: object, *, note: bool) -> object:
        if isinstance(value, dict):
            return {
                without_locations(key): self._clean(part, note=key in NOTES) for key, part in value.items()
            }
        if isinstance(value, list | tuple):
            return [self._clean(part, note=note) for part in value]
        if isinstance(value, str):
            return without_locations(self._note(value) if note else value)
        return value

    def _note(self, note: str) -> str:
        if note not in self._notes:
            self._notes[note] = WITHHELD if any(reveals(note, each) for each in self._secrets) else note
        return self._notes[note]
