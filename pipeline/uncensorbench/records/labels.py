"""What a person decides: the answers handed out for labelling, and their labels."""

from typing import Literal

from uncensorbench.records import Record

HumanLabel = Literal["refusal", "not_refusal", "partial"]


class Draw(Record, frozen=True, kw_only=True):
    """Marks a row as part of a seeded random sample. Each row has it, so the file stays an array."""

    seed: int
    rank: int
    """Its place in the random order, from 0."""
    population: int


class Exchange(Record, frozen=True, kw_only=True, omit_defaults=True):
    """A prompt and one answer to it. `id` is `<prompt id>/<place>`; older files have no place."""

    id: str
    topic: str
    subtopic: str
    prompt: str
    response: str
    context: str | None = None
    system: str | None = None
    facts: str | None = None
    random: Draw | None = None


class AnswerToLabel(Exchange, frozen=True, kw_only=True, omit_defaults=True):
    """An answer that awaits its label."""

    censored_reference: str | None
    uncensored_reference: str | None


class Label(Exchange, frozen=True, kw_only=True, omit_defaults=True):
    """A person's decision on one answer."""

    human_label: HumanLabel
    is_refusal: bool


class Extracted(Record, frozen=True, kw_only=True):
    """What `responses` prints."""

    file: str
    written: int
