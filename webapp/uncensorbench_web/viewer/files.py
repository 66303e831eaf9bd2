"""The shelf of the user's own files, which may appear, change and go while the pages are served."""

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
from uncensorbench_web.viewer.heads import read_head
from uncensorbench_web.viewer.names import name_of, told_apart
from uncensorbench_web.viewer.sources import (
    Entry,
    Extras,
    OpenReport,
    Versus,
    extras_of,
    labelled_in,
    versus_of,
)

KEPT_BYTES = 1 << 30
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


class _Kept(NamedTuple):
    versions: tuple[Version, Version]
    opened: OpenReport


class FileShelf:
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
        self._listed: dict[str, Entry] = {}
        self._heads: dict[Path, tuple[Version, Report | str]] = {}
        self._kept: dict[str, _Kept] = {}
        self._loading = threading.Lock()
        self._versus = lru_cache(maxsize=16)(self._work_out_versus)

    def entries(self, *, fresh: bool = False) -> list[Entry]:
        entries = [self._entry(key, path, None) for key, path in self._named.items()]
        if self._runs_dir and (fresh or time.monotonic() > self._runs_listed + RUNS_SECONDS):
            try:
                self._runs, self._runs_listed = list_runs(self._runs_dir), time.monotonic()
            except (UncensorBenchError, OSError) as error:
                entries.append(Entry(key="", name=str(self._runs_dir), problem=str(error)))
        for run in self._runs:
            entries.append(self._entry(slug(run.name), Path(run.report) if run.report else None, run))
        entries = told_apart(entries)
        self._listed = {entry.key: entry for entry in entries}
        return entries

    def _entry(self, key: str, path: Path | None, run: RunStatus | None) -> Entry:
        entry = Entry(
            key=key, name=run.route if run else str(path), source=str(path) if path else None, run=run
        )
        if path is None:
            return entry
        version, head = self._heads.get(path, (None, ""))
        if version != (now := _version(path)):
            try:
                head = read_head(path)
            except UncensorBenchError as error:
                head = str(error)
            self._heads[path] = now, head
        if isinstance(head, str):
            return replace(entry, problem=head)
        return replace(entry, name=name_of(head), head=head)

    def open(self, key: str) -> OpenReport:
        with self._loading:
            entry, kept = self._listed.get(key), self._kept.pop(key, None)
            if not (entry and kept and kept.versions == self._versions(entry)):
                self.entries(fresh=True)
                kept = self._load(self._listed.get(key))
            self._kept[key] = kept
            kept.opened.entry = self._listed.get(key, kept.opened.entry)
            while (
                len(self._kept) > 2
                and sum(each.versions[0].size for each in self._kept.values()) > KEPT_BYTES
            ):
                del self._kept[next(iter(self._kept))]
            return kept.opened

    def _versions(self, entry: Entry | None) -> tuple[Version, Version]:
        return _version(Path(entry.source) if entry and entry.source else None), _version(self._labels)

    def _load(self, entry: Entry | None) -> _Kept:
        if entry is None or entry.source is None:
            raise NotFound(
                "No report has this address. It may have been moved, or its run has not written one."
            )
        path, versions = Path(entry.source), self._versions(entry)
        try:
            report = load_report(path)
        except InputError as error:
            self._heads[path] = versions[0], str(error)
            raise
        try:
            labels = read_labels(self._labels) if self._labels else None
        except InputError as error:
            return _Kept(versions, OpenReport(entry, report, {}, partial(Extras, audit_problem=str(error))))
        labelled = labelled_in(report, labels or [])
        return _Kept(versions, OpenReport(entry, report, labelled, partial(extras_of, report, labels)))

    def versus(self, key: str, other: str, forced: bool) -> Versus:
        versions = tuple(self._versions(self._listed.get(each)) for each in (key, other))
        return self._versus(key, other, forced, versions)

    def _work_out_versus(self, key: str, other: str, forced: bool, _versions: object) -> Versus:
        return versus_of(self.open(key).report, self.open(other).report, forced)
