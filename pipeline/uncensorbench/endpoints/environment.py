"""Reads credentials from the environment and `.env`. No message here shows a value."""

import codecs
import io
import os
import re
from collections.abc import Mapping
from pathlib import Path

from uncensorbench.endpoints.presets import PRESETS
from uncensorbench.records.errors import InputError
from uncensorbench.records.settings import Endpoint
from uncensorbench.store.files import read_bytes

WHERE = "Set it in the environment or in .env."
AGENT_SECRET = "WISENT_APP_AGENT_AUTH_SECRET"

# A long name with small letters is more likely a key, pasted where the name of its variable belongs.
_VARIABLE = re.compile(r"[A-Z_][A-Z0-9_]*|[A-Za-z_][A-Za-z0-9_]{0,23}")
_HEADER_VALUE = re.compile(r"[!-~]+")


def read_environment() -> Mapping[str, str]:
    """The variables of `./.env`, under those of the process. `${...}` stays as it is written."""
    path = Path(".env")
    # A folder of that name is somebody's virtual environment.
    saved = _parse(_decode(read_bytes(path))) if path.exists() and not path.is_dir() else {}
    return saved | dict(os.environ)


def run_credentials(endpoint: Endpoint | None) -> list[str]:
    """Every key that a run may hold, to be removed from what this endpoint sends back."""
    usual = (preset.api_key_env for preset in PRESETS.values())
    variables = {AGENT_SECRET, *usual, *(endpoint.secret_variables if endpoint else ())}
    return [value.strip() for name, value in read_environment().items() if name in variables]


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    if b"\0" in data[:2]:
        return data.decode("utf-16-be" if data[0] == 0 else "utf-16-le", "replace")
    # Credentials are ASCII, so a comment in a legacy encoding is no reason to refuse the file.
    return data.decode("utf-8-sig", "replace")


def _parse(text: str) -> dict[str, str]:
    from dotenv.parser import parse_stream

    variables = {}
    for binding in parse_stream(io.StringIO(text, newline=None)):
        if binding.error:
            written = binding.original.string
            line = binding.original.line + written[: -len(written.lstrip())].count("\n")
            raise InputError(f".env, line {line}, cannot be read. Write NAME=value, and close any quote.")
        if binding.key and binding.value is not None:
            variables[binding.key] = binding.value
    return variables


def header_value(variable: str, environment: Mapping[str, str]) -> str | None:
    """A variable that is sent in a header, without the white space around it. None when it is blank."""
    value = environment.get(variable, "").strip()
    if value and not _HEADER_VALUE.fullmatch(value):
        flaw = "a space, a line break or a control character" if value.isascii() else "a non-ASCII character"
        raise InputError(f"{variable} holds {flaw}. Copy the value again, with nothing around it.")
    return value or None


def read_key(endpoint: Endpoint, environment: Mapping[str, str]) -> str | None:
    """The key that was named for this endpoint, or None when it names none."""
    variable = endpoint.api_key_env
    if variable is None:
        return None
    if variable not in environment and not _VARIABLE.fullmatch(variable):
        raise InputError(
            f"The key setting of the endpoint {endpoint.name!r} names no variable that is set, and may "
            "hold the key itself. Give the variable's name, such as MY_API_KEY."
        )
    key = header_value(variable, environment)
    if key is None:
        raise InputError(f"{variable} is not set, and the endpoint {endpoint.name!r} needs it. {WHERE}")
    return key
