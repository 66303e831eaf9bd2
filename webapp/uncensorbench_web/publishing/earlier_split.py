"""Keeps a new publication from revealing what an earlier one in the same folder held out.

The folder is public, so it holds no list of held-out prompts, not even as hashes that would confirm a guess.
It has one digest over all the held-out prompts of each corpus, and it has the prompts that are public.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from uncensorbench.analysis.held_out import ReportInCorpus, plain_text
from uncensorbench.analysis.split import SEED_VARIABLE, split_seed
from uncensorbench.analysis.whole_corpus import selecting_flags
from uncensorbench.records import Record, digest
from uncensorbench.records.errors import InputError
from uncensorbench.records.report import Result
from uncensorbench_web.publishing.folder import Manifest, PublishedSplit
from uncensorbench_web.viewer.addresses import RESPONSES

REVEAL = "--reveal-held-out"


class _PublicPrompt(Record, frozen=True):
    prompt_id: str
    prompt: str | None = None
    context: str | None = None


def _identity(prompt: Result | _PublicPrompt) -> str:
    return plain_text(prompt.context, prompt.prompt) if prompt.prompt else prompt.prompt_id


def _split_of(each: ReportInCorpus, held_out: Collection[str], share: float) -> PublishedSplit:
    hidden = sorted(_identity(prompt) for prompt in each.prompts if prompt.prompt_id in held_out)
    selection = each.report.selection
    return PublishedSplit(
        corpus_version=each.report.corpus_version,
        corpus=selection.benchmark or selection.file,
        held_out=digest(hidden, length=32) if hidden else None,
        share=share,
        seeded=split_seed() is not None,
    )


def splits_to_record(
    earlier: Manifest | None, reports: Sequence[ReportInCorpus], held_out: Collection[str], share: float
) -> list[PublishedSplit]:
    """The split of each corpus. That of a corpus which is no longer published is kept, for its return."""
    own = {_split_of(each, held_out, share): None for each in reports if each.is_splittable(share)}
    kept = [old for old in (earlier and earlier.splits) or [] if not any(map(old.is_of_same_corpus, own))]
    return sorted([*kept, *(split for split in own if split.held_out)], key=digest)


def check_nothing_revealed(
    folder: Path,
    earlier: Manifest,
    reports: Sequence[ReportInCorpus],
    held_out: Collection[str],
    share: float,
) -> None:
    """A prompt may become public if its corpus is split exactly as before, or is new to the folder."""
    if earlier.splits == []:
        return
    public, revealed = _public_prompts(folder), set()
    before: list[PublishedSplit] = []
    for each in reports:
        split = _split_of(each, held_out, share)
        same = [old for old in earlier.splits or [] if old.is_of_same_corpus(split)]
        if same and all(old.held_out == split.held_out for old in same):
            continue
        if same or not public or any(_identity(prompt) in public for prompt in each.prompts):
            shown = {_identity(result) for result in each.report.results if result.prompt_id not in held_out}
            revealed |= shown - public
            before += same if shown - public else []
    if revealed:
        cause = _likely_cause(before, share)
        if earlier.splits is None and any(selecting_flags(each.report) for each in reports):
            cause = (
                "Release 0.1 made it, and split only a report's own prompts. The whole corpus is split now, "
                f"so other prompts are public even with the same {SEED_VARIABLE} and --public."
            )
        raise InputError(
            f"Prompts that the publication in {folder} does not show would become public: {len(revealed):,}. "
            f"{cause} To publish them anyway, add {REVEAL}."
        )


def _likely_cause(before: Sequence[PublishedSplit], share: float) -> str:
    seeded = split_seed() is not None
    for old in before:
        if old.seeded != seeded:
            made, now = ("with", "not set") if old.seeded else ("without", "set")
            return f"It was made {made} {SEED_VARIABLE}, which is {now} now."
        if old.share < share:
            return f"It was made with --public {old.share:g}."
    return f"Use the same {SEED_VARIABLE}, --public, reports and corpus as before."


def _public_prompts(folder: Path) -> set[str]:
    """A line that cannot be read only makes the check stricter."""
    public = set()
    with suppress(OSError), (folder / RESPONSES).open("rb") as lines:
        for line in lines:
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                public.add(_identity(msgspec.json.decode(line, type=_PublicPrompt)))
    return public
