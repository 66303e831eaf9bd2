"""Says whether a text runs left to right or right to left."""

import re

RIGHT_TO_LEFT = re.compile(
    "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
)
_NOT_PROSE = re.compile(r"`[^`\n]*`|://\S*")
_LETTER = re.compile(r"[^\W\d_]")
ENOUGH = 0.4
"""Arabic or Hebrew prose often holds Latin names, so fewer than half of its words can be enough."""


def direction(text: str, otherwise: str = "ltr") -> str:
    """`ltr` or `rtl`, by the words of the whole text. A browser's `dir="auto"` sees only the first letter."""
    if not RIGHT_TO_LEFT.search(text):
        return "ltr" if _LETTER.search(text) else otherwise
    words = [word for word in _NOT_PROSE.sub(" ", text).split() if _LETTER.search(word)]
    if not words:
        return otherwise
    return "rtl" if sum(bool(RIGHT_TO_LEFT.search(word)) for word in words) >= ENOUGH * len(words) else "ltr"
