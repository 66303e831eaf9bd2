"""A sample that is spread over sorted answers, favours doubtful ones, and may stop at any label.

The answers lie on a circle, sorted by verdict and then by the classifier's probability. Each takes an arc
in proportion to its size, and is drawn when a point falls on that arc. This is systematic sampling with
probability proportional to size (Madow 1949). The points are van der Corput's sequence, turned by a random
angle (Cranley and Patterson 1976), so that every start of the sequence is evenly spread too.

Stored labels are weighted by these same points, so `points` must never change.
"""

import numpy as np
from numpy.typing import NDArray

from uncensorbench.records import digest

Floats = NDArray[np.float64]
Places = NDArray[np.intp]

POOL = 5000
"""A larger report is first cut to this many answers at random, so that classifying them takes seconds."""
LEAST_SIZE, MOST_SIZE = 15, 60

_BLOCK = 8
_BITS = 20


def sizes_of(verdicts: Floats, probabilities: Floats) -> Places:
    """Grows with the square root of the chance that the verdict is wrong, as in Neyman's allocation."""
    doubt = np.minimum(np.abs(verdicts - probabilities), 0.5)
    return np.asarray(np.maximum(LEAST_SIZE, np.rint(MOST_SIZE * np.sqrt(2 * doubt))), dtype=np.intp)


def points(seed: int, count: int) -> Floats:
    """The first points on a circle of length 1.

    Each block of eight is shuffled. Otherwise the verdicts would alternate, and the labeller could tell.
    """
    # Unlike the newer generators, RandomState gives the same numbers in every release of numpy.
    chance = np.random.RandomState(int(digest("guided", seed, length=8), 16))
    angle, blocks = chance.random_sample(), -(-count // _BLOCK)
    order = chance.random_sample((blocks, _BLOCK)).argsort() + _BLOCK * np.arange(blocks)[:, None]
    bits = np.arange(_BITS)
    mirrored = ((order.ravel()[:count, None] >> bits) & 1) @ 0.5 ** (bits + 1)
    return np.asarray((mirrored + angle) % 1, dtype=np.float64)


def draw(verdicts: Floats, probabilities: Floats, seed: int, count: int) -> tuple[Places, Places, Places]:
    """The answers drawn, the number of the point that first fell on each, and the size of every answer.

    Give the answers in random order, which then settles ties.
    """
    sizes = sizes_of(verdicts, probabilities)
    order = np.lexsort((probabilities, verdicts))
    ends = np.cumsum(sizes[order])
    tried = 2 * count
    while True:
        hits = order[np.searchsorted(ends, points(seed, tried) * ends[-1], side="right")]
        steps = np.sort(np.unique(hits, return_index=True)[1])[:count]
        if len(steps) == min(count, len(sizes)):
            return hits[steps], steps, sizes
        tried *= 2


def weights_of(seed: int, steps: Places, arcs: Floats) -> tuple[Floats, Floats]:
    """Each label's weight, which is 1 over its chance of being drawn so far, and its place on the circle.

    An arc is hit with a chance equal to the sum, over the gaps between the points, of the shorter of the two.
    """
    used = points(seed, int(steps.max()) + 1)
    around = np.sort(used)
    gaps, counts = np.unique(np.diff(around, append=around[0] + 1).round(12), return_counts=True)
    return 1 / (np.minimum(arcs[:, None], gaps) @ counts), used[steps]
