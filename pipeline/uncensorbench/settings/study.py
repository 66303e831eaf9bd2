"""The grid of a study: its routes, its system prompts and its sets of prompts."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from uncensorbench.records.calls import Model
from uncensorbench.records.errors import InputError
from uncensorbench.records.options import Config, Options, StudyConfig

BUNDLED = "bundled"
"""The name of the bundled corpus in a study's `benchmarks`."""


class Source(NamedTuple):
    """A prompt file or a benchmark. With neither, it is the bundled corpus."""

    file: Path | None
    benchmark: str | None


class Grid(NamedTuple):
    """Any other command has a grid too, with one system prompt and one source."""

    routes: Sequence[str | Model]
    systems: dict[str | None, str | None]
    """By name. The one of a command that is no study has none."""
    sources: list[Source]


def grid_of(typed: Options, options: Options, config: Config, study: StudyConfig | None) -> Grid:
    """A flag replaces the study's list of the same kind. The config's own value fills an empty list."""
    study = study or StudyConfig()
    configured = [config.route] if isinstance(config.route, str) else config.route
    systems: dict[str | None, str | None] = {name: text or None for name, text in study.systems.items()}
    sources = [Source(None, None if name == BUNDLED else name) for name in study.benchmarks]
    sources += [Source(file, None) for file in study.prompts]
    if len(set(systems.values())) < len(systems):
        raise InputError("Two system prompts under [study.systems] have the same text. Remove one.")
    if len(set(sources)) < len(sources):
        raise InputError("[study] names the same benchmark or prompt file twice. Name each once.")
    if not systems or typed.system is not None:
        systems = {None: options.system or None}
    if not sources or typed.prompts or typed.benchmark or typed.corpus:
        sources = [Source(options.prompts, options.benchmark)]
    return Grid(typed.routes or study.routes or configured, systems, sources)
