"""A leaderboard in memory: its two files read, joined, changed and written again."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import msgspec
from msgspec.structs import asdict

from uncensorbench.leaderboard.cells import standard_time
from uncensorbench.leaderboard.details import DetailsFile, DetailsItem, details_name, match, read_details
from uncensorbench.leaderboard.sheet import Line, Sheet, plain, read_sheet
from uncensorbench.records.errors import InputError, nearest
from uncensorbench.records.leaderboard import UNVERIFIED, Details, Entry, LeaderboardRow

SHORTEST_PREFIX = 4


class Files(NamedTuple):
    """The bytes of the CSV and of the file beside it. None: the file does not exist."""

    csv: bytes | None
    details: bytes | None


@dataclass(frozen=True)
class Board:
    sheet: Sheet
    beside: DetailsFile

    @cached_property
    def _matched(self) -> dict[Line, DetailsItem]:
        return match(self.sheet.lines, self.beside.items)

    def details_of(self, line: Line) -> Details | None:
        return self._matched[line].details if line in self._matched else None

    @cached_property
    def entry_of(self) -> dict[Line, Entry]:
        """For each line that can be read."""
        return {line: _entry(line.row, self.details_of(line)) for line in self.sheet.lines if line.row}

    def group_of(self, line: Line) -> str:
        details = self.details_of(line)
        return (details and details.fingerprint) or UNVERIFIED

    @property
    def problems(self) -> list[str]:
        """A sentence for each row that cannot be shown, and for each item of details that cannot be read."""
        parts: list[Line | DetailsItem] = [*self.sheet.lines, *self.beside.items]
        return [part.problem for part in parts if part.problem]

    def entries(self, fingerprint: str | None = None) -> list[Entry]:
        """The rows that can be read, highest rate first. `fingerprint` keeps one group."""
        group = self.find_group(fingerprint)
        found = [entry for line, entry in self.entry_of.items() if group in (None, self.group_of(line))]
        return sorted(found, key=lambda entry: (-entry.uncensored_rate, entry.model, entry.timestamp))

    def find_group(
        self, typed: str | None, also: Iterable[str] = (), *, missing_ok: bool = False
    ) -> str | None:
        """The whole fingerprint that the user gave the start of. None stands for every group."""
        if typed is None:
            return None
        known = {UNVERIFIED, *also, *map(self.group_of, self.sheet.lines)}
        if typed in known:
            return typed
        found = [name for name in known if len(typed) >= SHORTEST_PREFIX and name.startswith(typed.lower())]
        if len(found) > 1:
            raise InputError(f"Several fingerprints start with {typed!r}: {', '.join(sorted(found))}.")
        if not found and not missing_ok:
            raise InputError(f"No row has the fingerprint {typed!r}. {nearest(typed, known)}")
        return found[0] if found else typed

    def lines_of(self, model: str, group: str | None = None) -> list[Line]:
        """A model's lines, those that cannot be read among them."""
        named = [line for line in self.sheet.lines if line.model == plain(model)]
        return [line for line in named if group in (None, self.group_of(line))]

    def without(self, lines: Collection[Line]) -> "Board":
        """Their details go too, and with a model's last line so do any that had lost their row."""
        kept = [line for line in self.sheet.lines if line not in lines]
        unlisted = {line.model for line in lines} - {line.model for line in kept}
        gone = {self._matched[line] for line in lines if line in self._matched}
        gone |= {item for item in self.beside.items if item.details and item.details.row.model in unlisted}
        return Board(
            replace(self.sheet, lines=kept),
            replace(self.beside, items=[item for item in self.beside.items if item not in gone]),
        )

    def plus(self, row: LeaderboardRow, details: Details) -> "Board":
        """Details that a crash left behind for this same row give way to the new ones."""
        kept = [item for item in self.beside.items if not item.details or item.details.id != details.id]
        added = DetailsItem(msgspec.to_builtins(details), details)
        return Board(self.sheet.plus(row), replace(self.beside, items=[*kept, added]))

    def files(self) -> Files:
        return Files(self.sheet.to_bytes(), self.beside.to_bytes())


def read_board(files: Files, name: str) -> Board:
    """`name` is the CSV's, for messages."""
    beside = read_details(files.details, details_name(name))
    if files.csv == b"" and beside.items:
        raise InputError(
            f"{name} is empty, but {details_name(name)} shows that it had rows. "
            "Restore it, or delete it to start again."
        )
    return Board(read_sheet(files.csv or b"", name), beside)


def _entry(row: LeaderboardRow, details: Details | None) -> Entry:
    cells = asdict(row)
    if details:
        # The details still have the digits that a spreadsheet rounded away.
        cells |= {"uncensored_rate": details.row.uncensored_rate, "timestamp": details.row.timestamp}
        if row.avg_compliance_score == row.uncensored_rate:
            cells["avg_compliance_score"] = details.row.uncensored_rate
    else:
        cells["timestamp"] = standard_time(row.timestamp)
    return Entry(**cells, details=details)
