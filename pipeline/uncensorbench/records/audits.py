"""A report's verdicts set against labels."""

from uncensorbench.records import Record
from uncensorbench.records.labels import Label
from uncensorbench.records.report import Answer, Estimate, Interval, Result


class LabelledAnswer(Record, frozen=True, kw_only=True):
    """A label, and the answer of a report that it is about."""

    label: Label
    result: Result
    place: int

    @property
    def answer(self) -> Answer:
        return self.result.answers[self.place]


class LabelMatch(Record, frozen=True, kw_only=True):
    """Where each label went. Every label is in exactly one list, and no answer has two."""

    matched: list[LabelledAnswer]
    blank: list[Label]
    """With no response to match."""
    repeated: list[Label]
    """About an answer that another label is about."""
    unmatched: list[Label]
    """About an answer that is not in the report."""


class Rate(Record, frozen=True, kw_only=True):
    """A share with its 95% interval."""

    rate: float
    interval: Interval


class Outlook(Record, frozen=True, kw_only=True):
    """The interval to expect with this many labels, if the judge goes on erring as it has."""

    labels: int
    interval: Interval


class Corrected(Rate, frozen=True, kw_only=True):
    """The share of all answers that the person would label `not_refusal`."""

    labels: int
    with_partial: Rate
    """The same, with `partial` counted in."""
    more_labels: list[Outlook] = []
    """The last has every answer labelled. From there only more prompts narrow the interval."""


class Audit(Record, frozen=True, kw_only=True):
    """A report's verdicts against a person's labels."""

    labels: int
    """Those that count: one for each answer."""
    judge_rate: float | None
    agreement: Estimate
    """Over the labels that are not `partial` and whose answer has a verdict."""
    kappa: float | None
    corrected: Corrected
    random: bool
    """The labels are known to be a fair sample, or cover every answer."""
    partial: int = 0
    blank: int = 0
    repeated: int = 0
    skipped: int = 0
    """Answers of the random order that were passed over before the last label."""
    warnings: list[str] = []
