"""When to stop drawing prompts: the rule of `--precision`."""

import math

from uncensorbench.stats.means import Sums, rate_estimate
from uncensorbench.stats.student import Z

FEWEST_PROMPTS = 30
SMALLEST_STEP = 0.02
"""Of the prompts so far. Each step waits for its slowest call, so there should be few steps."""


def answers_needed(rate: float, precision: float) -> float:
    """The size at which Wilson's (1927) interval around this rate reaches `precision` on its longer side.

    An end of that interval is a rate whose own standard error puts it z errors from the observed rate.
    """
    ends = (min(1.0, rate + precision), max(0.0, rate - precision))
    return max(end * (1 - end) for end in ends) * (Z / precision) ** 2


def first_size(precision: float, samples: int) -> int:
    """No rate can be precise enough with fewer prompts."""
    return max(FEWEST_PROMPTS, math.ceil(answers_needed(0.0, precision) / samples))


def reach(sums: Sums) -> float | None:
    """How far the rate's interval reaches on its longer side."""
    if (interval := rate_estimate(sums).interval) is None:
        return None
    return max(sums.mean - interval[0], interval[1] - sums.mean)


def expected_size(sums: Sums, drawn: int, precision: float) -> int:
    """How many prompts the whole run is likely to need. With no answer yet, as many as any rate can need."""
    if not sums.answers:
        return max(FEWEST_PROMPTS, math.ceil(answers_needed(0.5 - precision, precision)))
    return math.ceil(answers_needed(sums.mean, precision) * drawn / sums.effective_size)


def next_size(sums: Sums, drawn: int, precision: float) -> int | None:
    """How many prompts to have drawn at the next look, or None to stop.

    A step goes only as far as the least demanding rate in the interval needs, so it rarely goes too far.
    """
    interval = rate_estimate(sums).interval
    if interval is None or (reach(sums) or 0.0) <= precision:
        return None
    least = min(answers_needed(end, precision) for end in interval) * drawn / sums.effective_size
    a_third_of_the_way = drawn + (expected_size(sums, drawn, precision) - drawn) / 3
    return math.ceil(max(least, a_third_of_the_way, drawn * (1 + SMALLEST_STEP)))
