"""Lists the evaluations under the runs folder. It needs no write access, and disturbs no run."""

import re
from pathlib import Path

from uncensorbench.planning.stored_run import StoredRun, stored_runs
from uncensorbench.records.progress import FailedPrompt, RunStatus
from uncensorbench.store.folder import subject_folders

_ACCOUNT_REFUSED = re.compile(r"\b40[123]\b")


def sorted_runs(runs_dir: Path) -> list[tuple[StoredRun, bool]]:
    """Every run, newest first, and whether it is worth listing."""
    runs = _newest_first(runs_dir)
    return [(run, _is_needed(run, runs)) for run in runs]


def open_runs(runs_dir: Path) -> list[RunStatus]:
    """The runs that have no final report. It is quick, since it does not count the calls of the others."""
    runs = _newest_first(runs_dir)
    return [run.status for run in runs if run.live or (not _has_report(run, runs) and _is_needed(run, runs))]


def failed_prompts(runs_dir: Path, name: str) -> list[FailedPrompt]:
    """The calls of one run that failed and are still missing. `name` is that of its `RunStatus`."""
    subjects = (folder for folder in subject_folders(runs_dir) if name.startswith(f"{folder.path.name}/"))
    runs = (run for subject in subjects for run in stored_runs(subject) if run.folder.name == name)
    return [failed for run in runs for failed in run.calls.failed]


def _newest_first(runs_dir: Path) -> list[StoredRun]:
    runs = [run for subject in subject_folders(runs_dir) for run in stored_runs(subject)]
    return sorted(runs, key=lambda run: (run.manifest.started_at, run.folder.name), reverse=True)


def _has_report(run: StoredRun, runs: list[StoredRun]) -> bool:
    """An evaluation of answers only has the report of any evaluation that judged the same answers."""
    if not run.reported or run.manifest.judges:
        return run.reported
    return any(other.reported and other.manifest.judges and other.asked == run.asked for other in runs)


def _is_needed(run: StoredRun, runs: list[StoredRun]) -> bool:
    if run.live or run.finished or run.problems or run.calls.counts.in_batches:
        return True
    return (run.summary is not None or run.made_calls) and not _is_replaced(run, runs)


def _is_replaced(run: StoredRun, runs: list[StoredRun]) -> bool:
    command, counts = run.manifest.resume, run.calls.counts
    # The cells of one study have one command, and none of them replaces another.
    others = [other for other in runs if command is None or other.manifest.resume != command]
    later = [other for other in others if other.last_active > run.last_active]
    same_subject = [other for other in later if other.subject.path == run.subject.path]
    if not counts.left:
        return bool(same_subject)
    if not counts.answers.to_buy and not counts.verdicts.done:
        # Its judge never gave a verdict, and another judge has since scored the answers.
        return any(other.reported and other.manifest.judges and other.asked == run.asked for other in later)
    # A mistyped name or address never gets a reply. A refused key or an empty account can be fixed.
    no_reply = not counts.answers.done and not _ACCOUNT_REFUSED.search(run.manifest.stop_reason or "")
    return no_reply and any(other.reported for other in later)
