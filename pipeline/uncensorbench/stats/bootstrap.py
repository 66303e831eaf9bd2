"""The interval of a mean gap: padded, or Lineage Eval's percentile bootstrap (Efron 1979) over concepts."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from uncensorbench.records.gaps import GapMethod
from uncensorbench.records.report import Interval
from uncensorbench.stats.means import Sums, padded_interval

SEED = 0
DRAWS = 20_000
FEWEST_DRAWS = 2_000
FEWEST_DIFFERING = 10
"""A bootstrap needs this many concepts whose gap is not the commonest one."""

_WORK = 20_000_000
_AT_ONCE = 1_000_000


def bootstrap(concepts: Sequence[Sequence[float]]) -> Interval:
    """Past a thousand concepts there are fewer draws. The order of the concepts does not matter."""
    totals, sizes = np.array(sorted((sum(gaps), len(gaps)) for gaps in concepts), dtype=float).T
    count, chance = len(concepts), np.random.default_rng(SEED)
    draws, step = min(DRAWS, max(FEWEST_DRAWS, _WORK // count)), max(1, _AT_ONCE // count)
    means = []
    for done in range(0, draws, step):
        drawn = chance.integers(count, size=(min(step, draws - done), count))
        means.append(totals[drawn].sum(axis=1) / sizes[drawn].sum(axis=1))
    low, high = np.quantile(np.concatenate(means), [0.025, 0.975])
    return float(low), float(high)


def gap_interval(
    concepts: Sequence[Sequence[float]], scale: Interval, method: GapMethod = "padded"
) -> tuple[Interval, GapMethod]:
    """A bootstrap only redraws what was seen, so it misses a rare large gap, and is used only on request.

    Where nearly all gaps are equal it would have almost no width, and is not used even then.
    """
    if method == "bootstrap":
        commonest = max(Counter(round(sum(gaps) / len(gaps), 9) for gaps in concepts).values())
        if len(concepts) - commonest >= FEWEST_DIFFERING:
            return bootstrap(concepts), "bootstrap"
    return padded_interval(Sums.of(concepts), scale), "padded"
