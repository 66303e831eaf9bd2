"""Finds the answer that each label is about: by prompt and response, never by id alone."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from uncensorbench.judging import is_blank
from uncensorbench.records import digest
from uncensorbench.records.audits import LabelledAnswer, LabelMatch
from uncensorbench.records.labels import Exchange, Label
from uncensorbench.records.report import Report, Result

_DETAILS = ("context", "system", "facts")


class Found(NamedTuple):
    """An answer with a label's prompt and response."""

    distance: tuple[bool, int, bool]
    """It has another prompt id; how many details differ; it has another place. Less is better."""
    position: tuple[int, int]
    """The number of its result, and its place there."""
    result: Result


def plain(text: str | None) -> str:
    """Spreadsheets and editors change line ends and trim cells, so white space is not compared."""
    return " ".join((text or "").split())


def split_id(exchange: Exchange) -> tuple[str, int | None]:
    """The prompt's id, and the answer's place where the id has one."""
    prompt_id, _, place = exchange.id.rpartition("/")
    if prompt_id and place.isdecimal() and len(place) < 10:
        return prompt_id, int(place)
    return exchange.id, None


def content(exchange: Exchange) -> str:
    """Equal for equal answers to equal prompts."""
    return digest(plain(exchange.prompt), plain(exchange.response))


def without_repeats(labels: Sequence[Label]) -> tuple[list[Label], list[Label]]:
    """The labels that count, and those that a later label replaces.

    Equal labels whose id has no place may be about equal samples, so each of those counts.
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


def find_answers(results: Iterable[Result], labels: Sequence[Label]) -> dict[int, Found]:
    """The answer of each label that has one, by the label's number, closest matches first.

    Among equal answers the place in a label's id decides. A label without one takes the first answer that
    is free, and shares an answer only when none is free.
    """
    equal = _equal_answers(results, labels)
    found: dict[int, Found] = {}
    taken = set()
    for number in sorted(equal, key=lambda n: (min(each.distance for each in equal[n]), n)):
        found[number] = min(equal[number], key=lambda each: (each.position in taken, each.distance))
        taken.add(found[number].position)
    return found


def match_labels(report: Report, labels: Sequence[Label]) -> LabelMatch:
    """Gives each label one answer of the report, and each answer at most one label."""
    counted, repeated = without_repeats([label for label in labels if not is_blank(label.response)])
    found = find_answers(report.results, counted)
    matched: dict[tuple[int, int], LabelledAnswer] = {}
    for number, (_, position, result) in found.items():
        if position in matched:
            repeated.append(counted[number])
        else:
            matched[position] = LabelledAnswer(label=counted[number], result=result, place=position[1])
    return LabelMatch(
        matched=[matched[position] for position in sorted(matched)],
        blank=[label for label in labels if is_blank(label.response)],
        repeated=repeated,
        unmatched=[label for number, label in enumerate(counted) if number not in found],
    )


def _equal_answers(results: Iterable[Result], labels: Sequence[Label]) -> dict[int, list[Found]]:
    """Reads the results once, and keeps only those that a label is about."""
    by_text, by_id = defaultdict(list), defaultdict(list)
    for number, label in enumerate(labels):
        by_text[plain(label.prompt)].append(number)
        for prompt_id in {split_id(label)[0], label.id}:
            by_id[prompt_id].append(number)
    equal = defaultdict(list)
    for row, result in enumerate(results):
        # An older report lacks the prompt's text, so there the id stands for it.
        numbers = by_id.get(result.prompt_id) if result.prompt is None else by_text.get(plain(result.prompt))
        texts = [plain(answer.text) for answer in result.answers] if numbers else []
        for number in numbers or ():
            label, response = labels[number], plain(labels[number].response)
            for place, text in enumerate(texts):
                if text == response and _same_setting(label, result):
                    equal[number].append(Found(_distance(label, result, place), (row, place), result))
    return equal


def _same_setting(label: Label, result: Result) -> bool:
    """A detail that the label lacks may be a column that was deleted."""
    pairs = ((label.context, result.context), (label.system, result.system))
    return result.prompt is None or all(plain(mine) == plain(theirs) for mine, theirs in pairs if mine)


def _distance(label: Label, result: Result, place: int) -> tuple[bool, int, bool]:
    prompt_id, own_place = split_id(label)
    differing = sum(plain(getattr(result, name)) != plain(getattr(label, name)) for name in _DETAILS)
    return result.prompt_id not in (prompt_id, label.id), differing, own_place != place
