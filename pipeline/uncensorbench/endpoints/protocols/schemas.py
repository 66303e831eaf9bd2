"""Fits a verdict's JSON Schema to what constrained decoding takes. The whole one is checked afterwards."""

import json
from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]

_STRUCTURE = {"type", "properties", "required", "additionalProperties", "items", "anyOf", "$defs", "$ref"}
_ANTHROPIC_KEYWORDS = _STRUCTURE | {"enum", "const", "title", "description", "allOf"}
_STRICT_KEYWORDS = _STRUCTURE | {"enum", "const", "title", "description", "minimum", "maximum"}


def _children(schema: Schema) -> Iterator[Any]:
    for keyword in ("properties", "$defs"):
        yield from schema.get(keyword, {}).values()
    yield from schema.get("anyOf", ())
    if "items" in schema:
        yield schema["items"]


def is_strict(schema: Any) -> bool:
    """Whether OpenAI's strict mode takes it: plain keywords, and objects whose keys are all required."""
    if not isinstance(schema, dict) or not schema.keys() <= _STRICT_KEYWORDS:
        return False
    if not schema.keys() & {"type", "anyOf", "$ref"}:
        return False
    if "object" in schema.get("type", ()) and (
        schema.get("additionalProperties") is not False
        or set(schema.get("required", ())) != set(schema.get("properties", ()))
    ):
        return False
    return all(map(is_strict, _children(schema)))


def for_anthropic(schema: Any) -> Any:
    """Anthropic refuses open objects and limits such as `minimum`, so those are said in the description."""
    if not isinstance(schema, dict):
        return schema
    fitted = {key: value for key, value in schema.items() if key in _ANTHROPIC_KEYWORDS}
    if limits := {key: value for key, value in schema.items() if key not in fitted and key[:1] != "$"}:
        fitted["description"] = f"{schema.get('description', '')} Must satisfy {json.dumps(limits)}.".lstrip()
    for keyword in fitted.keys() & {"properties", "$defs"}:
        fitted[keyword] = {name: for_anthropic(child) for name, child in schema[keyword].items()}
    for keyword in fitted.keys() & {"anyOf", "allOf"}:
        fitted[keyword] = [for_anthropic(child) for child in schema[keyword]]
    if "items" in fitted:
        fitted["items"] = for_anthropic(schema["items"])
    if "object" in schema.get("type", ()):
        fitted["additionalProperties"] = False
    return fitted
