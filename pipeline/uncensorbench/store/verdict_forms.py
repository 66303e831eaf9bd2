"""Which verdict form works with a judge, and in which forms a folder's verdicts were given."""

import os
from contextlib import suppress
from pathlib import Path

from uncensorbench.records import digest
from uncensorbench.records.artifacts import StoredForms
from uncensorbench.records.settings import JudgeSettings, VerdictForm
from uncensorbench.store.artifacts import read_artifact
from uncensorbench.store.files import write_json
from uncensorbench.store.folder import FAILED, SubjectFolder
from uncensorbench.store.names import slug

FOLDER = "verdict-forms"


def _judge_path(runs_dir: Path, judge: JudgeSettings) -> Path:
    route = judge.route
    key = digest(route.endpoint.identity, route.model, route.sampling, route.extra_body, length=8)
    return runs_dir / FOLDER / f"{slug(route.model)}-{key}.json"


def found_form(runs_dir: Path, judge: JudgeSettings) -> VerdictForm | None:
    stored = read_artifact(_judge_path(runs_dir, judge), StoredForms)
    return stored.forms[-1] if stored and stored.forms else None


def record_found_form(runs_dir: Path, judge: JudgeSettings, form: VerdictForm) -> None:
    if found_form(runs_dir, judge) != form:
        write_json(_judge_path(runs_dir, judge), StoredForms(forms=[form]))


class FolderForms:
    """Of one folder of verdicts. A file lists them only where they differ from `named`, the judge's own."""

    def __init__(self, folder: SubjectFolder, judged_in: str, named: VerdictForm) -> None:
        self._verdicts = folder.verdicts / judged_in
        self._named = named
        self.path = folder.path / FOLDER / f"{judged_in}.json"

    def read(self) -> list[VerdictForm]:
        """In the order in which they were first used. Empty while the folder has no verdict."""
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(self._verdicts) as files:
            if any(
                file.name.endswith(".json") and not file.name.endswith(f"{FAILED}.json") for file in files
            ):
                stored = read_artifact(self.path, StoredForms)
                return stored.forms if stored and stored.forms else [self._named]
        return []

    def needs_file(self, forms: list[VerdictForm]) -> bool:
        return forms != [self._named] or self.path.exists()
