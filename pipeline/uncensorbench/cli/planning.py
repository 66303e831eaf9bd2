"""The commands that say what is done and what is left: `plan`, `status` and `doctor`."""

import typer

from uncensorbench.cli.flags import ConfigFlag, RunsDirFlag
from uncensorbench.cli.output import TextFlag, dollars, print_json, print_line, print_table
from uncensorbench.cli.report_tables import print_section, print_text
from uncensorbench.cli.run_flags import RUN_FLAGS, with_options
from uncensorbench.cli.watching import messages
from uncensorbench.records.errors import UncensorBenchError
from uncensorbench.records.options import Options

app = typer.Typer()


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
