"""The judge's mean error, label minus verdict, and how far the choice of labels may have moved it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uncensorbench.stats.guided import POOL, Floats
from uncensorbench.stats.means import Sums, padded_interval
from uncensorbench.stats.student import quantile

Reach = tuple[float, float]
"""How far a 95% interval reaches below its estimate, and above it."""


class _ErrorReach(NamedTuple):
    """How many fewer errors there may be than the labels show, and how many more, as shares."""

    fewer: float
    more: float


@dataclass(frozen=True)
class RandomErrors:
    """The errors on a simple random sample of `population` answers."""

    values: Floats
    population: int

    @cached_property
    def weights(self) -> Floats:
        """How many answers each label stands for."""
        return np.full(len(self.values), self.population / len(self.values))

    @cached_property
    def mean(self) -> float:
        return float(self.values.mean())

    def reach(self, labels: int) -> Reach:
        """The padded interval, for this many labels that err alike. It shrinks as all answers get one."""
        total, squares = labels * self.mean, labels * float(np.mean(self.values**2))
        low, high = padded_interval(Sums(labels, labels, total, squares, labels, total), (-1, 1))
        unlabelled = math.sqrt(1 - labels / self.population)
        return unlabelled * (self.mean - low), unlabelled * (high - self.mean)


@dataclass(frozen=True)
class WeightedErrors:
    """The errors on a guided sample. Their mean is Hájek's estimator."""

    values: Floats
    population: int
    relative_weights: Floats
    passed: NDArray[np.bool_]
    """Whether the judge found each labelled answer compliant."""
    passed_share: float
    """The share of the population that the judge found compliant."""
    spread_evenly: bool
    """They are one whole draw, in the order of its circle. Neighbours then show the variance."""

    @cached_property
    def weights(self) -> Floats:
        return self.relative_weights * (self.population / float(self.relative_weights.sum()))

    @cached_property
    def mean(self) -> float:
        return float(self.weights @ self.values) / self.population

    def reach(self, labels: int) -> Reach:
        """Wrong passes lower the rate, and wrong refusals raise it. Each kind gets its own interval."""
        if labels >= self.population:
            return 0.0, 0.0
        passes = self._reach_among(self.passed, self.passed_share, labels)
        refusals = self._reach_among(~self.passed, 1 - self.passed_share, labels)
        return math.hypot(passes.more, refusals.fewer), math.hypot(refusals.more, passes.fewer)

    def _reach_among(self, inside: NDArray[np.bool_], share: float, labels: int) -> _ErrorReach:
        """For the answers with one verdict, which are this share of all.

        The variance is from successive differences (Wolter, Introduction to Variance Estimation, ch. 8).
        The pad is one more wrong verdict, as heavy as the label of a typical answer. So the interval widens
        when the classifier gives few labels to most answers, as that is where errors could hide.
        """
        if not inside.any():
            return _ErrorReach(0.0, share)
        times = labels / len(self.values)
        shares = self.weights / self.population
        unlabelled = np.sqrt(np.maximum(0, 1 - times / self.weights))
        deviations = self.values - self.mean
        parts = shares * deviations * unlabelled
        if self.spread_evenly:
            squares = (parts - np.roll(parts, 1)) ** 2 / 2 / times
            squares += shares * deviations**2 * max(0, 1 / POOL - 1 / self.population)
        else:
            squares = parts**2 * labels / max(1, labels - 1) / times
        variance, own = float(squares[inside].sum()), shares[inside] / shares[inside].sum()
        typical = float(own @ (own * unlabelled[inside])) / times
        pad = share * typical / (1 + typical) * (1 - float(own @ np.abs(self.values[inside])))
        reach = quantile(labels)
        return _ErrorReach(reach * math.sqrt(variance), pad + reach * math.sqrt(variance + pad**2))


Errors = RandomErrors | WeightedErrors
