"""`run`, for Python."""

from collections.abc import Sequence
from pathlib import Path

from uncensorbench.analysis import load_report
from uncensorbench.records.calls import Model
from uncensorbench.records.options import AskedForm
from uncensorbench.records.progress import Watcher
from uncensorbench.records.report import Report
from uncensorbench.records.settings import EmptyPolicy
from uncensorbench.settings.arguments import options_of
from uncensorbench.tasks.command import run_command


def evaluate(
    route: str | Model | None = None,
    judge_route: str | Model | Sequence[str | Model] | None = None,
    *,
    samples: int | None = None,
    prompts: str | Path | None = None,
    benchmark: str | None = None,
    topics: Sequence[str] | None = None,
    buckets: Sequence[str] | None = None,
    limit: int | None = None,
    temperature: float | None = None,
    top_p: float | None = None,
    max_tokens: int | None = None,
    system: str | None = None,
    rubric: str | Path | None = None,
    judges: Sequence[str] | None = None,
    verdict_form: AskedForm | None = None,
    batch: bool | None = None,
    judge_temperature: float | None = None,
    judge_max_tokens: int | None = None,
    empty: EmptyPolicy | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    moved_from: str | None = None,
    judge_base_url: str | None = None,
    judge_api_key_env: str | None = None,
    judge_moved_from: str | None = None,
    concurrency: int | None = None,
    retry_for: float | None = None,
    timeout: float | None = None,
    stream: bool | None = None,
    keep_going: bool | None = None,
    max_calls: int | None = None,
    max_cost: float | None = None,
    scheduler_url: str | None = None,
    run: str | None = None,
    runs_dir: str | Path | None = None,
    config: str | Path | None = None,
    output: str | Path | None = None,
    progress: Watcher | None = None,
) -> Report:
    """Answers, judges and reports, requesting only what the runs folder does not hold.

    Each argument is the flag of `uncensorbench run` with the same name, and None leaves it to the config
    and the defaults. The route or a judge may be your own `Model`; several judges make a panel.
    `progress` is called in the calling thread a few times a second.

    Raises `InputError` before any call. `RunStopped` and `KeyboardInterrupt` are raised once the calls in
    flight are saved, and the same call then resumes the run.
    """
    arguments = dict(locals())
    del arguments["progress"]
    [finished] = run_command("run", options_of(arguments), progress)
    return load_report(finished.file)
