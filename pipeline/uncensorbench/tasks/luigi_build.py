"""Runs Luigi tasks inside this process, from any thread, with settings that no `luigi.cfg` changes."""

import logging
import signal
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

import luigi
from luigi.scheduler import Scheduler
from luigi.task_register import Register
from luigi.worker import Worker

# With no handler of its own, Luigi's log of a failed task would reach the terminal as a traceback.
logging.getLogger("luigi-interface").addHandler(logging.NullHandler())
logging.getLogger("luigi.scheduler").addHandler(logging.NullHandler())

_thread = threading.local()


class _Uncached(Register):
    """Luigi keeps each task for ever and hands it out again. Ours hold live state, and number 200,000."""

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        return type.__call__(cls, *args, **kwargs)


class Stage(luigi.Task, metaclass=_Uncached):
    """A task of this pipeline. Its parameters are only names, since Luigi logs them and sends them on."""

    task_namespace = "uncensorbench"

    def __init__(self, **parameters: str) -> None:
        super().__init__(**parameters)  # type: ignore[no-untyped-call]

    @classmethod
    @cache
    def get_params(cls) -> Any:
        # Luigi searches the class for them several times for each instance.
        return super().get_params()  # type: ignore[no-untyped-call]

    def on_failure(self, exception: BaseException) -> str:
        """Keeps the cause in this process: the scheduler is told only its kind."""
        _thread.worker.fail(exception)
        return type(exception).__name__


class StageWorker(Worker):
    """A worker that forks nothing, sends no mail and leaves signals alone."""

    def __init__(self, scheduler: object, name: str) -> None:
        super().__init__(  # type: ignore[no-untyped-call]
            scheduler=scheduler,
            worker_id=name,
            keep_alive=False,
            timeout=0,
            task_limit=None,
            send_failure_email=False,
            no_install_shutdown_handler=True,
            check_unfulfilled_deps=False,
            check_complete_on_run=False,
            force_multiprocessing=False,
            task_process_context=None,
            cache_task_completion=False,
        )
        self._failure: BaseException | None = None

    def work_on(self, tasks: Sequence[Stage]) -> None:
        """Runs what the scheduler hands out of these and their requirements, until the first failure."""
        _thread.worker = self
        try:
            for task in tasks:
                self.add(task)  # type: ignore[no-untyped-call]
            self.run()  # type: ignore[no-untyped-call]
        finally:
            if self._failure:
                raise self._failure

    def fail(self, cause: BaseException) -> None:
        self._failure = self._failure or cause
        self.handle_interrupt(signal.SIGUSR1, None)  # type: ignore[no-untyped-call]

    def _log_complete_error(self, task: Stage, tb: str) -> None:
        self.fail(RuntimeError(tb.strip().splitlines()[-1]))

    _log_dependency_error = _log_complete_error


def build(task: Stage) -> None:
    """Runs a task and what it requires. Luigi would only log a failure; this raises it."""
    scheduler = Scheduler(record_task_history=False, batch_emails=False, resources={})
    with StageWorker(scheduler, "local") as worker:
        worker.work_on([task])
