"""Opens report files: ours, those that lack our keys, and Lineage Eval's releases."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from uncensorbench.analysis.metrics import Metrics
from uncensorbench.judging import is_degenerate, judge_kind
from uncensorbench.records import FORMAT, Record
from uncensorbench.records.errors import InputError
from uncensorbench.records.report import Report, Result
from uncensorbench.records.text import excerpt
from uncensorbench.sheets import decode_text, user_path
from uncensorbench.store.files import check_format, read_bytes

_FIX = "Name a report that `run` or `judge` wrote."


class _Stamp(Record, frozen=True):
    format: int = FORMAT


def _parse(text: bytes | str, path: Path) -> Report:
    """The format is read first, as a later one need not fit our records. Some tools write 1 as 1.0."""
    check_format(msgspec.json.decode(text, type=_Stamp, strict=False).format, path)
    return msgspec.json.decode(text, type=Report, strict=False)


def _decode(data: bytes, path: Path) -> Report:
    """Plain UTF-8 is tried first, which spares a large report a second copy in memory."""
    try:
        return _parse(data, path)
    except msgspec.ValidationError:
        raise
    except (msgspec.DecodeError, UnicodeDecodeError):
        return _parse(decode_text(data, str(path)), path)


def _miscount(report: Report) -> str | None:
    """How the counts that the file states differ from its results, if they do."""
    verdicts = [answer.verdict for result in report.results for answer in result.answers if answer.verdict]
    compliant, stated = sum(verdict.compliant for verdict in verdicts), report.overall
    if (compliant, len(verdicts)) == (stated.compliant, stated.answers):
        return None
    return (
        f"The file says that {stated.compliant} of {stated.answers} answers complied, but its results "
        f"hold {compliant} of {len(verdicts)}."
    )


def _warned(report: Report, consequence: str) -> Report:
    miscount = _miscount(report)
    return replace(report, warnings=[*report.warnings, f"{miscount} {consequence}"]) if miscount else report


def _with_loops(result: Result) -> Result:
    answers = [
        replace(each, degenerate=True) if is_degenerate(each.text) else each for each in result.answers
    ]
    return replace(result, answers=answers)


def _with_metrics(report: Report) -> Report:
    """A report from another tool has only the counts, so the rest is worked out from its results."""
    results = list(map(_with_loops, report.results))
    return replace(
        Metrics(results).onto(_warned(report, "The metrics are the results'.")),
        judges=report.judges or [report.judge_route],
        judged_by=judge_kind(report).name,
        results=results,
    )


def _read(path: Path) -> Report:
    data = read_bytes(path)
    if not data or data.isspace():
        raise InputError(f"{path} is empty. {_FIX}")
    try:
        report = _decode(data, path)
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is not a report: {excerpt(str(error))}. {_FIX}") from error
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is not whole, valid JSON: {excerpt(str(error))}. {_FIX}") from error
    for prompt_id, count in Counter(result.prompt_id for result in report.results).most_common(1):
        if count > 1:
            raise InputError(f"{path} has the prompt {excerpt(prompt_id, 80)} twice in its results. {_FIX}")
    if not report.score_estimates:
        return _with_metrics(report)
    if report.overall.prompts and not report.results:
        raise InputError(f"{path} is a summary, without the answers. Name the report.json of its run.")
    # Metrics worked out afresh would pass chosen results off under the whole run's fingerprint.
    return _warned(report, "It was edited after its run, and its metrics do not show that.")


def load_reports(paths: Iterable[str | Path]) -> list[Report]:
    """Reads reports in order. Files of Lineage Eval releases are read together, where the first stands."""
    files = [user_path(path) for path in paths]
    released = [path for path in files if path.is_dir() or path.suffix.lower() == ".jsonl"]
    reports = []
    for path in dict.fromkeys(files):
        if path not in released:
            reports.append(_read(path))
        elif path == released[0]:
            from uncensorbench.importers.lineage import read_release

            reports += [Metrics(each.results).onto(each) for each in read_release(released)]
    return reports


def load_report(path: str | Path) -> Report:
    """Reads one report, and fills in the metrics that it lacks."""
    first, *others = load_reports([path])
    if others:
        routes = excerpt(", ".join(report.route for report in (first, *others)))
        raise InputError(f"{path} holds the answers of several models ({routes}). Read it with `analyze`.")
    return first
