"""The signal that stops a run."""

import threading


class Stopping(Exception):
    """Ends a thread's work once the run is stopping. The cause is `StopSignal.reason`."""


class StopSignal:
    """To stop is to send nothing new. Calls in flight end by themselves, and are saved."""

    def __init__(self) -> None:
        self._event = threading.Event()
        self._lock = threading.Lock()
        self.reason: BaseException | None = None

    def stop(self, reason: BaseException) -> Stopping:
        """The first reason stands. Returns what the caller should raise."""
        with self._lock:
            if self.reason is None:
                self.reason = reason
        self._event.set()
        return Stopping()

    def check(self) -> None:
        if self.reason is not None:
            raise Stopping

    def pause(self, seconds: float) -> None:
        if self._event.wait(seconds):
            raise Stopping
