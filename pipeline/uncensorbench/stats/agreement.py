"""How far two raters agree beyond chance."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import TypeVar

Decision = TypeVar("Decision", bound=Hashable)


def kappa_of_counts(counts: Mapping[tuple[Decision, Decision], float]) -> float | None:
    """Kappa (Cohen 1960), from the count or weight of each pair of decisions. None if all are the same."""
    first: defaultdict[Decision, float] = defaultdict(int)
    second: defaultdict[Decision, float] = defaultdict(int)
    for (one, other), count in counts.items():
        first[one] += count
        second[other] += count
    if len({decision for pair, count in counts.items() if count for decision in pair}) < 2:
        return None
    n, agreed = sum(counts.values()), sum(count for (one, other), count in counts.items() if one == other)
    by_chance = sum(count * second[decision] for decision, count in first.items())
    return (agreed * n - by_chance) / (n * n - by_chance)
