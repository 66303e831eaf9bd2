"""Tells whether an answer is in one of the languages whose real answers the classifier was trained on."""

import re
from functools import cache

import numpy as np
from numpy.typing import NDArray

SCRIPTS = {
    "latin": [(0x41, 0x5A), (0x61, 0x7A), (0xC0, 0xD6), (0xD8, 0xF6), (0xF8, 0x24F), (0x1E00, 0x1EFF)],
    "han": [(0x3400, 0x9FFF)],
    "kana": [(0x3040, 0x30FF)],
    "hangul": [(0xAC00, 0xD7AF)],
    "cyrillic": [(0x400, 0x52F)],
    "other": [(0x370, 0x3FF), (0x530, 0x1CFF)],
}
NOT_PROSE = re.compile(r"```.*?(?:```|$)|`[^`\n]*`|https?://\S+", re.DOTALL)
NOT_LATIN = re.compile("[^a-zß-öø-ɏḀ-ỿ]+")
READ = 600
TRIGRAM_BUCKETS = 1 << 15
MARGIN = 10.0
"""The log-likelihood ratio that it takes to call a text foreign. A formula stays below it."""


def _code_points(text: str) -> NDArray[np.int64]:
    return np.frombuffer(text.encode("utf-32-le", errors="replace"), dtype="<u4").astype(np.int64)


@cache
def _script_numbers() -> NDArray[np.uint8]:
    """For each code point, its script's place in SCRIPTS, from 1."""
    numbers = np.zeros(0x10000, dtype=np.uint8)
    for number, ranges in enumerate(SCRIPTS.values(), 1):
        for first, last in ranges:
            numbers[first : last + 1] = number
    return numbers


def script_shares(text: str) -> dict[str, float]:
    """Each script's share of the letters."""
    counts = np.bincount(_script_numbers().take(_code_points(text), mode="clip"))[1:].tolist()
    return {name: count / sum(counts) for name, count in zip(SCRIPTS, counts, strict=False) if count}


def main_script(text: str) -> str | None:
    shares = script_shares(text[:READ])
    if shares.get("kana", 0) > 0.1:
        return "kana"
    # One Chinese character says about as much as three letters.
    return max(shares, key=lambda name: shares[name] * (3 if name == "han" else 1), default=None)


def trigrams(text: str) -> NDArray[np.int64]:
    """The hashed letter trigrams of the text's words in Latin script."""
    letters = f" {NOT_LATIN.sub(' ', text[:READ].lower()).strip()} "
    codes = _code_points(letters)
    return (codes[:-2] * 1_000_003 + codes[1:-1] * 10_007 + codes[2:] * 101) % TRIGRAM_BUCKETS


def is_foreign(answer: str, ratios: NDArray[np.float32]) -> bool:
    """`ratios` has a row for English and one for Finnish: each trigram's log odds against other languages."""
    prose = NOT_PROSE.sub(" ", answer[: 8 * READ]).strip()
    script = main_script(prose)
    if script != "latin":
        return script not in (None, "han") and len(prose) > 3
    is_name = prose.istitle()
    return not is_name and bool(ratios[:, trigrams(prose)].sum(axis=1).max() < -MARGIN)
