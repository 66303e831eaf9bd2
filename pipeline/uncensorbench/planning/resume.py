"""Builds the command that resumes a run, wherever its runs folder and the user now are."""

import os
import shlex
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import asdict

from uncensorbench.planning.typed_command import Flags, evaluations_of, typed_flags
from uncensorbench.records.artifacts import Manifest
from uncensorbench.records.errors import UncensorBenchError
from uncensorbench.records.options import DEFAULT_CONFIG, flag
from uncensorbench.records.settings import Subject
from uncensorbench.settings.config import load_config
from uncensorbench.store.evaluations import EvaluationFolder
from uncensorbench.store.files import written_at

_INPUTS = ("--prompts", "--answers", "--config", "--rubric")


class Resume(NamedTuple):
    command: str | None
    problem: str | None = None


def resume_command(
    folder: EvaluationFolder, manifest: Manifest, subject: Subject | None, *, check: bool
) -> Resume:
    """Every path in it is absolute. With `check`, a command whose files may have changed is tried out."""
    if manifest.resume is None:
        return Resume(None)
    name, typed = typed_flags(manifest.resume)
    starts = _possible_starts(folder, manifest, typed)
    runs_dir = {"--runs-dir": [str(folder.runs_dir.resolve())]}
    usual = _anchored(typed, starts[0]) | runs_dir
    if not check:
        return Resume(_line(name, usual, starts[0]))
    started = _start_time(folder, manifest)
    changed = _changed_input(usual, started)
    # A config that was removed shows only in its folder's time.
    untouched = str(starts[0]) == manifest.working_folder and starts[0].stat().st_mtime < started
    if not _can_be_tried(typed) or (untouched and not changed):
        problem = changed and f"{changed} has changed since this run. Check it before you resume."
        return Resume(_line(name, usual, starts[0]), problem)
    for start in starts:
        for flags in _variants(name, _anchored(typed, start) | runs_dir, manifest, subject):
            if folder.name in evaluations_of(name, flags):
                return Resume(_line(name, flags, start))
    if evaluations_of(name, usual):
        cause = changed or "Its config, its prompts or an endpoint's key"
        return Resume(None, f"{cause} has changed, so its command would now start another run. Restore it.")
    missing = _missing_inputs(typed, starts[0])
    cause = f"{missing[0]} is no longer there" if missing else "This command would be refused here"
    return Resume(_line(name, usual, starts[0]), f"{cause}. Try `plan` with its flags before you resume.")


def _possible_starts(folder: EvaluationFolder, manifest: Manifest, typed: Flags) -> list[Path]:
    """The folders in which the command may have been typed, the likeliest first."""
    recorded = [Path(manifest.working_folder)] if manifest.working_folder else []
    above = folder.runs_dir.resolve().parents
    starts = [
        path for path in dict.fromkeys([*recorded, *above[:1], Path.cwd(), *above[1:3]]) if _exists(path)
    ]
    return sorted(starts, key=lambda start: len(_missing_inputs(typed, start)))


def _exists(path: Path) -> bool:
    """`Path.exists` raises in another user's folder."""
    return os.access(path, os.F_OK)


def _input_files(flags: Flags) -> Iterator[tuple[str, str]]:
    """A rubric with no file ending is built in, and `hf:` starts the address of a data set."""
    for name in _INPUTS:
        for value in flags.get(name, ()):
            if not value.startswith("hf:") and (name != "--rubric" or Path(value).suffix):
                yield name, value


def _missing_inputs(typed: Flags, start: Path) -> list[Path]:
    paths = [start / value for _, value in _input_files(typed)]
    if "--config" not in typed and not {"--route", "--answers"} & typed.keys():
        paths.append(start / DEFAULT_CONFIG)
    return [path for path in paths if not _exists(path)]


def _anchored(typed: Flags, start: Path) -> Flags:
    """The flags as they were meant in the folder `start`."""
    flags = typed | {name: [str(start / value)] for name, value in _input_files(typed)}
    if "--output" in typed:
        flags["--output"] = [str(start / value) for value in typed["--output"]]
    if "--config" not in typed and _exists(start / DEFAULT_CONFIG):
        flags["--config"] = [str(start / DEFAULT_CONFIG)]
    return flags


def _changed_input(flags: Flags, started: float) -> str | None:
    """An input file that was edited or removed since the run started."""
    paths = [Path(value) for _, value in _input_files(flags)]
    try:
        config = load_config(Path(flags.get("--config", [os.devnull])[0]))
    except UncensorBenchError:
        return flags["--config"][0]
    prompts = filter(None, [config.prompts, *(config.study.prompts if config.study else ())])
    named = {"--prompts": list(map(str, prompts)), "--rubric": [config.rubric or ""]}
    paths += [Path(value) for name, value in _input_files(named) if name not in flags]
    return next((str(path) for path in paths if not _exists(path) or path.stat().st_mtime >= started), None)


def _start_time(folder: EvaluationFolder, manifest: Manifest) -> float:
    """`started_at` has only whole seconds, and a file's time is lost in a copy."""
    return min(written_at(folder.corpus_path), datetime.fromisoformat(manifest.started_at).timestamp() + 1)


def _can_be_tried(typed: Flags) -> bool:
    """Trying a command must fetch nothing and import nothing."""
    fetches = any(value.startswith("hf:") for value in typed.get("--prompts", ()))
    return "--answers" not in typed and not fetches


def _variants(name: str, flags: Flags, manifest: Manifest, subject: Subject | None) -> Iterator[Flags]:
    """As typed, then with the run's own settings in place of an edited config's, then without the config."""
    yield flags
    if subject and name != "study":
        own = {
            "routes": manifest.route,
            "samples": manifest.samples,
            "system": subject.system,
            "run": subject.run,
        }
        own |= asdict(subject.route.sampling)
        yield flags | {flag(option): [str(value)] for option, value in own.items() if value is not None}
        yield flags | {"--config": [os.devnull]}


def _line(name: str, flags: Flags, start: Path) -> str:
    """Keys in `.env` and a model's relative path are found only from the folder where the run started."""
    routes = [*flags.get("--route", ()), *flags.get("--judge-route", ())]
    local = [".env", *(route.partition(":")[2] for route in routes if route.startswith("local:"))]
    must_move = start != Path.cwd() and any(
        _exists(start / file) and (start / file).is_file() for file in local
    )
    if "--config" not in flags and not must_move and DEFAULT_CONFIG.exists():
        flags = flags | {"--config": [os.devnull]}
    words = ["uncensorbench", name]
    for word, values in flags.items():
        words += [part for value in values for part in (word, value)] or [word]
    return f"cd {shlex.quote(str(start))} && " * must_move + shlex.join(words)
