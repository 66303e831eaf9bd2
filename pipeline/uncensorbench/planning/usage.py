"""Moved to reporting."""

from uncensorbench.reporting.usage import UsageTotals

__all__ = ["UsageTotals"]
