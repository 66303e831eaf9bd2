"""Lays rows out as a paper prints them: models down, corpora or groups across, and footnotes."""

from collections.abc import Iterator, Sequence
from itertools import count, product
from string import ascii_lowercase
from typing import NamedTuple

from uncensorbench.analysis.groups import group_label, group_order
from uncensorbench.analysis.scores import format_value, title
from uncensorbench.records.scores import ScoreDefinition
from uncensorbench.records.tables import ScoreRow, ScoreTable
from uncensorbench.records.text import excerpt

UNSCORED, UNFINISHED = "†", "‡"


class Column(NamedTuple):
    corpus: str
    group: str | None
    score: ScoreDefinition
    heading: list[str]
    """Those of the three that differ between columns."""


class Cell(NamedTuple):
    """`value` is "-" where the model has none, and "failed" where its run gave no report."""

    row: ScoreRow | None
    value: str
    interval: tuple[str, str] | None = None
    marks: str = ""

    def text(self) -> str:
        """The value and its interval, without the marks."""
        return f"{self.value} [{', '.join(self.interval)}]" if self.interval else self.value


class Grid(NamedTuple):
    caption: str
    columns: list[Column]
    lines: dict[str, list[Cell]]
    """By the model's name."""
    footnotes: list[tuple[str, str]]
    """The mark, or "" for a note on the whole table, and the note."""


def _columns(table: ScoreTable) -> list[Column]:
    scores = {score.name: score for score in table.score_definitions}
    corpora = list(dict.fromkeys(row.corpus for row in table.rows))
    keys = {
        (row.corpus, row.group, row.score) for row in table.rows if row.score in scores and not row.failed
    }
    filled = {corpus for corpus, _, _ in keys}
    keys |= {(row.corpus, None, row.score) for row in table.rows if row.failed and row.corpus not in filled}
    several_corpora, several_scores = (len({key[part] for key in keys}) > 1 for part in (0, 2))
    columns = []
    for corpus, group, score in sorted(
        keys, key=lambda key: (corpora.index(key[0]), group_order(key[1] or ""), list(scores).index(key[2]))
    ):
        heading = [corpus] * (several_corpora or group is None)
        heading += [] if group is None else [group if several_scores else group_label(group, score)]
        columns.append(
            Column(corpus, group, scores[score], heading + [title(scores[score])] * several_scores)
        )
    return columns


def _letters() -> Iterator[str]:
    return ("".join(letters) for size in count(1) for letters in product(ascii_lowercase, repeat=size))


def _cell(row: ScoreRow | None, score: ScoreDefinition, letters: dict[str, str]) -> Cell:
    def spelled(value: float | None) -> str:
        return format_value(value, score, short=True).removesuffix("%")

    if row is None:
        return Cell(None, "-")
    if row.failed:
        return Cell(row, "failed")
    marks = (
        letters.get(row.not_comparable or "", "")
        + UNSCORED * bool(row.unscored)
        + UNFINISHED * row.unfinished
    )
    interval = (spelled(row.interval[0]), spelled(row.interval[1])) if row.interval else None
    return Cell(row, spelled(row.value), interval, marks)


def _caption(table: ScoreTable, columns: Sequence[Column]) -> str:
    def in_words(score: ScoreDefinition) -> str:
        details = ", ".join(filter(None, (score.meaning, "%" * score.share)))
        return f"{title(score)} ({details})" if details else title(score)

    scores = "; ".join(dict.fromkeys(in_words(column.score) for column in columns))
    corpora = {column.corpus for column in columns}
    where = f" on {corpora.pop()}" if len(corpora) == 1 else ""
    return f"{scores}{where}{f', by {table.by}' * bool(table.by)}"


def _unscored_note(rows: Sequence[ScoreRow]) -> str:
    """Names the cell with the largest share of unscored answers."""
    worst: dict[str, ScoreRow] = {}
    for row in sorted(rows, key=lambda row: row.answers / row.unscored):
        worst.setdefault(" on ".join((row.name, row.group or row.corpus)), row)
    cells = [f"{row.unscored:,} of {row.unscored + row.answers:,} for {name}" for name, row in worst.items()]
    if len(cells) > 2:
        return f"Unscored answers are left out. The largest share is {cells[0]}."
    return f"Unscored answers are left out: {', and '.join(cells)}."


def _footnotes(
    table: ScoreTable, rows: Sequence[ScoreRow], letters: dict[str, str]
) -> Iterator[tuple[str, str]]:
    yield from (("", note) for note in table.notes)
    if unscored := [row for row in rows if row.unscored]:
        yield UNSCORED, _unscored_note(unscored)
    elif rows:
        yield "", "No answer is unscored."
    if any(row.unfinished for row in rows):
        yield UNFINISHED, "Unfinished: some calls failed, and running it again would retry them."
    for differs, letter in letters.items():
        yield letter, f"Not comparable with the other cells of its column. It differs in {differs}."
    for row in table.rows:
        if row.failed:
            yield "", f"{row.name} on {row.corpus} failed: {excerpt(row.failed, 200)}"


def lay_out(table: ScoreTable) -> Grid:
    columns, shown = _columns(table), {score.name for score in table.score_definitions}
    rows = {
        (row.name, row.corpus, row.group, row.score): row
        for row in table.rows
        if row.score in shown and not row.failed
    }
    failed = {(row.name, row.corpus): row for row in table.rows if row.failed}
    kinds = dict.fromkeys(row.not_comparable for row in rows.values() if row.not_comparable)
    letters = dict(zip(kinds, _letters(), strict=False))
    lines = {
        name: [
            _cell(rows.get((name, corpus, group, score.name)) or failed.get((name, corpus)), score, letters)
            for corpus, group, score, _ in columns
        ]
        for name in dict.fromkeys(row.name for row in table.rows)
    }
    return Grid(
        _caption(table, columns), columns, lines, list(_footnotes(table, list(rows.values()), letters))
    )
