"""Pure functions on numbers: intervals, agreement, sampling, comparison and correction."""

from uncensorbench.stats.means import estimate

__all__ = ["estimate"]
