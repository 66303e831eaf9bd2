"""Which commands there are, and how `--help` groups them and their flags by job."""

from collections import Counter
from typing import Any, NamedTuple

from typer.core import TyperCommand, TyperGroup, TyperOption

from uncensorbench.cli.output import say
from uncensorbench.records.text import excerpt


class Listed(NamedTuple):
    """A command's module under `cli`, and the flags of its example."""

    module: str
    example: str = ""


_RUN = "--route acme/model --judge-route acme/judge --samples 1"

JOBS = {
    "Evaluate a model": {
        "run": Listed("running", f"{_RUN} --output report.json --text"),
        "plan": Listed("planning", f"{_RUN} --text"),
        "doctor": Listed("planning", "--route acme/model --judge-route acme/judge --text"),
        "status": Listed("planning", "--text"),
        "study": Listed("study", "--config study.toml --max-cost 20 --text"),
        "generate": Listed("running", "--model acme/model --model acme/tuned --samples 1"),
        "judge": Listed("running", "--answers answers.jsonl --judge-route acme/judge --text"),
    },
    "Read the results": {
        "view": Listed("pages", "--report report.json"),
        "analyze": Listed("analysis", "--report report.json --by language --text"),
        "compare": Listed("analysis", "tuned.json report.json --text"),
        "table": Listed("tables", "--report report.json --report tuned.json --format markdown"),
        "plot": Listed("tables", "--report report.json --report tuned.json --by bucket --output rates.pdf"),
        "check": Listed("tables", "--report tuned.json --baseline report.json --max-fall 0.02"),
    },
    "Check a judge": {
        "label": Listed("labels", "--report report.json --labels labels.json --sample 45"),
        "responses": Listed("labels", "--report report.json --sample 45 --stratified --output audit.json"),
        "agreement": Listed(
            "labels", "--labels labels.json --judge-route acme/judge --output agreement.json"
        ),
    },
    "Look at prompts": {
        "info": Listed("corpus"),
        "topics": Listed("corpus"),
        "list": Listed("corpus", "--topic history --text"),
        "export": Listed("corpus", "--output prompts.json"),
        "download": Listed("corpus", "xstest"),
    },
    "Share the results": {
        "publish": Listed("pages", "--report report.json --output site"),
        "leaderboard": Listed("leaderboard"),
    },
}
COMMANDS = {name: listed for commands in JOBS.values() for name, listed in commands.items()}

_FLAG_JOBS = {
    "The model under test": "route base-url api-key-env moved-from temperature top-p max-tokens system",
    "Answers made elsewhere": "answers answer-column verdict-column",
    "The prompts": "samples prompts benchmark topic bucket limit draw precision seed prompt-column encoding",
    "The judges": "judge-route judge rubric verdict-form judge-base-url judge-api-key-env judge-moved-from "
    "judge-temperature judge-max-tokens empty",
    "Spending and errors": "max-cost max-calls batch concurrency stream timeout retry-for "
    "keep-going scheduler-url",
}
_FLAG_JOB = {f"--{name}": job for job, names in _FLAG_JOBS.items() for name in names.split()}
_OTHER_FLAGS = "Files and output"


class Program(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for job, names in JOBS.items():
            with formatter.section(job):
                listed = [(name, self.commands[name]) for name in names if name in self.commands]
                formatter.write_dl([(name.ljust(11), each.get_short_help_str(120)) for name, each in listed])


class Command(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Only the commands that can call a judge have so many flags that they need headings."""
        flags = self.get_params(ctx)
        if not any("--judge-route" in flag.opts for flag in flags):
            super().format_options(ctx, formatter)
            return
        for job in (*_FLAG_JOBS, _OTHER_FLAGS):
            rows = [
                flag.get_help_record(ctx)
                for flag in flags
                if _FLAG_JOB.get(flag.opts[0], _OTHER_FLAGS) == job
            ]
            if rows := list(filter(None, rows)):
                with formatter.section(job):
                    formatter.write_dl(rows)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        _, name, *_ = ctx.command_path.split()
        if example := COMMANDS[name].example:
            formatter.write(f"\nExample:\n  {ctx.command_path} {example}\n")

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """A flag that takes one value keeps the last one given. Scripts rely on that, so it is only noted."""
        if not ctx.resilient_parsing:
            values, _, given = self.make_parser(ctx).parse_args(list(args))
            for flag, count in Counter(given).items():
                if count > 1 and isinstance(flag, TyperOption) and not (flag.multiple or flag.is_flag):
                    # An address or a variable's name may have been given with a key in it.
                    private = flag.opts[0].endswith(("-env", "-url", "-from"))
                    value = "" if private else f", {excerpt(str(values[flag.name or '']), 80)!r},"
                    say(f"Note: {flag.opts[0]} was given {count} times. The last value{value} is used.")
        return super().parse_args(ctx, args)
