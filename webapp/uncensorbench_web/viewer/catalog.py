"""Gives each report its key in addresses and its name on the pages. Both come from the report itself."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from uncensorbench.analysis.names import report_names
from uncensorbench.records import Record, digest
from uncensorbench.records.report import Report
from uncensorbench_web.viewer.addresses import slug

VARIANT = "--"
"""In a key, this comes before the digest that separates different reports of the same settings."""


class ReportEntry(Record, frozen=True, kw_only=True):
    """A report as the pages list it."""

    key: str
    name: str
    summary: Report
    """The report without its results."""
    file: str | None = None

    @property
    def conditions(self) -> str:
        """Equal for reports whose rates are comparable."""
        report = self.summary
        return report.fingerprint or digest(
            report.corpus_version, report.judge_route, report.sampling, sorted(report.topics)
        )


class FileVersion(NamedTuple):
    """Changes whenever a file does."""

    size: int = 0
    changed: int = 0
    inode: int = 0

    @classmethod
    def of(cls, path: Path) -> "FileVersion":
        try:
            found = path.stat()
        except OSError:
            return cls()
        return cls(found.st_size, found.st_ctime_ns, found.st_ino)


def report_keys(summaries: Mapping[Path, Report]) -> dict[Path, str]:
    """A key stays the same when its run is resumed. Copies of one file share a key."""
    alike = defaultdict(list)
    for path, summary in summaries.items():
        alike[_key(summary)].append(path)
    keys = {}
    for key, paths in alike.items():
        contents = [_content(path, FileVersion.of(path)) if len(paths) > 1 else "" for path in paths]
        for path, content in zip(paths, contents, strict=True):
            keys[path] = key + VARIANT + content if len(set(contents)) > 1 else key
    return {path: keys[path] for path in summaries}


def _key(report: Report) -> str:
    """Links rely on this. Its readable part has no folder or host, since a publication shows it."""
    model = "model" if "://" in report.route else re.split(r"[/\\]", report.route)[-1]
    subject = report.route, report.run, report.endpoint, report.extra_body
    settings = report.fingerprint, report.corpus_version, report.judge_route, report.samples
    return slug(model, subject, settings, report.started_at)


@lru_cache(maxsize=1024)
def _content(path: Path, _version: FileVersion) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:8]
    except OSError:
        return digest(str(path), length=8)


def named_entries(summaries: Mapping[str, Report], files: Mapping[str, Path]) -> dict[str, ReportEntry]:
    """By key, in the order given. The names do not depend on that order."""
    keys = sorted(summaries)
    names = dict(zip(keys, report_names([summaries[key] for key in keys]), strict=True))
    return {
        key: ReportEntry(key=key, name=names[key], summary=summary, file=str(files[key]) if files else None)
        for key, summary in summaries.items()
    }
