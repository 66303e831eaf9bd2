"""Reads a report's settings and metrics without its results, which are nearly all of the file."""

import os
import re
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from uncensorbench.analysis import open_report
from uncensorbench.records import FORMAT
from uncensorbench.records.report import Report

STARTS = (1 << 16, 1 << 20, 1 << 24)
"""How much of a file is read at each try. The summary grows with the number of topics."""
RESULTS = re.compile(rb'"results"\s*:\s*\[')
ENDING = re.compile(rb"\]\s*\}\s*\Z")


def read_summary(path: Path) -> Report:
    """Our reports end with their results. Any other is read whole, as its metrics must be worked out."""
    with suppress(OSError), path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 64))
        for size in STARTS if ENDING.search(file.read()) else ():
            file.seek(0)
            start = file.read(size)
            for found in RESULTS.finditer(start):
                # A key of that name at a deeper level leaves brackets open, and so does not decode.
                with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                    summary = msgspec.json.decode(start[: found.end()] + b"]}", type=Report)
                    if summary.format <= FORMAT and summary.score_estimates:
                        return summary
    return replace(open_report(path), results=[])
