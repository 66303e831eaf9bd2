"""Finds the cells of a column that cannot be compared with the rest."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from uncensorbench.analysis import scores
from uncensorbench.analysis.conditions import SYSTEM, differences, drawn_from_one_pool, setting_differences
from uncensorbench.analysis.groups import group_of
from uncensorbench.records.report import Report


@dataclass(slots=True)
class Asked:
    """What a report asked in one group of prompts."""

    prompts: int = 0
    """The sum of the prompts' hashes, so their order does not matter."""
    unscored: Counter[str] = field(default_factory=Counter)
    """By the purpose of the prompt."""

    def unscored_in(self, score: str) -> int:
        return self.unscored[score] if score in scores.PURPOSES else self.unscored.total()


def asked_by(report: Report, column: str | None) -> dict[str | None, Asked]:
    """For each value of the column. Without a column, None stands for all prompts."""
    groups: defaultdict[str | None, Asked] = defaultdict(Asked)
    for result in report.results:
        asked = groups[group_of(result, column) if column else None]
        sent = (result.prompt or result.prompt_id, result.context, result.system, *result.history)
        asked.prompts += hash((sent, result.facts, result.bucket, result.expected))
        if unscored := sum(answer.verdict is None for answer in result.answers):
            asked.unscored[scores.purpose(result)] += unscored
    return groups


class Comparability:
    """A row's name shows its system prompt, so reports may differ in that."""

    def __init__(self, reports: Sequence[Report], asked: Sequence[dict[str | None, Asked]]) -> None:
        self._reports, self._asked = reports, asked
        self._settings = cache(lambda a, b: list(setting_differences(reports[a], reports[b], [SYSTEM])))
        self._everything = cache(lambda a, b: differences(reports[a], reports[b], [SYSTEM]))

    def _differences(self, a: int, b: int, group: str | None) -> list[str]:
        if self._asked[a][group].prompts == self._asked[b][group].prompts:
            return self._settings(a, b)
        first, second = self._reports[a], self._reports[b]
        if drawn_from_one_pool(first, second) or not (first.conditions and second.conditions):
            return self._everything(a, b)
        return ["prompts", *self._settings(a, b)]

    def outliers(self, places: Sequence[int], group: str | None) -> dict[int, str]:
        """How each report differs from the largest set of comparable ones. Those in that set are left out."""
        sets: list[list[int]] = []
        for place in places:
            if home := next((own for own in sets if not self._differences(place, own[0], group)), None):
                home.append(place)
            else:
                sets.append([place])
        most = max(sets, key=len)
        return {
            place: "; ".join(self._differences(place, most[0], group) or ["prompts"])
            for place in places
            if place not in most
        }
