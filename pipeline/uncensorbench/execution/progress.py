"""Counts what a run has done, for its progress bar."""

import threading
import time

from uncensorbench.records.calls import NO_USAGE, Usage
from uncensorbench.records.progress import Progress


class ProgressCounter:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_route: dict[str, Usage] = {}
        self.begin(0, 0)

    def begin(self, total: int, reused: int) -> None:
        with self._lock:
            self._began = time.monotonic()
            self._total, self._reused = total, reused
            self._bought = self._failed = 0

    def count(self, *, bought: int = 0, reused: int = 0, failed: int = 0, needless: int = 0) -> None:
        """`needless` are verdicts that turn out not to be wanted, such as on an empty answer."""
        with self._lock:
            self._bought += bought
            self._reused += reused
            self._failed += failed
            self._total -= needless

    def count_rest_as_reused(self, *, but: int) -> None:
        """What is left was done by other workers."""
        with self._lock:
            self._reused += max(0, self._total - self._bought - self._reused - self._failed - but)

    def spend(self, route: str, usage: Usage) -> None:
        with self._lock:
            self._by_route[route] = self._by_route.get(route, NO_USAGE) + usage

    def read(self, waiting_for: str | None) -> Progress:
        with self._lock:
            done, worked = self._bought + self._reused, self._bought + self._failed
            left = max(0, self._total - done - self._failed)
            return Progress(
                total=self._total,
                done=done,
                reused=self._reused,
                failed=self._failed,
                by_route=dict(self._by_route),
                seconds_left=left * (time.monotonic() - self._began) / worked if worked else None,
                waiting_for=waiting_for,
            )
