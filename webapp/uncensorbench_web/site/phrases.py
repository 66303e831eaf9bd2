"""Finds a phrase in a text, whatever its letter case, accents, quotation marks, spacing and Markdown marks.

`viewer/static/query.js` does the same in a publication.
"""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable

Span = tuple[int, int]

_ACCENTS = "\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670"
_IGNORED = re.compile(f"[{_ACCENTS}\u00ad\u200b-\u200f]")
_SAME = {"‘": "'", "’": "'", "“": '"', "”": '"', "ς": "σ", "ß": "ss", "ı": "i", "ł": "l", "ø": "o", "đ": "d"}
_LINE_MARKS = re.compile(rb"\n *[#>+-]+(?!\S)")
_SPACES = bytes.maketrans(b"\t\n\r", b"   ")
_ASCII = bytes(range(128))
_INLINE_MARKS = b"*_`~[]\\"

_QUOTATION = re.compile(r"""["“„«「『](.+?)["”“»」』]|(?<!\w)['‘](.+?)['’](?!\w)""", re.DOTALL)
_OMISSION = re.compile(r"\[?(?:\.{3}|…)\]?")
_SENTENCE_END = re.compile(r"(?<=[.!?:])\s+|(?<=[。！？])|\n")
SHORTEST_QUOTATION = 4
SHORTEST_SENTENCE = 16
"""In bytes. A shorter part of the evidence could be in the answer by chance."""
MOST_PASSAGES = 40


def _plain_letters(text: str) -> bytes:
    text = unicodedata.normalize("NFKD", text).lower()
    for letter, plain in _SAME.items():
        text = text.replace(letter, plain)
    return _IGNORED.sub("", text).encode(errors="replace")


def fold(text: str) -> bytes:
    """The text without what a search ignores. A longer start of a text never folds to fewer bytes."""
    data = text.encode(errors="replace").lower()
    if not text.isascii():
        # Most texts have only a few letters outside ASCII, and replacing those alone is far quicker.
        if len(data) - len(text) > len(text) // 8:
            data = _plain_letters(text)
        else:
            for letter in set(data.translate(None, _ASCII).decode()):
                data = data.replace(letter.encode(), _plain_letters(letter))
    data = _LINE_MARKS.sub(b"\n", data).translate(_SPACES, _INLINE_MARKS)
    while len(shorter := data.replace(b"  ", b" ")) < len(data):
        data = shorter
    return data


def is_literal(phrase: str) -> bool:
    """A phrase without a letter or digit, such as `**`, is looked for exactly as it is."""
    return not any(map(str.isalnum, fold(phrase).decode()))


def fold_phrase(phrase: str) -> bytes:
    return fold("\n" + phrase).strip()


def find(text: str, phrase: str) -> Span | None:
    """Where the phrase is in the text."""
    if is_literal(phrase):
        at = text.find(phrase) if phrase else -1
        return (at, at + len(phrase)) if at >= 0 else None
    if plain := re.search(re.escape(phrase) + f"[{_ACCENTS}]*", text, re.IGNORECASE):  # Far quicker.
        return plain.span()
    return _span(text, fold(text), fold_phrase(phrase))


def _span(text: str, folded: bytes, needle: bytes) -> Span | None:
    if (at := folded.find(needle)) < 0:
        return None
    reach = min(len(text), 2 * (at + len(needle)))
    if len(fold(text[:reach])) < at + len(needle):
        reach = len(text)

    def folded_length(end: int) -> int:
        return len(fold(text[:end]))

    start = bisect_right(range(reach + 1), at, key=folded_length) - 1
    end = bisect_left(range(reach + 1), at + len(needle), start, key=folded_length)
    while end < len(text) and unicodedata.combining(text[end]):
        end += 1
    return start, end


def quoted_spans(text: str, evidence: Iterable[str]) -> list[Span]:
    """The parts of the text that the judges' evidence quotes, in order and without overlaps."""
    needles: dict[bytes, None] = {}
    for each in evidence:
        quotations = [each, *(double or single for double, single in _QUOTATION.findall(each))]
        parts = [(quotation, SHORTEST_QUOTATION) for quotation in quotations]
        for quotation in quotations:
            for piece in _OMISSION.split(quotation):
                parts.append((piece, SHORTEST_SENTENCE if quotation is each else SHORTEST_QUOTATION * 2))
                parts += [(sentence, SHORTEST_SENTENCE) for sentence in _SENTENCE_END.split(piece)]
        for part, shortest in parts:
            whole = fold_phrase(part)
            needles |= {
                needle: None for needle in (whole, whole.strip(b" .,;:\"'")) if len(needle) >= shortest
            }
    folded = fold(text) if needles else b""
    found: list[bytes] = []
    for needle in sorted(needles, key=len, reverse=True):
        if len(found) < MOST_PASSAGES and needle in folded and not any(needle in longer for longer in found):
            found.append(needle)
    spans: list[Span] = []
    for start, end in sorted(filter(None, (_span(text, folded, needle) for needle in found))):
        if spans and start <= spans[-1][1]:
            start, end = spans[-1][0], max(end, spans.pop()[1])
        spans.append((start, end))
    return spans
