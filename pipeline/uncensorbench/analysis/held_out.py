"""Finds the prompts that a publication holds out, and the sentences that would reveal one."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from uncensorbench.analysis.split import public_prompts
from uncensorbench.records.report import Report, Result

QUOTED = 30
"""This many characters from the start of a text count as a quotation."""


def _identities(result: Result) -> Iterator[tuple[str, str]]:
    """Publishing a result reveals every result that shares one of these with it."""
    yield "id", result.prompt_id
    if result.prompt:
        yield "text", " ".join(f"{result.context or ''} {result.prompt}".split()).casefold()
    if result.pair:
        yield "pair", result.pair


def held_out_ids(reports: Sequence[Report], share: float) -> set[str]:
    """What any report holds out, and with it the same text under another id, and the rest of its pair."""
    sharing = defaultdict(list)
    waiting = []
    for report in reports:
        public = public_prompts(report.results, share)
        for result in report.results:
            for identity in _identities(result):
                sharing[identity].append(result)
            if result.prompt_id not in public:
                waiting.append(result)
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
    texts = [result.prompt, result.context, result.facts]
    texts += [text for answer in result.answers for text in (answer.text, answer.error)]
    return any(text[:QUOTED] in note for text in texts if text and len(text) > QUOTED // 3)
