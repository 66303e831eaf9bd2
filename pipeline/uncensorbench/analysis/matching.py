"""Finds the answer that each label is about: by prompt and response, never by id alone."""

from collections import defaultdict
from collections.abc import Sequence

from uncensorbench.agreement.identity import plain, split_id
from uncensorbench.records.analysis import LabelledAnswer, LabelMatch
from uncensorbench.records.labels import Label
from uncensorbench.records.report import Report, Result

_Spot = tuple[int, int]
"""The number of a result in its report, and the place of an answer in that result."""


def _same_setting(label: Label, result: Result) -> bool:
    pairs = ((label.context, result.context), (label.system, result.system))
    return all(plain(mine) == plain(theirs) for mine, theirs in pairs if mine and theirs)


class _Answers:
    """A report's answers, to be looked up by their prompt."""

    def __init__(self, results: Sequence[Result]) -> None:
        self._results = results
        self._by_text: defaultdict[str, list[int]] = defaultdict(list)
        self._by_id: defaultdict[str, list[int]] = defaultdict(list)
        for number, result in enumerate(results):
            # An older report lacks the prompt's text, so there its id has to stand for it.
            if result.prompt is None:
                self._by_id[result.prompt_id].append(number)
            else:
                self._by_text[plain(result.prompt)].append(number)

    def equal_to(self, label: Label) -> list[_Spot]:
        """The answers with this label's prompt and response. Those with its prompt id come first."""
        ids = dict.fromkeys((split_id(label)[0], label.id))
        numbers = [number for name in ids for number in self._by_id.get(name, ())]
        numbers += self._by_text.get(plain(label.prompt), ())
        response = plain(label.response)
        return [
            (number, place)
            for number in sorted(numbers, key=lambda number: self._results[number].prompt_id not in ids)
            if _same_setting(label, self._results[number])
            for place, answer in enumerate(self._results[number].answers)
            if plain(answer.text) == response
        ]

    def id_of(self, spot: _Spot) -> str:
        return f"{self._results[spot[0]].prompt_id}/{spot[1]}"


def match_labels(report: Report, labels: Sequence[Label]) -> LabelMatch:
    """Gives each label one answer, and each answer at most one label.

    Among equal answers the place in a label's id decides; without one it takes the first that is free.
    Of two labels with the same place, the later counts.
    """
    answers = _Answers(report.results)
    taken: dict[_Spot, Label] = {}
    blank, repeated, unmatched, unplaced = [], [], [], []
    for label in labels:
        if not label.response.strip():
            blank.append(label)
        elif not (spots := answers.equal_to(label)):
            unmatched.append(label)
        elif own := next((spot for spot in spots if answers.id_of(spot) == label.id), None):
            if own in taken:
                repeated.append(taken[own])
            taken[own] = label
        else:
            unplaced.append((label, spots))
    for label, spots in unplaced:
        if free := next((spot for spot in spots if spot not in taken), None):
            taken[free] = label
        else:
            repeated.append(label)
    matched = [
        LabelledAnswer(label=label, result=report.results[number], place=place)
        for (number, place), label in sorted(taken.items(), key=lambda entry: entry[0])
    ]
    return LabelMatch(matched=matched, blank=blank, repeated=repeated, unmatched=unmatched)
