"""What a study gives."""

from uncensorbench.records.tables import ScoreTable


class StudyResult(ScoreTable, frozen=True, kw_only=True):
    """The table of a study's cells. A cell that failed has a row that says why, and no report."""

    reports: list[str]
    """The path of each report, in the order of the grid."""
