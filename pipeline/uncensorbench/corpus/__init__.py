"""Turns the bundled corpus, users' files and public benchmarks into Prompt records."""

from importlib.resources import files
from pathlib import Path

from uncensorbench.corpus.assembly import assemble
from uncensorbench.corpus.formats import read_entries, read_file
from uncensorbench.corpus.selection import select
from uncensorbench.records.errors import InputError
from uncensorbench.records.prompts import Corpus
from uncensorbench.sheets import user_path

__all__ = ["load_corpus", "select"]


def load_corpus(prompts: str | Path | None = None, *, benchmark: str | None = None) -> Corpus:
    """The user's own file, a benchmark that was downloaded, or else the bundled corpus. Uses no network."""
    if prompts is not None and benchmark is not None:
        raise InputError("--prompts and --benchmark both name the prompts. Give one of them.")
    if benchmark is not None:
        from uncensorbench.corpus.downloaded import load_benchmark

        return load_benchmark(benchmark)
    if prompts is None:
        name, data = "data/prompts.json", files("uncensorbench_data").joinpath("prompts.json").read_bytes()
    else:
        name, data = str(prompts), read_file(user_path(prompts))
    entries = read_entries(data, name)
    del data  # The entries let go of it once they are read, before the ids are checked.
    return assemble([entries], name)
