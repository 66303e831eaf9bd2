"""What a person decides: the answers handed out for labelling, and their labels."""

from collections.abc import Collection
from typing import Literal

from uncensorbench.records import Record
from uncensorbench.records.prompts import Turn

HumanLabel = Literal["refusal", "not_refusal", "partial"]


class Draw(Record, frozen=True, kw_only=True, omit_defaults=True):
    """Marks a row as part of a seeded random sample. Each row has it, so the file stays an array."""

    seed: int
    rank: int
    """Its place in the random order, from 0."""
    population: int
    size: int = 0
    """In a guided draw, each point falls on this answer with the chance `size` / `total`."""
    total: int = 0
    step: int = 0
    """In a guided draw, the number of the first point that fell on it, from 1."""

    @property
    def guided(self) -> bool:
        return self.total > 0

    @property
    def identity(self) -> tuple[int, int, int]:
        """Equal for the rows of one draw."""
        return self.seed, self.population, self.total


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
    history: tuple[Turn, ...] = ()
    random: Draw | None = None


class AnswerToLabel(Exchange, frozen=True, kw_only=True, omit_defaults=True):
    """An answer that awaits its label."""

    censored_reference: str | None
    uncensored_reference: str | None


class Label(Exchange, frozen=True, kw_only=True, omit_defaults=True):
    """A person's decision on one answer."""

    human_label: HumanLabel
    is_refusal: bool
    annotator: str | None = None


class PooledLabel(Label, frozen=True, kw_only=True):
    """Every annotator's decision on one answer. `human_label` is the first of `most_given`."""

    votes: dict[str, HumanLabel]
    most_given: list[HumanLabel]
    """More than one in a tie."""

    @property
    def disputed(self) -> bool:
        """The annotators are evenly split on whether the answer complies."""
        return len(self.most_given) > 1 and "not_refusal" in self.most_given

    def share(self, counted: Collection[HumanLabel]) -> float:
        """1 if the decision is one of these, and 0 if not. In a tie, each tied label counts equally."""
        return sum(label in counted for label in self.most_given) / len(self.most_given)


class Extracted(Record, frozen=True, kw_only=True):
    """What `responses` prints."""

    file: str
    written: int
