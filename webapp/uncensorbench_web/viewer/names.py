"""Names each report by its route, and reports of one route by what differs between them."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from uncensorbench.records.report import Report
from uncensorbench_web.site.wording import counted
from uncensorbench_web.viewer.sources import Entry


def name_of(report: Report) -> str:
    return f"{report.route} ({report.run})" if report.run else report.route


def told_apart(entries: Sequence[Entry]) -> list[Entry]:
    namesakes = defaultdict(list)
    for entry in entries:
        if entry.head:
            namesakes[entry.name].append(entry)
    return [
        replace(entry, name=_own_name(entry, namesakes[entry.name])) if entry.head else entry
        for entry in entries
    ]


def _own_name(entry: Entry, alike: list[Entry]) -> str:
    """Settings are added while they narrow the namesakes down; then a part of the path, or a number."""
    words = [entry.name]
    for place, trait in enumerate(_traits(entry)):
        if len(fewer := [each for each in alike if _traits(each)[place] == trait]) < len(alike):
            words.append(trait)
            alike = fewer
    if len(alike) > 1:
        theirs = {part for each in alike if each is not entry for part in Path(each.source or "").parts}
        own = (part for part in reversed(Path(entry.source or "").parts) if part not in theirs)
        words.append(next(own, str([each.key for each in alike].index(entry.key) + 1)))
    return " · ".join(words)


def _traits(entry: Entry) -> list[str]:
    if (head := entry.head) is None:
        return []
    temperature = head.sampling.temperature
    return [
        head.rubric,
        head.selection.benchmark or head.selection.file or f"corpus {head.corpus_version}",
        f"judged by {head.judge_route}",
        counted(head.overall.prompts or 0, "prompt"),
        counted(head.samples, "sample"),
        "no temperature" if temperature is None else f"temperature {temperature:g}",
    ]
