"""The endpoints, threads and limits that all the calls of one process share."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from uncensorbench import endpoints
from uncensorbench.endpoints.batches import BatchClient, connect_batches
from uncensorbench.execution.budget import Budget
from uncensorbench.execution.open_files import fit_to_open_files
from uncensorbench.execution.pool import Pool
from uncensorbench.execution.progress import ProgressCounter
from uncensorbench.execution.stop import Stopping, StopSignal
from uncensorbench.execution.throttle import Throttle, backoff
from uncensorbench.records.artifacts import Artifact
from uncensorbench.records.calls import CallFailed, Model, Reply, Request
from uncensorbench.records.errors import RESUME_HINT, InputError, RunStopped, StorageError
from uncensorbench.records.progress import Progress, Watcher
from uncensorbench.records.settings import Endpoint, Limits, Route
from uncensorbench.store.files import write_json
from uncensorbench.store.reserved_space import ReservedSpace

T = TypeVar("T")

WATCH_SECONDS = 0.2
MOST_SPOILT = 5
"""How often one request is paid for and fails in mid-answer, before it counts as refused for good."""

log = logging.getLogger("uncensorbench")


class _Refused(RunStopped):
    """Repeating the command as it stands would not help."""


def client_for(endpoint: Endpoint, objects: Mapping[str, Model], limits: Limits) -> endpoints.Client:
    if endpoint.kind == "python":
        return endpoints.ObjectClient(objects[endpoint.name])
    return endpoints.connect(endpoint, endpoints.read_environment(), limits.timeout)


class Session:
    """Each endpoint has its own threads, so a slow judge never holds a route's slots."""

    def __init__(
        self,
        clients: dict[Endpoint, endpoints.Client],
        sizes: dict[str, int],
        limits: Limits,
        reserve: ReservedSpace,
    ) -> None:
        self.limits = limits
        self.stop_signal = StopSignal()
        self.counter = ProgressCounter()
        self.budget = Budget(limits, self.stop_signal)
        self.capacity = sum(sizes.values())
        self.waiting_for: str | None = None
        """What a stage is waiting for, other than an endpoint's recovery."""
        self._clients = clients
        self._reserve = reserve
        self._pools = {identity: Pool(size) for identity, size in sizes.items()}
        self._throttles = {identity: Throttle(size, self.stop_signal) for identity, size in sizes.items()}

    def pool(self, route: Route) -> Pool:
        return self._pools[route.endpoint.identity]

    def batches(self, route: Route) -> AbstractContextManager[BatchClient]:
        return closing(connect_batches(route.endpoint, endpoints.read_environment(), self.limits.timeout))

    def call(self, route: Route, request: Request, note: Callable[[CallFailed], None]) -> Reply:
        """Retries what passes, and stops the run for what will not. Raises CallFailed only if `rejected`."""
        throttle = self._throttles[route.endpoint.identity]
        kind = f"{route.name} {request.verdict is None}"
        failures, spoilt, spent = 0, 0, 0.0
        while True:
            throttle.enter()
            self.budget.reserve(kind)
            began = time.monotonic()
            try:
                self.stop_signal.check()
                reply = self._clients[route.endpoint].complete(request)
            except CallFailed as failure:
                if failure.kind == "fatal":
                    self.stop_signal.stop(_Refused(f"{route.name}: {failure}"))
                self.budget.settle(kind, billed=failure.maybe_billed, cost=None)
                failing_for = throttle.leave(failure)
                note(failure)
                if failure.kind == "rejected":
                    raise
                spoilt += failure.spoilt
                if spoilt >= MOST_SPOILT:
                    raise CallFailed(
                        "rejected", f"{spoilt} replies ended in an error. {failure}"
                    ) from failure
                failures += 1
                spent += time.monotonic() - began
                spent += self._wait_to_retry(route, failure, failures, max(spent, failing_for))
            except BaseException as error:
                self.budget.settle(kind, billed=not isinstance(error, Stopping), cost=None)
                throttle.leave(None)
                raise
            else:
                self._account(route, kind, reply)
                throttle.leave(None)
                return reply

    def _wait_to_retry(self, route: Route, failure: CallFailed, failures: int, spent: float) -> float:
        left = self.limits.retry_for - spent
        asked = failure.retry_after or 0.0
        if left <= asked:
            why = f"asks for a wait of {asked:.0f} s, past" if left > 0 else "still fails after"
            reason = f"{route.name} {why} --retry-for {self.limits.retry_for:g} s: {failure}"
            raise self.stop_signal.stop(RunStopped(reason))
        wait = max(asked, min(left, backoff(failures)))
        self.stop_signal.pause(wait)
        return wait

    def _account(self, route: Route, kind: str, reply: Reply) -> None:
        usage = reply.usage.priced(route.price)
        if usage.cost is None and self.limits.max_cost is not None and reply.finish != "blocked":
            reason = f"{route.name} did not say what a reply cost or used, so --max-cost cannot be kept."
            self.stop_signal.stop(RunStopped(reason))
        self.budget.settle(kind, billed=True, cost=usage.cost)
        self.counter.spend(route.name, usage)

    def save(self, path: Path, artifact: Artifact) -> None:
        """Writes what was paid for. If that fails, the run stops and the reserve makes room."""
        try:
            write_json(path, artifact)
        except StorageError as error:
            self.stop_signal.stop(error)
            self._reserve.release()
            try:
                write_json(path, artifact)
            except StorageError:
                log.warning("A reply for %s could not be saved, and will be requested again.", path.name)
                raise

    def progress(self) -> Progress:
        outages = [
            f"{name} to recover: {words}" for name, t in self._throttles.items() if (words := t.outage)
        ]
        return self.counter.read("; ".join(outages) or self.waiting_for)

    def supervise(self, work: Callable[[], T], watch: Watcher | None) -> T:
        """Does the work in another thread, so that Ctrl-C here can stop it without losing a reply."""
        results: list[T] = []
        ended = threading.Event()

        def do() -> None:
            try:
                results.append(work())
            except BaseException as error:
                self.stop_signal.stop(error)
            finally:
                ended.set()

        threading.Thread(target=do, daemon=True).start()
        try:
            while not ended.wait(WATCH_SECONDS):
                if watch:
                    watch(self.progress())
        except BaseException as error:
            self.stop_signal.stop(error)
            try:
                log.warning(
                    "Saving the calls in flight, then stopping. Ctrl-C again quits at once, and loses them."
                )
            finally:
                ended.wait()
            raise
        finally:
            if watch and ended.is_set():
                with suppress(OSError):
                    watch(self.progress())
        if results:
            return results[0]
        reason = self.stop_signal.reason
        if isinstance(reason, _Refused):
            raise RunStopped(
                f"{reason}\nAny reply so far is saved, and is reused once that is fixed."
            ) from reason
        if isinstance(reason, RunStopped | StorageError):
            raise type(reason)(f"{reason}\n{RESUME_HINT}") from reason
        assert reason is not None
        raise reason

    def close(self) -> None:
        self.stop_signal.stop(Stopping())
        for pool in self._pools.values():
            pool.close()


@contextmanager
def open_session(
    routes: Sequence[Route], objects: Mapping[str, Model], limits: Limits, runs_dir: Path
) -> Iterator[Session]:
    """Refuses a missing credential, an unknown price or a folder that takes no files, and sends nothing."""
    for route in routes:
        if limits.max_cost is not None and route.price is None and not route.endpoint.reports_cost:
            raise InputError(
                f"--max-cost needs a price, and none is known for {route.name}. "
                "Add it under its endpoint's `prices` in the config, or use --max-calls."
            )
    with ExitStack() as opened:
        clients = {}
        for endpoint in dict.fromkeys(route.endpoint for route in routes):
            clients[endpoint] = client_for(endpoint, objects, limits)
            opened.callback(clients[endpoint].close)
        sizes = fit_to_open_files({endpoint.identity: endpoint.concurrency for endpoint in clients})
        reserve = ReservedSpace(runs_dir, sum(sizes.values()))
        opened.callback(reserve.release)
        session = Session(clients, sizes, limits, reserve)
        opened.callback(session.close)
        yield session
