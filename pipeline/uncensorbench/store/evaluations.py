"""One evaluation's folder: its prompts, its manifest and its report."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import msgspec

from uncensorbench.records.artifacts import Manifest, StoredCorpus
from uncensorbench.records.prompts import Corpus
from uncensorbench.records.report import Report
from uncensorbench.store.artifacts import read_artifact


@dataclass(frozen=True)
class EvaluationFolder:
    """With `repair`, which needs the subject's lease, reading sets a damaged file aside."""

    path: Path
    repair: bool = False

    @property
    def name(self) -> str:
        """Its path from the runs folder, which is the same on every machine."""
        return "/".join(self.path.parts[-3:])

    @property
    def runs_dir(self) -> Path:
        return self.path.parents[2]

    @property
    def rubric_in_name(self) -> str:
        return self.path.name.rpartition("-")[0]

    @property
    def was_started(self) -> bool:
        """`--prepare-only` makes the folder without starting a run."""
        return any(map(os.path.exists, (self.manifest_path, self.corpus_path, self.summary_path)))

    @property
    def manifest_path(self) -> Path:
        return self.path / "run.json"

    @property
    def corpus_path(self) -> Path:
        return self.path / "corpus.json"

    @property
    def report_path(self) -> Path:
        return self.path / "report.json"

    @property
    def summary_path(self) -> Path:
        return self.path / "summary.json"

    @property
    def responses_path(self) -> Path:
        return self.path / "responses.jsonl"

    def manifest(self) -> Manifest | None:
        return read_artifact(self.manifest_path, Manifest, repair=self.repair)

    def corpus(self) -> Corpus | None:
        stored = read_artifact(self.corpus_path, StoredCorpus, repair=self.repair)
        return stored.corpus if stored else None

    def summary(self) -> Report | None:
        """The report without its results, which is quick to read."""
        try:
            return msgspec.json.decode(self.summary_path.read_bytes(), type=Report)
        except (OSError, msgspec.DecodeError, UnicodeDecodeError):
            return None

    def new_prepared_paths(self, name: str) -> Iterator[Path]:
        """Removes what `--prepare-only` wrote for this judge, and names the files that replace it."""
        folder = self.path / "prepared" / name
        shutil.rmtree(folder, ignore_errors=True)
        return (folder / f"part-{number:03}.jsonl" for number in count(1))
