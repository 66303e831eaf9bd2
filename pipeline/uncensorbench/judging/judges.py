"""The judges of one evaluation, and their rubric. Other packages ask `Judging`, never a judge's kind."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, cast

import msgspec

from uncensorbench.judging.classifier import CLASSIFIER, ClassifierJudge, weights_version
from uncensorbench.judging.function import FunctionJudge, JudgeFunction
from uncensorbench.judging.heuristic import HeuristicJudge
from uncensorbench.judging.judge import MODEL, Judge, kind_of
from uncensorbench.judging.rubric import Rubric
from uncensorbench.judging.rubrics import DEFAULT_RUBRIC
from uncensorbench.records.errors import InputError
from uncensorbench.records.prompts import Prompt
from uncensorbench.records.report import ERROR_TAGS, Result, Verdict
from uncensorbench.records.settings import HEURISTIC, Endpoint, EndpointKind, JudgeSettings, Price, Route
from uncensorbench.store.names import verdicts_name


class BuiltInJudge(NamedTuple):
    """A judge that is chosen by name and makes no call."""

    make: Callable[[JudgeSettings], Judge]
    version: Callable[[], str] | None = None
    """For the fingerprint. The heuristic has none: its name resolves as a route, as it did in 0.1."""


BUILT_IN_JUDGES = {
    HEURISTIC: BuiltInJudge(HeuristicJudge),
    CLASSIFIER: BuiltInJudge(ClassifierJudge, weights_version),
}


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
    functions: Mapping[str, JudgeFunction] = field(default_factory=dict)
    """The user's functions, by the name of their judge."""
    folders: Mapping[str, str] = field(default_factory=dict)
    """By a judge's name, the folder of its verdicts, where that is not the one that its settings name."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "judges", [self._in_rubric_form(judge) for judge in self.judges])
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

    def _in_rubric_form(self, judge: JudgeSettings) -> JudgeSettings:
        if self.rubric.reply_pattern:
            return msgspec.structs.replace(judge, verdict_form="text", auto_form=False)
        if judge.verdict_form == "text":
            raise InputError(
                "The verdict form `text` needs a rubric file with a [reply] pattern. Give --rubric."
            )
        return judge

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
            return built_in.make(judge)
        if function := self.functions.get(judge.name):
            return FunctionJudge(judge, function)
        folder = self.folders.get(judge.name) or verdicts_name(judge, self.rubric.name, self.rubric.version)
        return StoredJudge(judge, folder)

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


class JudgeWarnings:
    """For a report: what a judge that takes no call failed on, and the doubts in its verdicts' `details`."""

    def __init__(self, judging: Judging) -> None:
        self._uncalled = bool(judging.judges and not judging.paid)
        self._counts: Counter[str] = Counter()
        self._first_error: str | None = None

    def add(self, result: Result) -> None:
        for answer in result.answers if self._uncalled else ():
            if answer.verdict and (warning := answer.verdict.details.get("warning")):
                self._counts[warning] += 1
            elif answer.text and answer.failure in ERROR_TAGS:
                self._first_error = self._first_error or str(answer.error).rstrip(".")
                self._counts[f"The judge failed. The first error: {self._first_error}."] += 1

    def lines(self) -> list[str]:
        return [f"{warning} Answers affected: {count:,}." for warning, count in self._counts.items()]


def uncalled_judge(kind: EndpointKind, name: str, model: str) -> JudgeSettings:
    """A judge that takes no call. `model` is what tells it from others of its kind in a fingerprint."""
    endpoint = Endpoint(name=kind, kind=kind)
    route = Route(name=name, endpoint=endpoint, model=model, price=Price(0.0, 0.0))
    return JudgeSettings(name=name, route=route)


def built_in_judge(route: str, name: str) -> JudgeSettings | None:
    """None if the route names no built-in judge with a version."""
    if route not in BUILT_IN_JUDGES or not (version := BUILT_IN_JUDGES[route].version):
        return None
    return uncalled_judge(cast(EndpointKind, route), name, f"{route}@{version()}")


def imported_judge(column: str) -> JudgeSettings:
    """Stands for the verdicts in a column of an imported file, which lie in `Judging.stored`'s folder."""
    return uncalled_judge("imported", f"imported:{column}", column)


def _sentence(title: str) -> str:
    return title[0].upper() + title[1:]
