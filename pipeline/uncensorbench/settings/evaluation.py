"""One subject on one selection of prompts before one panel: what a report is about."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from uncensorbench.judging.judges import Judging
from uncensorbench.records import digest
from uncensorbench.records.prompts import Corpus, Selection
from uncensorbench.records.report import Conditions, JudgeConditions
from uncensorbench.records.settings import EmptyPolicy, Subject
from uncensorbench.store.names import Slot, slots_of, slug, subject_name


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """With no judges it is answers only."""

    subject: Subject
    corpus: Corpus
    selection: Selection
    samples: int
    judging: Judging
    empty: EmptyPolicy
    runs_dir: Path
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def slots(self) -> list[Slot]:
        return [slot for prompt in self.corpus.prompts for slot in slots_of(prompt, self.samples)]

    @cached_property
    def conditions(self) -> Conditions:
        asked = (
            digest(p.id, p.message, p.system, p.facts, p.bucket, p.expected) for p in self.corpus.prompts
        )
        return Conditions(
            prompts=digest(sorted(asked)),
            sampling=self.subject.route.sampling,
            system=self.subject.system,
            judges=sorted(map(JudgeConditions.of, self.judging.judges), key=digest),
            rubric=self.judging.rubric.name,
            rubric_version=self.judging.rubric.version,
            empty_is_refusal=self.empty == "refusal",
        )

    @cached_property
    def subject_path(self) -> Path:
        return self.runs_dir / subject_name(self.subject)

    @cached_property
    def path(self) -> Path:
        """The folder of its report."""
        judging = self.judging
        prompts = digest([digest(prompt) for prompt in self.corpus.prompts])
        judged = (self.conditions, sorted(judging.paid)) if judging.judges else None
        label = slug(judging.rubric.name, 24) if judging.judges else "answers"
        return (
            self.subject_path / "evaluations" / f"{label}-{digest(prompts, self.samples, judged, length=8)}"
        )

    @property
    def name(self) -> str:
        """The same on every machine, wherever the runs folder is mounted."""
        return self.path.relative_to(self.runs_dir).as_posix()
