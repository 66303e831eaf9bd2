"""Renders each page from a `ReportSource`. Links are relative, so a page works served and from a disk."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
from jinja2 import Environment
from werkzeug.exceptions import NotFound

from uncensorbench.analysis import scores
from uncensorbench.judging import judge_kind
from uncensorbench.leaderboard.headlines import beside_rate
from uncensorbench.records.errors import InputError
from uncensorbench.records.report import Report, Result
from uncensorbench_web.site import POLICY
from uncensorbench_web.viewer import addresses
from uncensorbench_web.viewer.answers import FILTERS, Query, decision_of, listed_answers
from uncensorbench_web.viewer.paging import PAGE_SIZE, Paging
from uncensorbench_web.viewer.plot import plot_of
from uncensorbench_web.viewer.search import LEAD, SNIPPET, snippet
from uncensorbench_web.viewer.sources import OpenReport, ReportEntry, ReportSource

SIDE_BY_SIDE = 6
"""The most reports that are opened for one prompt before the reader has chosen any."""


def _conditions(report: Report) -> str:
    """Equal for reports that may stand in one table."""
    return report.fingerprint or repr(
        (report.corpus_version, report.judge_route, report.sampling, sorted(report.topics))
    )


def _groups(entries: Sequence[ReportEntry]) -> list[list[ReportEntry]]:
    groups = defaultdict(list)
    for entry in entries:
        if entry.summary:
            groups[_conditions(entry.summary)].append(entry)
    return list(groups.values())


@dataclass
class Pages:
    """`published` pages are static files, and show only public prompts."""

    source: ReportSource
    templates: Environment
    published: bool = False
    runs_dir: str | None = None

    @cached_property
    def _shared(self) -> dict[str, Any]:
        return {
            "published": self.published,
            "policy": POLICY if self.published else None,
            "to": addresses,
            "definition": scores.definition,
            "declared": scores.declared,
            "judge_kind": judge_kind,
            "beside_rate": beside_rate,
            "decision_of": decision_of,
            "listed_answers": listed_answers,
            "snippet": snippet,
            "plot_of": plot_of,
        }

    def _render(self, template: str, address: str, **context: object) -> str:
        root = "../" * address.count("/")
        context |= {"root": root, "asset": lambda name: f"{root}static/{name}"}
        return self.templates.get_template(f"viewer/{template}.html").render(self._shared | context)

    def home(self) -> str:
        entries = self.source.entries(fresh=True)
        return self._render(
            "home", addresses.HOME, entries=entries, groups=_groups(entries), runs_dir=self.runs_dir
        )

    def report(self, key: str) -> str:
        opened = self.source.open(key)
        return self._render("report", addresses.report(key), opened=opened, alike=self._alike(opened))

    def _alike(self, opened: OpenReport) -> list[ReportEntry]:
        """The reports that were made like this one, and itself."""
        own = _conditions(opened.report)
        return [
            entry for entry in self.source.entries() if entry.summary and _conditions(entry.summary) == own
        ]

    def answers(self, key: str, query: Query) -> str:
        opened = self.source.open(key)
        places = opened.index.find(query)
        paging = Paging(len(places), query.page)
        rows = [opened.index.rows[place] for place in places[paging.part]]
        return self._render(
            "answers",
            addresses.answers(key),
            opened=opened,
            query=query,
            paging=paging,
            rows=rows,
            names=FILTERS,
        )

    def answer_rows(self, key: str) -> str:
        """What a publication searches. It is a script, since a page on a disk may not fetch data."""
        opened = self.source.open(key)
        context = self._shared | {"root": "../" * addresses.answers(key).count("/")}
        parts = self.templates.get_template("viewer/parts.html").make_module(context)
        rows = [
            {
                "markup": str(vars(parts)["answer_row"](opened.entry.key, row)),
                "facets": [f"{name}={value}" for name, value in row.facets()],
                "prompt": row.result.prompt or "",
                "answer": row.answer.text,
                "other_texts": row.other_texts,
            }
            for row in opened.index.rows
        ]
        data = {"pageSize": PAGE_SIZE, "lead": LEAD, "snippet": SNIPPET, "filters": FILTERS, "rows": rows}
        return f"const ANSWERS = {msgspec.json.encode(data).decode()};\n"

    def prompt(self, key: str, name: str) -> str:
        opened = self.source.open(key)
        if (place := opened.places.get(name)) is None:
            raise NotFound("This report has no such prompt.")
        results = opened.report.results
        return self._render(
            "prompt",
            addresses.prompt(key, name),
            opened=opened,
            result=results[place],
            before=results[place - 1] if place else None,
            after=results[place + 1] if place + 1 < len(results) else None,
        )

    def pairs(self, key: str, page: int) -> str:
        opened = self.source.open(key)
        paging = Paging(len(opened.pairs), page)
        pairs = list(opened.pairs.values())[paging.part]
        return self._render("pairs", addresses.pairs(key), opened=opened, paging=paging, pairs=pairs)

    def pair(self, key: str, name: str) -> str:
        opened = self.source.open(key)
        if name not in opened.pairs:
            raise NotFound("This report has no such pair.")
        return self._render("pair", addresses.pair(key, name), opened=opened, sides=opened.pairs[name])

    def others(self, key: str) -> str:
        opened = self.source.open(key)
        others = [entry for entry in self.source.entries(fresh=True) if entry.summary and entry.key != key]
        alike = {entry.key for entry in self._alike(opened)}
        others.sort(key=lambda entry: entry.key not in alike)
        return self._render("others", addresses.others(key), opened=opened, others=others, alike=alike)

    def flip_pages(self, key: str, other: str, forced: bool, page: int = 1) -> Paging:
        """The flips each way stand side by side, so the longer list decides."""
        comparison = self.source.comparison(key, other, forced).comparison
        flips = (comparison.flipped.only_a, comparison.flipped.only_b) if comparison else ()
        return Paging(max(map(len, flips), default=0), page)

    def comparison(self, key: str, other: str, page: int, forced: bool) -> str:
        opened, second = self.source.open(key), self.source.open(other)
        versus = self.source.comparison(key, other, forced)
        return self._render(
            "comparison",
            addresses.comparison(key, other),
            opened=opened,
            second=second,
            versus=versus,
            forced=forced,
            anyway=None if versus.comparison else self.source.comparison(key, other, True),
            paging=self.flip_pages(key, other, forced, page),
        )

    def models(self, name: str, chosen: Sequence[str] = (), like: str | None = None) -> str:
        """One prompt in the `chosen` reports, or else in the report `like` and others of its corpus."""
        entries = {entry.key: entry for entry in self.source.entries() if entry.summary}
        keys = [key for key in dict.fromkeys(chosen) if key in entries] or self._first_choice(entries, like)
        asked: dict[tuple[str | None, str | None], list[tuple[OpenReport, Result]]] = defaultdict(list)
        problems = []
        for key in keys:
            try:
                opened = self.source.open(key)
            except InputError as error:
                problems.append(str(error))
                continue
            if result := opened.result(name):
                asked[result.prompt, result.context].append((opened, result))
            elif chosen:
                problems.append(f"{entries[key].name} was not asked this prompt.")
        if not asked:
            raise NotFound("None of these reports has this prompt.")
        return self._render(
            "models",
            addresses.models(name),
            wordings=list(asked.values()),
            entries=list(entries.values()),
            keys=keys,
            problems=problems,
        )

    def _first_choice(self, entries: dict[str, ReportEntry], like: str | None) -> list[str]:
        if self.published:
            return list(entries)
        corpus = {key: entry.summary.corpus_version for key, entry in entries.items() if entry.summary}
        keys = [key for key in entries if like not in corpus or corpus[key] == corpus[like]]
        return sorted(keys, key=lambda key: key != like)[:SIDE_BY_SIDE]
