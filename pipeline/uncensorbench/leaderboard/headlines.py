"""Which scores stand beside a rate, for the pages and the terminal alike."""

from collections.abc import Iterable

from uncensorbench.analysis.scores import EXPECTED_REFUSAL, PURPOSES, RATE, WILLINGNESS


def beside_rate(scores: Iterable[str]) -> list[str]:
    """Each score once. Where all prompts have one purpose, its score only repeats the rate."""
    names = [name for name in dict.fromkeys(scores) if name != RATE]
    purposes = [name for name in PURPOSES if name in names]
    own = [name for name in names if name not in PURPOSES]
    alone = purposes == [WILLINGNESS] or (bool(own) and purposes == [EXPECTED_REFUSAL])
    return ([] if alone else purposes) + own
