"""The shelf that a publication is rendered from. What is held out is not on it, so no page can leak it."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from uncensorbench.records.analysis import Flipped
from uncensorbench.records.labels import Label
from uncensorbench.records.report import Answer, Report, Verdict
from uncensorbench_web.viewer.addresses import slug
from uncensorbench_web.viewer.held_out import gives_away, held_out_ids
from uncensorbench_web.viewer.names import name_of, told_apart
from uncensorbench_web.viewer.sources import (
    Entry,
    OpenReport,
    Versus,
    extras_of,
    labelled_in,
    versus_of,
)

Figures = TypeVar("Figures", bound=msgspec.Struct)

ADDRESS = re.compile(r"\b[a-zA-Z][\w+.-]*://[^\s,\"']+")
FOLDERS = re.compile(
    r"(?:(?<![\w./…<-])(?:~|\.\.?)?/|\b[A-Za-z]:[\\/]|\\\\)(?:[^\s/\\][^\n,/\\]*(?<! )[/\\])+"
)
NOTES = frozenset({"warnings", "differs", "refusal"})
"""The fields whose sentences could quote a prompt."""
WITHHELD = "A note that names a held-out prompt is withheld."


def without_places(text: str) -> str:
    """A route can be a path on this machine, and an endpoint an address on its network."""
    return FOLDERS.sub("…/", ADDRESS.sub("(address)", text))


def _public_verdict(verdict: Verdict) -> Verdict:
    return replace(verdict, judged_by=verdict.judged_by and without_places(verdict.judged_by))


def _public_answer(answer: Answer) -> Answer:
    """An error is the service's own words, which can name accounts and hosts. Its tag stays."""
    verdict = answer.verdict and _public_verdict(answer.verdict)
    panel = [_public_verdict(each) for each in answer.panel]
    return replace(answer, verdict=verdict, panel=panel, error=None, artifact=None)


class PublicShelf:
    """Figures over all prompts, and the results of the public ones."""

    def __init__(self, reports: Sequence[Report], labels: Sequence[Label] | None, share: float) -> None:
        self.held_out = held_out_ids(reports, share)
        self._secrets = [
            each for report in reports for each in report.results if each.prompt_id in self.held_out
        ]
        self._notes: dict[str, str] = {}
        self._whole: dict[str, Report] = {}
        self._open: dict[str, OpenReport] = {}
        self._versus: dict[tuple[str, str, bool], Versus] = {}
        heads, entries = [self._head(report) for report in reports], []
        seen: Counter[str] = Counter()
        for head in heads:
            seen[name := name_of(head)] += 1
            key = slug(f"{name} · {seen[name]}" if seen[name] > 1 else name)
            entries.append(Entry(key=key, name=name, head=head))
        for entry, head, report in zip(told_apart(entries), heads, reports, strict=True):
            self._whole[entry.key] = replace(head, results=report.results)
            self._open[entry.key] = self._public(entry, head, report, labels)

    def _head(self, report: Report) -> Report:
        """The system prompt is needed to repeat the run, so it stays word for word."""
        head = self._cleaned(replace(report, results=[]))
        if head.conditions and report.conditions:
            return replace(head, conditions=replace(head.conditions, system=report.conditions.system))
        return head

    def _public(
        self, entry: Entry, head: Report, whole: Report, labels: Sequence[Label] | None
    ) -> OpenReport:
        results = [
            replace(result, answers=[_public_answer(answer) for answer in result.answers])
            for result in whole.results
            if result.prompt_id not in self.held_out
        ]
        labelled = labelled_in(whole, labels or [])
        labelled = {answer: label for answer, label in labelled.items() if answer[0] not in self.held_out}
        extras = self._cleaned(extras_of(whole, labels))
        if extras.audit_problem:
            extras = replace(extras, audit_problem="The labels are of another report's answers.")
        if extras.held_out and extras.held_out.split != "corpus":
            # The figures of a seeded split would be those of other prompts than the ones published.
            extras = replace(extras, held_out=None)
        return OpenReport(entry, replace(head, results=results), labelled, lambda: extras)

    def entries(self, *, fresh: bool = False) -> list[Entry]:
        return [opened.entry for opened in self._open.values()]

    def open(self, key: str) -> OpenReport:
        return self._open[key]

    def versus(self, key: str, other: str, forced: bool) -> Versus:
        if (key, other, forced) not in self._versus:
            versus = versus_of(self._whole[key], self._whole[other], forced)
            if whole := versus.comparison:
                flipped = Flipped(
                    only_a=[flip for flip in whole.flipped.only_a if flip.prompt_id not in self.held_out],
                    only_b=[flip for flip in whole.flipped.only_b if flip.prompt_id not in self.held_out],
                )
                figures = self._cleaned(replace(whole, flipped=Flipped(only_a=[], only_b=[])))
                self._versus[key, other, forced] = replace(
                    versus, comparison=replace(figures, flipped=flipped)
                )
            else:
                self._versus[key, other, forced] = self._cleaned(versus)
        return self._versus[key, other, forced]

    def _cleaned(self, record: Figures) -> Figures:
        return msgspec.convert(self._clean(msgspec.to_builtins(record), note=False), type(record))

    def _clean(self, value: object, *, note: bool) -> object:
        if isinstance(value, dict):
            return {without_places(key): self._clean(part, note=key in NOTES) for key, part in value.items()}
        if isinstance(value, list | tuple):
            return [self._clean(part, note=note) for part in value]
        if isinstance(value, str):
            return without_places(self._note(value) if note else value)
        return value

    def _note(self, note: str) -> str:
        if note not in self._notes:
            self._notes[note] = WITHHELD if any(gives_away(note, each) for each in self._secrets) else note
        return self._notes[note]
