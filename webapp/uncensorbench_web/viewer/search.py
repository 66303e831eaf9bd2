"""Finds a phrase in many texts. `static/query.js` does the same in a publication."""

from collections.abc import Iterable
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np

from uncensorbench_web.site.phrases import find, fold, fold_phrase

BLOCK = 128
"""Texts that are scanned together: few enough to stay in the processor's cache."""
WORD = 8
GAP = b"\xff"
"""Never part of UTF-8, so no phrase spans two texts."""
SNIPPET = 280
LEAD = 40


class Snippet(NamedTuple):
    """A line or two of a text, around the phrase that was found in it or else from its start."""

    before: str
    found: str
    after: str


def snippet(text: str, phrase: str = "") -> Snippet:
    start, end = (find(text, phrase) if phrase else None) or (0, 0)
    before = ("…" if start > LEAD else "") + text[max(0, start - LEAD) : start]
    after = text[end : end + SNIPPET] + ("…" if len(text) > end + SNIPPET else "")
    return Snippet(before, text[start:end], after)


class Texts:
    """Python's own search takes 0.25 s on 200 MB. Comparing a few bytes first, with numpy, halves that."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._blocks: list[tuple[bytes, list[int]]] = []
        encoded = map(fold, texts)
        while block := [text + GAP * (WORD - len(text) % WORD) for text in islice(encoded, BLOCK)]:
            self._blocks.append((b"".join([*block, GAP * WORD]), [0, *accumulate(map(len, block))]))

    def holding(self, phrase: str) -> list[int]:
        """The places of the texts that hold the phrase, which has a letter or a digit."""
        needle = fold_phrase(phrase)
        probes = list(enumerate(needle[:WORD]))[-5:]
        places = []
        for number, (block, starts) in enumerate(self._blocks):
            data, size = np.frombuffer(block, np.uint8), starts[-1]
            alike = np.ones(size, np.bool_)
            for offset, byte in probes:
                alike &= data[offset : offset + size] == byte
            likely = np.bitwise_or.reduceat(alike.view(np.uint64), np.array(starts[:-1]) // WORD)
            places += [
                number * BLOCK + place
                for place in np.flatnonzero(likely).tolist()
                if block.find(needle, starts[place], starts[place + 1]) >= 0
            ]
        return places
