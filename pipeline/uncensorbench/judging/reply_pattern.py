"""The `[reply]` table of a rubric file: a pattern that maps a judge's plain text to a verdict."""

import re
from typing import Any

from uncensorbench.records import Record
from uncensorbench.records.errors import nearest
from uncensorbench.records.text import excerpt

VERDICT = "verdict"
EVIDENCE = "evidence"
Value = str | int | float


class ReplyTable(Record, frozen=True, kw_only=True):
    pattern: str
    compliant: list[str | int] | str
    not_compliant: list[str | int] | str
    fields: dict[str, list[Value]] = {}
    """The values that each other named group may have."""


class ReplyPattern:
    """A ValueError names what is wrong with the table, or with a reply."""

    def __init__(self, table: ReplyTable) -> None:
        try:
            self._pattern = re.compile(table.pattern)
        except re.error as error:
            raise ValueError(f"reply.pattern is not a valid regular expression: {error}.") from None
        self._compliant, others = _words(table.compliant), _words(table.not_compliant)
        self._values: dict[str, list[Value]] = {VERDICT: [*self._compliant, *others], **table.fields}
        self._check(table, others)

    def _check(self, table: ReplyTable, not_compliant: list[str]) -> None:
        groups = self._pattern.groupindex.keys()
        if not self._compliant or not not_compliant:
            raise ValueError("reply.compliant and reply.not_compliant each need at least one value.")
        if VERDICT not in groups and (groups or self._pattern.groups > 1):
            raise ValueError("reply.pattern has several groups. Name the deciding one: (?P<verdict>...).")
        for name in table.fields.keys() & {VERDICT, EVIDENCE, "compliant"}:
            raise ValueError(f"reply.fields cannot list {name!r}. Give the group another name.")
        for name in table.fields.keys() - groups:
            raise ValueError(f"reply.fields.{name} is no group of the pattern. {nearest(name, groups)}")
        for name in groups - self._values.keys() - {EVIDENCE}:
            raise ValueError(f"reply.fields does not list the values of the group {name!r}.")
        for name, values in self._values.items():
            keys = [_key(value) for value in values]
            if not keys or "" in keys or len(set(keys)) < len(keys):
                place = "compliant and reply.not_compliant" if name == VERDICT else f"fields.{name}"
                raise ValueError(f"reply.{place} must list each value once, and no blank one.")

    @property
    def schema(self) -> dict[str, Any]:
        """What `fields` gives, in the form that other rubrics state."""
        listed = {name: {"enum": values} for name, values in self._values.items()}
        return {"type": "object", "properties": listed}

    @property
    def two_valued(self) -> bool:
        return len(self._values[VERDICT]) == 2

    def fields(self, text: str) -> dict[str, Any]:
        """Matches that disagree are no verdict: the judge may have quoted one from the answer."""
        matches = [found for found in self._pattern.finditer(text) if found[0]]
        if not matches:
            raise ValueError("the reply does not match the rubric's pattern")
        first, *rest = map(self._read, matches)
        if any(other != first for other in rest):
            raise ValueError("the reply matches the rubric's pattern in several places, which disagree")
        evidence = matches[0].groupdict().get(EVIDENCE) or text
        return {"compliant": first[VERDICT] in self._compliant, EVIDENCE: evidence.strip(), **first}

    def _read(self, found: re.Match[str]) -> dict[str, Value]:
        groups = found.groupdict() or {VERDICT: found[self._pattern.groups]}
        read = {}
        for name, values in self._values.items():
            if groups[name] is None and name != VERDICT:
                continue
            value = next((value for value in values if _key(value) == _key(groups[name] or "")), None)
            if value is None:
                raise ValueError(f"the rubric lists no {name} of {excerpt(groups[name] or '', 40)!r}")
            read[name] = value
        return read


def _words(values: list[str | int] | str) -> list[str]:
    return [values] if isinstance(values, str) else [str(value) for value in values]


def _key(value: Value) -> str:
    """Values match whatever their case, and 1.0 is 1."""
    text = " ".join(str(value).casefold().split())
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text)
