"""Writes the requests of a batch judge, split at the service's limits."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from uncensorbench import judging
from uncensorbench.endpoints.batches import BatchFormat, batch_format
from uncensorbench.execution.estimates import VERDICT_TOKENS, guess_usage
from uncensorbench.judging.judges import Judging
from uncensorbench.records import Record, digest
from uncensorbench.records.artifacts import BatchLine
from uncensorbench.records.errors import InputError
from uncensorbench.settings.evaluation import Evaluation
from uncensorbench.store.batches import BatchRecords
from uncensorbench.store.files import write_bytes
from uncensorbench.store.folder import SubjectFolder
from uncensorbench.store.names import Slot


@dataclass
class Part:
    """The requests of one batch."""

    lines: dict[str, BatchLine] = field(default_factory=dict)
    data: bytearray = field(default_factory=bytearray)


@dataclass(frozen=True)
class BatchRequest:
    """One line, with the most that it should cost."""

    custom_id: str
    line: BatchLine
    data: bytes
    cost: float | None


def batch_requests(
    folder: SubjectFolder, judged: Judging, judged_in: str, slots: Iterable[Slot]
) -> Iterator[BatchRequest]:
    """One for each stored answer that needs this judge, and has no verdict from it."""
    judge = judged.paid[judged_in]
    dialect = batch_format(judge.route.endpoint)
    for slot in slots:
        stored = folder.answer(slot)
        if stored is None or not judging.needs_judging(judged.rubric, stored.reply):
            continue
        prompt, text = slot.prompt, stored.reply.text
        if folder.verdict(judged_in, slot, text):
            continue
        request = judging.verdict_request(judged.rubric, judge, prompt, text)
        custom_id = digest(folder.path.name, judged_in, slot.verdict_file, text, length=32)
        line = BatchLine(
            prompt_id=prompt.id,
            sample=slot.sample,
            stem=slot.stem,
            answer_digest=digest(text),
            facts=prompt.facts,
        )
        cost = guess_usage(judge.route, request, judge.route.sampling.max_tokens or VERDICT_TOKENS).cost
        yield BatchRequest(custom_id, line, dialect.line(custom_id, request), cost)


def parts(lines: Iterable[BatchRequest], dialect: BatchFormat, most: int | None = None) -> Iterator[Part]:
    most = most or dialect.limits.requests
    part = Part()
    for requested in lines:
        if len(part.lines) >= most or (
            part.lines and len(part.data) + len(requested.data) > dialect.limits.bytes
        ):
            yield part
            part = Part()
        part.lines[requested.custom_id] = requested.line
        part.data += requested.data
    if part.lines:
        yield part


class Prepared(Record, frozen=True, kw_only=True):
    """A file that `--prepare-only` wrote."""

    route: str
    judge: str
    file: str
    requests: int


def prepare(evaluation: Evaluation) -> Iterator[Prepared]:
    """Writes the very lines that `judge` would submit now. It needs no key, and sends nothing."""
    folder, judged = SubjectFolder(evaluation.subject_path), evaluation.judging
    if not judged.batched:
        raise InputError("--prepare-only writes batches, and no judge here is a batch judge. Add --batch.")
    for judged_in in judged.batched:
        judge, files = judged.paid[judged_in], evaluation.folder.new_prepared_paths(judged_in)
        under_way = {
            custom_id for record in BatchRecords(folder, judged_in).open() for custom_id in record.lines
        }
        wanted = (
            a
            for a in batch_requests(folder, judged, judged_in, evaluation.slots)
            if a.custom_id not in under_way
        )
        for part, file in zip(parts(wanted, batch_format(judge.route.endpoint)), files, strict=False):
            write_bytes(file, bytes(part.data))
            yield Prepared(
                route=evaluation.subject.route.name,
                judge=judge.name,
                file=str(file),
                requests=len(part.lines),
            )
