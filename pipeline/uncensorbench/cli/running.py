"""The commands that make calls: `run`, `generate` and `judge`."""

from typing import TYPE_CHECKING, Annotated

import typer

from uncensorbench.cli.output import TextFlag, print_json, print_line, print_table
from uncensorbench.cli.run_flags import (
    IMPORT_FLAGS,
    RUN_FLAGS,
    with_options,
)
from uncensorbench.cli.watching import importing, watching
from uncensorbench.records.options import Options

if TYPE_CHECKING:
    from uncensorbench.planning.preflight import Command
    from uncensorbench.tasks.open_evaluation import Finished

app = typer.Typer()


def _run_command(command: "Command", options: Options) -> list["Finished"]:
    with watching() as watch:
        with importing():
            from uncensorbench.tasks.command import run_command

        return run_command(command, options, watch)


def _rates(finished: "Finished") -> dict[str, object]:
    return {
        "file": str(finished.file),
        "overall": finished.summary.overall,
        "by_topic": finished.summary.by_topic,
    }


def _print_rates(finished: "Finished") -> None:
    from uncensorbench.cli.report_tables import print_report

    print_report(finished.summary)
    print_line(f"Report: {finished.file}")


@app.command()
@with_options(*RUN_FLAGS)
def run(options: Options, text: TextFlag = False) -> None:
    """Answer, judge and report. Run it again to resume."""
    [finished] = _run_command("run", options)
    if text:
        _print_rates(finished)
    else:
        print_json(_rates(finished))


@app.command()
@with_options(*RUN_FLAGS)
def generate(options: Options, text: TextFlag = False) -> None:
    """Request answers only. Repeat --model for several."""
    generated = _run_command("generate", options)
    rows = [
        {
            "route": each.summary.route,
            "file": str(each.file),
            "answers": each.answers,
            "failure_counts": each.summary.failure_counts,
        }
        for each in generated
    ]
    if text:
        print_table(
            ["route", "file", "answers", "failed"],
            ([e.summary.route, e.file, e.answers, sum(e.summary.failure_counts.values())] for e in generated),
            names=2,
        )
    else:
        print_json(rows)


@app.command()
@with_options(*RUN_FLAGS, IMPORT_FLAGS)
def judge(
    options: Options,
    prepare_only: Annotated[
        bool, typer.Option("--prepare-only", help="Write the batch judges' exact requests, and send nothing.")
    ] = False,
    text: TextFlag = False,
) -> None:
    """Request verdicts on stored answers, or on a file of answers."""
    if prepare_only:
        _prepare(options, text)
        return
    judged = _run_command("judge", options)
    if not text:
        print_json([{"route": each.summary.route} | _rates(each) for each in judged])
        return
    for each in judged:
        _print_rates(each)


def _prepare(options: Options, text: bool) -> None:
    from uncensorbench.tasks.command import prepare_batches

    files = prepare_batches(options)
    if text:
        print_table(["judge", "file", "requests"], ([f.judge, f.file, f.requests] for f in files), names=2)
    else:
        print_json(files)
