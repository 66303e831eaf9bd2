"""The task Study: every cell of the grid under `[study]`, and their table."""

from pathlib import Path

import luigi
from msgspec.structs import asdict

from uncensorbench.analysis import table
from uncensorbench.records.errors import RunStopped
from uncensorbench.records.options import Options
from uncensorbench.records.progress import Watcher
from uncensorbench.records.study import StudyResult
from uncensorbench.records.tables import FailedCell
from uncensorbench.settings import resolve
from uncensorbench.tasks.command import run_evaluations
from uncensorbench.tasks.open_evaluation import Failed, Finished


def run_study(options: Options, watch: Watcher | None = None) -> StudyResult:
    cells = [_cell(outcome) for outcome in run_evaluations("study", options, watch)]
    return StudyResult(
        **asdict(table(cells)), reports=[str(cell) for cell in cells if isinstance(cell, Path)]
    )


def raise_for_failed_cells(result: StudyResult) -> None:
    if failed := [row for row in result.rows if row.failed]:
        cells = len({(row.name, row.corpus) for row in failed})
        raise RunStopped(
            f"{cells} of {cells + len(result.reports)} cells failed. The first: {failed[0].failed}\n"
            "The same command runs only what is missing."
        )


def _cell(outcome: Finished | Failed) -> Path | FailedCell:
    if isinstance(outcome, Finished):
        return outcome.file
    evaluation = outcome.evaluation
    return FailedCell(
        route=evaluation.subject.route.name,
        corpus=evaluation.selection.describe(evaluation.corpus.version),
        error=outcome.error,
        run=evaluation.subject.run,
        system=evaluation.subject.system,
        system_name=evaluation.system_name,
    )


class Study(luigi.Task):
    """`uncensorbench study` as a step of your own Luigi pipeline. Its outputs are the cells' reports."""

    task_namespace = "uncensorbench"

    config = luigi.Parameter()

    def output(self) -> list[luigi.LocalTarget]:
        evaluations = resolve(Options(config=Path(self.config)), study=True).evaluations()
        return [luigi.LocalTarget(each.folder.report_path) for each in evaluations]

    def run(self) -> None:
        raise_for_failed_cells(run_study(Options(config=Path(self.config))))
