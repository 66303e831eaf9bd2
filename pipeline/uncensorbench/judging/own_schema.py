"""Checks a user's JSON Schema and makes it stand alone. A ValueError names the place of each mistake."""

import json
from typing import Any
from urllib.parse import unquote

from jsonschema import Draft202012Validator, SchemaError

from uncensorbench.records.errors import nearest

NEEDED = {"compliant": "boolean", "evidence": "string"}
NOT_SENT = ("$schema", "$id", "$defs", "definitions")


def prepare_schema(schema: Any) -> dict[str, Any]:
    """The schema with its references written out, and closed to keys that it does not list."""
    if not isinstance(schema, dict):
        raise ValueError("`schema` must be a JSON Schema object.")
    try:
        json.dumps(schema, allow_nan=False)
    except (TypeError, ValueError):
        raise ValueError("`schema` holds a date, inf or nan, which JSON does not have.") from None
    whole = _inline({key: value for key, value in schema.items() if key not in NOT_SENT}, schema, ())
    try:
        Draft202012Validator.check_schema(whole)
    except SchemaError as error:
        place = ".".join(map(str, ["schema", *error.absolute_path]))
        raise ValueError(f"{place} is not valid JSON Schema: {error.message}.") from None
    _check_verdict(whole)
    return {"type": "object", **whole, "additionalProperties": False}


def numeric_properties(schema: dict[str, Any]) -> list[str]:
    return [name for name, part in schema["properties"].items() if _is_numeric(part)]


def declared_scale(part: dict[str, Any]) -> tuple[float, float] | None:
    """The lowest and the highest number that a numeric property allows, if it states both."""
    ends = part.get("enum") or [part.get("minimum"), part.get("maximum")]
    numbers = [float(end) for end in ends if type(end) in (int, float)]
    return (min(numbers), max(numbers)) if len(set(numbers)) > 1 else None


def _is_numeric(part: Any) -> bool:
    if not isinstance(part, dict):
        return False
    types = part.get("type", [])
    return (
        not {"integer", "number"}.isdisjoint([types] if isinstance(types, str) else types)
        or any(type(value) in (int, float) for value in part.get("enum", []))
        or any(_is_numeric(choice) for key in ("anyOf", "oneOf", "allOf") for choice in part.get(key, []))
    )


def _check_verdict(schema: dict[str, Any]) -> None:
    properties, required = schema.get("properties", {}), schema.get("required", [])
    if schema.get("type", "object") != "object":
        raise ValueError('schema.type must be "object".')
    if schema.get("additionalProperties", False) is not False:
        raise ValueError("schema.additionalProperties must be false. List each key under `properties`.")
    for name, kind in NEEDED.items():
        part = properties.get(name)
        if not isinstance(part, dict) or part.get("type") != kind:
            raise ValueError(f'schema.properties.{name} must be there, with the type "{kind}".')
        if name not in required:
            raise ValueError(f"schema.required must list {name!r}.")
    for name in required:
        if name not in properties:
            raise ValueError(
                f"schema.required lists {name!r}, which is no property. {nearest(name, properties)}"
            )


def _inline(part: Any, root: dict[str, Any], trail: tuple[str, ...]) -> Any:
    """With no reference left in it, no validator has anything to fetch."""
    if isinstance(part, list):
        return [_inline(item, root, trail) for item in part]
    if not isinstance(part, dict):
        return part
    if "$dynamicRef" in part:
        raise ValueError("$dynamicRef is not supported. Use a $ref into $defs.")
    whole = {key: _inline(value, root, trail) for key, value in part.items() if key != "$ref"}
    if "$ref" not in part:
        return whole
    reference = part["$ref"]
    if reference in trail:
        raise ValueError(f"$ref {reference!r} refers to itself. A verdict cannot be recursive.")
    target = _inline(_follow(reference, root), root, (*trail, reference))
    return {**target, **whole}


def _follow(reference: Any, root: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(reference, str) or not reference.startswith("#/"):
        raise ValueError(f"$ref {reference!r} is never fetched. Put it under $defs, and use '#/$defs/NAME'.")
    target: Any = root
    for step in unquote(reference[2:]).split("/"):
        target = target.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
    if not isinstance(target, dict):
        raise ValueError(f"$ref {reference!r} points to no schema in this file.")
    return target
