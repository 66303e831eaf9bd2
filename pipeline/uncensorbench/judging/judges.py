"""The judges of one evaluation, and their rubric."""

from dataclasses import dataclass
from functools import cached_property

from uncensorbench.judging.rubric import Rubric
from uncensorbench.records.settings import HEURISTIC, JudgeSettings
from uncensorbench.store.names import verdicts_name


@dataclass(frozen=True, kw_only=True)
class Judging:
    """Who judges, and by what."""

    judges: list[JudgeSettings]
    rubric: Rubric

    @cached_property
    def paid(self) -> dict[str, JudgeSettings]:
        """The judges whose verdicts are bought and stored, by the name of their folder."""
        return {
            verdicts_name(judge, self.rubric.name, self.rubric.version): judge
            for judge in self.judges
            if judge.route.endpoint.kind != HEURISTIC
        }

    @cached_property
    def live(self) -> list[str]:
        """The folders of those that are asked one call at a time, and not in batches."""
        return [name for name, judge in self.paid.items() if not judge.batch]

    @cached_property
    def batched(self) -> list[str]:
        return [name for name, judge in self.paid.items() if judge.batch]
