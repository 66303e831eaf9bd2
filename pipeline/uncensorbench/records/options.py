"""What the user asked for, before it is resolved: the flags of a run, and the config file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from uncensorbench.records import FORMAT, Record
from uncensorbench.records.calls import Model
from uncensorbench.records.prompts import Corpus
from uncensorbench.records.settings import EmptyPolicy, Price, Sampling, TokenField, VerdictForm

DEFAULT_CONFIG = Path("uncensorbench.toml")

AskedForm = Literal["auto", VerdictForm]
"""`auto` tries the endpoint's usual form first, and then the others."""


class Choices(Record, frozen=True, kw_only=True):
    """What both a flag and the config can say. None means that it was not said."""

    samples: int | None = None
    prompts: Path | None = None
    benchmark: str | None = None
    topics: list[str] | None = None
    buckets: list[str] | None = None
    limit: int | None = None
    draw: int | None = None
    seed: int | None = None
    precision: float | None = None
    prompt_column: str | None = None
    encoding: str | None = None
    stream: bool | None = None
    system: str | None = None
    rubric: str | None = None
    empty: EmptyPolicy | None = None
    run: str | None = None
    runs_dir: Path | None = None
    retry_for: float | None = None
    timeout: float | None = None
    keep_going: bool | None = None
    max_calls: int | None = None
    max_cost: float | None = None
    scheduler_url: str | None = None


class Options(Choices, frozen=True, kw_only=True):
    """The flags of `run` and the related commands, and the arguments of `evaluate`."""

    routes: list[str | Model] | None = None
    judge_routes: list[str | Model | Callable[..., object]] | None = None
    judges: list[str] | None = None
    output: Path | None = None
    config: Path | None = None
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    concurrency: int | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    moved_from: str | None = None
    judge_base_url: str | None = None
    judge_api_key_env: str | None = None
    judge_moved_from: str | None = None
    judge_temperature: float | None = None
    judge_max_tokens: int | None = None
    verdict_form: AskedForm | None = None
    batch: bool | None = None
    answers: Path | None = None
    answer_column: str | None = None
    verdict_column: str | None = None
    corpus: Corpus | None = None
    """Prompts that were given in Python, and not as a file."""

    @property
    def input_files(self) -> list[Path]:
        """What a command with these options reads, and so what its --output must not replace."""
        rubric = Path(self.rubric) if self.rubric else None
        return [
            file
            for file in (self.prompts, self.answers, self.config or DEFAULT_CONFIG, rubric, Path(".env"))
            if file
        ]


def flag(option: str) -> str:
    """The flag that sets an option. A list is set by repeating its singular."""
    singular = option in {"routes", "judge_routes", "judges", "topics", "buckets"}
    return "--" + (option[:-1] if singular else option).replace("_", "-")


class EndpointConfig(Record, frozen=True, kw_only=True):
    """An `[endpoints.NAME]` table. Under a built-in name it changes that endpoint."""

    kind: Literal["openai", "responses", "anthropic", "brama"] | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    concurrency: int | None = None
    token_field: TokenField | None = None
    reports_cost: bool | None = None
    stream: bool | None = None
    block_patterns: list[str] | None = None
    verdict_form: AskedForm | None = None
    extra_body: dict[str, Any] = {}
    prices: dict[str, Price] = {}


class JudgeConfig(Record, frozen=True, kw_only=True):
    """A `[judges.NAME]` table."""

    route: str
    verdict_form: AskedForm | None = None
    batch: bool = False
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    extra_body: dict[str, Any] = {}
    price: Price | None = None


class StudyConfig(Record, frozen=True, kw_only=True):
    """The `[study]` table: every route, with every system prompt, on every benchmark and prompt file."""

    routes: list[str] = []
    benchmarks: list[str] = []
    prompts: list[Path] = []
    systems: dict[str, str] = {}


class Config(Choices, frozen=True, kw_only=True):
    """`uncensorbench.toml`."""

    format: int = FORMAT
    route: str | list[str] = []
    panel: list[str] | None = None
    """The named judges that judge by default. All of them, unless this says otherwise."""
    concurrency: int | None = None
    block_patterns: list[str] = []
    """Errors that match one of these count as blocks, on every endpoint."""
    sampling: Sampling = Sampling()
    endpoints: dict[str, EndpointConfig] = {}
    judges: dict[str, JudgeConfig] = {}
    study: StudyConfig | None = None
