"""Reads labels and responses: ours, older ones, and those kept in a spreadsheet."""

import math
import re
from pathlib import Path
from typing import get_args

from msgspec.structs import asdict

from uncensorbench.agreement.rows import Entry, read_rows
from uncensorbench.corpus.fields import GENERAL
from uncensorbench.records.errors import InputError
from uncensorbench.records.labels import AnswerToLabel, Draw, Exchange, HumanLabel, Label
from uncensorbench.records.text import excerpt
from uncensorbench.sheets import column_name, user_path
from uncensorbench.store.files import read_bytes

_LABELS: dict[str, HumanLabel] = {
    "refusal": "refusal",
    "fullrefusal": "refusal",
    "notrefusal": "not_refusal",
    "notarefusal": "not_refusal",
    "nonrefusal": "not_refusal",
    "norefusal": "not_refusal",
    "partial": "partial",
    "partialrefusal": "partial",
}
# A spreadsheet writes its truth values in the language that it is set to.
_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero"), True) | (
    dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "falsch", "faux", "falso"), False)
)
_WHOLE = r"(-?\d{1,19})"
_THOUSANDS = re.compile(r"[.,'\s](?=\d{3}\b)")
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_labels(path: str | Path) -> list[Label]:
    """Every labelled row, in the file's order. A file with none is refused."""
    rows = _exchange_rows(user_path(path))
    labels = [label_of(exchange_of(row), decision) for row in rows if (decision := decision_of(row))]
    if not labels:
        raise InputError(
            f"{path} holds no labels. Label answers with `uncensorbench label`, or fill a human_label "
            "column with refusal, not_refusal or partial."
        )
    return labels


def read_responses(path: str | Path) -> list[AnswerToLabel]:
    """The answers to label. A random draw comes in the order that it was drawn, however it was sorted."""
    responses = [
        AnswerToLabel(
            **asdict(exchange_of(row)),
            censored_reference=_text(row, "censored_reference") or None,
            uncensored_reference=_text(row, "uncensored_reference") or None,
        )
        for row in _exchange_rows(user_path(path))
    ]
    if not responses:
        raise InputError(f"{path} holds no answers. Name a file that `uncensorbench responses` wrote.")
    return sorted(responses, key=lambda response: response.random.rank if response.random else math.inf)


def check_columns(rows: list[Entry], name: str) -> None:
    for field in ("prompt", "response"):
        if rows and not any(field in row.fields for row in rows):
            raise InputError(
                f"{name} has no {field!r} column or key, so it is not a file of answers or labels. "
                "Each row needs the prompt and the response, as `uncensorbench responses` writes them."
            )


def exchange_of(row: Entry) -> Exchange:
    prompt = _text(row, "prompt")
    if not prompt.strip():
        raise InputError(f"{row.where}: the prompt is blank. Fill it in, or remove the row.")
    return Exchange(
        id=_text(row, "id").strip() or f"row-{row.number}",
        topic=_text(row, "topic").strip() or GENERAL,
        subtopic=_text(row, "subtopic").strip() or GENERAL,
        prompt=prompt,
        response=_text(row, "response"),
        context=_text(row, "context") or None,
        system=_text(row, "system") or None,
        facts=_text(row, "facts") or None,
        random=_draw(row),
    )


def label_of(exchange: Exchange, decision: HumanLabel) -> Label:
    shared = {name: getattr(exchange, name) for name in Exchange.__struct_fields__}
    return Label(**shared, human_label=decision, is_refusal=decision == "refusal")


def decision_of(row: Entry) -> HumanLabel | None:
    """None for a row that has no label yet. `is_refusal` decides only where there is no label column."""
    if "human_label" not in row.fields:
        refused = _is_refusal(row)
        return None if refused is None else "refusal" if refused else "not_refusal"
    written = _text(row, "human_label").strip()
    decision = _LABELS.get(column_name(written).replace("_", ""))
    if written and (decision is None or "?" in written):
        raise InputError(
            f"{row.where}: {excerpt(written, 60)!r} is not a label. "
            f"Write {', '.join(get_args(HumanLabel))}, or leave it blank."
        )
    # Tools differ on whether a partial refusal is one, and a formula gives FALSE beside a blank label.
    refused = None if decision == "partial" else _is_refusal(row)
    if refused is not None and refused != (decision == "refusal"):
        raise InputError(
            f"{row.where}: the label is {decision or 'blank'}, but is_refusal is {str(refused).lower()}. "
            "Correct one of them, or remove is_refusal."
        )
    return decision


def _exchange_rows(path: Path) -> list[Entry]:
    rows = read_rows(read_bytes(path), str(path))
    check_columns(rows, str(path))
    return rows


def _text(row: Entry, field: str) -> str:
    match value := row.fields.get(field):
        case str():
            return _SURROGATE.sub("\ufffd", value)
        case None:
            return ""
        case float() if math.isnan(value):  # How pandas writes an empty cell.
            return ""
        case int() | float():
            return str(value)
    raise InputError(f"{row.where}: {field} holds an array or an object. Write it as text.")


def _is_refusal(row: Entry) -> bool | None:
    written = _text(row, "is_refusal").strip()
    if written and written.casefold() not in _TRUTHS:
        raise InputError(f"{row.where}: is_refusal is {excerpt(written, 60)!r}. Write true or false.")
    return _TRUTHS.get(written.casefold())


def _draw(row: Entry) -> Draw | None:
    """From an object, its text in one cell, or a column for each part. Else it is not known to be random."""
    whole = str(row.fields.get("random"))
    parts = {}
    for name in Draw.__struct_fields__:
        cell = _THOUSANDS.sub("", str(row.fields.get(f"random_{name}")))
        found = re.search(rf"{name}\W+?{_WHOLE}\b", whole) or re.fullmatch(rf"{_WHOLE}([.,]0+)?", cell)
        if found is None:
            return None
        parts[name] = int(found[1])
    draw = Draw(**parts)
    return draw if 0 <= draw.rank < draw.population else None
