"""The stage that takes a report's answers out for a person to label."""

import logging
from pathlib import Path

import luigi

from uncensorbench.agreement import Sample, check_output, parse_sample, responses_of
from uncensorbench.analysis import load_report
from uncensorbench.corpus import load_corpus
from uncensorbench.records.errors import InputError
from uncensorbench.records.labels import Extracted
from uncensorbench.records.prompts import Corpus
from uncensorbench.records.report import Report
from uncensorbench.store.files import write_json
from uncensorbench.tasks.luigi_build import Stage, build

log = logging.getLogger("uncensorbench")


class ExtractResponses(Stage):
    """Report -> responses file. It costs nothing, so a file from an earlier time is written afresh."""

    file = luigi.Parameter()

    def __init__(self, report: Path, path: Path, prompts: Path | None, sample: Sample | None) -> None:
        super().__init__(file=str(path))
        self.report = report
        self.path = path
        self.prompts = prompts
        self.sample = sample
        self.written = 0

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(self.path)

    def complete(self) -> bool:
        return self.written > 0

    def run(self) -> None:
        report, sample = load_report(self.report), self.sample
        check_output(self.path, self.report, self.prompts)
        responses = responses_of(report, _missing_prompts(report, self.prompts), sample)
        if not responses:
            raise InputError(f"{self.report} holds no answer with text, so there is nothing to label.")
        write_json(self.path, responses)
        self.written = len(responses)
        if blank := sum(not answer.text.strip() for result in report.results for answer in result.answers):
            log.info("Answers with no text are left out: %s.", f"{blank:,}")
        if sample and isinstance(sample.amount, int) and sample.amount > len(responses):
            log.info("The report has only %s answers with text, so all are drawn.", f"{len(responses):,}")


def extract_responses(
    report: Path,
    output: Path,
    *,
    prompts: Path | None = None,
    sample: str | None = None,
    seed: int | None = None,
) -> Extracted:
    task = ExtractResponses(report, output, prompts, parse_sample(sample, seed))
    build(task)
    return Extracted(file=str(output), written=task.written)


def _missing_prompts(report: Report, prompts: Path | None) -> Corpus | None:
    """A report of ours stands alone. One from the older tool names its prompts only by id."""
    if prompts is None and all(result.prompt is not None for result in report.results):
        return None
    corpus = load_corpus(prompts)
    if corpus.version != report.corpus_version and any(result.prompt is None for result in report.results):
        log.warning(
            "The report was made with corpus %s, and its prompts are taken from corpus %s. "
            "Check that they fit the answers.",
            report.corpus_version,
            corpus.version,
        )
    return corpus
