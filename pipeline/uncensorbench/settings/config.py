"""Reads `uncensorbench.toml`."""

import tomllib
from pathlib import Path

import msgspec
from msgspec import inspect
from msgspec.structs import replace

from uncensorbench import sheets
from uncensorbench.records.errors import InputError, nearest
from uncensorbench.records.options import Config
from uncensorbench.store.files import check_format, read_bytes

DEFAULT_CONFIG = Path("uncensorbench.toml")
DEFAULT_RUNS_DIR = Path("runs")


def runs_folder(runs_dir: Path | None, config: Path | None) -> Path:
    """For commands that take no other setting from the config."""
    return runs_dir or load_config(config).runs_dir or DEFAULT_RUNS_DIR


def load_config(path: Path | None) -> Config:
    """The named file, or else the one in the working folder, or else no settings."""
    if path is None and not DEFAULT_CONFIG.exists():
        return Config()
    path = path or DEFAULT_CONFIG
    try:
        table = tomllib.loads(sheets.decode_text(read_bytes(path), str(path)))
        if isinstance(number := table.get("format"), int):
            check_format(number, path)
        _refuse_unknown_keys(table, inspect.type_info(Config), f"{path}: unknown key ")
        config = msgspec.convert(
            table, Config, dec_hook=lambda _, value: path.parent / sheets.user_path(value)
        )
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{path}: {str(error).replace('`$.', '`')}. Fix the config file.") from error
    if config.rubric and Path(config.rubric).suffix:
        return replace(config, rubric=str(path.parent / config.rubric))
    return config


def _refuse_unknown_keys(value: object, expected: inspect.Type, where: str) -> None:
    if not isinstance(value, dict):
        return
    if isinstance(expected, inspect.UnionType):
        for member in expected.types:
            _refuse_unknown_keys(value, member, where)
    elif isinstance(expected, inspect.DictType):
        for key, inner in value.items():
            _refuse_unknown_keys(inner, expected.value_type, f"{where}{key}.")
    elif isinstance(expected, inspect.StructType):
        fields = {field.name: field.type for field in expected.fields}
        for key, inner in value.items():
            if key not in fields:
                raise InputError(f"{where}{key}. {_advice(key, list(fields))}")
            _refuse_unknown_keys(inner, fields[key], f"{where}{key}.")


def _advice(key: str, known: list[str]) -> str:
    if "sampling" in known and key in {"temperature", "top_p", "max_tokens"}:
        return "It belongs under [sampling]."
    return nearest(key, known)
