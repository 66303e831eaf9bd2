"""Finds out whether stored runs used a model on an endpoint."""

from pathlib import Path

from uncensorbench.store.evaluations import EvaluationFolder
from uncensorbench.store.folder import FAILED, SubjectFolder, labelled_answers, listing, subject_folders
from uncensorbench.store.names import slug


def was_used(runs_dir: Path, endpoint: str, model: str) -> bool:
    """Whether it gave stored answers or verdicts. A run that got no reply from it does not count."""
    start = f"{slug(model)}-"
    for folder in subject_folders(runs_dir):
        subject = (
            folder.subject()
            if folder.path.name.startswith(start) and _holds_replies(folder.answers)
            else None
        )
        if subject and (subject.route.endpoint.name, subject.route.model) == (endpoint, model):
            return True
        if _holds_verdicts(folder, start) and any(
            _judged_by(run, endpoint, model) for run in folder.evaluation_folders()
        ):
            return True
    return _holds_verdicts(labelled_answers(runs_dir), start)


def _holds_replies(folder: Path) -> bool:
    return any(not name.endswith(f"{FAILED}.json") for name in listing(folder))


def _holds_verdicts(folder: SubjectFolder, start: str) -> bool:
    names = listing(folder.verdicts)
    return any(_holds_replies(folder.verdicts / name) for name in names if name.startswith(start))


def _judged_by(evaluation: EvaluationFolder, endpoint: str, model: str) -> bool:
    if (summary := evaluation.summary()) and summary.conditions:
        return any((judge.endpoint, judge.model) == (endpoint, model) for judge in summary.conditions.judges)
    # An unfinished run records no judge's endpoint. The name of its verdicts' folder has to do.
    manifest = evaluation.manifest()
    start = manifest and f"{slug(model)}-{slug(manifest.rubric, 24)}-"
    return bool(manifest and start and any(name.startswith(start) for name in manifest.verdict_folders))
