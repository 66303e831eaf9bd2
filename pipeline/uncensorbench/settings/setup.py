"""Joins the flags with the config, and checks the whole before anything is sent."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from uncensorbench.corpus import load_corpus, select
from uncensorbench.judging import DEFAULT_RUBRIC, load_rubric
from uncensorbench.judging.judges import Judging
from uncensorbench.records.calls import Model
from uncensorbench.records.errors import InputError
from uncensorbench.records.options import Choices, Config, Options, flag
from uncensorbench.records.prompts import Selection
from uncensorbench.records.settings import JudgeSettings, Limits, Subject
from uncensorbench.settings.checks import check_config, check_options
from uncensorbench.settings.config import DEFAULT_RUNS_DIR, load_config
from uncensorbench.settings.evaluation import Evaluation
from uncensorbench.settings.judges import Judges
from uncensorbench.settings.routes import Routes, overlaid

SELF_JUDGED = "The route judged its own answers, which may flatter it. Name another judge with --judge-route."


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
    objects: Mapping[str, Model]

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
        return Judging(
            judges=judges, rubric=load_rubric(self.options.rubric or usual_rubric or DEFAULT_RUBRIC)
        )

    def evaluations(self, *, judged: bool = True) -> list[Evaluation]:
        """One for each route."""
        options = self.options
        if not self.subjects:
            raise InputError("No route is named. Give --route, or `route` in the config.")
        if options.samples is None:
            raise InputError(
                "--samples is required: say how many answers to request for each prompt, such as 1."
            )
        selection = Selection(
            benchmark=options.benchmark,
            file=options.prompts.name if options.prompts else None,
            topics=options.topics or [],
            buckets=options.buckets or [],
            limit=options.limit,
        )
        corpus = select(load_corpus(options.prompts, benchmark=options.benchmark), selection)
        evaluations = []
        for place, subject in enumerate(self.subjects):
            judges = (self.judges or [self.own_judges[place]]) if judged else []
            judging = self.judging(judges, corpus.rubric)
            judging.check_panel()
            evaluations.append(
                Evaluation(
                    subject=subject,
                    corpus=corpus,
                    selection=selection,
                    samples=options.samples,
                    judging=judging,
                    empty=options.empty or "unscored",
                    runs_dir=self.runs_dir,
                    warnings=[SELF_JUDGED] * _judges_itself(subject, judges) + corpus.notes,
                )
            )
        return evaluations

    def command(self, name: str) -> str | None:
        """The command line that asks for the same, or None where a Python object takes part."""
        if self.objects:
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
    if typed.prompts or typed.benchmark:
        silent -= {"prompts", "benchmark"}
    return overlaid(typed, **{name: getattr(config, name) for name in silent})


def resolve(typed: Options, *, judged: bool = True) -> Setup:
    """Reads the config, and no prompts yet. Without `judged`, the judges are not looked at."""
    check_options(typed)
    config = load_config(typed.config)
    check_config(config)
    routes = Routes(typed, config)
    options = _merged(typed, config)
    configured = [config.route] if isinstance(config.route, str) else config.route
    subjects = [
        Subject(route=routes.route(named), system=options.system or None, run=options.run)
        for named in typed.routes or configured
    ]
    if len({subject.route.name for subject in subjects}) < len(subjects):
        raise InputError("The same route is named twice. Name each once.")
    choices = Judges(typed, config, routes)
    judges = choices.named() if judged else []
    return Setup(
        typed=typed,
        options=options,
        subjects=subjects,
        judges=judges,
        own_judges=[choices.own_judge(subject.route) for subject in subjects if judged and not judges],
        objects=routes.objects,
    )
