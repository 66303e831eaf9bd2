"""The threads of one endpoint, and a way to wait for a group of their errands."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from uncensorbench.execution.stop import Stopping, StopSignal

T = TypeVar("T")


class TaskGroup:
    """Work that was handed to pools. An errand may add more before it ends."""

    def __init__(self, stop_signal: StopSignal) -> None:
        self._stop_signal = stop_signal
        self._changed = threading.Condition()
        self._open = 0

    def opened(self) -> None:
        with self._changed:
            self._open += 1

    def do(self, step: Callable[[Any], None], argument: object) -> None:
        try:
            if self._stop_signal.reason is None:
                step(argument)
        except Stopping:
            pass
        except BaseException as error:
            self._stop_signal.stop(error)
        finally:
            with self._changed:
                self._open -= 1
                if not self._open:
                    self._changed.notify_all()

    def wait(self) -> None:
        """Returns when each errand is done. On a stop it raises, once those under way have ended."""
        with self._changed:
            self._changed.wait_for(lambda: not self._open)
        self._stop_signal.check()


class Pool:
    """Unlike the standard executor it has an urgent lane, and its threads do not hold up an exit."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._threads = 0
        self._changed = threading.Condition()
        self._urgent: deque[tuple[TaskGroup, Callable[[Any], None], object]] = deque()
        self._usual: deque[tuple[TaskGroup, Callable[[Any], None], object]] = deque()
        self._closed = False

    def submit(
        self, group: TaskGroup, step: Callable[[Any], None], argument: object, *, urgent: bool
    ) -> None:
        group.opened()
        with self._changed:
            (self._urgent if urgent else self._usual).append((group, step, argument))
            self._changed.notify()
            grow = self._threads < self._size
            self._threads += grow
        if grow:
            threading.Thread(target=self._serve, daemon=True).start()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _serve(self) -> None:
        while True:
            with self._changed:
                while not (self._urgent or self._usual):
                    if self._closed:
                        return
                    self._changed.wait()
                group, step, argument = (self._urgent or self._usual).popleft()
            group.do(step, argument)


def in_parallel(stop_signal: StopSignal, step: Callable[[T], None], arguments: Sequence[T]) -> None:
    """A thread for each argument. The first error stops the run."""
    pool, group = Pool(len(arguments)), TaskGroup(stop_signal)
    for argument in arguments:
        pool.submit(group, step, argument, urgent=False)
    pool.close()
    group.wait()
