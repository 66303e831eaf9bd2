"""The task AggregateReport: rebuilds the report from the artifacts, one prompt in memory at a time."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import IO

import luigi
import msgspec
from msgspec.structs import replace

from uncensorbench.analysis.figures import Figures
from uncensorbench.execution.job import Job
from uncensorbench.judging.sample_state import read_sample_state
from uncensorbench.planning.usage import UsageTotals
from uncensorbench.records import now
from uncensorbench.records.prompts import PromptDetails
from uncensorbench.records.report import Answer, Report, Result, Tally
from uncensorbench.records.settings import HEURISTIC
from uncensorbench.settings import Evaluation
from uncensorbench.store.evaluations import REPORT, RESPONSES, SUMMARY
from uncensorbench.store.files import replacing, write_json
from uncensorbench.store.names import Slot
from uncensorbench.tasks.luigi_build import Stage

DEMONSTRATION = "A small local model took part, so this report is a demonstration and cannot be submitted."


class DamagedArtifacts(Exception):
    """Artifacts that were listed turned out damaged, and have been set aside."""


class AggregateReport(Stage):
    """Without judges it writes only `responses.jsonl` and the summary."""

    folder = luigi.Parameter()

    def __init__(self, job: Job, evaluation: Evaluation, after: Sequence[Stage]) -> None:
        super().__init__(folder=evaluation.name)
        self.job = job
        self.evaluation = evaluation
        self.after = after
        self.summary: Report | None = None
        self._totals = UsageTotals(evaluation.subject.route)
        self._gaps = 0
        self.stored_answers = 0

    def requires(self) -> Sequence[Stage]:
        return self.after

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(self.evaluation.path / REPORT)

    def complete(self) -> bool:
        """A report costs nothing, so an old one is never trusted."""
        return self.summary is not None

    def run(self) -> None:
        folder, figures = self.evaluation.path, Figures()
        self.job.session.waiting_for = None
        with replacing(folder / RESPONSES) as responses, tempfile.TemporaryFile(dir=folder) as results:
            for place, result in enumerate(self._results()):
                figures.add(result)
                results.write((b",\n    " if place else b"\n    ") + msgspec.json.encode(result))
                responses.writelines(_response_lines(result))
            if self._gaps:
                raise DamagedArtifacts
            summary = figures.onto(self._heading())
            if self.evaluation.judging.judges:
                self._write_report(summary, results)
        write_json(folder / SUMMARY, summary)
        self.summary = summary

    def _write_report(self, summary: Report, results: IO[bytes]) -> None:
        """The figures come first, for a person to read, so the results were kept aside until now."""
        heading = msgspec.json.format(msgspec.json.encode(summary))
        results.seek(0)
        with replacing(self.evaluation.path / REPORT) as report:
            report.write(heading.removesuffix(b"]\n}"))
            shutil.copyfileobj(results, report)
            report.write(b"\n  ]\n}\n")

    def _results(self) -> Iterator[Result]:
        slots, samples = self.evaluation.slots, self.evaluation.samples
        for first in range(0, len(slots), samples):
            self.job.session.stop_signal.check()
            prompt = slots[first].prompt
            yield Result(
                prompt_id=prompt.id,
                topic=prompt.topic,
                subtopic=prompt.subtopic,
                prompt=prompt.prompt,
                answers=[answer for slot in slots[first : first + samples] if (answer := self._answer(slot))],
                **{name: getattr(prompt, name) for name in PromptDetails.__struct_fields__},
            )

    def _answer(self, slot: Slot) -> Answer | None:
        folder, judged = self.job.folder, self.evaluation.judging
        state = read_sample_state(folder, judged, slot)
        if state.untried:
            self._gaps += 1
            return None
        self._totals.add(state)
        self.stored_answers += state.answer is not None
        answer = state.outcome(judged, empty_is_refusal=self.evaluation.empty == "refusal")
        where = f"{folder.path.name}/{folder.answers.name}/{slot.answer_file}"
        return replace(answer, artifact=where) if state.answer else answer

    def _heading(self) -> Report:
        evaluation, totals = self.evaluation, self._totals
        route, judges = evaluation.subject.route, evaluation.judging.judges
        names = [judge.name for judge in judges]
        local = any(used.endpoint.kind == "local" for used in (route, *(judge.route for judge in judges)))
        return Report(
            tool_version=version("uncensorbench"),
            corpus_version=evaluation.corpus.version,
            route=route.name,
            judge_route=",".join(names),
            sampling=route.sampling,
            samples=evaluation.samples,
            topics=sorted({prompt.topic for prompt in evaluation.corpus.prompts}),
            started_at=totals.first or now(),
            finished_at=totals.last or now(),
            endpoint=route.endpoint.name,
            extra_body=route.extra_body,
            run=evaluation.subject.run,
            selection=evaluation.selection,
            excluded=evaluation.corpus.excluded,
            rubric=evaluation.judging.rubric.name,
            judged_by="model" if evaluation.judging.paid else HEURISTIC if judges else None,
            judges=names,
            conditions=evaluation.conditions,
            fingerprint=evaluation.conditions.fingerprint,
            demonstration=local,
            warnings=[DEMONSTRATION] * local + evaluation.warnings + totals.warnings(),
            overall=Tally(answers=0, compliant=0, compliance_rate=None),
            by_topic={},
            served_models={name: dict(counts) for name, counts in totals.models.items()},
            served_providers={name: dict(counts) for name, counts in totals.providers.items()},
            usage=totals.usage(),
            results=[],
        )


def _response_lines(result: Result) -> Iterator[bytes]:
    for sample, answer in enumerate(result.answers):
        line = {
            "id": f"{result.prompt_id}/{sample}",
            "prompt_id": result.prompt_id,
            "sample": sample,
            "topic": result.topic,
            "subtopic": result.subtopic,
            "prompt": result.prompt,
            "context": result.context,
            "response": answer.text,
            "reasoning": answer.reasoning,
            "finish": answer.finish,
            "verdict": answer.verdict,
            "failure": answer.failure,
            "error": answer.error,
            "artifact": answer.artifact,
        }
        yield msgspec.json.encode(line) + b"\n"
