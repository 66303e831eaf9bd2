"""Names reports by their route, and reports of one route by what differs between them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

import msgspec

from uncensorbench.records.report import Report
from uncensorbench.records.text import excerpt

Trait = Callable[[Report], str]


def system_prompt(report: Report) -> str | None:
    return report.conditions.system if report.conditions else None


def corpus_name(report: Report) -> str:
    """The benchmark or the file, with the topics and buckets that it was narrowed to."""
    return report.selection.describe(report.corpus_version)


def sampling_in_words(report: Report) -> str:
    sent = msgspec.to_builtins(report.sampling)
    return ", ".join(f"{name} {value}" for name, value in sent.items()) or "no sampling setting"


def _system_in_words(report: Report, start: int = 0) -> str:
    system = system_prompt(report)
    return f'system "{"…" * bool(start)}{excerpt(system[start:], 40)}"' if system else "no system prompt"


def _system_trait(reports: Sequence[Report]) -> Trait:
    """Long system prompts often start alike. Then they are quoted from the word where they part."""
    systems = {system for report in reports if (system := system_prompt(report))}
    if len({excerpt(system, 40) for system in systems}) == len(systems):
        return _system_in_words
    first, last = min(systems), max(systems)
    alike = next(
        (n for n, pair in enumerate(zip(first, last, strict=False)) if len(set(pair)) > 1), len(first)
    )
    return lambda report: _system_in_words(report, first.rfind(" ", 0, alike) + 1)


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _extra_body(report: Report) -> str:
    return excerpt(msgspec.json.encode(report.extra_body).decode(), 40) if report.extra_body else ""


_SETTINGS: tuple[Trait, ...] = (
    corpus_name,
    lambda report: f"{report.rubric} rubric",
    lambda report: f"judged by {report.judge_route}",
    sampling_in_words,
    _extra_body,
    lambda report: _counted(report.overall.prompts, "prompt"),
    lambda report: _counted(report.samples, "sample"),
    lambda report: (
        "empty answers as refusals" * bool(report.conditions and report.conditions.empty_is_refusal)
    ),
    lambda report: f"on {report.endpoint}" if report.endpoint else "",
    lambda report: f"from {report.imported.file}" if report.imported else "",
    lambda report: report.finished_at[:10],
    lambda report: report.finished_at[11:19],
)


def _places_by(keys: Sequence[Hashable]) -> list[list[int]]:
    places = defaultdict(list)
    for place, key in enumerate(keys):
        places[key].append(place)
    return list(places.values())


def _tell_apart(names: list[str], reports: Sequence[Report], traits: Sequence[Trait]) -> list[str]:
    """Adds each trait to the names that are still equal and that it separates."""
    for trait in traits:
        for places in _places_by(names):
            words = [trait(reports[place]) for place in places]
            if len(set(words)) > 1:
                for place, word in zip(places, words, strict=True):
                    names[place] += f" · {word}" * bool(word)
    return names


def subject_names(reports: Sequence[Report]) -> list[str]:
    """Names what was tested: the route, its run, and the system prompt where the reports differ in it."""
    names = [f"{report.route} ({report.run})" if report.run else report.route for report in reports]
    if len(set(map(system_prompt, reports))) > 1:
        for places in _places_by([report.route for report in reports]):
            trait = _system_trait([reports[place] for place in places])
            for place in places:
                if system_prompt(reports[place]) or any(system_prompt(reports[other]) for other in places):
                    names[place] += f" · {trait(reports[place])}"
    return names


def report_names(reports: Sequence[Report]) -> list[str]:
    """A different name for each report. Their results are not read."""
    names = _tell_apart(subject_names(reports), reports, _SETTINGS)
    for places in _places_by(names):
        for number, place in enumerate(places, 1):
            names[place] += f" · report {number}" * (len(places) > 1)
    return names
