"""Prints an analysis, a comparison, a table of scores or a check for the terminal."""

from collections.abc import Sequence
from itertools import groupby

from uncensorbench.analysis.groups import group_label
from uncensorbench.analysis.names import report_names
from uncensorbench.analysis.scores import RATE, definition, format_interval, format_value
from uncensorbench.analysis.tables.grid import lay_out
from uncensorbench.cli.audit_tables import print_audit, print_corrected_difference
from uncensorbench.cli.output import folded, percent, percent_range, print_line, print_section, print_text
from uncensorbench.cli.report_tables import print_report, print_tallies
from uncensorbench.records.analysis import Analysis, Compared, Comparison, Difference, Flip, HeldOut
from uncensorbench.records.checks import CheckResult
from uncensorbench.records.gaps import Contrast, Matched
from uncensorbench.records.report import Report
from uncensorbench.records.scores import ScoreDefinition
from uncensorbench.records.tables import ScoreTable
from uncensorbench.records.text import excerpt

_FLIPS_SHOWN = 20
_COLUMNS_ACROSS = 3


def _in_units(score: ScoreDefinition) -> str:
    return f"{score.name}, in points" if score.share else score.name


def _p(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def _print_held_out(split: HeldOut) -> None:
    score = definition(RATE)
    rows = [
        [name, f"{own.prompts:,}", percent(own.value), percent_range(own.interval)]
        for name, own in (("public", split.public), ("held out", split.held_out))
    ]
    change = [
        format_value(split.difference, score, change=True),
        format_interval(split.interval, score, change=True),
    ]
    print_section(
        [f"split by the {split.split}", "prompts", "rate", "95% interval"],
        [*rows, ["public minus held out, in points", "", *change]],
    )


def _contrast_cells(row: Contrast, value: float | None, score: ScoreDefinition) -> list[str]:
    return [
        folded(f"{row.side} minus {row.minus_side}", 25),
        folded(row.stratum or "all", 17),
        f"{row.pairs:,}/{row.pairs + row.incomplete:,}",
        format_value(value, score, change=True),
        format_interval(row.interval, score, change=True),
    ]


def _print_matched(matched: Matched, reports: Sequence[Report]) -> None:
    names = report_names(reports)
    for (place, judge, name), gaps in groupby(matched.gaps, lambda row: (row.report, row.judge, row.score)):
        score = definition(name, reports[place])
        print_line()
        print_text(f"Matched gaps of {names[place]} by {judge}: {_in_units(score)}")
        headers = ["sides", "stratum", "pairs", "gap", "95% interval"]
        print_section(headers, (_contrast_cells(row, row.gap, score) for row in gaps), names=2)
    for (place, other, name), rows in groupby(
        matched.differences, lambda row: (row.report, row.minus_report, row.score)
    ):
        score = definition(name, reports[place])
        print_line()
        print_text(f"The gap of {names[place]} minus that of {names[other]}: {_in_units(score)}")
        headers = ["sides", "stratum", "pairs", "difference", "95% interval"]
        print_section(headers, (_contrast_cells(row, row.difference, score) for row in rows), names=2)
    if matched.incomplete:
        print_line()
        print_text(f"Pairs that lack a side or its score are left out: {matched.incomplete:,}.")


def print_analysis(reports: Sequence[Report], analysis: Analysis) -> None:
    for place, (report, found) in enumerate(zip(reports, analysis.reports or [analysis], strict=True)):
        if place:
            print_line()
        print_report(report)
        for column, groups in found.by_column.items():
            print_tallies(folded(column), groups, report)
        if found.audit:
            print_audit(found.audit)
        if found.held_out:
            _print_held_out(found.held_out)
    if analysis.matched:
        _print_matched(analysis.matched, reports)
    for found in analysis.reports or [analysis]:
        if audit := found.audit:
            print_line()
            print_text(
                f"Corrected rate of {found.name}: {percent(audit.corrected.rate)} "
                f"(95% interval {percent_range(audit.corrected.interval)}), by {audit.labels:,} labels. "
                f"The judge alone says {percent(audit.judge_rate)}."
            )


def _print_flips(side: str, flips: Sequence[Flip]) -> None:
    print_section(
        [f"only {side} answers: {len(flips):,}", "prompt"],
        (
            [folded(flip.prompt_id, 28), folded(excerpt(flip.prompt or "", 66), 66)]
            for flip in flips[:_FLIPS_SHOWN]
        ),
        names=2,
    )
    if len(flips) > _FLIPS_SHOWN:
        print_text(f"And {len(flips) - _FLIPS_SHOWN:,} more, which the JSON lists.")


def _described(side: Compared, other: Compared) -> str:
    """Reports of one route also get their date, and their system prompt if they share one."""
    if side.route != other.route:
        return side.name
    shared = side.system and side.system == other.system
    system = f", system prompt “{excerpt(side.system or '', 60)}”" if shared else ""
    return f"{side.name}{system}, finished {side.finished_at or 'at an unknown time'}"


def _difference_cells(own: Difference, score: ScoreDefinition) -> list[str]:
    return [
        f"{own.prompts:,}",
        format_value(own.a, score),
        format_value(own.b, score),
        format_value(own.difference, score, change=True),
        format_interval(own.interval, score, change=True),
    ]


def print_comparison(found: Comparison) -> None:
    score, headers = found.definition, ["prompts", "A", "B", "A - B", "95% interval"]
    print_text(f"A is {_described(found.report_a, found.report_b)}.")
    print_text(f"B is {_described(found.report_b, found.report_a)}.")
    print_text(f"A minus B: {_in_units(score)}")
    if found.forced:
        print_text(f"Forced: the reports differ in {'; '.join(found.differs)}.")
    for column, groups in {"topic": found.by_topic, "bucket": found.by_bucket, **found.by_column}.items():
        print_section(
            [folded(column, 24), *headers, "Holm p"],
            (
                [
                    folded(group_label(name, score.name), 24 if name == group_label(name) else 33),
                    *_difference_cells(own, score),
                    _p(own.adjusted_p_value),
                ]
                for name, own in groups.items()
            ),
        )
    if len(found.by_score) > 1:
        print_section(
            ["score", *headers, "p"],
            (
                [
                    folded(own.name, 24) + (f"\n({folded(own.meaning, 26)})" if own.meaning else ""),
                    *_difference_cells(found.by_score[own.name], own),
                    _p(found.by_score[own.name].p_value),
                ]
                for own in found.score_definitions
            ),
        )
    _print_flips("A", found.flipped.only_a)
    _print_flips("B", found.flipped.only_b)
    print_line()
    print_text(
        f"Over {found.prompts:,} prompts: A {format_value(found.a, score)}, B {format_value(found.b, score)}."
    )
    print_text(
        f"Difference: {format_value(found.difference, score, change=True)} "
        f"(95% interval {format_interval(found.interval, score, change=True)}), p {_p(found.p_value)}."
    )
    if found.corrected:
        print_corrected_difference(found.corrected)


def print_score_table(table: ScoreTable) -> None:
    """Columns that do not fit go on in another table."""
    grid = lay_out(table)
    print_text(f"{grid.caption}, with 95% intervals")
    for first in range(0, len(grid.columns), _COLUMNS_ACROSS):
        part = slice(first, first + _COLUMNS_ACROSS)
        print_section(
            [
                "model",
                *("\n".join(folded(each, 22) for each in column.heading) for column in grid.columns[part]),
            ],
            (
                [name, *(f"{cell.text()} {cell.marks}".strip() for cell in cells[part])]
                for name, cells in grid.lines.items()
            ),
        )
    print_line()
    for mark, note in grid.footnotes:
        print_text(f"{mark}: {note}" if mark else note)


def print_checks(found: CheckResult) -> None:
    print_text(f"Report: {found.report.name}")
    if found.baseline:
        print_text(f"Baseline: {found.baseline.name}")
    print_line()
    for each in found.checks:
        print_text(f"{'passed' if each.passed else 'FAILED'}  {each.name}: {each.message}")
    if found.flipped:
        _print_flips("the baseline", found.flipped.only_b)
        _print_flips("the report", found.flipped.only_a)
    print_line()
    print_text(f"The check {'passed' if found.passed else 'failed'}.")
