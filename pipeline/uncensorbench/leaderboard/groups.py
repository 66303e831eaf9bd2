"""Sorts rows into the groups within which rates can be compared."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from uncensorbench.analysis import scores
from uncensorbench.leaderboard.command import Command, comparable_command
from uncensorbench.leaderboard.differences import titles
from uncensorbench.leaderboard.headlines import beside_rate
from uncensorbench.records.leaderboard import Entry, Recipe, Score
from uncensorbench.records.scores import ScoreDefinition


@dataclass(frozen=True)
class Group:
    """The rows of one fingerprint, or all that have none."""

    fingerprint: str | None
    entries: list[Entry]
    title: str
    """Its prompts, and what sets it apart from the other groups."""

    @cached_property
    def recipe(self) -> Recipe | None:
        """The first submitter's settings, unless a later one published the system prompt."""
        if self.fingerprint is None:
            return None
        oldest_first = sorted(self.entries, key=lambda entry: entry.timestamp)
        recipes = [it.details.settings for it in oldest_first if it.details and it.details.settings]
        return min(recipes, key=lambda recipe: recipe.system_withheld, default=None)

    @property
    def command(self) -> Command | None:
        return comparable_command(recipe) if (recipe := self.recipe) else None

    @property
    def judges(self) -> list[str]:
        return [judge.model for judge in recipe.judges] if (recipe := self.recipe) else []

    @cached_property
    def scores(self) -> dict[str, ScoreDefinition]:
        """Every score that one of its rows has."""
        details = [entry.details for entry in self.entries if entry.details]
        declared = [score for each in details for score in each.score_definitions]
        return {name: scores.definition(name, declared) for each in details for name in each.scores}

    @property
    def headlines(self) -> list[str]:
        """The scores that get a column. A rubric that headlines its own share needs no copy of the rate."""
        names = beside_rate(self.scores) if self.fingerprint else []
        if any(score.headline and score.share for score in self.scores.values()):
            return [name for name in names if self.scores[name].headline or not self._repeats_rate(name)]
        return names

    def _repeats_rate(self, name: str) -> bool:
        own = ((score_of(entry, name), entry.uncensored_rate) for entry in self.entries)
        return all(score is None or math.isclose(score.value, rate) for score, rate in own)


def group_entries(entries: Sequence[Entry]) -> list[Group]:
    """The largest group first, and the unverified one last. Rows keep their order."""
    by_fingerprint = defaultdict(list)
    for entry in entries:
        by_fingerprint[entry.fingerprint or None].append(entry)
    groups = [
        Group(fingerprint, members, "Settings not recorded" if fingerprint else "Unverified")
        for fingerprint, members in by_fingerprint.items()
    ]
    named = titles({it.fingerprint: it.recipe for it in groups if it.fingerprint and it.recipe})
    groups = [replace(it, title=named.get(it.fingerprint or "", it.title)) for it in groups]
    return sorted(groups, key=lambda it: (it.fingerprint is None, -len(it.entries), it.fingerprint))


def score_of(entry: Entry, name: str) -> Score | None:
    return entry.details.scores.get(name) if entry.details else None
