"""The stage that puts a report on a leaderboard."""

from collections.abc import Callable
from pathlib import Path

import luigi

from uncensorbench import leaderboard
from uncensorbench.agreement import read_labels
from uncensorbench.analysis import load_report
from uncensorbench.records import Record
from uncensorbench.records.leaderboard import Claim, Receipt
from uncensorbench.store.files import check_writable, write_json
from uncensorbench.store.folder import receipt_path
from uncensorbench.tasks.luigi_build import Stage, build


class SubmitOptions(Record, frozen=True, kw_only=True):
    """The flags of `leaderboard submit`."""

    report: Path
    claim: Claim
    runs_dir: Path
    labels: Path | None = None
    csv: Path | None = None
    space: str | None = None
    replace: bool = False
    fingerprint: str | None = None
    pull_request: bool = False
    publish_system: bool = False
    dry_run: bool = False


class Submit(Stage):
    """Its output is a receipt. Only the leaderboard knows if the row is still there, so it always runs."""

    receipt_path = luigi.Parameter()

    work: Callable[[], Receipt]
    """Set on the instance, never as a parameter: it can reach the token."""
    receipt: Receipt | None = None

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(self.receipt_path)

    def complete(self) -> bool:
        return self.receipt is not None

    def run(self) -> None:
        path = Path(self.output().path)
        check_writable(path, "--runs-dir")
        receipt = self.work()
        write_json(path, receipt)
        self.receipt = receipt


def submit_report(options: SubmitOptions, token: Callable[[], str] | None = None) -> Receipt:
    """`token` gives the Hub token. It is called only once the report has passed every check."""
    place = leaderboard.open_place(options.csv, options.space, pull_request=options.pull_request, token=token)
    submission = leaderboard.prepare(
        load_report(options.report),
        options.claim,
        labels=read_labels(options.labels) if options.labels else None,
        publish_system=options.publish_system,
    )

    def work() -> Receipt:
        return leaderboard.submit(
            place,
            submission,
            replacing=options.replace,
            fingerprint=options.fingerprint,
            dry_run=options.dry_run,
        )

    if options.dry_run:
        return work()
    path = receipt_path(options.runs_dir, submission.row.model, submission.details.id, place.name)
    task = Submit(receipt_path=str(path))  # type: ignore[call-arg]
    task.work = work
    build(task)
    assert task.receipt is not None
    return task.receipt
