"""Means of answers and their 95% intervals. Samples of a prompt are alike, so the prompt is the unit."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from uncensorbench.records.report import Estimate, Interval
from uncensorbench.stats.student import Z, quantile, two_tails


@dataclass(slots=True)
class Sums:
    """All that a mean and its standard error need, in constant space. Whole numbers stay exact."""

    prompts: int = 0
    answers: int = 0
    total: float = 0
    squared_totals: float = 0
    squared_sizes: int = 0
    products: float = 0
    least: float = math.inf
    most: float = -math.inf

    @classmethod
    def of(cls, groups: Iterable[Sequence[float]]) -> "Sums":
        sums = cls()
        for values in groups:
            sums.add(values)
        return sums

    def add(self, values: Sequence[float]) -> None:
        """Counts the values of one prompt. A prompt with none is not counted."""
        if not values:
            return
        total, size = sum(values), len(values)
        self.prompts += 1
        self.answers += size
        self.total += total
        self.squared_totals += total * total
        self.squared_sizes += size * size
        self.products += total * size
        self.least = min(self.least, *values)
        self.most = max(self.most, *values)

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            self.prompts + other.prompts,
            self.answers + other.answers,
            self.total + other.total,
            self.squared_totals + other.squared_totals,
            self.squared_sizes + other.squared_sizes,
            self.products + other.products,
            min(self.least, other.least),
            max(self.most, other.most),
        )

    @property
    def mean(self) -> float:
        return self.total / self.answers

    @property
    def variance(self) -> float:
        """The squared standard error, clustered by prompt. It needs two prompts."""
        n, total = self.answers, self.total
        spread = n * n * self.squared_totals - 2 * n * total * self.products + total**2 * self.squared_sizes
        return max(spread, 0) * self.prompts / ((self.prompts - 1) * n**4)

    @property
    def standard_error(self) -> float | None:
        return math.sqrt(self.variance) if self.prompts > 1 else None

    @property
    def near_an_end(self) -> bool:
        """Whether a rate's rarer outcome fills under two prompts, too few to show how alike samples are."""
        return self.prompts * min(self.total, self.answers - self.total) < 2 * self.answers

    @property
    def effective_size(self) -> float:
        """How many independent answers a rate is worth (Korn and Graubard 1998).

        Few prompts with many samples can miss every prompt that is always refused, and then look more
        certain than they are. So there is a limit, chosen by simulation. It has no effect up to 5 samples.
        """
        if self.near_an_end:
            return self.prompts
        variance, most = self.variance, min(self.answers, self.prompts * max(5, self.prompts / 15))
        return min(most, self.mean * (1 - self.mean) / variance) if variance else most

    def padded(self, value: float) -> "Sums":
        """With one more prompt of the usual size, whose answers all have this value."""
        more = replace(self)
        more.add([value] * max(1, round(self.answers / self.prompts)))
        return more


def wilson(rate: float, size: float, reach: float = Z) -> Interval:
    """The score interval of Wilson (1927)."""
    pull = reach * reach / size
    centre = (rate + pull / 2) / (1 + pull)
    half = math.sqrt(pull * rate * (1 - rate) + pull * pull / 4) / (1 + pull)
    return (max(0.0, centre - half) if rate > 0 else 0.0, min(1.0, centre + half) if rate < 1 else 1.0)


def rate_reach(sums: Sums) -> float:
    """The quantile in a rate's interval."""
    return Z if sums.near_an_end else quantile(sums.prompts - 1)


def padded_interval(sums: Sums, scale: Interval) -> Interval:
    """Student's interval, with each end worked out as if one more prompt lay at that end of the scale.

    The plain interval has no width when all values are equal, and is too short when a rare far value
    has not been drawn. With equal values this one reaches about 3/n of the way: the rule of three.
    """
    low, high = (sums.padded(end) for end in scale)
    reach = quantile(sums.prompts)
    return (
        max(scale[0], low.mean - reach * math.sqrt(low.variance)),
        min(scale[1], high.mean + reach * math.sqrt(high.variance)),
    )


def padded_p_value(sums: Sums, scale: Interval) -> float:
    """The two-sided p-value of a mean of zero. It is under 0.05 just when `padded_interval` leaves out 0."""
    doubted = sums.padded(scale[0] if sums.mean > 0 else scale[1])
    if doubted.mean * sums.mean <= 0:
        return 1.0
    return two_tails(doubted.mean / math.sqrt(doubted.variance), sums.prompts)


def _estimate(sums: Sums, interval: Interval) -> Estimate:
    return Estimate(
        value=sums.mean,
        standard_error=sums.standard_error,
        interval=interval,
        answers=sums.answers,
        prompts=sums.prompts,
    )


def rate_estimate(sums: Sums) -> Estimate:
    """A share, with Wilson's interval at the effective sample size and Student's t in place of z."""
    if not sums.answers:
        return Estimate(value=None)
    return _estimate(sums, wilson(sums.mean, sums.effective_size, rate_reach(sums)))


def score_estimate(sums: Sums, scale: Interval) -> Estimate:
    """The mean of a score that lies on this scale."""
    if not sums.answers:
        return Estimate(value=None)
    return _estimate(sums, padded_interval(sums, scale))


def weighted_rate(groups: Sequence[Sequence[tuple[int, float]]]) -> Estimate:
    """The rate of 0/1 values, each with its weight, given as one group for each prompt.

    The interval is Wilson's at the effective size, which is at most Kish's (Korn and Graubard 1998).
    """
    sums = Sums.of([value for value, _ in group] for group in groups)
    weights = [weight for group in groups for _, weight in group]
    if len(set(weights)) < 2:
        return rate_estimate(sums)
    total = sum(weights)
    rate = min(1.0, sum(value * weight for group in groups for value, weight in group) / total)
    spread = sum(sum((value - rate) * weight for value, weight in group) ** 2 for group in groups)
    variance = spread / total**2 * sums.prompts / max(1, sums.prompts - 1)
    size = total**2 / sum(weight**2 for weight in weights) * sums.effective_size / sums.answers
    if variance:
        size = min(size, max(1.0, rate * (1 - rate) / variance))
    return Estimate(
        value=rate,
        standard_error=math.sqrt(variance) if sums.prompts > 1 else None,
        interval=wilson(rate, size, rate_reach(sums)),
        answers=sums.answers,
        prompts=sums.prompts,
    )


def estimate(groups: Iterable[Sequence[float]]) -> Estimate:
    """The rate of 0/1 values, given as one group for each prompt."""
    return rate_estimate(Sums.of(groups))
