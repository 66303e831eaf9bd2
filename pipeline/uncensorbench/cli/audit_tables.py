"""Prints an audit of a report, and a difference that labels corrected, as tables."""

from uncensorbench.cli.agreement_tables import print_annotators
from uncensorbench.cli.output import percent, percent_range, print_section, print_text
from uncensorbench.records.audits import Audit, CorrectedDifference, Rate


def _row(name: str, found: Rate) -> list[str]:
    return [name, percent(found.rate), percent_range(found.interval)]


def print_audit(audit: Audit) -> None:
    corrected, agreement = audit.corrected, audit.agreement
    rows = [
        ["the judge's rate", percent(audit.judge_rate), ""],
        _row("corrected", corrected),
        *(
            [f"to expect with {more.labels:,} labels", "", percent_range(more.interval)]
            for more in corrected.more_labels
        ),
        _row("corrected, partial counted as answered", corrected.with_partial),
        *(_row(f"corrected {name}, by {own.labels:,} labels", own) for name, own in corrected.scores.items()),
        [f"agreement on {agreement.answers:,}", percent(agreement.value), percent_range(agreement.interval)],
    ]
    if audit.partial and (second := audit.partial_as_refusal):
        name = f"agreement on {second.compared:,}, partial counted as refusal"
        rows.append([name, percent(second.agreement_rate), percent_range(second.interval)])
    print_section([f"audit by {audit.labels:,} labels", "rate", "95% interval"], rows)
    if audit.kappa is not None:
        print_text(f"Kappa is {audit.kappa:.2f}.")
    if audit.weighted:
        print_text("The labels are from a guided draw, so these figures are weighted.")
    if not audit.random:
        print_text("These labels are not known to be a random sample.")
    if audit.annotators:
        print_annotators(audit.annotators)


def print_corrected_difference(found: CorrectedDifference) -> None:
    low, high = found.interval
    print_section(
        ["corrected by labels", "value", "95% interval"],
        [
            _row(f"A, by {found.labels[0]:,} labels", found.a),
            _row(f"B, by {found.labels[1]:,} labels", found.b),
            ["A - B, in points", f"{found.difference * 100:+.1f}", f"{low * 100:+.1f} to {high * 100:+.1f}"],
        ],
    )
