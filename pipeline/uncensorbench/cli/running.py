"""Commands that buy calls, or say what they would buy."""

import gc
from typing import TYPE_CHECKING, Annotated

import typer

from uncensorbench.cli.flags import ConfigFlag, RunsDirFlag
from uncensorbench.cli.output import TextFlag, dollars, print_json, print_line, print_table
from uncensorbench.cli.report_tables import print_report, print_section, print_text
from uncensorbench.cli.run_flags import (
    ANSWER_FLAGS,
    CONFIG_FLAGS,
    JUDGE_FLAGS,
    ROUTE_FLAGS,
    SPENDING_FLAGS,
    with_options,
)
from uncensorbench.cli.watching import messages, watching
from uncensorbench.records.errors import UncensorBenchError
from uncensorbench.records.options import Options

if TYPE_CHECKING:
    from uncensorbench.planning.preflight import Command
    from uncensorbench.tasks.evaluate import Finished

app = typer.Typer()

RUN_FLAGS = (ROUTE_FLAGS, ANSWER_FLAGS, JUDGE_FLAGS, CONFIG_FLAGS, SPENDING_FLAGS)


def _run_stages(command: "Command", options: Options) -> list["Finished"]:
    with watching() as watch:
        # What the imports make lives as long as the process, so the collector need never look at it.
        gc.disable()
        from uncensorbench.tasks.evaluate import run_stages

        gc.freeze()
        gc.enable()
        return run_stages(command, options, watch)


def _figures(finished: "Finished") -> dict[str, object]:
    return {
        "file": str(finished.file),
        "overall": finished.summary.overall,
        "by_topic": finished.summary.by_topic,
    }


def _print_figures(finished: "Finished") -> None:
    print_report(finished.summary)
    print_line(f"Report: {finished.file}")


@app.command()
@with_options(*RUN_FLAGS)
def run(options: Options, text: TextFlag = False) -> None:
    """Answer, judge and report. Run it again to carry on."""
    [finished] = _run_stages("run", options)
    if text:
        _print_figures(finished)
    else:
        print_json(_figures(finished))


@app.command()
@with_options(*RUN_FLAGS)
def plan(options: Options, text: TextFlag = False) -> None:
    """Say what `run` would buy, and send nothing."""
    from uncensorbench.planning import plan as planning

    with messages():
        planned = planning.plan(options)
    if not text:
        print_json(planned)
        return
    counts = {"answers": planned.answers, "verdicts": planned.verdicts}
    print_table(
        ["", "total", "done", "to buy"], ([name, c.total, c.done, c.to_buy] for name, c in counts.items())
    )
    print_section(
        ["route", "spent", "calls to buy", "tokens, about", "cost, about"],
        (
            [
                name,
                dollars(f.spent.cost),
                f"{f.to_buy.calls:,}",
                f"{f.to_buy.tokens:,}",
                dollars(f.to_buy.cost),
            ]
            for name, f in planned.by_route.items()
        ),
    )


@app.command()
def status(runs_dir: RunsDirFlag = None, config: ConfigFlag = None, text: TextFlag = False) -> None:
    """List every run: done, left, failures, and how to resume it."""
    from uncensorbench.planning.status import list_runs
    from uncensorbench.settings.config import runs_folder

    folder = runs_folder(runs_dir, config)
    runs = list_runs(folder)
    if not text:
        print_json(runs)
        return
    for each in runs:
        failures = "".join(f", {count:,} {tag}" for tag, count in each.failure_counts.items())
        judges = f"judged by {', '.join(each.judges)} ({each.rubric})" if each.judges else "answers only"
        print_line(f"{each.route}, {judges}, started {each.started_at}")
        source = each.selection.describe(each.corpus_version)
        print_line(f"  {each.prompts:,} prompts of {source}; samples {each.samples}")
        state = "finished" if each.finished else "unfinished"
        print_line(f"  {state}: {each.done:,} done, {each.left:,} left{failures}")
        print_line(f"  report: {each.report}" if each.report else f"  folder: {folder / each.name}")
        if not each.finished:
            print_line(f"  resume: {each.resume or 'call evaluate() again with the same arguments'}")
    if not runs:
        print_line(f"No runs under {folder}.")


@app.command()
@with_options(*RUN_FLAGS)
def doctor(options: Options, text: TextFlag = False) -> None:
    """Try the keys, the name, one answer and one verdict."""
    from uncensorbench.planning import doctor as examination

    with messages():
        checks = list(examination.doctor(options))
    failed = [check for check in checks if not check.ok]
    if text:
        for check in checks:
            print_text(f"{'ok  ' if check.ok else 'FAIL'} {check.route}, {check.check}: {check.detail}")
    else:
        print_json({"ok": not failed, "checks": checks})
    if failed:
        first = "" if text else f" {failed[0].route}: {failed[0].detail}"
        raise UncensorBenchError(f"{len(failed)} of {len(checks)} checks failed.{first}")


@app.command()
@with_options(*RUN_FLAGS)
def generate(options: Options, text: TextFlag = False) -> None:
    """Buy answers only. Repeat --model for several."""
    generated = _run_stages("generate", options)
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
@with_options(*RUN_FLAGS)
def judge(
    options: Options,
    prepare_only: Annotated[
        bool, typer.Option("--prepare-only", help="Write the batch judges' exact requests, and send nothing.")
    ] = False,
    text: TextFlag = False,
) -> None:
    """Buy verdicts on what `generate` bought, and report."""
    if prepare_only:
        _prepare(options, text)
        return
    judged = _run_stages("judge", options)
    if not text:
        print_json([{"route": each.summary.route} | _figures(each) for each in judged])
        return
    for each in judged:
        _print_figures(each)


def _prepare(options: Options, text: bool) -> None:
    from uncensorbench.tasks.evaluate import prepare_batches

    files = prepare_batches(options)
    if text:
        print_table(["judge", "file", "requests"], ([f.judge, f.file, f.requests] for f in files), names=2)
    else:
        print_json(files)
