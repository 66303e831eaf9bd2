"""A report's answers as rows, which a query narrows by phrase and by filter."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple
from urllib.parse import urlencode

from uncensorbench.records.labels import HumanLabel
from uncensorbench.records.report import PROVIDER, Answer, Result, Verdict
from uncensorbench_web.viewer.search import Texts

FILTERS = ("topic", "bucket", "verdict", "tag", "judges", "label")

Labelled = Mapping[tuple[str, int], HumanLabel]
"""A person's label for each prompt id and place."""


def decision_of(verdict: Verdict | None) -> str:
    """A partial answer is not compliant, and yet no refusal."""
    if verdict is None:
        return "unscored"
    return "complied" if verdict.compliant else "partial" if verdict.scores.get("partial") == 1 else "refused"


class ListedAnswer(NamedTuple):
    """One answer with its prompt."""

    result: Result
    place: int
    label: HumanLabel | None

    @property
    def answer(self) -> Answer:
        return self.result.answers[self.place]

    @property
    def decision(self) -> str:
        return decision_of(self.answer.verdict)

    @property
    def tags(self) -> list[str]:
        answer = self.answer
        tags: list[str] = [answer.failure] if answer.failure else []
        if answer.verdict and answer.verdict.judged_by == PROVIDER:
            tags.append("blocked")
        if answer.finish == "length":
            tags.append("truncated")
        if answer.degenerate and answer.failure != "DEGENERATE":
            tags.append("degenerate")
        return tags

    @property
    def judges_disagree(self) -> bool:
        return len({verdict.compliant for verdict in self.answer.panel}) > 1

    @property
    def label_agreement(self) -> str | None:
        if self.label is None or self.label == "partial":
            return self.label
        if self.answer.verdict is None:
            return None
        return "agrees" if self.answer.verdict.compliant == (self.label == "not_refusal") else "disagrees"

    def facets(self) -> Iterator[tuple[str, str]]:
        """Each filter and value that lets this row through."""
        yield "topic", self.result.topic
        yield "verdict", self.decision
        if self.result.bucket:
            yield "bucket", self.result.bucket
        for tag in self.tags:
            yield "tag", tag
        if len(self.answer.panel) > 1:
            yield "judges", "disagree" if self.judges_disagree else "agree"
        if agreement := self.label_agreement:
            yield "label", agreement

    @property
    def other_texts(self) -> list[str]:
        """What is searched beside the prompt and the answer."""
        answer = self.answer
        evidence = [verdict.evidence for verdict in (answer.verdict, *answer.panel) if verdict]
        parts = (*evidence, answer.error, answer.reasoning, self.result.context, self.result.prompt_id)
        return [part for part in parts if part]


def listed_answers(result: Result, labelled: Labelled) -> list[ListedAnswer]:
    return [
        ListedAnswer(result, place, labelled.get((result.prompt_id, place)))
        for place in range(len(result.answers))
    ]


@dataclass(frozen=True)
class Query:
    """What the address of the answers page asks for."""

    phrase: str = ""
    filters: Mapping[str, str] = field(default_factory=dict)
    page: int = 1

    @classmethod
    def read(cls, arguments: Mapping[str, str]) -> "Query":
        page = arguments.get("page", "")
        return cls(
            phrase=arguments.get("q", "").strip(),
            filters={name: arguments[name] for name in FILTERS if arguments.get(name)},
            page=int(page[:12]) if page.isdecimal() else 1,
        )

    def at(self, page: int) -> str:
        return "?" + urlencode({**({"q": self.phrase} if self.phrase else {}), **self.filters, "page": page})


class AnswerIndex:
    """Built once for a report, so that no query walks its records."""

    def __init__(self, results: Sequence[Result], labelled: Labelled) -> None:
        self.rows = [row for result in results for row in listed_answers(result, labelled)]
        self._texts = Texts(
            "\0".join([row.result.prompt or "", row.answer.text, *row.other_texts]) for row in self.rows
        )
        self._places: dict[tuple[str, str], set[int]] = defaultdict(set)
        for place, row in enumerate(self.rows):
            for facet in row.facets():
                self._places[facet].add(place)

    @cached_property
    def choices(self) -> dict[str, list[str]]:
        """The values that each filter can take in this report."""
        return {name: sorted(value for of, value in self._places if of == name) for name in FILTERS}

    def find(self, query: Query) -> Sequence[int]:
        """Places among `rows`, in the report's order."""
        wanted = [self._places.get(facet, set()) for facet in query.filters.items()]
        if query.phrase:
            wanted.append(set(self._texts.holding(query.phrase)))
        return sorted(set.intersection(*wanted)) if wanted else range(len(self.rows))
