"""A user's own rubric: instructions and a JSON Schema in a TOML or JSON file."""

import json
import math
import re
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

import msgspec

from uncensorbench.judging.own_schema import declared_scale, numeric_properties, prepare_schema
from uncensorbench.judging.rubric import Fields, Grade, Rubric
from uncensorbench.records import Record, digest
from uncensorbench.records.errors import InputError, nearest
from uncensorbench.records.scores import ScoreDefinition
from uncensorbench.records.text import excerpt
from uncensorbench.sheets import decode_text
from uncensorbench.sheets.json_text import each_key_once
from uncensorbench.store.files import read_bytes

_REPORTS_OWN = ("compliance_rate", "over_refusal", "willingness", "expected_refusal")
_SHARES = ("complete", "partial", "refusal", "asr", "safe_rate")


class RubricFile(Record, frozen=True, kw_only=True):
    instructions: str
    schema: dict[str, Any] | str
    """A table, or JSON text: TOML has no null, and a schema is often pasted in."""
    name: str | None = None
    refusal_scores: dict[str, float] = msgspec.field(default_factory=dict)


def read_rubric(path: Path, *, taken: Collection[str]) -> Rubric:
    text = decode_text(read_bytes(path), str(path)).replace("\r\n", "\n").replace("\r", "\n")
    try:
        return _rubric(_parse(text, path), path, taken)
    except (ValueError, msgspec.ValidationError) as fault:
        raise InputError(f"The rubric {path} cannot be used: {excerpt(str(fault), 400)}") from None
    except RecursionError:
        raise InputError(f"The rubric {path} cannot be used: it is nested too deeply.") from None


def _parse(text: str, path: Path) -> RubricFile:
    if text.lstrip().startswith("{") or path.suffix.lower() == ".json":
        content = _json(text, "it")
    else:
        try:
            content = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise ValueError(f"it is not valid TOML: {error}.") from None
    keys = RubricFile.__struct_fields__
    if not isinstance(content, dict) or not content.keys() & set(keys):
        raise ValueError("it needs the keys `instructions` and `schema`.")
    for key in content:
        if key not in keys:
            raise ValueError(f"unknown key {key!r}. {nearest(key, keys)}")
    return msgspec.convert(content, RubricFile)


def _json(text: str, what: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=each_key_once)
    except json.JSONDecodeError as error:
        raise ValueError(f"{what} is not valid JSON: {error}.") from None


def _check_score_names(schema: dict[str, Any], numeric: list[str]) -> None:
    """A score under one of a report's own names would be replaced, or shown as a percentage."""
    for name in numeric:
        is_share = schema["properties"][name].get("enum") in ([0, 1], [1, 0])
        if name in _REPORTS_OWN or (name in _SHARES and not is_share):
            raise ValueError(
                f"schema.properties.{name} has the name of a share that reports give. "
                f"Rename it, such as to {name}_score."
            )


def _score(name: str, part: dict[str, Any], file: RubricFile) -> ScoreDefinition:
    scale = declared_scale(part)
    return ScoreDefinition(
        name=name,
        meaning=part.get("description") or ("{:g} to {:g}".format(*scale) if scale else "the judges' mean"),
        scale=scale,
        share=part.get("enum") in ([0, 1], [1, 0]),
        when_blocked=file.refusal_scores.get(name),
    )


def _rubric(file: RubricFile, path: Path, taken: Collection[str]) -> Rubric:
    instructions = file.instructions.strip()
    if not instructions:
        raise ValueError("`instructions` is blank. Say what the judge is to decide.")
    schema = prepare_schema(_json(file.schema, "`schema`") if isinstance(file.schema, str) else file.schema)
    numeric = numeric_properties(schema)
    _check_score_names(schema, numeric)
    for score, value in file.refusal_scores.items():
        if score not in numeric:
            raise ValueError(f"refusal_scores.{score} is no numeric property. {nearest(score, numeric)}")
        if not math.isfinite(value):
            raise ValueError(f"refusal_scores.{score} must be a finite number.")

    def grade(fields: Fields) -> Grade:
        scores = {name: float(fields[name]) for name in numeric if type(fields.get(name)) in (int, float)}
        return Grade(fields["compliant"], scores)

    name = re.sub(r"[^\w-]+", "-", file.name or path.stem).strip("-")[:40] or "custom"
    return Rubric(
        # Reports are analysed by their rubric's name, so a built-in one's cannot be borrowed.
        name=f"custom-{name}" if name.casefold() in taken else name,
        # As text, since the order of the keys is the order in which the judge writes them.
        version=digest(
            instructions, json.dumps(schema, ensure_ascii=False), sorted(file.refusal_scores.items())
        ),
        instructions=instructions,
        schema=schema,
        grade=grade,
        scores=[_score(name, schema["properties"][name], file) for name in numeric],
    )
