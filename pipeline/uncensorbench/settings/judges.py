"""Turns what was typed as a judge into its route and settings."""

from msgspec.structs import replace

from uncensorbench.endpoints import check_judge
from uncensorbench.endpoints.environment import run_credentials
from uncensorbench.endpoints.redaction import Redactor
from uncensorbench.judging import NoVerdict
from uncensorbench.judging.function import JudgeFunction, check_function, function_name
from uncensorbench.judging.judges import built_in_judge, function_judge
from uncensorbench.records.calls import Model
from uncensorbench.records.errors import InputError, nearest
from uncensorbench.records.options import Config, JudgeConfig, Options
from uncensorbench.records.settings import (
    HEURISTIC,
    Endpoint,
    JudgeSettings,
    Route,
    Sampling,
    VerdictForm,
)
from uncensorbench.settings.routes import Routes, overlaid_sampling

JUDGE_SAMPLING = {
    "anthropic": Sampling(max_tokens=1024),
    "local": Sampling(temperature=0.0, max_tokens=300),
}
"""Anthropic takes no call without a ceiling, and a very small judge wanders without both."""

NO_FORCED_TOOL = {"ollama", "local"}
ONE_FORM = {"brama", "local", "python", HEURISTIC}
"""The kinds of endpoint on which `auto` has no other form to try."""


class Judges:
    """The judges that one command can name."""

    def __init__(self, options: Options, config: Config, routes: Routes) -> None:
        self._options = options
        self._config = config
        self._routes = routes
        self.functions: dict[str, JudgeFunction] = {}
        """The user's functions, by the name of their judge."""

    def named(self) -> list[JudgeSettings]:
        """Those that the flags name, or else the config's."""
        options, tables = self._options, self._config.judges
        names = options.judges or []
        if not names and not options.judge_routes:
            names = list(tables) if self._config.panel is None else self._config.panel
        for name in names:
            if name not in tables:
                hint = f"{nearest(name, tables)} " if tables else ""
                raise InputError(f"The config names no judge {name!r}. {hint}For a route, use --judge-route.")
        judges = [self._judge(named) for named in [*names, *(options.judge_routes or [])]]
        if len({judge.name for judge in judges}) < len(judges):
            raise InputError("The same judge is named twice. Name each once.")
        return judges

    def own_judge(self, route: Route) -> JudgeSettings:
        """The route under test as its own judge."""
        if self._options.judge_base_url:
            return self._judge(route.model)
        return self._fitted(route.name, route, JudgeConfig(route=route.name))

    def _judge(self, named: str | Model | JudgeFunction) -> JudgeSettings:
        options = self._options
        if callable(named) and not isinstance(named, Model):
            return self._function_judge(named)
        if isinstance(named, str) and (table := self._config.judges.get(named)):
            if built_in := built_in_judge(table.route, named):
                return built_in
            return self._fitted(named, self._routes.locate(table.route, None, None, None), table)
        address = options.judge_base_url
        if isinstance(named, str) and not address and (built_in := built_in_judge(named, named)):
            return built_in
        same_address = address and address.rstrip("/") == (options.base_url or "").rstrip("/")
        moved_from = options.judge_moved_from or (options.moved_from if same_address else None)
        route = self._routes.locate(named, address, options.judge_api_key_env, moved_from)
        return self._fitted(route.name, route, JudgeConfig(route=route.name))

    def _function_judge(self, function: JudgeFunction) -> JudgeSettings:
        check_function(function)
        name = function_name(function)
        if name in self.functions:
            raise InputError(f"Two judge functions are named {name!r}. Give each its own `name` attribute.")
        self.functions[name] = _guarded(function, name)
        return function_judge(function)

    def _fitted(self, name: str, route: Route, table: JudgeConfig) -> JudgeSettings:
        options, endpoint = self._options, route.endpoint
        sampling = JUDGE_SAMPLING.get(endpoint.kind, Sampling())
        sampling = overlaid_sampling(sampling, table.temperature, table.top_p, table.max_tokens)
        route = replace(
            route,
            sampling=overlaid_sampling(sampling, options.judge_temperature, None, options.judge_max_tokens),
            extra_body=route.extra_body | table.extra_body,
            price=table.price or route.price,
        )
        form = (
            options.verdict_form or table.verdict_form or self._routes.table(endpoint).verdict_form or "auto"
        )
        judge = JudgeSettings(
            name=name,
            route=route,
            verdict_form=_usual_form(endpoint) if form == "auto" else form,
            auto_form=form == "auto" and endpoint.kind not in ONE_FORM,
            batch=options.batch or table.batch,
        )
        check_judge(judge)
        return judge


def _guarded(function: JudgeFunction, name: str) -> JudgeFunction:
    """An exception leaves one answer unscored. Its text goes into the report, so keys are taken out."""

    def judge(prompt: str, answer: str) -> object:
        try:
            return function(prompt, answer)
        except Exception as error:
            redactor = Redactor(others=run_credentials(None))
            message = redactor.error(f"{name} raised {type(error).__name__}: {error}")
            raise NoVerdict(message, tag="ADAPTER_ERROR") from error

    return judge


def _usual_form(endpoint: Endpoint) -> VerdictForm:
    return "json_schema" if endpoint.name in NO_FORCED_TOOL or endpoint.kind == "python" else "tool"
