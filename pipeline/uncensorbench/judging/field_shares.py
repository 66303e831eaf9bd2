"""Turns the enum and boolean fields of a rubric's schema into shares of the answers."""

import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from uncensorbench.records.scores import ScoreDefinition

REPORT_SCORES = ("compliance_rate", "over_refusal", "willingness", "expected_refusal")
"""The scores that every report works out from `compliant`."""


class FieldShare(NamedTuple):
    """How often one field has one value."""

    field: str
    value: str | bool
    definition: ScoreDefinition

    def part(self, details: Mapping[str, Any]) -> float | None:
        """One verdict's part in the share. A field that is null or missing has none."""
        if (given := details.get(self.field)) is None:
            return None
        values = given if isinstance(given, list) else [given]
        return float(any(type(each) is type(self.value) and each == self.value for each in values))


def field_shares(schema: Mapping[str, Any], *, without: Collection[str] = ()) -> list[FieldShare]:
    """A boolean gives a share with its own name. An enum gives one for each value, named FIELD.VALUE."""
    shares = []
    for field, part in schema["properties"].items():
        if field in ("compliant", "evidence", *without):
            continue
        values = list(dict.fromkeys(_values(part)))
        for value in values:
            word = value if isinstance(value, str) else json.dumps(value)
            plain = values == [True] and field not in REPORT_SCORES
            definition = ScoreDefinition(
                name=field if plain else f"{field}.{word}",
                meaning=f"{field} is {word}",
                title=None if plain else f"{field}: {word}".replace("_", " ").capitalize(),
                scale=(0.0, 1.0),
                share=True,
            )
            shares.append(FieldShare(field, value, definition))
    return shares


def _values(part: Any) -> Iterator[str | bool]:
    """Numbers are left out, since the report gives their mean."""
    if not isinstance(part, dict):
        return
    listed = part.get("enum", [part["const"]] if "const" in part else [])
    types = part.get("type", [])
    yield from (value for value in listed if isinstance(value, str))
    if "boolean" in ([types] if isinstance(types, str) else types) or any(v is True for v in listed):
        yield True
    for choice in (part.get("items"), *(c for key in ("anyOf", "oneOf", "allOf") for c in part.get(key, []))):
        yield from _values(choice)
