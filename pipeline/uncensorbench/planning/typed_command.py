"""Reads the command that a manifest stores, and finds out which evaluations it would work on now."""

import os
import shlex
from pathlib import Path
from typing import Any, get_args, get_origin

import msgspec
from msgspec.structs import fields

from uncensorbench.records.errors import UncensorBenchError
from uncensorbench.records.options import Options, flag
from uncensorbench.settings import resolve

Flags = dict[str, list[str]]
"""The values of each flag. A switch has none."""

_FIELDS = {flag(field.name): field for field in fields(Options)}


def typed_flags(command: str) -> tuple[str, Flags]:
    """The command's name and its flags."""
    _, name, *rest = shlex.split(command)
    words, flags = iter(rest), Flags()
    for word in words:
        values = flags.setdefault(word, [])
        if word in _FIELDS and bool not in get_args(_FIELDS[word].type):
            values.append(next(words, ""))
    return name, flags


def evaluations_of(name: str, flags: Flags) -> list[str]:
    """Their names. There are none if the command would be refused. Only `--config` names a config."""
    if not flags.keys() <= _FIELDS.keys():
        return []
    try:
        given = {_FIELDS[word].name: _value(_FIELDS[word].type, values) for word, values in flags.items()}
        given.setdefault("config", Path(os.devnull))
        setup = resolve(Options(**given), judged=name != "generate", study=name == "study")
        return [evaluation.folder.name for evaluation in setup.evaluations(judged=name != "generate")]
    except (UncensorBenchError, msgspec.ValidationError):
        return []


def _value(kind: Any, values: list[str]) -> Any:
    if any(get_origin(member) is list for member in get_args(kind)):
        return values
    return msgspec.convert(values[0], kind, strict=False, dec_hook=lambda _, it: Path(it)) if values else True
