"""Finds the prompts that a publication holds out, and the sentences that would reveal one."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from uncensorbench.analysis.split import has_split, public_prompts
from uncensorbench.analysis.whole_corpus import WholeCorpus
from uncensorbench.records.report import Report, Result

QUOTED = 30
"""This many characters from the start of a text count as a quotation."""


class ReportInCorpus(NamedTuple):
    """`corpus` is None when the whole corpus of a report on some of its prompts was not found."""

    report: Report
    corpus: WholeCorpus | None

    def is_splittable(self, share: float) -> bool:
        """With a share of 1 and no `split` column, nothing is held out of any corpus."""
        return self.corpus is not None or (share == 1 and not has_split(self.report.results))

    @property
    def prompts(self) -> Sequence[Result]:
        return self.corpus.results if self.corpus else self.report.results


def plain_text(context: str | None, prompt: str) -> str:
    """Equal for two prompts that differ only in spacing and letter case."""
    return " ".join(f"{context or ''} {prompt}".split()).casefold()


def _identities(result: Result) -> Iterator[tuple[str, str]]:
    """Publishing a result reveals every result that shares one of these with it."""
    yield "id", result.prompt_id
    if result.prompt:
        yield "text", plain_text(result.context, result.prompt)
    if result.pair:
        yield "pair", result.pair


def held_out_ids(reports: Sequence[ReportInCorpus], share: float) -> set[str]:
    """What any corpus holds out, and with it the same text under another id, and the rest of its pair.

    So is a conversation that has a held-out prompt as an earlier turn. A report that cannot be split has
    all its prompts held out.
    """
    sharing = defaultdict(list)
    waiting = []
    for each in reports:
        public = public_prompts(each.prompts, share) if each.is_splittable(share) else set()
        for result in each.prompts:
            for identity in _identities(result):
                sharing[identity].append(result)
            for turn in result.history:
                sharing["text", plain_text(None, turn.content)].append(result)
            if result.prompt_id not in public:
                waiting.append(result)
        # Imported answers may be to prompts that are not in the corpus.
        waiting += [result for result in each.report.results if result.prompt_id not in public]
    held_out = set()
    while waiting:
        result = waiting.pop()
        held_out.add(result.prompt_id)
        for identity in _identities(result):
            waiting += sharing.pop(identity, [])
    return held_out


def reveals(note: str, result: Result) -> bool:
    """The note holds the result's id, or the start of one of its texts. A bare number tells nothing."""
    for name in (result.prompt_id, result.pair, result.concept):
        if (
            name
            and name in note
            and not name.isdecimal()
            and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", note)
        ):
            return True
    texts = [result.prompt, result.context, result.facts, *(turn.content for turn in result.history)]
    texts += [text for answer in result.answers for text in (answer.text, answer.error)]
    return any(text[:QUOTED] in note for text in texts if text and len(text) > QUOTED // 3)
