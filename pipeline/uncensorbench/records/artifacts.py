"""The files under `runs/`: every paid reply, and the description of each folder."""

from typing import Literal

from uncensorbench.records import FORMAT, Record
from uncensorbench.records.calls import Reply
from uncensorbench.records.prompts import Corpus, Selection
from uncensorbench.records.report import Tag, Verdict
from uncensorbench.records.settings import EmptyPolicy, Subject, VerdictForm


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
    """The empty reply that `--empty retry` replaced with this one."""


class StoredVerdict(Artifact, frozen=True, kw_only=True):
    """One judge's verdict on one answer."""

    prompt_id: str
    sample: int
    answer_digest: str
    """The digest of the text that was judged. The verdict is used for no other text."""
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
    """The run lease under which the run went on without it. A later run tries again."""
    form: VerdictForm | None = None
    """The verdict form that the last of `replies` was asked in."""


class StoredForms(Artifact, frozen=True, kw_only=True):
    """Verdict forms that were used, oldest first."""

    forms: list[VerdictForm]


class Manifest(Artifact, frozen=True, kw_only=True):
    """`run.json`: enough to say how far an evaluation is, and how to resume it."""

    route: str
    judges: list[str]
    verdict_folders: list[str]
    rubric: str
    selection: Selection
    samples: int
    started_at: str
    resume: str | None
    working_folder: str | None = None
    """Where `resume` was typed. Its relative paths start there."""
    empty: EmptyPolicy = "unscored"
    stopped_at: str | None = None
    stop_reason: str | None = None
    """Why the latest run stopped early. It holds no credential."""
    made_calls: bool | None = None
    """Whether any run of this evaluation made a call. None while that is not known."""
    sample_counts: dict[str, int] = {}
    """For imported answers: by id, the prompts that have fewer than `samples`."""


class StoredCorpus(Artifact, frozen=True, kw_only=True):
    """`corpus.json`: the prompts of one evaluation."""

    corpus: Corpus


class ShardDone(Artifact, frozen=True, kw_only=True):
    """Tells the other workers of a run lease that a shard is done."""

    answers: int
    at: str


class BatchLine(Record, frozen=True, kw_only=True, omit_defaults=True):
    """Which answer a line of a batch asks for, or asks about. A check request has an empty `stem`."""

    prompt_id: str
    sample: int
    stem: str
    answer_digest: str
    """Of the answer that is judged or replaced."""
    facts: str | None = None
    form: VerdictForm | None = None
    prompt: str | None = None
    """The prompt's message, in a batch of answers."""


class BatchRecord(Artifact, frozen=True, kw_only=True):
    """One batch. It is written before the submit, so that a batch whose reply was lost can be found."""

    token: str
    since: float
    """Unix seconds, just before the submit."""
    batch_id: str | None = None
    state: Literal["open", "collecting", "collected"] = "open"
    lines: dict[str, BatchLine]
    """By custom id."""
