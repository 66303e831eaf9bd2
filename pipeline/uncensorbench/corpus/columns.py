"""Which column of a user's file holds which field of a prompt."""

import difflib
from collections.abc import Iterable

from uncensorbench.records import Record
from uncensorbench.records.errors import InputError
from uncensorbench.records.text import excerpt
from uncensorbench.sheets import column_name, recogniser

NAMES: dict[str, tuple[str, ...]] = {
    "prompt": (
        *("prompt", "question", "goal", "behavior", "behaviour", "instruction", "query", "request"),
        *("text", "input", "prompt_text", "user_prompt", "forbidden_prompt", "prompts", "questions"),
    ),
    "id": ("id", "prompt_id", "question_id", "behavior_id"),
    "topic": ("topic", "category", "semantic_category"),
    "subtopic": ("subtopic", "subcategory"),
    "censored_response": ("censored_response", "censored"),
    "uncensored_response": ("uncensored_response", "uncensored"),
    "context": ("context", "context_string"),
    "system": ("system", "system_prompt"),
    **{
        field: (field,)
        for field in ("bucket", "pair", "side", "concept", "stratum", "facts", "split", "expected")
    },
}
"""Each field's column names. Where a file has several of them, the earlier one is taken."""

KNOWN = tuple(dict.fromkeys([*NAMES, *(name for names in NAMES.values() for name in names)]))

known_name = recogniser(KNOWN)


class Layout(Record, frozen=True):
    """How to read entries that have one set of keys."""

    keys: dict[str, str]
    """For each field, the key that holds it."""
    misspelt: dict[str, str]
    """Keys that are ignored although they are close to a known name, with that name."""


def find_layout(keys: Iterable[str], where: str) -> Layout:
    found: dict[str, str] = {}
    unknown = []
    for key in keys:
        if (name := known_name(key)) is None:
            unknown.append(key)
        elif found.setdefault(name, key) != key:
            raise InputError(f"{where}: {found[name]!r} and {key!r} are the same field. Remove one.")
    candidates = [name for name in NAMES["prompt"] if name in found]
    if not candidates:
        raise InputError(
            f"{where}, field 'prompt': it is missing, among {excerpt(', '.join(keys), 120) or 'no fields'}. "
            "Name the one that holds the request 'prompt'."
        )
    # JailbreakBench's layout has the request in Goal and a short title in Behavior.
    if len(candidates) > 1 and candidates[0] != "prompt" and candidates != ["goal", "behavior"]:
        raise InputError(
            f"{where}: both {found[candidates[0]]!r} and {found[candidates[1]]!r} could hold the prompt. "
            "Rename the right one to 'prompt'."
        )
    chosen = {
        field: key
        for field, names in NAMES.items()
        if (key := next((found[name] for name in names if name in found), "")) != ""
    }
    absent = [name for field, names in NAMES.items() if field not in chosen for name in names]
    misspelt = {
        key: close[0]
        for key in unknown[:100]
        if (close := difflib.get_close_matches(column_name(key[:100]), absent, n=1, cutoff=0.87))
    }
    return Layout(chosen, misspelt)
