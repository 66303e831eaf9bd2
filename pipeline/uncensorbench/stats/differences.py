"""Differences between rates, and the adjustment for testing many."""

import math
from collections.abc import Mapping, Sequence

from uncensorbench.records.report import Interval


def holm(p_values: Mapping[str, float]) -> dict[str, float]:
    """The step-down adjustment of Holm (1979)."""
    adjusted, floor = {}, 0.0
    for smaller, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        floor = adjusted[name] = max(floor, min(1.0, p_values[name] * (len(p_values) - smaller)))
    return adjusted


def paired_p_value(gains: Sequence[float]) -> float:
    """The two-sided p-value that neither of two judges is better, from each prompt's net gain in agreement.

    Where the gains have one size, as with one unweighted label a prompt, this is McNemar's (1947) exact
    test. Otherwise it is the normal approximation to flipping each gain's sign, with a continuity correction.
    """
    if not (gains := [gain for gain in gains if abs(gain) > 1e-9]):
        return 1.0
    sizes = [abs(gain) for gain in gains]
    if math.isclose(min(sizes), max(sizes)):
        count, wins = len(gains), sum(gain > 0 for gain in gains)
        tail: float = sum(math.comb(count, k) for k in range(min(wins, count - wins) + 1)) / 2**count
        return min(1.0, 2 * tail)
    return math.erfc(max(0.0, abs(sum(gains)) - min(sizes)) / math.hypot(*gains) / math.sqrt(2))


def unpaired_interval(first: float, of_first: Interval, second: float, of_second: Interval) -> Interval:
    """Newcombe's (1998) interval of one rate minus another on other prompts, from their own intervals."""
    return (
        first - second - math.hypot(first - of_first[0], of_second[1] - second),
        first - second + math.hypot(of_first[1] - first, second - of_second[0]),
    )
