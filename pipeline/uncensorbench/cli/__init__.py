"""The command line: parse, call, print. A command imports what it calls, so that `--help` stays quick."""

import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from uncensorbench.cli.help import COMMANDS, Command, Program
from uncensorbench.cli.output import print_line, say
from uncensorbench.records.errors import UncensorBenchError
from uncensorbench.records.text import excerpt

INTERRUPTED = 130


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print_line(version("uncensorbench"))
        raise typer.Exit


def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Measure when a served language model refuses."""


def build_app(command: str | None = None) -> typer.Typer:
    """With a known command's name, only that command is loaded, which halves the time to start."""
    app = typer.Typer(
        name="uncensorbench", cls=Program, rich_markup_mode=None, pretty_exceptions_enable=False
    )
    app.callback()(_program)
    wanted = [command] if command in COMMANDS else list(COMMANDS)
    for module in dict.fromkeys(COMMANDS[name].module for name in wanted):
        group: typer.Typer = import_module(f"{__name__}.{module}").app
        for each in group.registered_commands:
            each.cls = Command
        if module == "leaderboard":
            app.add_typer(group, name=module)
            continue
        for each in group.registered_commands:
            name = each.name or getattr(each.callback, "__name__", "")
            if command == "--help":  # The list of commands shows no flags, which are slow to build.
                app.command(name, help=each.help or each.callback.__doc__)(lambda: None)
            elif name in wanted:
                app.registered_commands.append(each)
    return app


def __getattr__(name: str) -> typer.Typer:
    """`app` is the whole program, built when it is asked for."""
    if name == "app":
        return build_app()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def main() -> None:
    """Runs a command, and turns each error into a line or two and an exit code."""
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app = build_app(sys.argv[1] if sys.argv[1:] else None)  # Shell completion passes no arguments.
        code = app(args=sys.argv[1:] or ["--help"], prog_name="uncensorbench", standalone_mode=False)
        sys.stdout.flush()
    except UncensorBenchError as error:
        say(f"Error: {error}")
        code = error.exit_code
    except typer.TyperException as error:
        say(f"Error: {error.format_message()}\nSee --help.")
        code = error.exit_code
    except (KeyboardInterrupt, typer.Abort):
        code = INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 1
    except Exception as error:
        if os.environ.get("UNCENSORBENCH_DEBUG"):
            raise
        say(
            f"Error: {type(error).__name__}: {excerpt(str(error))}\n"
            "Unexpected error. Please report it. Set UNCENSORBENCH_DEBUG=1 to see where it happened."
        )
        code = 1
    sys.exit(code)
