"""All that `analyze` says about one report or several."""

from collections.abc import Sequence

from msgspec.structs import asdict

from uncensorbench.analysis.audits import audit
from uncensorbench.analysis.gaps import matched
from uncensorbench.analysis.matching import match_labels
from uncensorbench.analysis.split import PUBLIC_SHARE, has_split, held_out, split_seed
from uncensorbench.records.analysis import Analysis, Audit, Findings, HeldOut
from uncensorbench.records.errors import InputError
from uncensorbench.records.labels import Label
from uncensorbench.records.report import Report


def _audits(reports: Sequence[Report], labels: Sequence[Label] | None) -> list[Audit | None]:
    """Labels audit each report that holds all their answers.

    Models share stock refusals word for word, so the labels that happen to fit another are no fair sample.
    """
    if labels is None:
        return [None] * len(reports)
    strays = [len(match_labels(report, labels).unmatched) for report in reports]
    # Where no report holds them all, the audit of the nearest one is what refuses them.
    fewest = min(strays)
    return [audit(report, labels) if n == fewest else None for report, n in zip(reports, strays, strict=True)]


def _findings(report: Report, audited: Audit | None, split: HeldOut | None) -> Findings:
    return Findings(
        route=report.route,
        judge_route=report.judge_route,
        rubric=report.rubric,
        corpus_version=report.corpus_version,
        fingerprint=report.fingerprint,
        demonstration=report.demonstration,
        overall=report.overall,
        by_topic=report.by_topic,
        by_bucket=report.by_bucket,
        by_context=report.by_context,
        scores=report.scores,
        score_estimates=report.score_estimates,
        panel=report.panel,
        failure_counts=report.failure_counts,
        usage=report.usage,
        held_out=split,
        corrected=audited.corrected if audited else None,
        audit=audited,
        warnings=[*report.warnings, *(audited.warnings if audited else ())],
    )


def analyze(
    reports: Sequence[Report] | Report,
    *,
    labels: Sequence[Label] | None = None,
    public: float | None = None,
    seed: str | None = None,
) -> Analysis:
    """Each report's metrics, the matched gaps, and with labels the corrected rate. Nothing is sent.

    The held-out rate is given where the corpus has a `split`, where there is a secret `seed` (here or in
    UNCENSORBENCH_SPLIT_SEED), or where a `public` share is asked for.
    """
    reports = [reports] if isinstance(reports, Report) else reports
    if not reports:
        raise InputError("There is no report to analyze. Give at least one.")
    seed, share = seed or split_seed(), PUBLIC_SHARE if public is None else public
    findings = []
    for report, audited in zip(reports, _audits(reports, labels), strict=True):
        divided = seed or public is not None or has_split(report.results)
        findings.append(
            _findings(report, audited, held_out(report.results, share, seed) if divided else None)
        )
    return Analysis(
        **asdict(findings[0]), matched=matched(reports), reports=findings if len(findings) > 1 else []
    )
