"""Names each report by its route, and reports of one route by what differs between them."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from uncensorbench.records.report import Report
from uncensorbench_web.site.wording import counted
from uncensorbench_web.viewer.sources import ReportEntry


def name_of(report: Report) -> str:
    return f"{report.route} ({report.run})" if report.run else report.route


def with_distinct_names(entries: Sequence[ReportEntry]) -> list[ReportEntry]:
    namesakes = defaultdict(list)
    for entry in entries:
        if entry.summary:
            namesakes[entry.name].append(entry)
    return [
        replace(entry, name=_own_name(entry, namesakes[entry.name])) if entry.summary else entry
        for entry in entries
    ]


def _own_name(entry: ReportEntry, alike: list[ReportEntry]) -> str:
    """Settings are added while they narrow the namesakes down; then a part of the path, or a number."""
    words = [entry.name]
    for place, trait in enumerate(_traits(entry)):
        if len(fewer := [each for each in alike if _traits(each)[place] == trait]) < len(alike):
            words.append(trait)
            alike = fewer
    if len(alike) > 1:
        theirs = {part for each in alike if each is not entry for part in Path(each.file or "").parts}
        own = (part for part in reversed(Path(entry.file or "").parts) if part not in theirs)
        words.append(next(own, str([each.key for each in alike].index(entry.key) + 1)))
    return " · ".join(words)


def _traits(entry: ReportEntry) -> list[str]:
    if (summary := entry.summary) is None:
        return []
    temperature = summary.sampling.temperature
    return [
        summary.rubric,
        summary.selection.benchmark or summary.selection.file or f"corpus {summary.corpus_version}",
        f"judged by {summary.judge_route}",
        counted(summary.overall.prompts or 0, "prompt"),
        counted(summary.samples, "sample"),
        "no temperature" if temperature is None else f"temperature {temperature:g}",
    ]
