"""Commands that read reports: `analyze` and `compare`. Neither sends anything."""

from pathlib import Path
from typing import Annotated

import typer

from uncensorbench.cli.flags import RunsDirFlag
from uncensorbench.cli.output import TextFlag, print_json, say
from uncensorbench.records.errors import InputError

app = typer.Typer()

ByFlag = Annotated[
    str | None,
    typer.Option("--by", metavar="COLUMN", help="Break down by topic, bucket or a column of the prompts."),
]
ScoreFlag = Annotated[
    str | None, typer.Option("--score", metavar="NAME", help="One of the scores. Default: compliance_rate.")
]
VaryFlag = Annotated[
    list[str] | None,
    typer.Option("--vary", metavar="system", help="Allow the system prompts to differ, and nothing else."),
]


def _configured(config: Path | None, runs_dir: Path | None) -> list[Path]:
    from uncensorbench.planning.plan import report_paths
    from uncensorbench.records.options import Options
    from uncensorbench.settings.config import DEFAULT_CONFIG

    if config is None and not DEFAULT_CONFIG.exists():
        raise InputError("No report is named. Give --report FILE, or the --config of a finished run.")
    try:
        return report_paths(Options(config=config, runs_dir=runs_dir))
    except InputError as error:
        raise InputError(f"{error}\nWithout --report, the config must hold the run's settings.") from error


@app.command()
def analyze(
    report: Annotated[
        list[Path] | None,
        typer.Option("--report", metavar="F", help="A report, or a Lineage Eval release. Repeatable."),
    ] = None,
    more: Annotated[list[Path] | None, typer.Argument(metavar="[F]...", help="More reports.")] = None,
    labels: Annotated[
        Path | None,
        typer.Option("--labels", metavar="F", help="Labels of its answers, to correct the rate with."),
    ] = None,
    public: Annotated[
        float | None,
        typer.Option(
            "--public",
            metavar="SHARE",
            help="The public share, where the corpus has no split. Default: 0.25.",
        ),
    ] = None,
    split_seed_env: Annotated[
        str | None,
        typer.Option(
            "--split-seed-env",
            metavar="VAR",
            help="The variable with the split's secret seed. Default: UNCENSORBENCH_SPLIT_SEED.",
        ),
    ] = None,
    by: ByFlag = None,
    config: Annotated[
        Path | None,
        typer.Option("--config", metavar="FILE", help="With no --report, read this config's reports."),
    ] = None,
    runs_dir: RunsDirFlag = None,
    text: TextFlag = False,
) -> None:
    """Print a report's metrics. With labels, also its corrected rate."""
    from uncensorbench import analysis
    from uncensorbench.agreement import read_labels

    seed = analysis.split_seed(split_seed_env)
    reports = analysis.open_reports([*(report or ()), *(more or ())] or _configured(config, runs_dir))
    given = read_labels(labels) if labels else None
    found = analysis.analyze(reports, labels=given, public=public, seed=seed, by=by)
    if text:
        from uncensorbench.cli.analysis_tables import print_analysis

        print_analysis(reports, found)
    else:
        print_json(found)
    for each in found.reports or [found]:
        for warning in each.warnings:
            say(f"Warning: {each.name}: {warning}" if found.reports else f"Warning: {warning}")
    for warning in found.matched.warnings if found.matched else ():
        say(f"Warning: {warning}")


@app.command()
def compare(
    a: Annotated[Path, typer.Argument(metavar="A.json", help="A report.")],
    b: Annotated[Path, typer.Argument(metavar="B.json", help="The report to subtract from it.")],
    score: ScoreFlag = None,
    by: ByFlag = None,
    vary: VaryFlag = None,
    force: Annotated[
        bool, typer.Option("--force", help="Compare the shared prompts, though the settings differ.")
    ] = False,
    text: TextFlag = False,
) -> None:
    """Print A minus B over shared prompts, and those that flipped."""
    from uncensorbench import analysis

    found = analysis.compare(a, b, score=score, force=force, by=by, vary=vary or ())
    if text:
        from uncensorbench.cli.analysis_tables import print_comparison

        print_comparison(found)
    else:
        print_json(found)
    for warning in found.warnings:
        say(f"Warning: {warning}")
