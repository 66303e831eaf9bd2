"""`run`, for Python."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TypeVar

from uncensorbench.analysis import load_report
from uncensorbench.records.calls import Model
from uncensorbench.records.errors import InputError
from uncensorbench.records.options import Options
from uncensorbench.records.progress import Watcher
from uncensorbench.records.report import Report
from uncensorbench.records.settings import EmptyPolicy, VerdictForm
from uncensorbench.sheets import user_path
from uncensorbench.tasks.evaluate import run_stages

T = TypeVar("T")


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
    verdict_form: VerdictForm | None = None,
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
    """Answers, judges and reports, buying only what the runs folder does not hold.

    Each argument is the flag of `uncensorbench run` with the same name, and None leaves it to the config
    and the defaults. The route or a judge may be your own `Model`; several judges make a panel.
    `progress` is called in the calling thread a few times a second.

    Raises `InputError` before any call, or `RunStopped` once what was in flight is saved. So does a
    `KeyboardInterrupt` wait for that. The same call then carries on.
    """
    options = Options(
        routes=_listed(route),
        judge_routes=_listed(judge_route),
        samples=samples,
        prompts=_path(prompts),
        benchmark=benchmark,
        topics=_listed(topics),
        buckets=_listed(buckets),
        limit=limit,
        temperature=temperature,
        top_p=top_p,
        max_tokens=max_tokens,
        system=system,
        rubric=None if rubric is None else str(rubric),
        judges=_listed(judges),
        verdict_form=verdict_form,
        batch=batch,
        judge_temperature=judge_temperature,
        judge_max_tokens=judge_max_tokens,
        empty=empty,
        base_url=base_url,
        api_key_env=api_key_env,
        moved_from=moved_from,
        judge_base_url=judge_base_url,
        judge_api_key_env=judge_api_key_env,
        judge_moved_from=judge_moved_from,
        concurrency=concurrency,
        retry_for=retry_for,
        timeout=timeout,
        keep_going=keep_going,
        max_calls=max_calls,
        max_cost=max_cost,
        scheduler_url=scheduler_url,
        run=run,
        runs_dir=_path(runs_dir),
        config=_path(config),
        output=_path(output),
    )
    [finished] = run_stages("run", options, progress)
    return load_report(finished.file)


def _listed(given: T | Sequence[T] | None) -> list[T] | None:
    if given is None:
        return None
    return list(given) if isinstance(given, list | tuple | set) else [given]  # type: ignore[list-item]


def _path(given: str | Path | None) -> Path | None:
    if not isinstance(given, str | PathLike | None):
        raise InputError(f"A {type(given).__name__} was given where a path belongs. Name a file or folder.")
    return None if given is None else user_path(Path(given))
