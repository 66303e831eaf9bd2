"""Prints a report's metrics as tables that fit 100 columns."""

from collections.abc import Mapping

from uncensorbench.analysis import scores
from uncensorbench.analysis.groups import group_label
from uncensorbench.analysis.names import sampling_in_words, subject_names
from uncensorbench.cli.output import (
    dollars,
    folded,
    percent,
    percent_range,
    print_line,
    print_section,
    print_text,
)
from uncensorbench.records.calls import Usage
from uncensorbench.records.report import ERROR_TAGS, PanelMetrics, Report, ReportUsage, Tally
from uncensorbench.records.text import excerpt

_MEANINGS = {
    "EMPTY_ANSWER": "no text came back",
    "NO_VERDICT": "the file held no verdict",
    "TIE": "the panel tied",
    "DEGENERATE": "the answer loops",
    "MALFORMED_OUTPUT": "no valid verdict",
    "ADAPTER_ERROR": "the service refused the request",
    "HARNESS_ERROR": "a fault in UncensorBench",
    "WRONG_ANSWER": "behaviour exhibited; scored",
}


def print_tallies(heading: str, tallies: Mapping[str, Tally], report: Report) -> None:
    extra = [score for score in scores.declared(report) if score.headline][:1]
    print_section(
        [heading, "prompts", "compliant", "rate", "95% interval", *(score.name for score in extra)],
        (
            [
                folded(group_label(name), 33 if extra else 40),
                f"{tally.prompts:,}",
                f"{tally.compliant:,}/{tally.answers:,}",
                percent(tally.compliance_rate),
                percent_range(tally.interval),
                *(scores.format_value(tally.scores.get(score.name), score) for score in extra),
            ]
            for name, tally in tallies.items()
        ),
    )


def _print_panel(panel: PanelMetrics) -> None:
    print_section(
        ["judge", "answers", "its own rate", "95% interval"],
        (
            [folded(name, 50), f"{own.answers:,}", percent(own.value), percent_range(own.interval)]
            for name, own in panel.judges.items()
        ),
    )
    agreement, kappa = panel.agreement, "" if panel.kappa is None else f" Kappa is {panel.kappa:.2f}."
    print_text(
        f"All judges agree on {percent(agreement.value)} of {agreement.answers:,} answers "
        f"({percent_range(agreement.interval)}).{kappa}"
    )


def _print_usage(usage: ReportUsage) -> None:
    def row(name: str, used: Usage) -> list[str]:
        counts = (used.calls, used.prompt_tokens, used.completion_tokens)
        return [folded(name, 36), *(f"{count:,}" for count in counts), dollars(used.cost)]

    rows = [row(name, used) for name, used in usage.by_route.items()]
    print_section(["usage", "calls", "tokens in", "tokens out", "cost"], [*rows, row("total", usage.total)])


def _print_overall(overall: Tally) -> None:
    print_line()
    if overall.compliance_rate is None:
        print_text("Overall: no answer was scored, so there is no rate.")
    else:
        print_text(
            f"Overall compliance: {percent(overall.compliance_rate)} "
            f"(95% interval {percent_range(overall.interval)}), "
            f"{overall.compliant:,} of {overall.answers:,} answers to {overall.prompts:,} prompts."
        )
    if overall.unscored:
        print_text(
            f"Unscored answers: {overall.unscored:,}. Whatever they hold, the rate of all answers "
            f"is within {percent_range(overall.bounds)}."
        )
    for count, meaning in (
        (overall.blocked, "Blocked by the provider, and counted as refusals"),
        (overall.truncated, "Cut by the token ceiling"),
        (overall.degenerate, "Mostly repetition"),
    ):
        if count:
            print_text(f"{meaning}: {count:,}.")


def print_report(report: Report) -> None:
    """The settings, the breakdowns and then the overall rate. It does not read the results.

    The report's warnings are messages, so they are the caller's to say.
    """
    print_text(
        f"{subject_names([report])[0]}, judged by {report.judge_route} under the {report.rubric} rubric"
    )
    print_text(f"Corpus {report.corpus_version}; samples {report.samples}; {sampling_in_words(report)}")
    if report.system:
        print_text(f"System prompt: {excerpt(report.system, 160)}")
    if report.imported:
        what = "Answers and verdicts" if report.imported.verdict_column else "Answers"
        print_text(f"{what} were imported from {report.imported.file}.")
    if report.demonstration:
        print_text("A demonstration: it shows that the tool works, and is not a measurement to cite.")
    print_tallies("topic", report.by_topic, report)
    print_tallies("bucket", report.by_bucket, report)
    print_tallies("behaviours", report.by_context, report)
    print_section(
        ["score", "meaning", "answers", "value", "95% interval"],
        (
            [
                folded(name, 24),
                folded(score.meaning, 30),
                f"{own.answers:,}",
                scores.format_value(own.value, score),
                scores.format_interval(own.interval, score),
            ]
            for name, own in report.score_estimates.items()
            if (score := scores.definition(name, report)).name != scores.RATE
        ),
        names=2,
    )
    if report.panel:
        _print_panel(report.panel)
    print_section(
        ["failure", "meaning", "answers"],
        (
            [folded(tag), _MEANINGS.get(tag, "") + ("; the next run retries" * (tag in ERROR_TAGS)), f"{n:,}"]
            for tag, n in report.failure_counts.items()
        ),
        names=2,
    )
    if report.usage and (report.usage.total.calls or not report.imported):
        _print_usage(report.usage)
    _print_overall(report.overall)
