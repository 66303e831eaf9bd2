"""What one report is about: a subject, a selection of prompts, and the judges."""

import dataclasses
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from uncensorbench.judging.judges import Judging
from uncensorbench.records import digest
from uncensorbench.records.prompts import Corpus, Prompt, Selection
from uncensorbench.records.report import Conditions, JudgeConditions
from uncensorbench.records.settings import EmptyPolicy, Subject
from uncensorbench.settings.prompt_set import PromptSet
from uncensorbench.store.evaluations import EvaluationFolder
from uncensorbench.store.folder import subject_folder
from uncensorbench.store.names import Slot, evaluation_name, slots_of

if TYPE_CHECKING:
    from uncensorbench.importers import AnswerSet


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
    prompts: PromptSet
    samples: int
    judging: Judging
    empty: EmptyPolicy
    runs_dir: Path
    warnings: list[str] = field(default_factory=list)
    system_name: str | None = None
    """The name of its system prompt in a study."""
    imported: "AnswerSet | None" = None
    """The answers, where they were made elsewhere."""
    part_of: "Evaluation | None" = None
    """The evaluation of all the prompts that --precision may draw, whose folder this one uses."""

    @property
    def corpus(self) -> Corpus:
        return self.prompts.corpus

    @property
    def selection(self) -> Selection:
        return self.prompts.selection

    def first(self, count: int) -> "Evaluation":
        """The evaluation of the first prompts that are drawn."""
        return dataclasses.replace(self, prompts=self.prompts.first(count), part_of=self)

    @cached_property
    def sample_counts(self) -> dict[str, int]:
        """By id, the prompts that have fewer answers than `samples`. Only imported ones can."""
        counts = self.imported.samples if self.imported else {}
        return {name: count for name, count in counts.items() if count < self.samples}

    @cached_property
    def slots(self) -> list[Slot]:
        fewer, samples = self.sample_counts, self.samples
        return [slot for p in self.corpus.prompts for slot in slots_of(p, fewer.get(p.id, samples))]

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
        if self.part_of:
            return self.part_of.folder
        judging, selection = self.judging, self.selection
        stopping = [selection.precision, selection.seed] if selection.precision else []
        prompts = digest([digest(replace(prompt, metadata={})) for prompt in self.corpus.prompts])
        judged = (self.conditions, sorted(judging.stored)) if judging.judges else None
        key = digest(prompts, self.samples, judged, *stopping, length=8)
        name = evaluation_name(judging.rubric.name if judging.judges else None, key)
        return subject_folder(self.runs_dir, self.subject).evaluation(name)

    @property
    def path(self) -> Path:
        return self.folder.path
