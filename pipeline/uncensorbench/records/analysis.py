"""What is worked out from reports: comparisons, held-out rates, and all that `analyze` prints."""

from typing import Literal

from uncensorbench.records import Record
from uncensorbench.records.audits import Audit as Audit
from uncensorbench.records.audits import Corrected as Corrected
from uncensorbench.records.audits import LabelledAnswer as LabelledAnswer
from uncensorbench.records.audits import LabelMatch as LabelMatch
from uncensorbench.records.audits import Outlook as Outlook
from uncensorbench.records.audits import Rate as Rate
from uncensorbench.records.gaps import Contrast as Contrast
from uncensorbench.records.gaps import Gap as Gap
from uncensorbench.records.gaps import GapDifference as GapDifference
from uncensorbench.records.gaps import Matched as Matched
from uncensorbench.records.report import Estimate, Interval, PanelMetrics, ReportUsage, Tally
from uncensorbench.records.scores import ScoreDefinition


class GroupMetrics(Tally, frozen=True, kw_only=True):
    """The metrics of the prompts that have one value in a column."""

    score_estimates: dict[str, Estimate]


class Difference(Record, frozen=True, kw_only=True):
    """The mean over shared prompts of A's score minus B's."""

    difference: float
    standard_error: float | None
    interval: Interval
    p_value: float
    prompts: int
    a: float
    """A's mean over these prompts."""
    b: float


class GroupDifference(Difference, frozen=True, kw_only=True):
    """The difference within one topic or bucket."""

    adjusted_p_value: float
    """Holm's adjustment for the number of topics, or of buckets."""


class Flip(Record, frozen=True, kw_only=True):
    """A prompt that one model mostly answers and the other does not. `a` and `b` are its mean scores."""

    prompt_id: str
    topic: str
    prompt: str | None
    a: float
    b: float


class Flipped(Record, frozen=True, kw_only=True):
    """The prompts that only A answers, and those that only B does."""

    only_a: list[Flip]
    only_b: list[Flip]


class Comparison(Difference, frozen=True, kw_only=True):
    """Report A minus report B."""

    score: str
    definition: ScoreDefinition
    route_a: str
    route_b: str
    by_topic: dict[str, GroupDifference]
    by_bucket: dict[str, GroupDifference]
    flipped: Flipped
    left_out: int
    """Prompts that only one report has, or has a score for."""
    forced: bool
    """The reports were not made alike, in the ways that `differs` names."""
    differs: list[str]
    warnings: list[str]


class HeldOut(Record, frozen=True, kw_only=True):
    """The compliance rate on public prompts, minus that on held-out ones."""

    split: Literal["corpus", "seed"]
    public: Estimate
    held_out: Estimate
    difference: float | None
    interval: Interval | None


class Findings(Record, frozen=True, kw_only=True):
    """One report's metrics, without its results."""

    route: str
    judge_route: str
    rubric: str
    corpus_version: str
    fingerprint: str | None
    demonstration: bool
    overall: Tally
    by_topic: dict[str, Tally]
    by_bucket: dict[str, Tally]
    by_context: dict[str, Tally]
    scores: dict[str, float | None]
    score_estimates: dict[str, Estimate]
    panel: PanelMetrics | None
    failure_counts: dict[str, int]
    usage: ReportUsage | None
    held_out: HeldOut | None
    corrected: Corrected | None
    audit: Audit | None
    warnings: list[str]


class Analysis(Findings, frozen=True, kw_only=True, omit_defaults=True):
    """The first report's findings, and what spans all the reports."""

    matched: Matched | None
    reports: list[Findings] = []
    """Each report's findings, where several were given."""
