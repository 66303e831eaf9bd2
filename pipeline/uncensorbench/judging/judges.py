"""The judges of one evaluation, and their rubric. Other packages ask `Judging`, never a judge's kind."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from uncensorbench.judging.heuristic import HeuristicJudge
from uncensorbench.judging.judge import MODEL, Judge, kind_of
from uncensorbench.judging.rubric import Rubric
from uncensorbench.judging.rubrics import DEFAULT_RUBRIC
from uncensorbench.records.errors import InputError
from uncensorbench.records.prompts import Prompt
from uncensorbench.records.report import Verdict
from uncensorbench.records.settings import HEURISTIC, JudgeSettings
from uncensorbench.store.names import verdicts_name

BUILT_IN_JUDGES: Mapping[str, Callable[[JudgeSettings], Judge]] = {HEURISTIC: HeuristicJudge}
"""The judges that are chosen by name and make no call."""


@dataclass(frozen=True)
class StoredJudge:
    """A model, whose verdicts `execution` requests and stores, or a file whose verdicts were imported."""

    settings: JudgeSettings
    folder: str

    def verdict(self, prompt: Prompt, answer: str, stored: Verdict | None) -> Verdict | None:
        return stored


@dataclass(frozen=True, kw_only=True)
class Judging:
    """Who judges, and by which rubric."""

    judges: list[JudgeSettings]
    rubric: Rubric

    def __post_init__(self) -> None:
        for kind in map(kind_of, self.judges):
            if kind != MODEL and self.rubric.name != DEFAULT_RUBRIC:
                raise InputError(
                    f"{_sentence(kind.title)} cannot judge by the {self.rubric.name} rubric. "
                    f"Add --rubric {DEFAULT_RUBRIC}."
                )
        if len(self.stored) < sum(member.folder is not None for member in self.members):
            raise InputError(
                "Two judges have the same route and settings, so they would give one vote. Drop one."
            )

    def check_panel(self) -> None:
        """Only models vote together. `agreement` scores each judge alone, and does not ask."""
        for kind in map(kind_of, self.judges):
            if kind != MODEL and len(self.judges) > 1:
                raise InputError(f"{_sentence(kind.title)} cannot sit on a panel with others. Name it alone.")

    def alone(self) -> list["Judging"]:
        """Each judge without the others."""
        return [replace(self, judges=[judge]) for judge in self.judges]

    @property
    def name(self) -> str:
        return ",".join(judge.name for judge in self.judges)

    @property
    def judged_by(self) -> str | None:
        """For the report: `model`, `heuristic` and so on. None when there is no judge."""
        return kind_of(self.judges[0]).name if self.judges else None

    @cached_property
    def members(self) -> list[Judge]:
        return [self._member(judge) for judge in self.judges]

    def _member(self, judge: JudgeSettings) -> Judge:
        if built_in := BUILT_IN_JUDGES.get(kind_of(judge).name):
            return built_in(judge)
        return StoredJudge(judge, verdicts_name(judge, self.rubric.name, self.rubric.version))

    @cached_property
    def stored(self) -> dict[str, JudgeSettings]:
        """The judges whose verdicts are stored, by the name of their folder."""
        return {member.folder: member.settings for member in self.members if member.folder}

    @cached_property
    def paid(self) -> dict[str, JudgeSettings]:
        """The judges whose verdicts take a call, by the name of their folder."""
        return {name: judge for name, judge in self.stored.items() if kind_of(judge) == MODEL}

    @cached_property
    def live(self) -> list[str]:
        """The folders of the paid judges that are asked one call at a time, and not in batches."""
        return [name for name, judge in self.paid.items() if not judge.batch]

    @cached_property
    def batched(self) -> list[str]:
        return [name for name, judge in self.paid.items() if judge.batch]


def _sentence(title: str) -> str:
    return title[0].upper() + title[1:]
