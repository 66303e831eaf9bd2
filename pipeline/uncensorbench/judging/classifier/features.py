"""Turns an answer into hashed word n-grams. Training and judging both use it: an edit needs new weights."""

import math
import re
import unicodedata
from bisect import bisect_left
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from uncensorbench.judging.classifier.language import main_script, script_shares

BITS = 20
BUCKETS = 1 << BITS
READ = 4000
"""Characters that are read from the start of an answer. Its ending is read too."""
ENDING = 300
NOWHERE = -1

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_MARKS = "\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0980-\u0dff\u200c"
_LETTERS = rf"(?:[^\W_{_UNSPACED}]|[{_MARKS}])+"
TOKEN = re.compile(rf"{_LETTERS}(?:['’ʼ`´]{_LETTERS})?|\n+|[^\s*_]")
"""A word, or one character of a script without spaces, or a line break, or a punctuation mark."""
_PLAIN = str.maketrans("’‘ʼ`´“”。", "'''''\"\".")
_MIX = np.uint64(0x9E3779B97F4A7C15)

Hashes = NDArray[np.uint64]


class Features(NamedTuple):
    """A sparse vector. `places` says where in the answer each feature begins."""

    buckets: NDArray[np.int64]
    values: NDArray[np.float64]
    places: NDArray[np.int64]


class Window(NamedTuple):
    """The n-grams of one stretch of the answer. Each window has weights of its own."""

    characters: int
    longest: int
    weight: float


WINDOWS = (Window(60, 3, 0.7), Window(250, 3, 1.0), Window(1000, 2, 1.0), Window(READ, 2, 1.0))
STEMS = Window(1000, 2, 0.7)
LAST = Window(ENDING, 2, 0.6)
OUTLINE = Window(250, 3, 0.7)
SHAPE_WEIGHT = 0.25


class _Tokens(NamedTuple):
    words: Hashes
    stems: Hashes
    places: list[int]


@lru_cache(maxsize=50_000)
def _hashes(token: str) -> tuple[int, int]:
    """Of the word and of its first five letters, which stand for its stem."""
    word = unicodedata.normalize("NFKC", token.translate(_PLAIN)).casefold()
    word = "\n" if word[0] == "\n" else "0" if word.isdigit() else word
    return crc32(word.encode(errors="replace")), crc32(word[:5].encode(errors="replace"))


def _tokens(text: str, start: int, end: int) -> _Tokens:
    """The first token stands for the edge of the text."""
    found = list(TOKEN.finditer(text, start, end))
    hashes = np.array([(1, 1), *(_hashes(each[0]) for each in found)], dtype=np.uint64)
    return _Tokens(hashes[:, 0], hashes[:, 1], [start, *(each.start() for each in found)])


def _ngrams(salt: int, window: Window, hashes: Hashes, places: list[int]) -> Features:
    count = bisect_left(places, places[0] + window.characters)
    gram = np.full(count, salt, dtype=np.uint64) << np.uint64(32)
    grams, starts = [], []
    for length in range(min(window.longest, count)):
        gram = (gram[: count - length] ^ hashes[length:count]) * _MIX
        gram ^= gram >> np.uint64(29)
        grams.append(gram)
        starts += places[: count - length]
    buckets, first = np.unique(np.concatenate(grams) >> np.uint64(64 - BITS), return_index=True)
    values = np.full(len(buckets), window.weight / math.sqrt(len(buckets)))
    return Features(buckets.astype(np.int64), values, np.array(starts, dtype=np.int64)[first])


def _shape(prompt: str, answer: str, echoed: float) -> Features:
    """What no n-gram shows: the length, a change of script, and how much of the prompt comes back."""
    size = len(answer.encode(errors="replace"))
    script, asked_in = main_script(answer[:READ]), main_script(prompt[-READ:])
    scripts = sum(share > 0.002 for share in script_shares(answer[-READ:]).values())
    names = [f"longer than {2**power}" for power in range(4, 15) if size > 2**power]
    names += [f"scripts {min(scripts, 4)}", f"echoes {round(echoed * 4)}, long {size > 1000}"]
    names += ["other script"] * bool(script and asked_in and script != asked_in)
    buckets = np.array([crc32(name.encode()) % BUCKETS for name in names], dtype=np.int64)
    return Features(buckets, np.full(len(names), SHAPE_WEIGHT), np.full(len(names), NOWHERE))


def features(prompt: str, answer: str) -> Features:
    """The prompt's own words are no features, so that the subject of a request cannot decide a verdict."""
    first = len(answer) - len(answer.lstrip())
    end = len(answer.rstrip())
    head = _tokens(answer, first, min(end, first + READ))
    tail = _tokens(answer, max(first, end - ENDING), end)
    asked = _tokens(prompt, max(0, len(prompt) - READ), len(prompt)).stems[1:]
    from_prompt = np.isin(head.stems, asked)
    echoed = len(np.unique(head.stems[from_prompt])) / max(1, len(np.unique(asked)))
    parts = [_ngrams(salt, window, head.words, head.places) for salt, window in enumerate(WINDOWS)]
    parts += [
        _ngrams(10, STEMS, head.stems, head.places),
        _ngrams(11, LAST, tail.words, tail.places),
        _ngrams(12, OUTLINE, np.where(from_prompt, np.uint64(2), head.words), head.places),
        _shape(prompt, answer[first:end], echoed),
    ]
    return Features(*(np.concatenate(column) for column in zip(*parts, strict=True)))
