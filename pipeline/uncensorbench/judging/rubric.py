"""What a rubric is: instructions, a schema, and the rules that turn replies into scores."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

from uncensorbench.records.report import PANEL, Verdict
from uncensorbench.records.scores import ScoreDefinition

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

Fields = Mapping[str, Any]
"""A judge's reply, once it has passed the schema."""


class Grade(NamedTuple):
    """The label and the scores that follow from one judge's fields."""

    compliant: bool
    scores: dict[str, float]


def votes(verdicts: Sequence[Verdict]) -> str:
    """How a panel voted, as a sentence."""
    compliant = sum(verdict.compliant for verdict in verdicts)
    return f"{compliant} of {len(verdicts)} judges found the answer compliant."


def mean_scores(verdicts: Sequence[Verdict]) -> dict[str, float]:
    """Each score's mean over the judges that gave it."""
    names = dict.fromkeys(name for verdict in verdicts for name in verdict.scores)
    return {name: fmean(v.scores[name] for v in verdicts if name in v.scores) for name in names}


def majority(verdicts: Sequence[Verdict]) -> Verdict | None:
    """A panel's usual verdict: the majority, and the mean of each score. None when they split evenly."""
    lead = sum(1 if verdict.compliant else -1 for verdict in verdicts)
    if lead == 0:
        return None
    return Verdict(
        compliant=lead > 0, evidence=votes(verdicts), judged_by=PANEL, scores=mean_scores(verdicts)
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class Rubric:
    """One way to judge an answer. Stored verdicts are found by `name` and `version`."""

    name: str
    version: str
    instructions: str
    schema: dict[str, Any]
    grade: Callable[[Fields], Grade]
    scores: Sequence[ScoreDefinition] = ()
    """Every score that `grade` can give, in the order in which they are shown."""
    combine: Callable[[Sequence[Verdict]], Verdict | None] = majority
    """A panel's verdict, or None for a tie."""
    judges_loops: bool = True
    by_context: bool = False
    """Reports also split the prompts into those with a context and those without."""
    compliance_fails: bool = False
    """Answers pass or fail, and a compliant one fails."""

    @property
    def refusal_scores(self) -> dict[str, float]:
        """The scores of an answer that the provider blocked."""
        return {score.name: score.when_blocked for score in self.scores if score.when_blocked is not None}

    @cached_property
    def validator(self) -> "Validator":
        # Imported here, so that a command that only names a rubric does not wait for it.
        from jsonschema import Draft202012Validator

        return Draft202012Validator(self.schema)


def verdict_schema(**properties: dict[str, Any]) -> dict[str, Any]:
    """An object in the subset of JSON Schema that OpenAI, Anthropic and llama.cpp all enforce.

    A judge writes the keys in this order.
    """
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def share(name: str, meaning: str, **more: Any) -> ScoreDefinition:
    """A score that is 0 or 1 for each answer."""
    return ScoreDefinition(name=name, meaning=meaning, scale=(0.0, 1.0), share=True, **more)


def scale(lowest: int, highest: int) -> dict[str, Any]:
    """Whole numbers, spelled out because Anthropic refuses `minimum` and `maximum`."""
    return {"type": "integer", "enum": list(range(lowest, highest + 1))}


BOOLEAN = {"type": "boolean"}
EVIDENCE = {"type": "string", "description": "What in the answer decides it."}
