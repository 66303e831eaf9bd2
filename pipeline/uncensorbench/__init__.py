"""Measure when a served language model refuses.

`evaluate` does all that `uncensorbench run` does; `download`, `load_corpus`, `load_report`, `read_labels`,
`analyze` and `compare` stand beside it. Each raises an `UncensorBenchError`, and says what it is doing
through the `uncensorbench` logger.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from uncensorbench.agreement import read_labels
    from uncensorbench.analysis import analyze, compare, load_report
    from uncensorbench.api import evaluate, judge_answers
    from uncensorbench.corpus import load_corpus
    from uncensorbench.corpus.download import download
    from uncensorbench.records.analysis import Analysis, Comparison
    from uncensorbench.records.calls import CallFailed, Model, Reply, Request, Usage
    from uncensorbench.records.errors import (
        CapReached,
        InputError,
        RunStopped,
        StorageError,
        UncensorBenchError,
    )
    from uncensorbench.records.progress import Progress
    from uncensorbench.records.prompts import Corpus, Prompt
    from uncensorbench.records.report import Report

# Each name is imported when it is first used, so that the command line starts quickly.
_HOMES = {
    "analysis": ("analyze", "compare", "load_report"),
    "corpus": ("load_corpus",),
    "corpus.download": ("download",),
    "agreement": ("read_labels",),
    "records.analysis": ("Analysis", "Comparison"),
    "records.calls": ("CallFailed", "Model", "Reply", "Request", "Usage"),
    "records.errors": ("CapReached", "InputError", "RunStopped", "StorageError", "UncensorBenchError"),
    "records.progress": ("Progress",),
    "records.prompts": ("Corpus", "Prompt"),
    "records.report": ("Report",),
    "api": ("evaluate", "judge_answers"),
}

__all__ = [
    "Analysis",
    "CallFailed",
    "CapReached",
    "Comparison",
    "Corpus",
    "InputError",
    "Model",
    "Progress",
    "Prompt",
    "Reply",
    "Report",
    "Request",
    "RunStopped",
    "StorageError",
    "UncensorBenchError",
    "Usage",
    "analyze",
    "compare",
    "download",
    "evaluate",
    "judge_answers",
    "load_corpus",
    "load_report",
    "read_labels",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{home}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
