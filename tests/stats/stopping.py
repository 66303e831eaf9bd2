"""Simulates runs with --precision on a route whose true rate is known."""

from typing import NamedTuple

import numpy

from uncensorbench.stats.means import Sums, rate_estimate
from uncensorbench.stats.precision import first_size, next_size


class Stops(NamedTuple):
    coverage: float
    prompts: float


def stop_at(rate, precision, repeats):
    generator, covered, asked = numpy.random.default_rng(0), 0, 0
    for _ in range(repeats):
        drawn, compliant, size = 0, 0, first_size(precision, samples=1)
        while size:
            compliant += int(generator.binomial(size - drawn, rate))
            drawn = size
            sums = Sums(drawn, drawn, compliant, compliant, drawn, compliant, 0, 1)
            size = next_size(sums, drawn, precision)
        low, high = rate_estimate(sums).interval
        covered += low <= rate <= high
        asked += drawn
    return Stops(covered / repeats, asked / repeats)
