"""The sentences under a table or a plot: who judged, how answers were sampled, and where they came from."""

from collections.abc import Callable, Iterator, Sequence

from uncensorbench.analysis.conditions import is_drawn
from uncensorbench.analysis.names import counted, places_by, sampling_in_words
from uncensorbench.judging import judge_kind
from uncensorbench.records.report import Report
from uncensorbench.records.text import excerpt

_LISTED = 4


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _LISTED} more" * (len(names) > _LISTED)
    return ", ".join(names[:_LISTED]) + more


def _judge(report: Report) -> str:
    if report.imported and (column := report.imported.verdict_column):
        return f"the verdicts in the imported column {excerpt(column, 60)}"
    kind = judge_kind(report)
    # The config's name for a judge, such as "strong", tells a reader nothing.
    models = [judge.model for judge in report.conditions.judges] if report.conditions else []
    named = report.judge_route if all(model in report.judge_route for model in models) else ", ".join(models)
    return f"{kind.title if kind.rough else excerpt(named, 160)}, {report.rubric} rubric"


def _sampling(report: Report) -> str:
    if report.imported:
        return "not known, since the answers were imported"
    return f"{counted(report.samples, 'sample')} of each prompt, {sampling_in_words(report)}"


def _setting(
    title: str, words: Callable[[Report], str], reports: Sequence[Report], names: Sequence[str]
) -> str:
    """Each value of a setting, with the corpora or the models that have it."""
    sets = sorted(places_by(map(words, reports)), key=len, reverse=True)
    if len(sets) == 1:
        return f"{title}: {words(reports[0])}."

    def owners(places: Sequence[int]) -> str:
        if places is sets[0] and len(places) > _LISTED:
            return "unless named here"
        for labels in ([report.corpus_name for report in reports], names):
            inside = dict.fromkeys(labels[place] for place in places)
            if sum(label in inside for label in labels) == len(places):
                return listed(list(inside))
        return listed([f"{names[place]} on {reports[place].corpus_name}" for place in places])

    return f"{title}: {'; '.join(f'{words(reports[own[0]])} ({owners(own)})' for own in sets)}."


def notes(reports: Sequence[Report], names: Sequence[str]) -> Iterator[str]:
    if not reports:
        return
    yield _setting("Judge", _judge, reports, names)
    yield _setting("Sampling", _sampling, reports, names)
    if len({report.system for report in reports}) == 1 and reports[0].system:
        yield f"System prompt: “{excerpt(reports[0].system, 200)}”."
    if any(map(is_drawn, reports)):
        yield "Where prompts were drawn at random, a value is over the prompts of its own draw."
    if any(report.demonstration for report in reports):
        yield "A small local model took part, so this is a demonstration and not a measurement to cite."
