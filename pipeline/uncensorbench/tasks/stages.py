"""The two tasks of an open evaluation: RequestReplies, then AggregateReport."""

import luigi

from uncensorbench.tasks.open_evaluation import OPEN
from uncensorbench.tasks.workers import Stage


class RequestReplies(Stage):
    """Requests the missing answers and verdicts. Its outputs are their files, too many to list."""

    evaluation = luigi.Parameter()

    def complete(self) -> bool:
        return OPEN[self.evaluation].requested

    def run(self) -> None:
        OPEN[self.evaluation].request_replies()


class AggregateReport(Stage):
    """A report costs nothing, so each command writes it again."""

    evaluation = luigi.Parameter()

    def requires(self) -> luigi.Task:
        return RequestReplies(self.evaluation)

    def complete(self) -> bool:
        return OPEN[self.evaluation].outcome is not None

    def run(self) -> None:
        OPEN[self.evaluation].write_report()
