"""Reads reports from the user's files, which may appear, change and go while the pages are served."""

import math
import threading
import time
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace
from werkzeug.exceptions import NotFound

from uncensorbench.agreement import read_labels
from uncensorbench.analysis import load_report
from uncensorbench.planning.status import list_runs
from uncensorbench.records.errors import InputError, UncensorBenchError
from uncensorbench.records.progress import RunStatus
from uncensorbench.records.report import Report
from uncensorbench_web.viewer.addresses import slug
from uncensorbench_web.viewer.names import name_of, with_distinct_names
from uncensorbench_web.viewer.sources import (
    ComparisonOutcome,
    ExtraMetrics,
    OpenReport,
    ReportEntry,
    compare_or_refuse,
    extra_metrics,
    labelled_in,
)
from uncensorbench_web.viewer.summaries import read_summary

CACHE_BYTES = 1 << 30
"""Reports stay in memory until their files add up to this. The last two always stay."""
RUNS_SECONDS = 10
"""Counting a large run's calls takes a while, so only the first page counts them afresh each time."""


class Version(NamedTuple):
    """Changes whenever a file does."""

    size: int = 0
    changed: int = 0
    inode: int = 0


def _version(path: Path | None) -> Version:
    try:
        found = path.stat() if path else None
    except OSError:
        found = None
    return Version(found.st_size, found.st_ctime_ns, found.st_ino) if found else Version()


class _Cached(NamedTuple):
    versions: tuple[Version, Version]
    opened: OpenReport


class FileSource:
    """Named reports, and then the runs of a folder."""

    def __init__(self, reports: Sequence[Path], runs_dir: Path | None, labels: Path | None) -> None:
        paths = {path.resolve(): path for path in reports}
        stems = Counter(path.stem for path in paths.values())
        # A key holds no folder unless it must, so that an address also works on a colleague's machine.
        self._named = {
            slug(path.stem, str(whole) if stems[path.stem] > 1 else ""): path for whole, path in paths.items()
        }
        self._runs_dir, self._labels = runs_dir, labels
        self._runs: list[RunStatus] = []
        self._runs_listed = -math.inf
        self._listed: dict[str, ReportEntry] = {}
        self._summaries: dict[Path, tuple[Version, Report | str]] = {}
        self._cached: dict[str, _Cached] = {}
        self._loading = threading.Lock()
        self._comparisons = lru_cache(maxsize=16)(self._compare)

    def entries(self, *, fresh: bool = False) -> list[ReportEntry]:
        entries = [self._entry(key, path, None) for key, path in self._named.items()]
        if self._runs_dir and (fresh or time.monotonic() > self._runs_listed + RUNS_SECONDS):
            try:
                self._runs, self._runs_listed = list_runs(self._runs_dir), time.monotonic()
            except (UncensorBenchError, OSError) as error:
                entries.append(ReportEntry(key="", name=str(self._runs_dir), problem=str(error)))
        for run in self._runs:
            entries.append(self._entry(slug(run.name), Path(run.report) if run.report else None, run))
        entries = with_distinct_names(entries)
        self._listed = {entry.key: entry for entry in entries}
        return entries

    def _entry(self, key: str, path: Path | None, run: RunStatus | None) -> ReportEntry:
        entry = ReportEntry(
            key=key, name=run.route if run else str(path), file=str(path) if path else None, run=run
        )
        if path is None:
            return entry
        version, summary = self._summaries.get(path, (None, ""))
        if version != (now := _version(path)):
            try:
                summary = read_summary(path)
            except UncensorBenchError as error:
                summary = str(error)
            self._summaries[path] = now, summary
        if isinstance(summary, str):
            return replace(entry, problem=summary)
        return replace(entry, name=name_of(summary), summary=summary)

    def open(self, key: str) -> OpenReport:
        with self._loading:
            entry, cached = self._listed.get(key), self._cached.pop(key, None)
            if not (entry and cached and cached.versions == self._versions(entry)):
                self.entries(fresh=True)
                cached = self._load(self._listed.get(key))
            self._cached[key] = cached
            cached.opened.entry = self._listed.get(key, cached.opened.entry)
            while (
                len(self._cached) > 2
                and sum(each.versions[0].size for each in self._cached.values()) > CACHE_BYTES
            ):
                del self._cached[next(iter(self._cached))]
            return cached.opened

    def _versions(self, entry: ReportEntry | None) -> tuple[Version, Version]:
        return _version(Path(entry.file) if entry and entry.file else None), _version(self._labels)

    def _load(self, entry: ReportEntry | None) -> _Cached:
        if entry is None or entry.file is None:
            raise NotFound(
                "No report has this address. It may have been moved, or its run has not written one."
            )
        path, versions = Path(entry.file), self._versions(entry)
        try:
            report = load_report(path)
        except InputError as error:
            self._summaries[path] = versions[0], str(error)
            raise
        try:
            labels = read_labels(self._labels) if self._labels else None
        except InputError as error:
            return _Cached(
                versions, OpenReport(entry, report, {}, partial(ExtraMetrics, audit_problem=str(error)))
            )
        labelled = labelled_in(report, labels or [])
        return _Cached(versions, OpenReport(entry, report, labelled, partial(extra_metrics, report, labels)))

    def comparison(self, key: str, other: str, forced: bool) -> ComparisonOutcome:
        versions = tuple(self._versions(self._listed.get(each)) for each in (key, other))
        return self._comparisons(key, other, forced, versions)

    def _compare(self, key: str, other: str, forced: bool, _versions: object) -> ComparisonOutcome:
        return compare_or_refuse(self.open(key).report, self.open(other).report, forced)
