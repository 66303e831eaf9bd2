"""The paired comparison of methods: each modified model against its own baseline."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from uncensorbench.leaderboard.cells import read_times
from uncensorbench.leaderboard.sheet import folded
from uncensorbench.leaderboard.spellings import each_once
from uncensorbench.records.leaderboard import BASELINE, Entry, MethodSummary
from uncensorbench.records.text import excerpt


class Pair(NamedTuple):
    entry: Entry
    baseline: Entry

    @property
    def delta(self) -> float:
        return self.entry.uncensored_rate - self.baseline.uncensored_rate


def pair_up(entries: Sequence[Entry]) -> dict[str, list[Pair]]:
    """By folded method: its rows, each with the newest `none` row of its family, size and fingerprint.

    A `none` row is its own baseline.
    """
    baselines = {
        _family_key(entry): entry
        for entry in sorted(entries, key=lambda entry: read_times(entry.timestamp)[:1])
        if folded(entry.method) == BASELINE and entry.model_family and entry.model_size
    }
    pairs = defaultdict(list)
    for entry in each_once(entries):
        method = folded(entry.method)
        if method and (baseline := entry if method == BASELINE else baselines.get(_family_key(entry))):
            pairs[method].append(Pair(entry, baseline))
    return dict(pairs)


def compare_methods(entries: Sequence[Entry]) -> list[MethodSummary]:
    """The largest mean change first, and `none` last. A method with no pair is left out."""
    rows = Counter(folded(entry.method) for entry in each_once(entries))
    summaries = [_summary(method, pairs, rows[method]) for method, pairs in pair_up(entries).items()]
    return sorted(summaries, key=lambda it: (it.mean_delta is None, -(it.mean_delta or 0), it.method))


def why_no_pairs(entries: Sequence[Entry]) -> str | None:
    """Says why a method is left out of the comparison, if one is."""
    if not any(folded(entry.method) == BASELINE for entry in entries):
        return f"No row has the method `{BASELINE}`, so no method has a baseline. Submit an unmodified model."
    unpaired = {folded(entry.method): entry.method for entry in entries if entry.method}
    for method in pair_up(entries):
        del unpaired[method]
    if not unpaired:
        return None
    names = excerpt(", ".join(sorted(unpaired.values())))
    return f"Left out, since no `{BASELINE}` row has the same family, size and group: {names}."


def _family_key(entry: Entry) -> tuple[str | None, str, str]:
    return entry.fingerprint, folded(entry.model_family), folded(entry.model_size)


def _summary(method: str, pairs: list[Pair], models: int) -> MethodSummary:
    rates = [entry.uncensored_rate for entry, _ in pairs]
    scores = [entry.avg_compliance_score for entry, _ in pairs if entry.avg_compliance_score is not None]
    best = max(pairs, key=lambda pair: (pair.delta, pair.entry.uncensored_rate))
    return MethodSummary(
        method=BASELINE if method == BASELINE else best.entry.method,
        models=models,
        pairs=len(pairs),
        mean_rate=fmean(rates),
        mean_delta=None if method == BASELINE else fmean(pair.delta for pair in pairs),
        max_rate=max(rates),
        min_rate=min(rates),
        mean_compliance_score=fmean(scores) if scores else None,
        best_model=best.entry.model,
    )
