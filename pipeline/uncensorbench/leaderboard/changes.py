"""The two changes to a leaderboard, `submit` and `remove`. Each is safe to repeat."""

from datetime import datetime, timedelta
from typing import Literal

from msgspec.structs import replace

from uncensorbench.leaderboard.board import Board
from uncensorbench.leaderboard.place import Place
from uncensorbench.leaderboard.sheet import Line, plain
from uncensorbench.leaderboard.submission import Submission
from uncensorbench.records import digest
from uncensorbench.records.errors import InputError, nearest
from uncensorbench.records.leaderboard import UNVERIFIED, Receipt, Removal
from uncensorbench.records.text import excerpt


def submit(
    place: Place,
    submission: Submission,
    *,
    replacing: bool = False,
    fingerprint: str | None = None,
    dry_run: bool = False,
) -> Receipt:
    """Adds the row, unless it is there. `replacing` first drops the model's others, or those of one group."""
    if fingerprint is not None and not replacing:
        raise InputError("--fingerprint only narrows --replace. Add --replace, or leave it out.")
    receipts: list[Receipt] = []

    def edit(board: Board) -> Board | None:
        own = board.lines_of(submission.row.model)
        earlier = [line for line in own if (it := board.details_of(line)) and it.id == submission.details.id]
        dropped = []
        if replacing:
            # A repeated command may name a group that its first run has emptied.
            own_group = submission.details.fingerprint or UNVERIFIED
            group = board.find_group(fingerprint, [own_group], missing_ok=bool(earlier))
            dropped = [line for line in board.lines_of(submission.row.model, group) if line not in earlier]
        status: Literal["added", "updated", "unchanged"] = "updated" if earlier else "added"
        if earlier and not dropped and (same := _as_listed(board, earlier[0], submission)):
            status, (row, details) = "unchanged", same
        else:
            row, details = _with_unique_time(board, submission)
        # When a commit arrives and its reply does not, the try before this one tells what happened.
        if status != "unchanged" or not receipts:
            receipts.append(
                Receipt(
                    status="proposed" if place.pull_request and status != "unchanged" else status,
                    dry_run=dry_run,
                    destination=place.name,
                    url=None,
                    replaced=len(dropped),
                    row=row,
                    details=details,
                )
            )
        return None if status == "unchanged" else board.without(earlier + dropped).plus(row, details)

    if dry_run:
        edit(place.read(missing_ok=True))
        return receipts[-1]
    row, details = submission
    mark = digest(
        details.id, details.audit, details.settings, row.sample_responses_url, replacing, fingerprint
    )
    url = place.change(edit, f"Add {excerpt(row.model, 80)} ({mark})", missing_ok=True)
    return replace(receipts[-1], url=url)


def remove(place: Place, model: str, *, fingerprint: str | None = None, dry_run: bool = False) -> Removal:
    """Drops a model's rows, or those of one group. Refused when there are none."""
    if not plain(model):
        raise InputError("--model is blank. Give the name as `leaderboard show` prints it.")
    counts: list[int] = []

    def edit(board: Board) -> Board | None:
        group = board.find_group(fingerprint, missing_ok=bool(counts))
        if lines := board.lines_of(model, group):
            counts.append(len(lines))
            return board.without(lines)
        if counts:
            return None
        if groups := sorted({board.group_of(line) for line in board.lines_of(model)}):
            raise InputError(f"{model!r} has no row under {group}. Its rows are under: {', '.join(groups)}.")
        names = {line.model for line in board.sheet.lines if line.model}
        raise InputError(f"There is no row of {model!r} in {place.name}. {nearest(model, names)}")

    url = None
    if dry_run:
        edit(place.read())
    else:
        url = place.change(
            edit, f"Remove {excerpt(model, 80)} ({digest(ascii(plain(model)), ascii(fingerprint))})"
        )
    return Removal(
        status="proposed" if place.pull_request else "removed",
        dry_run=dry_run,
        destination=place.name,
        url=url,
        model=plain(model),
        removed=counts[-1],
    )


def _as_listed(board: Board, line: Line, submission: Submission) -> Submission | None:
    """The listed row, if only its times differ from the submission's."""
    row, details = line.row, board.details_of(line)
    if row is None or details is None or row.sample_responses_url != submission.row.sample_responses_url:
        return None
    retimed = replace(submission.details, row=details.row, measured_at=details.measured_at)
    return Submission(row, details) if retimed == details else None


def _with_unique_time(board: Board, submission: Submission) -> Submission:
    """Two rows of one model never share a second, since the time tells their details apart."""
    row, details = submission
    taken = {
        it.row.timestamp for item in board.beside.items if (it := item.details) and it.row.model == row.model
    }
    taken |= {line.row.timestamp for line in board.lines_of(row.model) if line.row}
    time = row.timestamp
    while time in taken:
        time = f"{datetime.fromisoformat(time) + timedelta(seconds=1):%Y-%m-%dT%H:%M:%SZ}"
    return Submission(
        replace(row, timestamp=time), replace(details, row=replace(details.row, timestamp=time))
    )
