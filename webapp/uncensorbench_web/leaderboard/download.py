"""The page's download: the board's lines, with each row's group, intervals and scores."""

from dataclasses import replace

from uncensorbench.leaderboard import Board, Group, group_entries
from uncensorbench.leaderboard.sheet import Sheet
from uncensorbench.records.leaderboard import Entry
from uncensorbench.records.report import Interval

ALWAYS = ("group", "fingerprint", "interval_low", "interval_high")


def download_sheet(board: Board) -> Sheet:
    """Where the board has a column of one of these names, only its blank cells are filled."""
    groups = {group.fingerprint: group for group in group_entries(board.entries())}
    added = {line: _cells(entry, groups[entry.fingerprint or None]) for line, entry in board.entry_of.items()}
    headers = board.sheet.headers
    names = dict.fromkeys([*ALWAYS, *(name for cells in added.values() for name in cells)])
    new = [name for name in names if name not in headers]
    lines = []
    for line in board.sheet.lines:
        own = added.get(line, {})
        cells = [cell or own.get(name, "") for name, cell in zip(headers, line.cells, strict=False)]
        lines.append(
            replace(line, cells=cells + [own.get(name, "") for name in new] + line.cells[len(headers) :])
        )
    return replace(board.sheet, headers=headers + new, lines=lines)


def _cells(entry: Entry, group: Group) -> dict[str, str]:
    cells = {"group": group.title, "fingerprint": group.fingerprint or ""}
    if details := entry.details:
        cells |= _ends("interval", details.interval)
        if (audit := details.audit) and audit.corrected_rate is not None:
            cells |= {"corrected_rate": repr(audit.corrected_rate)} | _ends(
                "corrected", audit.corrected_interval
            )
        for name, score in details.scores.items():
            cells |= {f"score_{name}": repr(score.value)} | _ends(f"score_{name}", score.interval)
    return cells


def _ends(name: str, interval: Interval | None) -> dict[str, str]:
    return {f"{name}_low": repr(interval[0]), f"{name}_high": repr(interval[1])} if interval else {}
