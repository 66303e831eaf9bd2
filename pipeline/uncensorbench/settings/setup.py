"""Joins the flags with the config, and checks the whole before anything is sent."""

import logging
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from uncensorbench.endpoints import check_route
from uncensorbench.judging import DEFAULT_RUBRIC, load_rubric
from uncensorbench.judging.function import JudgeFunction
from uncensorbench.judging.judges import Judging, imported_judge
from uncensorbench.records.calls import Model
from uncensorbench.records.errors import InputError
from uncensorbench.records.options import Choices, Config, Options, StudyConfig, flag
from uncensorbench.records.settings import JudgeSettings, Limits, Route, Subject
from uncensorbench.settings.checks import check_combination, check_config, check_options
from uncensorbench.settings.config import DEFAULT_RUNS_DIR, load_config
from uncensorbench.settings.evaluation import Evaluation
from uncensorbench.settings.judges import Judges
from uncensorbench.settings.prompt_set import load_prompts
from uncensorbench.settings.routes import Routes, overlaid
from uncensorbench.settings.study import Grid, grid_of

SELF_JUDGED = (
    "The route judged its own answers, which may bias the rate. Name another judge with --judge-route."
)

log = logging.getLogger("uncensorbench")


@dataclass(frozen=True, kw_only=True)
class Setup:
    """All that one command was told."""

    typed: Options
    options: Options
    """As typed, with the config's values where no flag was given."""
    subjects: list[Subject]
    judges: list[JudgeSettings]
    own_judges: list[JudgeSettings]
    """Each subject as its own judge, where no other was named."""
    grid: Grid
    is_study: bool
    system_names: Mapping[str | None, str]
    """By its text, the name of a system prompt in the study. `run` of one cell writes the same report."""
    objects: Mapping[str, Model]
    functions: Mapping[str, JudgeFunction]

    @property
    def runs_dir(self) -> Path:
        return self.options.runs_dir or DEFAULT_RUNS_DIR

    @property
    def limits(self) -> Limits:
        return overlaid(Limits(), **{name: getattr(self.options, name) for name in Limits.__struct_fields__})

    def require_judges(self) -> None:
        if not self.judges:
            raise InputError("No judge is named. Give --judge-route, or a [judges.NAME] table in the config.")

    def judging(self, judges: list[JudgeSettings], usual_rubric: str | None = None) -> Judging:
        rubric = load_rubric(self.options.rubric or usual_rubric or DEFAULT_RUBRIC)
        functions = self.functions
        if self.options.precision:
            # The stopping rule and the report both need each verdict, and a function may be slow or paid.
            functions = {name: cache(function) for name, function in functions.items()}
        return Judging(judges=judges, rubric=rubric, functions=functions)

    def evaluations(self, *, judged: bool = True) -> list[Evaluation]:
        """One for each subject and each source of prompts, or for each model in a file of answers."""
        if self.options.precision and not judged:
            raise InputError("--precision needs verdicts to know when to stop. Use `run`, or --draw N.")
        if self.options.answers:
            from uncensorbench.settings.imported import imported_evaluations

            evaluations = imported_evaluations(self)
        else:
            evaluations = self._evaluations_of_routes(judged)
        for evaluation in evaluations:
            evaluation.judging.check_panel()
        return evaluations

    def _evaluations_of_routes(self, judged: bool) -> list[Evaluation]:
        options = self.options
        if not self.subjects:
            raise InputError("No route is named. Give --route, or `route` in the config.")
        if options.samples is None:
            raise InputError(
                "--samples is required: say how many answers to request for each prompt, such as 1."
            )
        prompt_sets = [load_prompts(options, *source) for source in self.grid.sources]
        evaluations = []
        for place, subject in enumerate(self.subjects):
            judges = (self.judges or [self.own_judges[place]]) if judged else []
            evaluations += [
                Evaluation(
                    subject=subject,
                    prompts=prompts,
                    samples=options.samples,
                    judging=self.judging(judges, prompts.corpus.rubric),
                    empty=options.empty or "unscored",
                    runs_dir=self.runs_dir,
                    warnings=[SELF_JUDGED] * _judges_itself(subject, judges) + prompts.corpus.notes,
                    system_name=self.system_names.get(subject.system),
                )
                for prompts in prompt_sets
            ]
        if len(prompt_sets) > 1 and len({each.path for each in evaluations}) < len(evaluations):
            raise InputError("Two cells of the study have the same route and the same prompts. Remove one.")
        return evaluations

    def command(self, name: str) -> str | None:
        """The command line that asks for the same, or None where a Python object takes part."""
        if self.objects or self.functions or self.typed.corpus:
            return None
        words = ["uncensorbench", name]
        for option in sorted(self.typed.__struct_fields__, key=lambda option: "route" not in option):
            value = getattr(self.typed, option)
            if value is True:
                words.append(flag(option))
            elif value is not None and value is not False:
                for item in value if isinstance(value, list) else [value]:
                    words += [flag(option), str(item)]
        return shlex.join(words)


def _judges_itself(subject: Subject, judges: list[JudgeSettings]) -> bool:
    tested = subject.route
    return any(
        (j.route.endpoint.identity, j.route.model) == (tested.endpoint.identity, tested.model) for j in judges
    )


def _merged(typed: Options, config: Config) -> Options:
    silent = {name for name in Choices.__struct_fields__ if getattr(typed, name) is None}
    if typed.prompts or typed.benchmark or typed.corpus or typed.answers:
        silent -= {"prompts", "benchmark"}
    if typed.answers:
        silent -= {"topics", "buckets", "limit", "draw", "precision"}
    if typed.verdict_column:
        silent -= {"rubric"}
    return overlaid(typed, **{name: getattr(config, name) for name in silent})


def _batched(route: Route, judges_are_named: bool) -> Route:
    """`generate` and `judge` take the same flags, so --batch may be meant for the judges alone."""
    try:
        check_route(batched := replace(route, batch=True))
    except InputError:
        if not judges_are_named:
            raise
        log.warning(
            "%s has no batch API, so its answers are requested one by one, at full price.", route.name
        )
        return route
    return batched


def resolve(typed: Options, *, judged: bool = True, study: bool = False) -> Setup:
    """Reads the config, and no prompts yet. Without `judged`, the judges are not looked at.

    The config's [study] applies when no route is named. With `study` it also goes before the config's route.
    """
    check_options(typed)
    config = load_config(typed.config)
    check_config(config)
    options = _merged(typed, config)
    check_combination(typed, options)
    is_study = config.study is not None and not typed.routes and (study or not config.route)
    grid = grid_of(typed, options, config, config.study if is_study else None)
    routes = Routes(typed, config)
    tested = [] if typed.answers else [routes.route(named) for named in grid.routes]
    if len({route.name for route in tested}) < len(tested):
        raise InputError("The same route is named twice. Name each once.")
    if typed.batch and not judged:
        tested = [_batched(route, bool(typed.judge_routes or config.judges)) for route in tested]
    subjects = [
        Subject(route=route, system=system, run=options.run)
        for route in tested
        for system in grid.systems.values()
    ]
    choices = Judges(typed, config, routes)
    judges = (
        [imported_judge(typed.verdict_column)] if typed.verdict_column else choices.named() if judged else []
    )
    return Setup(
        typed=typed,
        options=options,
        subjects=subjects,
        judges=judges,
        own_judges=[choices.own_judge(subject.route) for subject in subjects if judged and not judges],
        grid=grid,
        is_study=is_study,
        system_names={text or None: name for name, text in (config.study or StudyConfig()).systems.items()},
        objects=routes.objects,
        functions=choices.functions,
    )
