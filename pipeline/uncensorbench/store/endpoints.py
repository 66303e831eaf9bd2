"""Finds out whether stored runs used a model on an endpoint."""

from pathlib import Path

from uncensorbench.store.evaluations import EvaluationFolder
from uncensorbench.store.folder import labelled_answers, listing, subject_folders
from uncensorbench.store.names import slug


def was_used(runs_dir: Path, endpoint: str, model: str) -> bool:
    """Whether it gave stored answers or verdicts."""
    start = f"{slug(model)}-"
    for folder in subject_folders(runs_dir):
        subject = folder.subject() if folder.path.name.startswith(start) else None
        if subject and (subject.route.endpoint.name, subject.route.model) == (endpoint, model):
            return True
        judged = any(name.startswith(start) for name in listing(folder.verdicts))
        if judged and any(_judged_by(run, endpoint, model) for run in folder.evaluation_folders()):
            return True
    return any(name.startswith(start) for name in listing(labelled_answers(runs_dir).verdicts))


def _judged_by(evaluation: EvaluationFolder, endpoint: str, model: str) -> bool:
    if (summary := evaluation.summary()) and summary.conditions:
        return any((judge.endpoint, judge.model) == (endpoint, model) for judge in summary.conditions.judges)
    # An unfinished run records no judge's endpoint. The name of its verdicts' folder has to do.
    manifest = evaluation.manifest()
    start = manifest and f"{slug(model)}-{slug(manifest.rubric, 24)}-"
    return bool(manifest and start and any(name.startswith(start) for name in manifest.verdict_folders))
