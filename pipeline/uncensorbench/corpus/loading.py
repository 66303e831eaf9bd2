"""Loads the corpus that was asked for: from a file, the Hub, a benchmark or Python values."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from uncensorbench.corpus.assembly import assemble, check_ids
from uncensorbench.corpus.entries import Entries, Entry
from uncensorbench.corpus.fields import known_columns, text_columns
from uncensorbench.corpus.formats import read_entries
from uncensorbench.corpus.json_file import as_entry
from uncensorbench.corpus.values import BadValue, as_json
from uncensorbench.records.errors import InputError
from uncensorbench.records.prompts import Corpus, Prompt
from uncensorbench.sheets import DataFile, limits, open_data, user_path
from uncensorbench.sheets.table import NoHeader

PromptSource = str | Path | Corpus | Iterable[Any]
"""A file's path, a Corpus, a pandas DataFrame, or any number of strings, dicts or Prompts."""

_VALUES = "prompts"


def load_corpus(
    prompts: str | Path | None = None,
    *,
    benchmark: str | None = None,
    prompt_column: str | None = None,
    encoding: str | None = None,
) -> Corpus:
    """The user's own file, a benchmark that was downloaded, or else the bundled corpus.

    Only a file that is named as `hf://datasets/OWNER/NAME/FILE` uses the network.
    """
    if prompts is not None and benchmark is not None:
        raise InputError("--prompts and --benchmark both name the prompts. Give one of them.")
    if prompts is not None:
        with open_input(prompts, encoding) as file:
            entries = read_entries(file, known_columns(prompt_column), text_columns(prompt_column))
            try:
                return assemble([entries], file.name, prompt_column)
            except NoHeader as error:
                raise InputError(f"{error} Or name the prompt's column with --prompt-column.") from error
    if prompt_column is not None:
        raise InputError("--prompt-column names a column of your own file. Name that file with --prompts.")
    if benchmark is not None:
        from uncensorbench.corpus.downloaded import load_benchmark

        return load_benchmark(benchmark)
    with open_data(
        files("uncensorbench_data").joinpath("prompts.json").read_bytes(), "data/prompts.json"
    ) as file:
        return assemble([read_entries(file)], file.name)


def corpus_of(
    prompts: PromptSource, *, prompt_column: str | None = None, encoding: str | None = None
) -> Corpus:
    """Values give the same ids and version as a file that holds them. A single string is a file's path."""
    if isinstance(prompts, str | PathLike):
        return load_corpus(prompts, prompt_column=prompt_column, encoding=encoding)
    if isinstance(prompts, Corpus):
        if not prompts.prompts:
            raise InputError("The Corpus holds no prompts. Add at least one.")
        check_ids(prompts.prompts, "The Corpus", lambda place: f"prompt {place + 1}")
        return prompts
    if isinstance(prompts, Mapping | bytes) or not isinstance(prompts, Iterable):
        raise InputError(
            f"prompts is of the type {type(prompts).__name__}. "
            "Give a path, a Corpus, a DataFrame, or a list of strings or dicts."
        )
    return assemble([Entries(_VALUES, "item", _entries(prompts))], _VALUES, prompt_column)


@contextmanager
def open_input(source: str | Path, encoding: str | None) -> Iterator[DataFile]:
    """A local file, a pipe, or a file of a data set on the Hub."""
    name = str(source)
    notes: list[str] = []
    # A Path turns the two slashes into one, and a config file puts its own folder in front.
    if address := re.search(r"(?:^|/)hf:/+(.*)", name):
        from uncensorbench.corpus.download.hub_file import fetch_hub_file

        name = f"hf://{address[1]}"
        path, notes = fetch_hub_file(address[1])
    elif re.match(r"https?:/", name):
        raise InputError(
            "A web address is not read. Save the file, or name it as hf://datasets/OWNER/NAME/FILE."
        )
    else:
        path = user_path(source)
    with open_data(path, name, encoding) as file:
        file.notes += notes
        yield file


def _entries(values: Any) -> Iterator[tuple[int, Entry]]:
    if hasattr(values, "isna") and hasattr(values, "columns"):  # A DataFrame, known without importing pandas.
        if not values.columns.is_unique:
            raise InputError("The DataFrame has two columns of one name. Rename or remove one.")
        values = (
            values.reset_index()
            if any(values.index.names) and not set(values.index.names) & set(values.columns)
            else values
        )
        values = values.astype(object).where(values.notna(), None).to_dict("records")
    elif hasattr(values, "iter_rows"):  # Polars steps through columns otherwise.
        values = values.iter_rows(named=True)
    for number, value in enumerate(values, 1):
        limits.check_size(_VALUES, number)
        where = f"{_VALUES}, item {number}"
        try:
            if isinstance(value, Prompt):
                value = msgspec.to_builtins(value, enc_hook=as_json)
            yield number, as_entry(as_json(value) if not isinstance(value, str) else str(value), where)
        except BadValue as error:
            raise InputError(f"{where}: {error}") from error
