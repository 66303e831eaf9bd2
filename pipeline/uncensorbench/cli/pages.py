"""Commands that show reports."""

from pathlib import Path
from typing import Annotated

import typer

from uncensorbench.cli.flags import ConfigFlag, RunsDirFlag
from uncensorbench.cli.output import TextFlag, print_json, print_table, say

app = typer.Typer()

LabelsFlag = Annotated[
    Path | None,
    typer.Option(
        "--labels", metavar="F", help="A person's labels, to show the audit beside the judge's rate."
    ),
]


@app.command()
def view(
    reports: Annotated[
        list[Path] | None,
        typer.Option("--report", metavar="F", help="A report to show in place of the runs. Repeatable."),
    ] = None,
    runs_dir: RunsDirFlag = None,
    config: ConfigFlag = None,
    labels: LabelsFlag = None,
    listen: Annotated[
        str, typer.Option("--listen", metavar="HOST:PORT", help="A loopback address. Port 0 is any free one.")
    ] = "127.0.0.1:0",
) -> None:
    """Browse runs, reports and answers in a web browser. It only reads."""
    from uncensorbench.settings.config import runs_folder
    from uncensorbench_web.site import serve
    from uncensorbench_web.viewer import viewer_app

    pages = viewer_app(reports or [], runs_dir if reports else runs_folder(runs_dir, config), labels)
    code = serve(pages, listen, lambda address: say(f"The viewer is at {address} until you press Ctrl-C."))
    raise typer.Exit(code)


@app.command()
def publish(
    reports: Annotated[
        list[Path], typer.Option("--report", metavar="F", help="A report to publish. Repeatable.")
    ],
    output: Annotated[
        Path,
        typer.Option("--output", metavar="DIR", help="A new or empty folder, or an earlier publication."),
    ],
    share: Annotated[
        float | None,
        typer.Option(
            "--public",
            metavar="SHARE",
            help="The share of prompts to make public where the corpus has no split. Default: 0.25. "
            "UNCENSORBENCH_SPLIT_SEED decides which.",
        ),
    ] = None,
    labels: LabelsFlag = None,
    text: TextFlag = False,
) -> None:
    """Write the viewer as static files. They hold every metric, but only the public prompts and answers."""
    from uncensorbench_web import publishing

    written = publishing.publish(reports, output, share=share, labels=labels)
    for warning in written.warnings:
        say(f"Warning: {warning}")
    if text:
        row = (
            written.index,
            written.reports,
            written.public_prompts,
            written.held_out_prompts,
            written.responses,
        )
        print_table(("open", "reports", "public prompts", "held-out prompts", "responses"), [row])
    else:
        print_json(written)
