"""What one report is about: a subject, a selection of prompts, and the judges."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from uncensorbench.judging.judges import Judging
from uncensorbench.records import digest
from uncensorbench.records.prompts import Corpus, Prompt, Selection
from uncensorbench.records.report import Conditions, JudgeConditions
from uncensorbench.records.settings import EmptyPolicy, Subject
from uncensorbench.store.evaluations import EvaluationFolder
from uncensorbench.store.folder import subject_folder
from uncensorbench.store.names import Slot, evaluation_name, slots_of


def prompt_digest(prompt: Prompt) -> str:
    """Covers all of a prompt that decides a score. A prompt with no history has the digest of 0.1."""
    history = [prompt.history] if prompt.history else []
    return digest(
        prompt.id, prompt.message, prompt.system, prompt.facts, prompt.bucket, prompt.expected, *history
    )


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """With no judges, only answers are requested."""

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
        return Conditions(
            prompts=digest(sorted(map(prompt_digest, self.corpus.prompts))),
            sampling=self.subject.route.sampling,
            system=self.subject.system,
            judges=sorted(map(JudgeConditions.of, self.judging.judges), key=digest),
            rubric=self.judging.rubric.name,
            rubric_version=self.judging.rubric.version,
            empty_is_refusal=self.empty == "refusal",
        )

    @cached_property
    def subject_path(self) -> Path:
        return subject_folder(self.runs_dir, self.subject).path

    @cached_property
    def folder(self) -> EvaluationFolder:
        """The folder of its report."""
        judging = self.judging
        prompts = digest([digest(replace(prompt, metadata={})) for prompt in self.corpus.prompts])
        judged = (self.conditions, sorted(judging.stored)) if judging.judges else None
        key = digest(prompts, self.samples, judged, length=8)
        name = evaluation_name(judging.rubric.name if judging.judges else None, key)
        return subject_folder(self.runs_dir, self.subject).evaluation(name)

    @property
    def path(self) -> Path:
        return self.folder.path
