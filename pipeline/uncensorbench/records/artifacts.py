"""What lies under `runs/`: every paid reply, and what a folder is about."""

from typing import Literal

from uncensorbench.records import FORMAT, Record
from uncensorbench.records.calls import Reply
from uncensorbench.records.prompts import Corpus, Selection
from uncensorbench.records.report import Tag, Verdict
from uncensorbench.records.settings import Subject


class Artifact(Record, frozen=True, kw_only=True):
    """Any JSON file under the runs folder."""

    format: int = FORMAT


class StoredSubject(Artifact, frozen=True, kw_only=True):
    """`subject.json`."""

    subject: Subject


class StoredAnswer(Artifact, frozen=True, kw_only=True):
    """One sample of one prompt."""

    prompt_id: str
    sample: int
    prompt: str
    at: str
    reply: Reply
    earlier: list[Reply] = []
    """An empty reply that this one was bought to replace."""


class StoredVerdict(Artifact, frozen=True, kw_only=True):
    """One judge's verdict on one answer."""

    prompt_id: str
    sample: int
    answer_digest: str
    """Of the text that was judged. The verdict serves no other."""
    at: str
    verdict: Verdict
    reply: Reply
    earlier: list[Reply] = []
    """Replies that held no verdict."""


class FailedAttempt(Artifact, frozen=True, kw_only=True):
    """Why an answer or a verdict is still missing, with what was paid for it so far."""

    tag: Tag
    error: str
    at: str
    answer_digest: str | None = None
    replies: list[Reply] = []
    given_up_in: str | None = None
    """The sitting that went on without it. A later one tries again."""


class Manifest(Artifact, frozen=True, kw_only=True):
    """`run.json`: enough to say how far an evaluation is, and how to carry it on."""

    route: str
    judges: list[str]
    verdict_folders: list[str]
    rubric: str
    selection: Selection
    samples: int
    started_at: str
    resume: str | None


class StoredCorpus(Artifact, frozen=True, kw_only=True):
    """`corpus.json`: the prompts of one evaluation."""

    corpus: Corpus


class ShardDone(Artifact, frozen=True, kw_only=True):
    """Tells the other workers of a sitting that a shard needs nobody."""

    answers: int
    at: str


class BatchLine(Record, frozen=True, kw_only=True, omit_defaults=True):
    """Which answer a line of a batch asks about."""

    prompt_id: str
    sample: int
    stem: str
    answer_digest: str
    facts: str | None = None


class BatchRecord(Artifact, frozen=True, kw_only=True):
    """One batch. It is written before the submit, so that a batch whose reply was lost can be found."""

    token: str
    since: float
    """Unix seconds, just before the submit."""
    batch_id: str | None = None
    state: Literal["open", "collecting", "collected"] = "open"
    lines: dict[str, BatchLine]
    """By custom id."""
