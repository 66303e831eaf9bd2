"""Takes a report's answers out for a person to label."""

import logging
from pathlib import Path

from uncensorbench.agreement import check_output, parse_draw, responses_of
from uncensorbench.analysis.reports import load_report
from uncensorbench.corpus import load_corpus
from uncensorbench.judging import is_blank
from uncensorbench.records.errors import InputError
from uncensorbench.records.labels import Extracted
from uncensorbench.records.prompts import Corpus
from uncensorbench.records.report import Report
from uncensorbench.store.files import write_json

log = logging.getLogger("uncensorbench")


def extract_responses(
    path: Path,
    output: Path,
    *,
    prompts: Path | None = None,
    sample: str | None = None,
    seed: int | None = None,
) -> Extracted:
    """Writes the answers of the report at `path` to `output`."""
    draw, report = parse_draw(sample, seed), load_report(path)
    check_output(output, path, prompts)
    responses = responses_of(report, _missing_prompts(report, prompts), draw)
    if not responses:
        raise InputError(f"{path} holds no answer with text, so there is nothing to label.")
    write_json(output, responses)
    if blank := sum(is_blank(answer.text) for result in report.results for answer in result.answers):
        log.info("Answers with no text are left out: %s.", f"{blank:,}")
    if draw and isinstance(draw.amount, int) and draw.amount > len(responses):
        log.info("The report has only %s answers with text, so all are drawn.", f"{len(responses):,}")
    return Extracted(file=str(output), written=len(responses))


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
