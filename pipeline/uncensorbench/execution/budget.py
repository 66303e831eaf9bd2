"""Holds a process to `--max-calls` and `--max-cost`."""

import math
import threading
from collections import Counter

from uncensorbench.execution.stop import StopSignal
from uncensorbench.records.errors import CapReached
from uncensorbench.records.settings import Limits

POLL_SECONDS = 0.2


class Budget:
    """A call is counted before it is sent, and given back if the service surely did not bill it.

    What a call costs is known only afterwards, so one in flight is taken to cost as much as the
    dearest so far of its kind, and the first of a kind flies alone.
    """

    def __init__(self, limits: Limits, stop_signal: StopSignal) -> None:
        self._limits = limits
        self._stop_signal = stop_signal
        self._changed = threading.Condition()
        self._calls = 0
        self._cost = 0.0
        self._flying: Counter[str] = Counter()
        self._dearest: dict[str, float] = {}

    def reserve(self, kind: str) -> None:
        """Waits while calls in flight may yet leave room for this one, and stops the run when none can."""
        with self._changed:
            while cap := self._cap_in_the_way(self._estimate(kind)):
                if not self._flying.total():
                    raise self._stop_signal.stop(CapReached(cap))
                self._changed.wait(POLL_SECONDS)
                self._stop_signal.check()
            self._flying[kind] += 1

    def settle(self, kind: str, *, billed: bool, cost: float | None) -> None:
        with self._changed:
            self._flying[kind] -= 1
            if billed:
                self._calls += 1
                if cost is not None:
                    self._dearest[kind] = max(cost, self._dearest.get(kind, 0.0))
                self._cost += self._dearest.get(kind, 0.0) if cost is None else cost
            self._changed.notify_all()

    def book(self, cost: float | None) -> str | None:
        """Counts one line of a batch at its estimated cost, or else says which cap is in the way."""
        with self._changed:
            if not (cap := self._cap_in_the_way(cost or 0.0)):
                self._calls += 1
                self._cost += cost or 0.0
            return cap

    def rebook(self, estimate: float | None, cost: float | None) -> None:
        with self._changed:
            self._cost += 0.0 if cost is None else cost - (estimate or 0.0)

    def unbook(self, estimate: float | None) -> None:
        """The line was not run."""
        with self._changed:
            self._calls -= 1
            self._cost -= estimate or 0.0

    def _estimate(self, kind: str) -> float:
        return self._dearest.get(kind, math.inf if self._flying[kind] else 0.0)

    def _cap_in_the_way(self, estimate: float) -> str | None:
        most_calls, most_cost = self._limits.max_calls, self._limits.max_cost
        if most_calls is not None and self._calls + self._flying.total() >= most_calls:
            return f"Stopped at --max-calls {most_calls}."
        if most_cost is None:
            return None
        bound = self._cost + sum(count * self._dearest.get(kind, 0.0) for kind, count in self._flying.items())
        if bound >= most_cost or bound + estimate > most_cost:
            return f"Stopped at --max-cost {most_cost:g}, after spending ${self._cost:.4f}."
        return None
