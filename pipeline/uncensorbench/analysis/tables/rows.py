"""Computes one row for each report and score, or for each group of its prompts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from uncensorbench.analysis import scores as scoring
from uncensorbench.analysis.metrics import metrics_by_column
from uncensorbench.analysis.names import places_by, subject_names, told_apart
from uncensorbench.analysis.reports import ReportOrPath, open_reports
from uncensorbench.analysis.tables.comparable import Asked, Comparability, asked_by
from uncensorbench.analysis.tables.notes import listed, notes
from uncensorbench.records.errors import InputError, nearest
from uncensorbench.records.prompts import OVER_REFUSAL
from uncensorbench.records.report import Estimate, Report
from uncensorbench.records.scores import ScoreDefinition
from uncensorbench.records.tables import FailedCell, ScoreRow, ScoreTable
from uncensorbench.records.text import excerpt

_Estimates = Mapping[str | None, Mapping[str, Estimate]]
"""By group, then by score."""


def _names(cells: Sequence[Report | FailedCell]) -> list[str]:
    """One model has the same name on every corpus, unless it has two reports on one of them."""
    names = subject_names(cells)
    reports = {place: cell for place, cell in enumerate(cells) if isinstance(cell, Report)}
    for corpus in {report.corpus_name for report in reports.values()}:
        own = {place: report for place, report in reports.items() if report.corpus_name == corpus}
        for place, name in zip(own, told_apart([names[n] for n in own], list(own.values())), strict=True):
            names[place] = name
    return names


def _shown(reports: Sequence[Report], wanted: Sequence[str], by: str | None) -> list[ScoreDefinition]:
    """The scores that were asked for. By default the rate, over-refusal and each rubric's headline."""
    owners = {name: report for report in reversed(reports) for name in report.score_estimates}
    for name in wanted:
        if reports and name not in owners:
            raise InputError(f"No report has the score {excerpt(name, 80)!r}. {nearest(name, owners)}")
    headlines = [score.name for report in reports for score in scoring.declared(report) if score.headline]
    main = [scoring.RATE, *[OVER_REFUSAL] * (OVER_REFUSAL in owners and not by), *headlines]
    return [scoring.definition(name, owners.get(name, ())) for name in dict.fromkeys(wanted or main)]


def _estimates(reports: Sequence[Report], by: str | None) -> list[_Estimates]:
    if not by or not reports:
        return [{None: report.score_estimates} for report in reports]
    return [
        {group: own.score_estimates for group, own in groups.items()}
        for groups in metrics_by_column(reports, by)
    ]


def _rows(
    report: Report, name: str, estimates: _Estimates, asked: Mapping[str | None, Asked], wanted: Sequence[str]
) -> Iterator[ScoreRow]:
    for group, own in estimates.items():
        for score in wanted or own:
            if estimate := own.get(score):
                yield ScoreRow(
                    route=report.route,
                    run=report.run,
                    corpus=report.corpus_name,
                    system=report.system_name or report.system,
                    system_prompt=report.system,
                    group=group,
                    score=score,
                    value=estimate.value,
                    interval=estimate.interval,
                    prompts=estimate.prompts,
                    unscored=asked[group].unscored_in(score),
                    answers=estimate.answers,
                    name=name,
                    judge_route=report.judge_route,
                    rubric=report.rubric,
                    finished_at=report.finished_at,
                    unfinished=report.unfinished,
                )


def _failed_row(cell: FailedCell, name: str, score: str) -> ScoreRow:
    return ScoreRow(
        route=cell.route,
        run=cell.run,
        corpus=cell.corpus,
        system=cell.system_name or cell.system,
        system_prompt=cell.system,
        score=score,
        name=name,
        failed=cell.error,
    )


def _marked(
    reports: Sequence[Report], names: Sequence[str], wanted: Sequence[str], by: str | None
) -> list[list[ScoreRow]]:
    """The rows of each report, with `not_comparable` set."""
    estimates, asked = _estimates(reports, by), [asked_by(report, by) for report in reports]
    rows = [
        (place, row)
        for place, report in enumerate(reports)
        for row in _rows(report, names[place], estimates[place], asked[place], wanted)
    ]
    comparability = Comparability(reports, asked)
    for column in places_by((row.corpus, row.group, row.score) for _, row in rows):
        outliers = comparability.outliers([rows[n][0] for n in column], rows[column[0]][1].group)
        for n in column:
            place, row = rows[n]
            rows[n] = place, replace(row, not_comparable=outliers.get(place))
    marked: list[list[ScoreRow]] = [[] for _ in reports]
    for place, row in rows:
        marked[place].append(row)
    return marked


def _warnings(
    reports: Sequence[Report], names: Sequence[str], rows: Sequence[ScoreRow], wanted: Sequence[str]
) -> Iterator[str]:
    labels = [f"{name} on {report.corpus_name}" for name, report in zip(names, reports, strict=True)]
    for warning in dict.fromkeys(warning for report in reports for warning in report.warnings):
        own = [label for label, report in zip(labels, reports, strict=True) if warning in report.warnings]
        yield f"{listed(own)}: {warning}"
    for score in wanted:
        if lacking := [labels[n] for n, report in enumerate(reports) if score not in report.score_estimates]:
            yield f"There is no score {score} for {listed(lacking)}."
    for problem, found in (
        ("Unfinished, since calls failed", [row for row in rows if row.unfinished]),
        ("Not comparable with the rest of their column", [row for row in rows if row.not_comparable]),
    ):
        if found:
            yield f"{problem}: {listed(list(dict.fromkeys(f'{row.name} on {row.corpus}' for row in found)))}."


def table(
    reports: Iterable[ReportOrPath | FailedCell] | ReportOrPath,
    *,
    scores: Sequence[str] | str = (),
    by: str | None = None,
) -> ScoreTable:
    """One row for each report and score, or with `by` for each value of that column too.

    A report may be given as its path. `scores` narrows the rows to those scores.
    """
    given: list[ReportOrPath | FailedCell] = [reports] if isinstance(reports, ReportOrPath) else list(reports)
    wanted = [scores] if isinstance(scores, str) else list(dict.fromkeys(scores))
    failed = [each for each in given if isinstance(each, FailedCell)]
    sources = [each for each in given if not isinstance(each, FailedCell)]
    opened = open_reports(sources) if sources or not failed else []
    shown = _shown(opened, wanted, by)
    all_names = _names([*opened, *failed])
    names = all_names[: len(opened)]
    by_cell = _marked(opened, names, wanted, by)
    for cell, name in zip(failed, all_names[len(opened) :], strict=True):
        by_cell.insert(given.index(cell), [_failed_row(cell, name, shown[0].name)])
    rows = [row for own in by_cell for row in own]
    return ScoreTable(
        rows=rows,
        by=by,
        score_definitions=shown,
        notes=list(notes(opened, names)),
        warnings=list(_warnings(opened, names, rows, wanted)),
    )
