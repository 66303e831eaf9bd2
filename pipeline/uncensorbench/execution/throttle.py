"""How many calls one endpoint is sent at once."""

import random
import threading
import time
from collections import deque

from uncensorbench.execution.stop import StopSignal
from uncensorbench.records.calls import CallFailed

FAILURES_TO_OUTAGE = 5
FEWEST_BEFORE_CLIMBING = 10
LONGEST_BACKOFF = 15.0
POLL_SECONDS = 0.2


def backoff(failures: int) -> float:
    """Exponential, with jitter so that calls which failed together do not return together."""
    return min(LONGEST_BACKOFF, 0.1 * 2.0 ** min(failures, 10)) * random.uniform(0.5, 1.0)


class Throttle:
    """The configured concurrency is a ceiling.

    A rate limit lowers the limit to the calls that the endpoint did admit. Replies raise it again: by
    one at first, as that step will most likely be refused, and then by doubling steps. After several
    failures in a row, one probe at a time asks whether the endpoint is back.
    """

    def __init__(self, ceiling: int, stop_signal: StopSignal) -> None:
        self._ceiling = self._limit = ceiling
        self._stop_signal = stop_signal
        self._lock = threading.Lock()
        self._line: deque[threading.Event] = deque()
        self._flying = 0
        self._step = 1
        self._replies = 0
        self._failures = 0
        self._probes = 0
        self._next_probe = 0.0
        self._probing = False
        self._failing_since: float | None = None
        self.outage: str | None = None
        """The endpoint's latest words, while only probes are sent."""

    def enter(self) -> None:
        """Waits for a turn, first come first served."""
        with self._lock:
            if not self._line and self._take():
                return
            self._line.append(turn := threading.Event())
        while not turn.wait(POLL_SECONDS):
            self._stop_signal.check()
            with self._lock:
                self._admit()

    def leave(self, failure: CallFailed | None) -> float:
        """Ends a turn. Returns for how many seconds the endpoint has done nothing but fail."""
        with self._lock:
            self._flying -= 1
            if failure is None or failure.kind == "rejected":
                self._note_reply()
            else:
                self._note_failure(failure)
            self._admit()
            return 0.0 if self._failing_since is None else time.monotonic() - self._failing_since

    def _take(self) -> bool:
        if self._flying >= self._limit:
            return False
        if self.outage is not None:
            if self._probing or time.monotonic() < self._next_probe:
                return False
            self._probing = True
        self._flying += 1
        return True

    def _admit(self) -> None:
        while self._line and self._take():
            self._line.popleft().set()

    def _note_reply(self) -> None:
        self.outage = self._failing_since = None
        self._failures = self._probes = 0
        self._probing = False
        self._replies += 1
        needed = max(FEWEST_BEFORE_CLIMBING, 2 * self._limit) if self._step == 1 else self._limit
        if self._limit < self._ceiling and self._replies >= needed:
            self._limit = min(self._ceiling, self._limit + self._step)
            self._step *= 2
            self._replies = 0

    def _note_failure(self, failure: CallFailed) -> None:
        if self._failing_since is None:
            self._failing_since = time.monotonic()
        limited = failure.kind == "rate_limit"
        if limited:
            self._limit = max(1, min(self._limit, self._flying))
            self._step, self._replies = 1, 0
        # A rate limit beside calls that were admitted says only that there were too many.
        shut = not (limited and self._flying)
        self._failures += shut
        begins = self._failures >= FAILURES_TO_OUTAGE or (limited and shut and failure.retry_after)
        if self._probing or (begins and self.outage is None):
            self._probes += 1
            self._next_probe = time.monotonic() + max(backoff(self._probes), failure.retry_after or 0.0)
            self.outage, self._probing = str(failure), False
