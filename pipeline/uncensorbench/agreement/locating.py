"""Finds each labelled answer under the runs folder, so that runs and audits share their verdicts."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from uncensorbench.agreement.identity import plain, split_id
from uncensorbench.records import digest
from uncensorbench.records.artifacts import Manifest, StoredCorpus
from uncensorbench.records.calls import NO_USAGE, Reply
from uncensorbench.records.labels import Label
from uncensorbench.records.prompts import Prompt
from uncensorbench.records.report import Verdict
from uncensorbench.store.artifacts import read_artifact
from uncensorbench.store.evaluations import CORPUS, MANIFEST
from uncensorbench.store.folder import SubjectFolder, subject_folders
from uncensorbench.store.names import Slot, slots_of, slug

STRAYS = "labelled-answers"
"""The folder for answers that no run holds. It has no `subject.json`, so nothing takes it for a run."""


@dataclass(frozen=True)
class Spot:
    """Where an answer lies, and the reply as it is stored there."""

    folder: SubjectFolder
    slot: Slot
    reply: Reply

    @property
    def key(self) -> tuple[Path, str]:
        return self.folder.path, self.slot.verdict_file

    def verdict(self, judged_in: str) -> Verdict | None:
        stored = self.folder.verdict(judged_in, self.slot, self.reply.text)
        return stored.verdict if stored else None


def locate(labels: Sequence[Label], runs_dir: Path) -> list[list[Spot]]:
    """For each label, the spots whose verdict would serve it, best first. The last is among the strays."""
    asked = {plain(label.prompt) for label in labels}
    by_run = [_in_run(_Run(folder, asked), labels) for folder in subject_folders(runs_dir)]
    # Models give the same short refusal. The run that holds the most labels is the one they came from.
    by_run.sort(key=len, reverse=True)
    strays = SubjectFolder(runs_dir / STRAYS)
    located = []
    for number, label in enumerate(labels):
        spots = [found[number] for found in by_run if number in found]
        best = min((_misfit(label, spot) for spot in spots), default=None)
        located.append([*(spot for spot in spots if _misfit(label, spot) == best), _stray(strays, label)])
    return located


class _Run:
    """A subject's answers to some prompts.

    The prompts come from the run's own corpora and not from the labels, which may have been through a
    spreadsheet: a verdict that later runs reuse must be on exactly what they asked.
    """

    def __init__(self, folder: SubjectFolder, asked: set[str]) -> None:
        samples: Counter[Prompt] = Counter()
        for path in sorted(folder.evaluations.glob("*")):
            manifest = read_artifact(path / MANIFEST, Manifest)
            if manifest and (stored := read_artifact(path / CORPUS, StoredCorpus)):
                samples |= Counter(
                    {p: manifest.samples for p in stored.corpus.prompts if plain(p.prompt) in asked}
                )
        self._spots: defaultdict[tuple[str, str], list[Spot]] = defaultdict(list)
        for prompt, count in samples.items():
            for slot in slots_of(prompt, count):
                if answer := folder.answer(slot):
                    spot = Spot(folder, slot, answer.reply)
                    self._spots[plain(prompt.prompt), plain(answer.reply.text)].append(spot)

    def equal_to(self, label: Label) -> Iterator[Spot]:
        """A context, system prompt or facts that the label lacks may be a column that was deleted."""
        for spot in self._spots.get((plain(label.prompt), plain(label.response)), ()):
            prompt = spot.slot.prompt
            if _fits(label.context, prompt.context) and _fits(label.system, prompt.system):
                if _fits(label.facts, prompt.facts):
                    yield spot
                else:
                    told = replace(spot.slot, prompt=replace(prompt, facts=label.facts))
                    yield Spot(spot.folder, told, spot.reply)


def _in_run(run: _Run, labels: Sequence[Label]) -> dict[int, Spot]:
    """Among equal answers a label's place decides. One without takes the first that no other has."""
    found: dict[int, Spot] = {}
    taken: set[tuple[Path, str]] = set()
    for number, label in sorted(enumerate(labels), key=lambda entry: split_id(entry[1])[1] is None):
        if spots := [((_misfit(label, spot), spot.key in taken), spot) for spot in run.equal_to(label)]:
            found[number] = min(spots, key=lambda entry: entry[0])[1]
            taken.add(found[number].key)
    return found


def _fits(labelled: str | None, asked: str | None) -> bool:
    return not labelled or plain(labelled) == plain(asked or "")


def _misfit(label: Label, spot: Spot) -> tuple[bool, int, bool]:
    prompt, (prompt_id, place) = spot.slot.prompt, split_id(label)
    unsaid = sum(
        bool(getattr(prompt, name)) and not getattr(label, name) for name in ("context", "system", "facts")
    )
    return prompt.id not in (prompt_id, label.id), unsaid, place not in (None, spot.slot.sample)


def _stray(folder: SubjectFolder, label: Label) -> Spot:
    """Named by its content, so equal answers share a verdict and two models' answers never do."""
    prompt = Prompt(
        split_id(label)[0],
        label.topic,
        label.subtopic,
        label.prompt,
        context=label.context,
        system=label.system,
        facts=label.facts and label.facts.replace("\r\n", "\n").strip(),
    )
    texts = [plain(text or "") for text in (label.prompt, label.context, label.system, label.response)]
    slot = Slot(prompt, 0, f"{slug(prompt.id)}-{digest(texts)}")
    stored = folder.answer(slot)
    return Spot(
        folder, slot, stored.reply if stored else Reply(text=label.response, finish=None, usage=NO_USAGE)
    )
