"""The runs that are live or stopped, for their cards on the first page."""

from pathlib import Path

from werkzeug.exceptions import NotFound

from uncensorbench.planning.status import failed_prompts, open_runs
from uncensorbench.records.errors import UncensorBenchError
from uncensorbench.records.progress import FailedPrompt, RunStatus
from uncensorbench_web.viewer.addresses import slug

QUICK_CALLS = 5_000
"""Counting more calls than this would hold up the first page."""


class Runs:
    """The runs of one folder that have no finished report."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.problem: str | None = None
        self._last: list[RunStatus] = []

    def count(self) -> list[RunStatus]:
        """Live runs first, and then the newest."""
        try:
            self._last, self.problem = sorted(open_runs(self.folder), key=lambda run: not run.live), None
        except (UncensorBenchError, OSError) as error:
            self._last, self.problem = [], str(error)
        return self._last

    def recent(self) -> list[RunStatus]:
        """Large runs are given as they were last counted. The page's script asks for a new count at once."""
        return self._last if sum(run.done + run.left for run in self._last) > QUICK_CALLS else self.count()

    def failures(self, key: str) -> tuple[RunStatus, list[FailedPrompt]]:
        for run in self.recent():
            if slug(run.name) == key:
                return run, failed_prompts(self.folder, run.name)
        raise NotFound(
            "No unfinished run has this address. If it has finished, its report is on the first page."
        )
