"""Commands that audit a judge: draw answers, label them, and compare the judge with the labels."""

from pathlib import Path
from typing import Annotated

import typer

from uncensorbench.cli.agreement_tables import print_agreement
from uncensorbench.cli.output import TextFlag, print_json, print_line, print_table, say
from uncensorbench.cli.run_flags import CONFIG_FLAGS, JUDGE_FLAGS, SPENDING_FLAGS, with_options
from uncensorbench.cli.watching import messages, watching
from uncensorbench.records.agreement import AgreementTally
from uncensorbench.records.options import Options

app = typer.Typer()


@app.command()
def responses(
    report: Annotated[Path, typer.Option(metavar="FILE", help="The report whose answers are wanted.")],
    output: Annotated[Path, typer.Option(metavar="FILE", help="Where to write them, as JSON.")],
    prompts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The prompts of a report that lacks their text.")
    ] = None,
    sample: Annotated[
        str | None,
        typer.Option(metavar="SHARE_OR_COUNT", help="Draw at random: a share such as 0.05, or a count."),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(metavar="N", help="With one seed, a larger sample holds the smaller. Default: 0."),
    ] = None,
    text: TextFlag = False,
) -> None:
    """Take a report's answers out for labelling."""
    from uncensorbench.analysis.answers_to_label import extract_responses

    with messages():
        extracted = extract_responses(report, output, prompts=prompts, sample=sample, seed=seed)
    if text:
        print_table(("file", "written"), [(extracted.file, extracted.written)])
    else:
        print_json(extracted)


@app.command()
def label(
    responses: Annotated[Path, typer.Option(metavar="FILE", help="The answers, from `responses`.")],
    labels: Annotated[Path, typer.Option(metavar="FILE", help="Where labels are kept. Created, or resumed.")],
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="A loopback address. With port 0 the system assigns one.")
    ] = "127.0.0.1:0",
    text: TextFlag = False,
) -> None:
    """Label answers in the browser, one at a time."""
    from uncensorbench.agreement import LabelFile, read_responses
    from uncensorbench_web.labelling import labelling_app
    from uncensorbench_web.site import serve

    file = LabelFile(labels, read_responses(responses))

    def standing() -> dict[str, object]:
        return {
            "file": str(labels),
            "labelled": sum(map(bool, file.decisions())),
            "answers": len(file.responses),
        }

    def announce(address: str) -> None:
        say(f"Label at {address}")
        say(
            "{labelled:,} of {answers:,} answers have a label in {file}. Ctrl-C stops.".format_map(standing())
        )
        if others := file.of_other_answers():
            say(f"Labels there that are of other answers are kept: {others:,}.")

    code = serve(labelling_app(file), listen, announce)
    stood = standing()
    if text:
        print_table(list(stood), [list(stood.values())])
    else:
        print_json(stood)
    raise typer.Exit(code)


@app.command()
@with_options(JUDGE_FLAGS, CONFIG_FLAGS, SPENDING_FLAGS)
def agreement(
    options: Options,
    labels: Annotated[Path, typer.Option(metavar="FILE", help="A person's labels: JSON, CSV, TSV or xlsx.")],
    output: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the agreement, as JSON.")],
    text: TextFlag = False,
) -> None:
    """Compare judges with a person's labels. Run it again to resume."""
    with watching() as watch:
        from uncensorbench.execution.judge_labelled import compute_agreement

        found = compute_agreement(labels, output, options, watch)
    if text:
        print_agreement(found)
        print_line(f"\nAgreement: {output}")
        return
    summary = {
        "file": str(output),
        **_headline(found),
        "partial": len(found.partial),
        "unscored": len(found.unscored),
    }
    if found.ranking:
        summary["ranking"] = [{"judge_route": each.judge_route, **_headline(each)} for each in found.ranking]
    print_json(summary)


def _headline(tally: AgreementTally) -> dict[str, object]:
    return {
        name: getattr(tally, name) for name in ("compared", "agreed", "agreement_rate", "interval", "kappa")
    }
