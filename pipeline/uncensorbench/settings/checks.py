"""Refuses values that cannot be meant, whether a flag, the config or Python gave them."""

import math
import re
from typing import get_args

from uncensorbench.endpoints.address import is_web_address
from uncensorbench.records import Record
from uncensorbench.records.errors import InputError, nearest
from uncensorbench.records.options import AskedForm, Config, Options, flag
from uncensorbench.records.settings import EmptyPolicy

MOST_SAMPLES = 10_000
MOST_CONCURRENCY = 4096
A_YEAR = 365 * 86_400

_WHOLE = {
    "samples": (1, MOST_SAMPLES),
    "limit": (1, math.inf),
    "draw": (1, math.inf),
    "seed": (0, 2**63 - 1),
    "max_tokens": (1, 2**31),
    "judge_max_tokens": (1, 2**31),
    "concurrency": (1, MOST_CONCURRENCY),
    "max_calls": (0, math.inf),
}
_REAL = {
    "temperature": (0, math.inf),
    "judge_temperature": (0, math.inf),
    "top_p": (0, 1),
    "precision": (0.001, 0.5),
    "retry_for": (0, A_YEAR),
    "timeout": (0.001, A_YEAR),
    "max_cost": (0, math.inf),
    "input": (0, math.inf),
    "cached_input": (0, math.inf),
    "output": (0, math.inf),
}
_CHOICES = {"empty": get_args(EmptyPolicy), "verdict_form": get_args(AskedForm)}
_NOT_BLANK = {"run", "route", "routes", "judge_routes", "judges", "rubric", "benchmark"}
_TEXT = {"run", "system", "benchmark", "topics", "buckets", "judges", "encoding"}
_SURROGATE = re.compile("[\ud800-\udfff]")


def check_options(options: Options) -> None:
    for name in options.__struct_fields__:
        if name != "output":
            _check(name, getattr(options, name), flag(name))


def check_combination(typed: Options, options: Options) -> None:
    """`options` has the config's values too."""
    if typed.seed is not None and not (options.draw or options.precision):
        raise InputError(
            "--seed chooses the prompts of --draw or --precision, and is not sent. Add one of them."
        )
    if typed.corpus and typed.benchmark:
        raise InputError("`prompts` and `benchmark` both name the prompts. Give one of them.")
    for name in ("answer_column", "verdict_column"):
        if getattr(typed, name) and not typed.answers:
            raise InputError(f"{flag(name)} names a column of the file that --answers gives. Add --answers.")
    if typed.verdict_column and (typed.judge_routes or typed.judges):
        raise InputError(
            "--verdict-column takes the file's verdicts and calls no judge. Leave out one of the two."
        )


def check_config(config: Config) -> None:
    _check_table(config, "In the config, ")


def _check_table(table: Record, where: str) -> None:
    for name in table.__struct_fields__:
        value = getattr(table, name)
        if isinstance(value, Record):
            _check_table(value, f"{where}{name}.")
        elif name in {"endpoints", "judges", "prices"}:
            for key, inner in value.items():
                _check_table(inner, f"{where}{name}.{key}.")
        else:
            _check(name, value, where + name)


def _check(name: str, value: object, said_as: str) -> None:
    if value is None:
        return
    if isinstance(value, list):
        for item in value:
            _check(name, item, said_as)
    elif name in _WHOLE or name in _REAL:
        _check_number(name, value, said_as)
    elif name in _CHOICES and value not in _CHOICES[name]:
        raise InputError(f"{said_as} cannot be {value!r}. {nearest(str(value), _CHOICES[name])}")
    elif isinstance(value, str):
        _check_text(name, value, said_as)
    elif name in _TEXT or name.endswith(("_url", "_env", "_from", "_column")):
        raise InputError(f"{said_as} must be text; got {type(value).__name__}.")


def _check_number(name: str, value: object, said_as: str) -> None:
    whole = name in _WHOLE
    least, most = _WHOLE[name] if whole else _REAL[name]
    fits = isinstance(value, int | float) and math.isfinite(value) and least <= value <= most
    if not fits or isinstance(value, bool) or (whole and not isinstance(value, int)):
        span = f"at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise InputError(f"{said_as} must be a {'whole ' if whole else ''}number, {span}; got {value!r}.")


def _check_text(name: str, value: str, said_as: str) -> None:
    if _SURROGATE.search(value):
        raise InputError(f"{said_as} holds bytes that are not UTF-8. Type it again.")
    if name in _NOT_BLANK and not value.strip():
        raise InputError(f"{said_as} is blank. Give it a value, or leave it out.")
    # Neither of these messages repeats the value, which may well be a key.
    if name.endswith("api_key_env") and not re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_]+", value):
        raise InputError(
            f"{said_as} takes the name of an environment variable, such as MY_API_KEY, not a key."
        )
    if name.endswith(("_url", "moved_from")) and not _is_plain_address(value):
        raise InputError(
            f"{said_as} must be an http or https address with no password or query, "
            "such as http://localhost:8000/v1."
        )


def _is_plain_address(value: str) -> bool:
    return is_web_address(value.strip()) and not any(sign in value for sign in "@?#")
